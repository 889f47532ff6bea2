apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: streamer-learner
spec:
  replicas: 1  # a second would fence the first
  serviceName: streamer-learner
  podManagementPolicy: Parallel  # so that an update can replace a pod that never became ready
  selector:
    matchLabels: {app.kubernetes.io/component: learner}
  template:
    metadata:
      labels: {app.kubernetes.io/component: learner}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      initContainers:
        - name: topics
          image: solhs-streamer
          args: [kafka, init]
          envFrom: &settings
            - configMapRef: {name: streamer}
            - secretRef: {name: streamer-kafka, optional: true}
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {memory: 512Mi}
          securityContext: &confined
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
      containers:
        - name: streamer
          image: solhs-streamer
          args: [run, --role, learner]
          envFrom: *settings
          env:
            - {name: STREAMER_CONSOLE, value: "0.0.0.0:8080"}
            - {name: STREAMER_CONSOLE_URL, value: "http://localhost:8080"}
            - name: STREAMER_CONSOLE_TOKEN
              valueFrom:
                secretKeyRef: {name: streamer-console, key: token}
          ports:
            - {name: console, containerPort: 8080}
            - {name: metrics, containerPort: 9464}
          # It opens its ports once it has a model, which may have to come from Kafka.
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 5
            failureThreshold: 120
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            timeoutSeconds: 5
          resources:
            requests: {cpu: "2", memory: 2Gi}
            limits: {memory: 4Gi}
          securityContext: *confined
          volumeMounts:
            - {name: state, mountPath: /var/lib/streamer}
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 10Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: streamer-learner
spec:
  clusterIP: None
  publishNotReadyAddresses: true  # the console says why it is not ready
  selector: {app.kubernetes.io/component: learner}
  ports:
    - {name: console, port: 8080, targetPort: console}
