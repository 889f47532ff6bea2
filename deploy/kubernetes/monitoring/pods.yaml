apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: streamer
spec:
  jobLabel: app.kubernetes.io/name  # the rules want one job, "streamer", for both roles
  selector:
    matchLabels: {app.kubernetes.io/name: streamer}
  podMetricsEndpoints:
    - {port: metrics, interval: 15s}
