# Alert rules on the metrics of queries.yml. docs/monitoring.md lists them.
groups:
  - name: rollup
    rules:
      - alert: RollupFailing
        expr: pg_rollup_failing == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Refreshes of rollup {{ $labels.rollup }} in {{ $labels.datname }} fail, and rollup.status says why

      - alert: RollupLagging
        expr: pg_rollup_lag_seconds > pg_rollup_allowed_lag_seconds + 5 * 60
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Rollup {{ $labels.rollup }} in {{ $labels.datname }} is {{ $value | humanizeDuration }} behind

      # A rebuild after a restore or a replaced function is pending with no change, and so with no lag.
      - alert: RollupRebuildWaiting
        expr: >
          pg_rollup_status_info{refresh="eager", state=~"pending|unpopulated"}
          and ignoring (refresh, capture, strategy, state)
          (pg_rollup_lag_seconds == 0 and pg_rollup_running_seconds == 0 and pg_rollup_allowed_lag_seconds == 0)
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Rollup {{ $labels.rollup }} in {{ $labels.datname }} waits for a rebuild that no worker starts

      - alert: RollupBacklogLarge
        expr: pg_rollup_pending_changes > 10e6
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Rollup {{ $labels.rollup }} in {{ $labels.datname }} has {{ $value | humanize }} pending changes

      # All rollups of a database share one slot.
      - alert: RollupHoldingWal
        expr: max without (rollup) (pg_rollup_wal_bytes) > 4 * 1024 ^ 3
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: The rollups in {{ $labels.datname }} hold back {{ $value | humanize1024 }}B of WAL

      - alert: RollupRefreshSlow
        expr: pg_rollup_running_seconds > 30 * 60
        labels: {severity: warning}
        annotations:
          summary: A refresh of rollup {{ $labels.rollup }} in {{ $labels.datname }} has run for {{ $value | humanizeDuration }}

      # Without metrics, every alert above would be silent. The second half catches a query that fails by itself.
      - alert: RollupMetricsMissing
        expr: >
          max_over_time(pg_rollup_database_rollups[1d]) unless pg_rollup_database_rollups
          or pg_rollup_database_rollups > 0 unless ignoring (rollup) pg_rollup_failing
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: No metrics come for the rollups in {{ $labels.datname }}
