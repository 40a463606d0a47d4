# For prometheus-postgres-exporter's --extend.query-path. docs/monitoring.md says how to set it up.

# It is there with no rollups too, so that its absence means a failed scrape.
pg_rollup_database:
  query: SELECT current_database() AS datname, count(*) AS rollups FROM rollup.status
  metrics:
    - datname: {usage: LABEL}
    - rollups: {usage: GAUGE, description: Rollups in the database}

pg_rollup:
  query: |
    WITH status AS MATERIALIZED (TABLE rollup.status),
    held_back AS (
        SELECT d.name FROM rollup.dependencies d JOIN status upstream ON upstream.name = d.source
        WHERE upstream.refresh = 'manual' OR upstream.state = 'paused'),
    running AS (SELECT name, min(started_at) AS started_at FROM rollup.progress GROUP BY name)
    SELECT current_database() AS datname,
           c.relnamespace::regnamespace || '.' || quote_ident(c.relname) AS rollup,
           (state = 'failing')::int AS failing,
           errors, version, pending_changes, wal_bytes, stored_bytes, source_bytes,
           extract(epoch FROM lag)::float8 AS lag_seconds,
           CASE WHEN state = 'paused' OR name IN (TABLE held_back) OR refresh IN ('manual', 'lazy') THEN NULL
                WHEN refresh IN ('eager', 'on_commit') THEN 0
                -- A cron line, as the extension tells one from an interval.
                WHEN refresh ~ '\*|^@\S*$|^([0-9/,-]+\s+){2}\S+\s+\S+\s+\S+$' THEN NULL
                ELSE extract(epoch FROM refresh::interval)::float8 END AS allowed_lag_seconds,
           extract(epoch FROM last_refresh_at)::float8 AS last_refresh_timestamp_seconds,
           coalesce(extract(epoch FROM clock_timestamp() - started_at), 0)::float8 AS running_seconds
    FROM status JOIN pg_class c ON c.oid = name LEFT JOIN running USING (name)
  metrics:
    - datname: {usage: LABEL}
    - rollup: {usage: LABEL}
    - failing: {usage: GAUGE, description: Whether its refreshes fail}
    - errors: {usage: GAUGE, description: Failed refreshes since the last success}
    - version: {usage: GAUGE, description: Rises each time that its query is replaced}
    - pending_changes: {usage: GAUGE, description: Captured changes that are not yet in its table}
    - wal_bytes: {usage: GAUGE, description: WAL that the slot of its database holds back}
    - stored_bytes: {usage: GAUGE, description: Its size with its hidden tables and the log that it holds back}
    - source_bytes: {usage: GAUGE, description: The size of its sources}
    - lag_seconds: {usage: GAUGE, description: The age of the oldest pending change}
    - allowed_lag_seconds: {usage: GAUGE, description: The lag that its policy allows}
    - last_refresh_timestamp_seconds: {usage: GAUGE, description: The time of the last successful refresh}
    - running_seconds: {usage: GAUGE, description: How long the running refresh has taken so far}

# A query of its own, since these labels change and would break the other series.
pg_rollup_status:
  query: |
    SELECT current_database() AS datname, c.relnamespace::regnamespace || '.' || quote_ident(c.relname) AS rollup,
           refresh, capture, strategy, state, 1 AS info
    FROM rollup.status JOIN pg_class c ON c.oid = name
  metrics:
    - datname: {usage: LABEL}
    - rollup: {usage: LABEL}
    - refresh: {usage: LABEL}
    - capture: {usage: LABEL}
    - strategy: {usage: LABEL}
    - state: {usage: LABEL}
    - info: {usage: GAUGE, description: Its options and its state}
