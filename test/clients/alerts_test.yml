# For "promtool test rules". Each alert has a series just past its limit, and others that must stay quiet.
rule_files: [../../prometheus/alerts.yml]

tests:
  - name: failures that last
    interval: 1m
    input_series:
      - {series: 'pg_rollup_failing{datname="shop", rollup="broken"}', values: 1+0x20}
      - {series: 'pg_rollup_failing{datname="shop", rollup="mended"}', values: 1+0x3 0+0x17}
    alert_rule_test:
      - {alertname: RollupFailing, eval_time: 3m}
      - alertname: RollupFailing
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical, datname: shop, rollup: broken}
            exp_annotations: {summary: "Refreshes of rollup broken in shop fail, and rollup.status says why"}

  - name: lag beyond the policy
    interval: 1m
    input_series:
      - {series: 'pg_rollup_lag_seconds{datname="shop", rollup="eager"}', values: 301+0x20}
      - {series: 'pg_rollup_allowed_lag_seconds{datname="shop", rollup="eager"}', values: 0+0x20}
      - {series: 'pg_rollup_lag_seconds{datname="shop", rollup="hourly"}', values: 3900+0x20}
      - {series: 'pg_rollup_allowed_lag_seconds{datname="shop", rollup="hourly"}', values: 3600+0x20}
      - {series: 'pg_rollup_lag_seconds{datname="shop", rollup="manual"}', values: 99999+0x20}
      - {series: 'pg_rollup_allowed_lag_seconds{datname="shop", rollup="manual"}', values: NaN+0x20}
    alert_rule_test:
      - {alertname: RollupLagging, eval_time: 4m}
      - alertname: RollupLagging
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, datname: shop, rollup: eager}
            exp_annotations: {summary: Rollup eager in shop is 5m 1s behind}

  - name: a rebuild that nothing starts
    interval: 1m
    input_series:
      - {series: 'pg_rollup_status_info{datname="shop", rollup="idle", refresh="eager", state="pending"}', values: 1+0x20}
      - {series: 'pg_rollup_lag_seconds{datname="shop", rollup="idle"}', values: 0+0x20}
      - {series: 'pg_rollup_allowed_lag_seconds{datname="shop", rollup="idle"}', values: 0+0x20}
      - {series: 'pg_rollup_running_seconds{datname="shop", rollup="idle"}', values: 0+0x20}
      - {series: 'pg_rollup_status_info{datname="shop", rollup="busy", refresh="eager", state="pending"}', values: 1+0x20}
      - {series: 'pg_rollup_lag_seconds{datname="shop", rollup="busy"}', values: 0+0x20}
      - {series: 'pg_rollup_allowed_lag_seconds{datname="shop", rollup="busy"}', values: 0+0x20}
      - {series: 'pg_rollup_running_seconds{datname="shop", rollup="busy"}', values: 1+60x20}
    alert_rule_test:
      - alertname: RollupRebuildWaiting
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, datname: shop, rollup: idle, refresh: eager, state: pending}
            exp_annotations: {summary: Rollup idle in shop waits for a rebuild that no worker starts}

  - name: a backlog that stays
    interval: 1m
    input_series:
      - {series: 'pg_rollup_pending_changes{datname="shop", rollup="stuck"}', values: 11000000+0x20}
      - {series: 'pg_rollup_pending_changes{datname="shop", rollup="loaded"}', values: 50000000+0x10 0+0x10}
      - {series: 'pg_rollup_pending_changes{datname="shop", rollup="small"}', values: 10000000+0x20}
    alert_rule_test:
      - {alertname: RollupBacklogLarge, eval_time: 10m}
      - alertname: RollupBacklogLarge
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, datname: shop, rollup: stuck}
            exp_annotations: {summary: Rollup stuck in shop has 11M pending changes}

  - name: held WAL, once for each database
    interval: 1m
    input_series:
      - {series: 'pg_rollup_wal_bytes{datname="shop", rollup="by_triggers"}', values: NaN+0x20}
      - {series: 'pg_rollup_wal_bytes{datname="shop", rollup="first"}', values: 5368709120+0x20}
      - {series: 'pg_rollup_wal_bytes{datname="shop", rollup="second"}', values: 5368709120+0x20}
      - {series: 'pg_rollup_wal_bytes{datname="other", rollup="first"}', values: 4294967296+0x20}
    alert_rule_test:
      - alertname: RollupHoldingWal
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: critical, datname: shop}
            exp_annotations: {summary: The rollups in shop hold back 5GiB of WAL}

  - name: a long refresh
    interval: 1m
    input_series:
      - {series: 'pg_rollup_running_seconds{datname="shop", rollup="large"}', values: 0+60x40}
    alert_rule_test:
      - {alertname: RollupRefreshSlow, eval_time: 30m}
      - alertname: RollupRefreshSlow
        eval_time: 31m
        exp_alerts:
          - exp_labels: {severity: warning, datname: shop, rollup: large}
            exp_annotations: {summary: A refresh of rollup large in shop has run for 31m 0s}

  - name: metrics that stop
    interval: 1m
    input_series:
      - {series: 'pg_rollup_database_rollups{datname="gone"}', values: 0+0x3 stale}
      - {series: 'pg_rollup_database_rollups{datname="empty"}', values: 0+0x20}
      - {series: 'pg_rollup_database_rollups{datname="half"}', values: 1+0x20}
      - {series: 'pg_rollup_database_rollups{datname="shop"}', values: 1+0x20}
      - {series: 'pg_rollup_failing{datname="shop", rollup="fine"}', values: 0+0x20}
    alert_rule_test:
      - alertname: RollupMetricsMissing
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, datname: gone}
            exp_annotations: {summary: No metrics come for the rollups in gone}
          - exp_labels: {severity: warning, datname: half}
            exp_annotations: {summary: No metrics come for the rollups in half}
