-- A touched time bucket is read again as a range of the source, also where the clocks change.
\i test/support/regress.sql

SET TimeZone = 'America/New_York';
CREATE TABLE requests (at timestamptz, local timestamp, ms int);
INSERT INTO requests
SELECT at, at, extract(epoch FROM at)::int / 1800 % 97
FROM generate_series(timestamptz '2024-01-01', '2024-12-31', '30 minutes') at;
CREATE INDEX ON requests (at);
CREATE INDEX ON requests (local);
ANALYZE requests;

CREATE TABLE buckets (name text, key text);
INSERT INTO buckets VALUES
    ('hours', $$ date_trunc('hour', at) $$),
    ('days', $$ date_trunc('day', at) $$),
    ('weeks', $$ date_trunc('week', local) $$),
    ('dates', $$ at::date $$),
    ('bins', $$ date_bin('100 minutes', at, '2000-01-01 00:07') $$),
    ('local_hours', $$ date_trunc('hour', at AT TIME ZONE 'America/New_York') $$),
    ('havana_days', $$ date_trunc('day', at, 'America/Havana') $$),
    ('london_dates', $$ (at AT TIME ZONE 'Europe/London')::date $$),
    ('shifts', $$ (local - interval '6 hours')::date $$);
SELECT name, define(name, 'SELECT ' || key || ' AS bucket, count(*), array_agg(ms ORDER BY at, ms)
                           FROM requests GROUP BY 1')
FROM buckets;

-- The day of 23 hours, the day of 25 with its repeated hour, and the very ends of both.
SET TimeZone = 'Asia/Kolkata';
INSERT INTO requests
SELECT at, at AT TIME ZONE 'America/New_York', -1
FROM unnest('{2024-03-10 00:00-05, 2024-03-10 03:00-04, 2024-03-10 23:59:59.999999-04, 2024-03-31 23:30+01,
              2024-11-03 00:15-04, 2024-11-03 01:15-04, 2024-11-03 01:15-05,
              2024-11-03 23:59:59.999999-05}'::timestamptz[]) at;
SELECT name, reads(format('TABLE %I', name || '_live'), 'requests') BETWEEN 1 AND 1750 AS under_a_tenth FROM buckets;
SET TimeZone = 'America/New_York';
SELECT * FROM settle();
SELECT bucket, count FROM days WHERE bucket IN ('2024-03-09', '2024-03-10', '2024-11-03') ORDER BY 1;

-- Buckets that no finite range holds, and the last one that the type has.
INSERT INTO requests VALUES (NULL, NULL, 1), ('infinity', 'infinity', 2), ('-infinity', '-infinity', 3);
SELECT * FROM settle();
INSERT INTO requests VALUES ('294276-12-31 12:00', '294276-12-31 12:00', 4);
SELECT name, live, stored FROM settle('days', 'weeks', 'dates');

-- With no index, only the partition of the bucket is read.
CREATE TABLE events (at timestamptz, ms int) PARTITION BY RANGE (at);
CREATE TABLE events_january PARTITION OF events FOR VALUES FROM ('2024-01-01') TO ('2024-02-01');
CREATE TABLE events_february PARTITION OF events FOR VALUES FROM ('2024-02-01') TO ('2024-03-01');
INSERT INTO events SELECT at, ms FROM requests WHERE at >= '2024-01-01' AND at < '2024-03-01';
ANALYZE events;
SELECT define('medians', $$
    SELECT at::date, percentile_disc(0.5) WITHIN GROUP (ORDER BY ms) FROM events GROUP BY 1 $$);
INSERT INTO events SELECT '2024-02-01 00:00', 1000 FROM generate_series(1, 50);
SELECT reads('TABLE medians_live', 'events_january') AS january,
       reads('TABLE medians_live', 'events_february') > 0 AS february;
SELECT * FROM settle('medians');

-- A bucket of a stage's key is a range in that stage, whatever else the partitions have for keys.
CREATE TABLE calls AS
SELECT customer, timestamptz '2020-01-01' + day * interval '1 day' AS at FROM generate_series(1, 5) customer, generate_series(0, 1999) day;
SELECT name, define(name, format($$
    SELECT customer, day, sum(n) OVER (PARTITION BY %s date_trunc('week', day) ORDER BY day)
    FROM (SELECT customer, date_trunc('day', at) AS day, count(*) AS n FROM calls GROUP BY 1, 2) days $$, keys))
FROM (VALUES ('each_week', 'customer,'), ('all_weeks', '')) v (name, keys);
INSERT INTO calls VALUES (1, '2021-06-02'), (2, '2024-02-29');
SELECT name, reads(format('SELECT rollup.refresh(%L, ''incremental'')', name)) < 300 AS reads_little
FROM unnest('{each_week, all_weeks}'::text[]) name;
DELETE FROM calls WHERE at IN ('2021-06-02', '2020-01-01');
SELECT name, live, method, stored FROM settle('each_week', 'all_weeks');
