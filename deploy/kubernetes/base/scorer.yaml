apiVersion: apps/v1
kind: Deployment
metadata:
  name: streamer-scorer
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/component: scorer}
  template:
    metadata:
      labels: {app.kubernetes.io/component: scorer}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/component: scorer}
      containers:
        - name: streamer
          image: solhs-streamer
          args: [run, --role, scorer]
          envFrom:
            - configMapRef: {name: streamer}
            - secretRef: {name: streamer-kafka, optional: true}
          ports:
            - {name: metrics, containerPort: 9464}
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            initialDelaySeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            timeoutSeconds: 5
          resources:
            requests: {cpu: "1", memory: 1Gi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: streamer-scorer
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/component: scorer}
