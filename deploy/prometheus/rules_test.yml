# Run with `promtool test rules rules_test.yml`.
rule_files: [rules.yml]
evaluation_interval: 1m

tests:
  - name: the very first branch alerts at once, each class alone, until it is curated
    interval: 1m
    input_series:
      - {series: 'streamer_branches_added_total{job="streamer", instance="a"}', values: "0 0 1 2x9"}
      - series: 'streamer_branch_info{job="streamer", instance="a", class_id="7", label="billing/new-1", parent="billing", console="http://c"}'
        values: "_ _ 1 1 1 stale"
      - series: 'streamer_branch_info{job="streamer", instance="a", class_id="8", label="new-2"}'
        values: "_x3 1x9"
    alert_rule_test:
      - {eval_time: 1m, alertname: StreamerNewClass, exp_alerts: []}
      - eval_time: 2m
        alertname: StreamerNewClass
        exp_alerts:
          - &billing
            exp_labels: {job: streamer, class_id: "7", label: billing/new-1, parent: billing, console: "http://c", severity: warning}
            exp_annotations:
              summary: New class billing/new-1 under billing awaits review.
              console: "http://c/#/classes/7"
              runbook: docs/runbook.md#streamernewclass
      - eval_time: 4m
        alertname: StreamerNewClass
        exp_alerts:
          - *billing
          - &rootward
            exp_labels: {job: streamer, class_id: "8", label: new-2, severity: warning}
            exp_annotations:
              summary: New class new-2 under the root awaits review.
              console: ""
              runbook: docs/runbook.md#streamernewclass
      - {eval_time: 5m, alertname: StreamerNewClass, exp_alerts: [*rootward]}

  - name: a new class stays one alert while its learner is away and returns at another address
    interval: 1m
    input_series:
      - {series: 'streamer_info{job="streamer", instance="s", role="scorer"}', values: "1x40"}
      - {series: 'streamer_branches_added_total{job="streamer", instance="a"}', values: "1x4 stale"}
      - series: 'streamer_branch_info{job="streamer", instance="a", class_id="7", label="billing/new-1", parent="billing", console="http://c"}'
        values: "1x4 stale"
      - {series: 'streamer_branches_added_total{job="streamer", instance="b"}', values: "_x30 1x10"}
      - series: 'streamer_branch_info{job="streamer", instance="b", class_id="7", label="billing/new-1", parent="billing", console="http://c"}'
        values: "_x30 1x4 stale"
    alert_rule_test:
      - {eval_time: 5m, alertname: StreamerNewClass, exp_alerts: [*billing]}
      - {eval_time: 29m, alertname: StreamerNewClass, exp_alerts: [*billing]}
      - {eval_time: 30m, alertname: StreamerNewClass, exp_alerts: [*billing]}
      - {eval_time: 35m, alertname: StreamerNewClass, exp_alerts: []}

  - name: a new class that got no branch alerts for an hour, through a restart
    interval: 1m
    input_series:
      - {series: 'streamer_discovery_refused_timestamp_seconds{job="streamer", instance="a"}', values: "_x10 600x20 stale"}
    alert_rule_test:
      - {eval_time: 9m, alertname: StreamerDiscoveryRefused, exp_alerts: []}
      - eval_time: 69m
        alertname: StreamerDiscoveryRefused
        exp_alerts:
          - exp_labels: {job: streamer, severity: warning}
            exp_annotations:
              summary: A new class has appeared, but there is no room for its branch.
              runbook: docs/runbook.md#streamerdiscoveryrefused
      - {eval_time: 70m, alertname: StreamerDiscoveryRefused, exp_alerts: []}

  - name: accuracy alerts after a large fall that lasts, and not after a small one or on few labels
    interval: 1m
    input_series:
      - {series: 'streamer_accuracy{job="streamer", instance="a", level="leaf"}', values: "0.9x59 0.7x30"}
      - {series: 'streamer_accuracy{job="streamer-steady", instance="b", level="leaf"}', values: "0.9x59 0.85x30"}
      - {series: 'streamer_accuracy{job="streamer-young", instance="c", level="leaf"}', values: "1x59 0.5x30"}
      - {series: 'streamer_accuracy_labels{job="streamer", instance="a"}', values: "1000x90"}
      - {series: 'streamer_accuracy_labels{job="streamer-steady", instance="b"}', values: "1000x90"}
      - {series: 'streamer_accuracy_labels{job="streamer-young", instance="c"}', values: "1x59 2x30"}
    alert_rule_test:
      - {eval_time: 74m, alertname: StreamerAccuracyDropped, exp_alerts: []}
      - eval_time: 75m
        alertname: StreamerAccuracyDropped
        exp_alerts:
          - exp_labels: {job: streamer, level: leaf, severity: warning}
            exp_annotations:
              summary: Accuracy is 0.20 below its usual level.
              runbook: docs/runbook.md#streameraccuracydropped

  - name: labels that stop alert, unless there never were any or the records stopped too
    interval: 1m
    input_series:
      - {series: 'streamer_labels_total{job="streamer"}', values: "0+10x10 100x130"}
      - {series: 'streamer_records_total{job="streamer", outcome="predicted"}', values: "0+100x140"}
      - {series: 'streamer_labels_total{job="streamer-unlabelled"}', values: "0x140"}
      - {series: 'streamer_records_total{job="streamer-unlabelled", outcome="predicted"}', values: "0+100x140"}
      - {series: 'streamer_labels_total{job="streamer-idle"}', values: "0+10x10 100x130"}
      - {series: 'streamer_records_total{job="streamer-idle", outcome="predicted"}', values: "0+100x10 1000x130"}
    alert_rule_test:
      - {eval_time: 128m, alertname: StreamerLabelsDriedUp, exp_alerts: []}
      - eval_time: 130m
        alertname: StreamerLabelsDriedUp
        exp_alerts:
          - exp_labels: {job: streamer, severity: warning}
            exp_annotations:
              summary: Records are arriving, but no label has for two hours.
              runbook: docs/runbook.md#streamerlabelsdriedup

  - name: lag alerts when it grows across scorers, and not while a backlog is being cleared
    interval: 1m
    input_series:
      - {series: 'streamer_consumer_lag_records{job="streamer", instance="a", topic="tickets", partition="0"}', values: "0+1000x30"}
      - {series: 'streamer_consumer_lag_records{job="streamer", instance="b", topic="tickets", partition="1"}', values: "0+1000x30"}
      - {series: 'streamer_consumer_lag_records{job="streamer", instance="c", topic="forwarded", partition="0"}', values: "900000-1000x30"}
    alert_rule_test:
      - {eval_time: 20m, alertname: StreamerLagGrowing, exp_alerts: []}
      - eval_time: 21m
        alertname: StreamerLagGrowing
        exp_alerts:
          - exp_labels: {job: streamer, topic: tickets, severity: warning}
            exp_annotations:
              summary: 42k records wait in tickets, and the backlog is growing.
              runbook: docs/runbook.md#streamerlaggrowing

  - name: a partition alerts when it is stuck, and not when it is empty or moving
    interval: 1m
    input_series:
      - {series: 'streamer_consumer_lag_records{job="streamer", topic="tickets", partition="0"}', values: "0x9 5x20"}
      - {series: 'streamer_consumer_offset{job="streamer", topic="tickets", partition="0"}', values: "70x30"}
      - {series: 'streamer_consumer_lag_records{job="streamer", topic="tickets", partition="1"}', values: "0x30"}
      - {series: 'streamer_consumer_offset{job="streamer", topic="tickets", partition="1"}', values: "70x30"}
      - {series: 'streamer_consumer_lag_records{job="streamer", topic="tickets", partition="2"}', values: "5x30"}
      - {series: 'streamer_consumer_offset{job="streamer", topic="tickets", partition="2"}', values: "70+1x30"}
    alert_rule_test:
      - {eval_time: 14m, alertname: StreamerPartitionStalled, exp_alerts: []}
      - eval_time: 15m
        alertname: StreamerPartitionStalled
        exp_alerts:
          - exp_labels: {job: streamer, topic: tickets, partition: "0", severity: critical}
            exp_annotations:
              summary: Partition 0 of tickets has records waiting, and none is being read.
              runbook: docs/runbook.md#streamerpartitionstalled

  - name: rejects alert above one record in a hundred, undiluted by the learner's traffic
    interval: 1m
    input_series:
      - {series: 'streamer_info{job="streamer", instance="a", role="scorer"}', values: "1x20"}
      - {series: 'streamer_records_total{job="streamer", instance="a", outcome="predicted"}', values: "0+950x20"}
      - {series: 'streamer_records_total{job="streamer", instance="a", outcome="rejected"}', values: "0+50x20"}
      - {series: 'streamer_info{job="streamer", instance="b", role="learner"}', values: "1x20"}
      - {series: 'streamer_records_total{job="streamer", instance="b", outcome="predicted"}', values: "0+9000x20"}
      - {series: 'streamer_records_total{job="streamer", instance="b", outcome="rejected"}', values: "0+1x20"}
    alert_rule_test:
      - {eval_time: 10m, alertname: StreamerRejectRateHigh, exp_alerts: []}
      - eval_time: 11m
        alertname: StreamerRejectRateHigh
        exp_alerts:
          - exp_labels: {job: streamer, role: scorer, severity: warning}
            exp_annotations:
              summary: 5% of records are being rejected.
              runbook: docs/runbook.md#streamerrejectratehigh

  - name: an old checkpoint alerts only when there is something to save
    interval: 1m
    input_series:
      - {series: 'streamer_checkpoint_age_seconds{job="streamer", instance="busy"}', values: "0+60x20"}
      - {series: 'streamer_checkpoint_interval_seconds{job="streamer", instance="busy"}', values: "60x20"}
      - {series: 'streamer_unsaved_records{job="streamer", instance="busy"}', values: "0+10x20"}
      - {series: 'streamer_checkpoint_age_seconds{job="streamer", instance="idle"}', values: "0+60x20"}
      - {series: 'streamer_checkpoint_interval_seconds{job="streamer", instance="idle"}', values: "60x20"}
      - {series: 'streamer_unsaved_records{job="streamer", instance="idle"}', values: "0x20"}
    alert_rule_test:
      - {eval_time: 13m, alertname: StreamerCheckpointStale, exp_alerts: []}
      - eval_time: 14m
        alertname: StreamerCheckpointStale
        exp_alerts:
          - exp_labels: {job: streamer, instance: busy, severity: warning}
            exp_annotations:
              summary: busy has saved no checkpoint for 14m 0s.
              runbook: docs/runbook.md#streamercheckpointstale

  - name: a scorer alerts when it hears nothing or stays behind, and not when it trails by a version
    interval: 1m
    input_series:
      - {series: 'streamer_info{job="streamer", instance="learner", role="learner"}', values: "1x20"}
      - {series: 'streamer_model_version{job="streamer", instance="learner", part="weights"}', values: "10+1x20"}
      - {series: 'streamer_info{job="streamer", instance="well", role="scorer"}', values: "1x20"}
      - {series: 'streamer_model_version{job="streamer", instance="well", part="weights"}', values: "9+1x20"}
      - {series: 'streamer_learner_silence_seconds{job="streamer", instance="well"}', values: "2x20"}
      - {series: 'streamer_info{job="streamer", instance="behind", role="scorer"}', values: "1x20"}
      - {series: 'streamer_model_version{job="streamer", instance="behind", part="weights"}', values: "10x20"}
      - {series: 'streamer_learner_silence_seconds{job="streamer", instance="behind"}', values: "2x20"}
      - {series: 'streamer_info{job="streamer", instance="deaf", role="scorer"}', values: "1x20"}
      - {series: 'streamer_learner_silence_seconds{job="streamer", instance="deaf"}', values: "0+60x20"}
    alert_rule_test:
      - {eval_time: 7m, alertname: StreamerModelStale, exp_alerts: []}
      - eval_time: 8m
        alertname: StreamerModelStale
        exp_alerts:
          - exp_labels: {job: streamer, instance: behind, severity: warning}
            exp_annotations:
              summary: behind is not getting the models that the learner publishes.
              runbook: docs/runbook.md#streamermodelstale
          - exp_labels: {job: streamer, instance: deaf, severity: warning}
            exp_annotations:
              summary: deaf is not getting the models that the learner publishes.
              runbook: docs/runbook.md#streamermodelstale

  - name: being unready alerts after five minutes
    interval: 1m
    input_series:
      - {series: 'streamer_ready{job="streamer", instance="a"}', values: "1 0x9"}
    alert_rule_test:
      - {eval_time: 5m, alertname: StreamerNotReady, exp_alerts: []}
      - eval_time: 6m
        alertname: StreamerNotReady
        exp_alerts:
          - exp_labels: {job: streamer, instance: a, severity: critical}
            exp_annotations:
              summary: a is running, but cannot process records.
              runbook: docs/runbook.md#streamernotready

  - name: a daemon that stops answering alerts once, and other jobs' targets do not
    interval: 1m
    input_series:
      - {series: 'up{job="streamer", instance="a"}', values: "1 1 0x9"}
      - {series: 'streamer_info{job="streamer", instance="a", role="single"}', values: "1 1 stale"}
      - {series: 'up{job="node", instance="n"}', values: "0x11"}
    alert_rule_test:
      - {eval_time: 3m, alertname: StreamerDown, exp_alerts: []}
      - eval_time: 4m
        alertname: StreamerDown
        exp_alerts:
          - exp_labels: {job: streamer, instance: a, severity: critical}
            exp_annotations: {summary: a does not answer., runbook: "docs/runbook.md#streamerdown"}

  - name: a learner whose target vanishes alerts, and a scorer that was scaled away does not
    interval: 1m
    input_series:
      - {series: 'streamer_info{job="streamer", instance="a", role="scorer"}', values: "1x20"}
      - {series: 'streamer_info{job="streamer", instance="b", role="scorer"}', values: "1 1 stale"}
      - {series: 'streamer_info{job="streamer", instance="c", role="learner"}', values: "1x9 stale"}
    alert_rule_test:
      - {eval_time: 11m, alertname: StreamerDown, exp_alerts: []}
      - eval_time: 12m
        alertname: StreamerDown
        exp_alerts:
          - exp_labels: {job: streamer, role: learner, severity: critical}
            exp_annotations: {summary: No learner process is left., runbook: "docs/runbook.md#streamerdown"}

  - name: changing between one process and a learner with scorers does not alert
    interval: 1m
    input_series:
      - {series: 'streamer_info{job="streamer", instance="a", role="single"}', values: "1x4 stale _x4 1x10"}
      - {series: 'streamer_info{job="streamer", instance="b", role="learner"}', values: "_x5 1x4 stale"}
      - {series: 'streamer_info{job="streamer", instance="c", role="scorer"}', values: "_x5 1x4 stale"}
    alert_rule_test:
      - {eval_time: 9m, alertname: StreamerDown, exp_alerts: []}
      - {eval_time: 19m, alertname: StreamerDown, exp_alerts: []}
