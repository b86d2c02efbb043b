# Example Prometheus rules, for a scrape job named "millrace". docs/http.md describes the metrics.
groups:
  - name: millrace
    rules:
      - alert: MillraceDown
        expr: up{job="millrace"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer, or refuses the scraper's token"

      - alert: MillraceDegraded
        expr: millrace_health{state="degraded"} == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} still proves, but something is wrong. `millrace status` says what"

      - alert: MillraceNoWorker
        expr: sum without (state) (millrace_workers{state=~"idle|busy"}) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "No {{ $labels.role }} worker on {{ $labels.instance }} takes work"

      - alert: MillraceStoreFailing
        expr: millrace_store_failing == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot write its store. Is the disk full?"

      # Make both times longer than your slowest partition.
      - alert: MillraceQueueStuck
        expr: >
          min_over_time(millrace_unfinished_jobs[10m]) > 0
          unless sum without (device) (increase(millrace_device_partitions_total[10m])) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has jobs, and no device has finished a partition for 15 minutes"

      - alert: MillraceDeviceQuarantined
        expr: millrace_device_quarantined == 1
        labels: {severity: warning}
        annotations:
          summary: "Device {{ $labels.device }} is quarantined. `millrace status` gives its last fault"

      - alert: MillraceCircuitFailed
        expr: millrace_circuit_state{state="failed"} == 1
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "Circuit {{ $labels.circuit }} takes no jobs. `millrace circuit list` says why"

      - alert: MillraceJobsFailing
        expr: >
          sum without (outcome) (rate(millrace_jobs_total{outcome="failed"}[15m]))
          / sum without (outcome) (rate(millrace_jobs_total[15m])) > 0.05
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of jobs on {{ $labels.instance }} fail or are cancelled"

      - alert: MillraceDeviceStarved
        expr: >
          rate(millrace_device_idle_seconds_total{cause!="no_jobs"}[15m])
          / ignoring (cause) group_left rate(millrace_device_seconds_total[15m]) > 0.2
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Device {{ $labels.device }} is idle {{ $value | humanizePercentage }} of the time: {{ $labels.cause }}"

      - alert: MillraceRefusingRequests
        expr: rate(millrace_http_responses_total{code=~"429|5.."}[5m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps answering {{ $labels.code }}"

  # These say nothing on a host that is in no farm. Every host reports the whole farm, so they aggregate by scrape
  # job: give each farm its own.
  - name: millrace-farm
    rules:
      - alert: MillraceDatabaseUnreachable
        expr: millrace_farm_database_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot use the farm's database. `millrace status` says why"

      # It ends when the host returns, or after a day.
      - alert: MillraceHostLost
        expr: max by (job, id, name) (millrace_farm_lost_host) == 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "Host {{ $labels.name }} has fallen silent, and its work has moved to others"

      - alert: MillraceFarmQueueStuck
        expr: >
          min by (job) (min_over_time(millrace_farm_unfinished_jobs[10m])) > 0
          unless sum by (job) (increase(millrace_device_partitions_total[10m])) > 0
          unless max by (job) (max_over_time(millrace_farm_claimed_partitions[10m])) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The farm has jobs that no host claims. Does a serving host hold their circuit?"
