# The host names are those of the Compose file. Outside it, put your own.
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
  # One job per stream, with a name that starts with "streamer". A learner and its scorers share a job.
  - job_name: streamer
    static_configs:
      - targets: ["streamer:9464"]
