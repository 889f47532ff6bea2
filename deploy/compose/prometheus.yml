# For compose.cluster.yaml. Compose's DNS gives one address for each scorer.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - rules.yml

alerting:
  alertmanagers:
    - static_configs:
        - targets: ["alertmanager:9093"]

scrape_configs:
  - job_name: streamer
    static_configs:
      - targets: ["streamer:9464"]
    dns_sd_configs:
      - {names: [scorer], type: A, port: 9464}
