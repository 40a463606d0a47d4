-- The clock may stand anywhere. A stage keeps the largest expression of it that needs little of the row.
\i test/support/regress.sql
\pset format unaligned

CREATE TABLE tenants (id int PRIMARY KEY, zone text, keep interval, since timestamptz);
INSERT INTO tenants VALUES (0, 'UTC', '1 day', now() - interval '3 days'), (1, 'Asia/Kolkata', '9 days', now()), (2, NULL, NULL, NULL);
CREATE TABLE events (id int PRIMARY KEY, tenant int, at timestamptz);
CREATE INDEX ON events (at);
INSERT INTO events SELECT n, n % 3, now() - n * interval '20 minutes' FROM generate_series(1, 3000) n;
ANALYZE tenants, events;

CREATE TABLE queries (name text, query text);
INSERT INTO queries VALUES
    ('calendar', $$SELECT day, count(id) FROM generate_series(current_date - 9, current_date, '1 day') day
                   LEFT JOIN events ON date_trunc('day', at) = day GROUP BY 1$$),
    ('cut_calendar', $$SELECT day, count(id) FROM (SELECT d::date AS day FROM generate_series(now() - interval '9 days', now(), '1 day') d) days
                       LEFT JOIN events ON at::date = day GROUP BY 1$$),
    ('own_calendars', $$SELECT t.id, count(*), max(n) FROM tenants t, generate_series(since, now(), '1 day'),
                        (SELECT count(*) AS n FROM events) e GROUP BY 1$$),
    ('idle', 'SELECT tenant, current_date - max(at)::date AS days, now() - max(at) AS span FROM events GROUP BY 1'),
    ('ages', 'SELECT extract(month FROM age(at)) AS months, count(*) FROM events GROUP BY 1'),
    ('stamped', 'SELECT count(*), now() AS at, current_date AS day FROM events'),
    ('filters', $$SELECT count(*) FILTER (WHERE current_date - at::date IN (1, 2)) AS a,
                         count(*) FILTER (WHERE at::date = ANY (ARRAY[current_date, current_date - 7])) AS b,
                         sum(CASE current_date - at::date WHEN 1 THEN 5 END) AS c FROM events$$),
    ('month_to_date', $$SELECT tenant, count(*) FROM events JOIN tenants t ON t.id = tenant
                        WHERE at >= date_trunc('month', now(), zone) GROUP BY 1$$),
    ('local_today', $$SELECT tenant, count(*) FROM events JOIN tenants t ON t.id = tenant
                      WHERE (at AT TIME ZONE zone)::date = (now() AT TIME ZONE zone)::date GROUP BY 1$$),
    ('optional', $$SELECT t.id, count(e.id), max(e.day), current_date AS today FROM tenants t
                   LEFT JOIN (SELECT *, current_date AS day FROM events WHERE tenant = 0) e
                   ON tenant = t.id AND at >= date_trunc('day', now(), zone) GROUP BY 1$$),
    ('inner_aggregate', 'SELECT tenant, (SELECT max(current_date) FROM generate_series(0, tenant)), count(*) FROM events GROUP BY 1'),
    ('birthdays', 'SELECT extract(year FROM age(now(), day)) AS years, count(*) FROM (SELECT at::date - 360 AS day FROM events) e GROUP BY 1'),
    ('pinned', $$SELECT (at AT TIME ZONE current_setting('timezone'))::date AS day, count(*) FROM events GROUP BY 1$$);
SELECT name, define(name, query) FROM queries;

CREATE VIEW outcome AS
SELECT live, stored, count(*), string_agg(name, ' ') FILTER (WHERE method = 'full') AS in_full FROM settle() GROUP BY 1, 2;
INSERT INTO events VALUES (0, 0, now()), (-1, 1, now() - interval '1 day');
DELETE FROM events WHERE id = 5;
TABLE outcome;
UPDATE tenants SET zone = 'Pacific/Auckland', since = since - interval '2 days' WHERE id > 0;
UPDATE events SET at = at - interval '40 days' WHERE id IN (7, 8);
TABLE outcome;

-- A new row costs no other row of the source, unless midnight comes between these statements.
SELECT (SELECT array_agg(date_trunc('day', now(), zone)) FROM tenants) AS midnights, count(*) AS refreshed FROM settle() \gset
INSERT INTO events VALUES (-2, 0, now());
SELECT name FROM queries WHERE name <> 'optional' AND reads(format('SELECT rollup.refresh(%L)', name), 'events') > 0
    AND :'midnights' = (SELECT array_agg(date_trunc('day', now(), zone)) FROM tenants);

-- With no write at all, these move within a tenth of a second.
SELECT count(rollup.drop(name::regclass)) FROM queries;
INSERT INTO events SELECT 4000 + n, n % 2, now() + n * interval '20 milliseconds' FROM generate_series(-20, 200) n;
SELECT define('ticks', $$
    SELECT tick, count(id) FROM generate_series(date_bin('0.1 s', now(), '2000-01-01') - interval '1 s',
                                                date_bin('0.1 s', now(), '2000-01-01'), '0.1 s') tick
    LEFT JOIN events ON date_bin('0.1 s', at, '2000-01-01') = tick GROUP BY 1 $$);
UPDATE tenants SET keep = id * interval '0.1 s';
SELECT define('kept', 'SELECT tenant, count(*) FROM events JOIN tenants t ON t.id = tenant WHERE at > now() - keep GROUP BY 1');
SELECT define('since', $$WITH p AS (SELECT now() - interval '0.1 s' AS since) SELECT count(*) FROM events, p WHERE at > since$$);
CREATE INDEX ON events ((nullif(id, 1)));
SELECT define('running', 'SELECT sum(CASE WHEN nullif(id, 1) IS NULL THEN now() - at END), max(coalesce(at, now())) FROM events');
SELECT define('measured', $$
    SELECT count(*) FILTER (WHERE extract(epoch FROM now() - at) < 0.1) AS a, count(*) FILTER (WHERE 0 = round(date_part('epoch', at - now()) * 10)) AS b,
           count(*) FILTER (WHERE (extract(epoch FROM now() - at) * 100)::int / 10 >= -1) AS c,
           count(*) FILTER (WHERE extract(day FROM now() + interval '2 days' - at) = 2) AS d FROM events $$);
SELECT define('ranges', $$
    SELECT count(*) FILTER (WHERE at <@ tstzrange(now() - interval '0.1 s', now())) AS a, count(*) FILTER (WHERE tstzrange(at, NULL) @> now()) AS b
    FROM events $$);
SELECT define('periods', $$
    SELECT sum(id) FROM (SELECT id, tstzrange(at, at + interval '0.1 s', '(]') AS period FROM events) e WHERE period @> now() $$);
SELECT pg_sleep(0.11);
SELECT name FROM unnest('{kept, since, measured, ranges, running}'::text[]) name WHERE reads(format('SELECT rollup.refresh(%L)', name), 'events') > 1500;
TABLE outcome;
SELECT pg_sleep(0.11);
INSERT INTO events VALUES (-3, 1, now());
TABLE outcome;

-- A new date or time does not repeat a volatile call.
CREATE SEQUENCE calls;
SELECT define('numbered', $$SELECT id, nextval('calls'), now() AS at FROM tenants$$);
SELECT method, currval('calls') FROM rollup.refresh('numbered');

-- Only where every row changes at each refresh is the rollup full.
SELECT reason FROM unnest(ARRAY['SELECT avg(now() - at) FROM events', 'SELECT current_date']) query, rollup.explain(query);
SELECT part, strategy, reason FROM queries, rollup.explain(query) WHERE name = 'month_to_date' AND part ~ 'now';
