# An example. Replace the webhook with your pager or chat receiver.
route:
  receiver: operators
  group_by: [alertname, job]
  group_wait: 30s
  group_interval: 5m
  repeat_interval: 4h
  routes:
    # One notification per class, without delay, so that each resolves by itself.
    - matchers: ['alertname="StreamerNewClass"']
      group_by: [alertname, job, class_id]
      group_wait: 0s
      group_interval: 10s
      repeat_interval: 24h

# A daemon that is down or unready explains its own lag, and its missing checkpoints and models.
inhibit_rules:
  - source_matchers: ['alertname=~"StreamerDown|StreamerNotReady"']
    target_matchers: ['alertname=~"StreamerLagGrowing|StreamerPartitionStalled|StreamerCheckpointStale|StreamerModelStale"']
    equal: [job]

receivers:
  - name: operators
    webhook_configs:
      - url: http://127.0.0.1:5001/alerts
        send_resolved: true
