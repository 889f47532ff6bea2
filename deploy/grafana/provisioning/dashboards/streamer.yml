apiVersion: 1
providers:
  - name: streamer
    type: file
    options:
      path: /var/lib/grafana/dashboards
