# Give each stream one scrape job, with a name that starts with "streamer".
# Rules work per job, so they suit one process as well as a learner with scorers.
# docs/runbook.md has an entry for each alert.
groups:
  - name: streamer
    rules:
      # These drop `instance`, so that a history carries on when a pod or a partition moves.
      - record: job_level:streamer_accuracy:min
        # On fewer labels, chance alone moves it by as much as StreamerAccuracyDropped looks for.
        expr: min by (job, level) (streamer_accuracy and on (job, instance) streamer_accuracy_labels >= 200)
      - record: job_partition:streamer_consumer_lag_records:max
        expr: max by (job, topic, partition) (streamer_consumer_lag_records)
      - record: job_partition:streamer_consumer_offset:max
        expr: max by (job, topic, partition) (streamer_consumer_offset)
      - record: job_topic:streamer_consumer_lag_records:sum
        expr: sum by (job, topic) (job_partition:streamer_consumer_lag_records:max)
      - record: job_role:streamer_info:count
        expr: count by (job, role) (streamer_info)
      - record: job_part:streamer_model_version:published
        expr: max by (job, part) (streamer_model_version and on (job, instance) streamer_info{role="learner"})

      # The second half keeps an alert firing while the daemon that holds the tree is away,
      # for up to a day, so that a restart neither resolves it nor pages again.
      - alert: StreamerNewClass
        expr: |
          max by (job, class_id, label, parent, discovered, console)
            (streamer_branch_info)
          or
          max by (job, class_id, label, parent, discovered, console)
            (ALERTS{alertname="StreamerNewClass", alertstate="firing"})
            unless on (job) streamer_branches_added_total
            and on (job) last_over_time(streamer_branches_added_total[1d])
        labels:
          severity: warning
        annotations:
          summary: 'New class {{ $labels.label }} under {{ or $labels.parent "the root" }} awaits review.'
          console: "{{ with $labels.console }}{{ . }}/#/classes/{{ $labels.class_id }}{{ end }}"
          runbook: docs/runbook.md#streamernewclass

      - alert: StreamerDiscoveryRefused
        expr: time() - max by (job) (last_over_time(streamer_discovery_refused_timestamp_seconds[1h])) < 3600
        labels:
          severity: warning
        annotations:
          summary: A new class has appeared, but there is no room for its branch.
          runbook: docs/runbook.md#streamerdiscoveryrefused

      - alert: StreamerAccuracyDropped
        expr: |
          avg_over_time(job_level:streamer_accuracy:min{level="leaf"}[6h] offset 30m)
            - job_level:streamer_accuracy:min{level="leaf"}
          > 0.1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: 'Accuracy is {{ printf "%.2f" $value }} below its usual level.'
          runbook: docs/runbook.md#streameraccuracydropped

      # Silent on a stream that has had no labels for a week, and on one with no records either.
      - alert: StreamerLabelsDriedUp
        expr: |
          sum by (job) (increase(streamer_labels_total[1h])) == 0
          and sum by (job) (increase(streamer_labels_total[7d])) > 0
          and sum by (job) (
            increase(streamer_records_total{outcome="predicted"}[1h])
            unless on (job, instance) streamer_info{role="learner"}
          ) > 100
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: Records are arriving, but no label has for two hours.
          runbook: docs/runbook.md#streamerlabelsdriedup

      - alert: StreamerLagGrowing
        expr: |
          job_topic:streamer_consumer_lag_records:sum > 10000
          and deriv(job_topic:streamer_consumer_lag_records:sum[10m]) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: '{{ $value | humanize }} records wait in {{ $labels.topic }}, and the backlog is growing.'
          runbook: docs/runbook.md#streamerlaggrowing

      - alert: StreamerPartitionStalled
        expr: |
          job_partition:streamer_consumer_lag_records:max > 0
          and changes(job_partition:streamer_consumer_offset:max[5m]) == 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: 'Partition {{ $labels.partition }} of {{ $labels.topic }} has records waiting, and none is being read.'
          runbook: docs/runbook.md#streamerpartitionstalled

      # Per role, because a learner reads again what its scorers have accepted.
      - alert: StreamerRejectRateHigh
        expr: |
          sum by (job, role) (
            rate(streamer_records_total{outcome="rejected"}[5m])
            * on (job, instance) group_left (role) streamer_info
          )
          / sum by (job, role) (
            rate(streamer_records_total[5m]) * on (job, instance) group_left (role) streamer_info
          )
          > 0.01
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: '{{ $value | humanizePercentage }} of records are being rejected.'
          runbook: docs/runbook.md#streamerrejectratehigh

      # An idle daemon has nothing to save, so its checkpoint may be of any age.
      - alert: StreamerCheckpointStale
        expr: |
          streamer_checkpoint_age_seconds > 3 * streamer_checkpoint_interval_seconds
          and streamer_unsaved_records > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: '{{ $labels.instance }} has saved no checkpoint for {{ $value | humanizeDuration }}.'
          runbook: docs/runbook.md#streamercheckpointstale

      # Either the scorer hears nothing, or it hears and does not load what was published.
      - alert: StreamerModelStale
        expr: |
          max by (job, instance) (streamer_learner_silence_seconds) > 120
          or
          max by (job, instance) (
            (streamer_model_version and on (job, instance) streamer_info{role="scorer"})
            < on (job, part) group_left job_part:streamer_model_version:published offset 2m
          )
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: '{{ $labels.instance }} is not getting the models that the learner publishes.'
          runbook: docs/runbook.md#streamermodelstale

      - alert: StreamerNotReady
        expr: streamer_ready == 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: '{{ $labels.instance }} is running, but cannot process records.'
          runbook: docs/runbook.md#streamernotready

      # Service discovery drops the target of a deleted pod, so `up` alone would miss it.
      # The last two lines excuse the roles that go when a stream changes its layout.
      - alert: StreamerDown
        expr: |
          up{job=~"streamer.*"} == 0
          or
          last_over_time(job_role:streamer_info:count[1d])
            unless job_role:streamer_info:count
            unless on (job) up == 0
            unless on (job) job_role:streamer_info:count{role="single"}
            unless label_replace(job_role:streamer_info:count{role="learner"}, "role", "single", "", "")
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: '{{ with $labels.instance }}{{ . }} does not answer{{ else }}No {{ $labels.role }} process is left{{ end }}.'
          runbook: docs/runbook.md#streamerdown
