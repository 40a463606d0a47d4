-- Where a rollup of Citus tables would be kept. This needs no Citus: each "shard" is a slice of an ordinary table, and
-- the parts of all slices, merged, must give what the query gives.
CREATE SCHEMA layouts;
SET search_path = layouts;
CREATE TABLE tenants (id int PRIMARY KEY, region text);
CREATE TABLE events (tenant int NOT NULL, id int, day int, units int, price numeric, ratio float8, span interval, tag text,
                     PRIMARY KEY (tenant, id));
CREATE TABLE plans (tenant int NOT NULL, name text, fee int);
CREATE TABLE devices (serial text NOT NULL, tenant int);
CREATE TABLE notes (day int, note text);
CREATE VIEW large (who, size) AS SELECT tenant, units FROM events WHERE units > 3;
INSERT INTO tenants SELECT i, 'r' || i % 3 FROM generate_series(1, 9) i;
INSERT INTO events SELECT 1 + i % 7, i, i % 4, nullif(i % 11, 0), i / 8.0, i / 4.0, i * interval '1 hour', 't' || i % 5
FROM generate_series(1, 200) i;
INSERT INTO plans SELECT 3 + i % 6, 'p' || i % 2, i FROM generate_series(1, 9) i;
INSERT INTO notes VALUES (1, 'one'), (2, 'two');

-- Tenants fall into four slices, and the last is empty.
CREATE FUNCTION judged(query text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    layout record := rollup.explain_shards(query, '{"events": "tenant", "plans": "tenant", "devices": "serial", "tenants": null}');
    parts text;
    wrong bigint;
BEGIN
    IF layout.kept = 'in full' THEN RETURN 'in full: ' || layout.reason; END IF;
    SELECT string_agg(format('(WITH events AS (SELECT * FROM layouts.events WHERE tenant %% 3 = %1$s),
                                    plans AS (SELECT * FROM layouts.plans WHERE tenant %% 3 = %1$s)
                               SELECT * FROM (%2$s) part)', slice,
                             regexp_replace(layout.on_each_shard, 'layouts\.(events|plans)', '\1', 'g')), ' UNION ALL ')
    INTO parts FROM generate_series(0, 3) slice;
    EXECUTE format('WITH _parts_ AS (%s), got AS (SELECT g::text FROM (%s) g), wanted AS (SELECT w::text FROM (%s) w)
                    SELECT count(*) FROM ((TABLE got EXCEPT ALL TABLE wanted) UNION ALL (TABLE wanted EXCEPT ALL TABLE got)) d',
                   parts, coalesce(layout.on_coordinator, 'TABLE _parts_'), query) INTO wrong;
    RETURN layout.kept || CASE WHEN wrong > 0 THEN ', WRONG' ELSE '' END;
END $$;

\pset format unaligned
\pset tuples_only on
-- Each shard keeps its own rows.
SELECT judged(query), left(query, 90) FROM (VALUES
  ('SELECT tenant, day, sum(units), percentile_disc(0.5) WITHIN GROUP (ORDER BY units) FROM events GROUP BY 1, 2'),
  ('SELECT tenant, id, sum(units) OVER (PARTITION BY tenant ORDER BY id) FROM events'),
  ('SELECT t.id, t.region, count(*) FROM events e JOIN tenants t ON t.id = e.tenant GROUP BY t.id'),
  ('SELECT tenant, name, count(*) FROM events JOIN plans USING (tenant) GROUP BY 1, 2'),
  ('SELECT t.id, count(*) FROM events e, tenants t, plans p WHERE e.tenant = t.id AND p.tenant = t.id GROUP BY 1'),
  ('SELECT e.tenant, count(fee) FROM events e LEFT JOIN plans p ON p.tenant = e.tenant GROUP BY 1'),
  ('SELECT e.tenant, count(region) FROM tenants t RIGHT JOIN events e ON t.id = e.day GROUP BY 1'),
  ('SELECT j.tenant, count(*) FROM (events NATURAL JOIN plans) j GROUP BY 1'),
  ('SELECT tenant, id FROM events e WHERE NOT EXISTS (SELECT FROM plans p WHERE p.tenant = e.tenant)'),
  ('SELECT tenant, id FROM events WHERE tenant NOT IN (SELECT tenant FROM plans)'),
  ('SELECT tenant, (SELECT max(units) FROM events e WHERE e.tenant = p.tenant) FROM plans p'),
  ('SELECT p.tenant, l.id FROM plans p, LATERAL (SELECT id FROM events WHERE tenant = p.tenant ORDER BY id LIMIT 2) l'),
  ('SELECT DISTINCT ON (tenant) tenant, id FROM events ORDER BY tenant, id DESC'),
  ('SELECT tenant, day, count(*) FROM events GROUP BY tenant, ROLLUP (day)'),
  ('SELECT tenant FROM events EXCEPT SELECT tenant FROM plans'),
  ('WITH t AS (SELECT tenant, day, count(*) n FROM events GROUP BY 1, 2) SELECT a.tenant, b.n FROM t a JOIN t b USING (tenant)'),
  ('SELECT who, sum(size) FROM large GROUP BY 1')) cases (query);

-- The coordinator merges their parts.
SELECT judged(query), left(query, 90) FROM (VALUES
  ('SELECT day, count(*), count(units), sum(units), avg(units), min(tag), max(price), bool_and(units > 0) FROM events GROUP BY 1'),
  ('SELECT avg(price), avg(ratio), avg(span), sum(ratio::real), sum(span), bit_xor(units) FROM events'),
  ('SELECT var_samp(units), stddev(price), var_pop(price), round(stddev_pop(ratio)::numeric, 9) FROM events'),
  ('SELECT count(*), sum(units), count(DISTINCT tag), count(DISTINCT 1), avg(units) FROM events WHERE day > 9'),
  ('SELECT count(DISTINCT 1) FROM events WHERE day > 9'),
  ('SELECT 1 AS one, count(*) FROM events WHERE day > 9 GROUP BY 1'),
  ('SELECT day, count(DISTINCT tenant), count(DISTINCT units), sum(DISTINCT 10 / units) FILTER (WHERE units <> 0), count(*) FROM events GROUP BY 1'),
  ('SELECT day, count(DISTINCT tenant), count(*) FROM events GROUP BY 1'),
  ('SELECT day, count(DISTINCT tenant) FROM events GROUP BY ROLLUP (1)'),
  ('SELECT day, string_agg(DISTINCT tag, '','' ORDER BY tag) FROM events GROUP BY 1'),
  ('SELECT day, rollup.first(tag, id), rollup.last(units, id) FILTER (WHERE tenant = 2) FROM events GROUP BY 1'),
  ('SELECT day + 1, sum(units) * 2 FROM events GROUP BY day HAVING max(id) > 198 ORDER BY count(*)'),
  ('SELECT day, tag, grouping(day, tag), sum(units) FROM events GROUP BY CUBE (1, 2)'),
  ('SELECT tenant, count(*) FROM events GROUP BY ROLLUP (1)'),
  ('SELECT t.region, sum(units) FROM events e JOIN tenants t ON t.id = e.day GROUP BY t.id'),
  ('SELECT p.tenant, count(*) FROM events e LEFT JOIN plans p ON p.tenant = e.tenant GROUP BY 1'),
  ('SELECT tenant, count(*) FROM events FULL JOIN plans USING (tenant) GROUP BY 1'),
  ('SELECT tenant, rank() OVER (ORDER BY sum(units)) FROM events GROUP BY 1'),
  ('SELECT count(*) FROM events GROUP BY tenant'),
  ('SELECT DISTINCT day, tag FROM events'),
  ('SELECT DISTINCT count(*) FROM events GROUP BY tenant'),
  ('SELECT DISTINCT ON (day) day, tag FROM events ORDER BY day, id DESC'),
  ('SELECT tag FROM events ORDER BY id DESC LIMIT 3 OFFSET 2'),
  ('SELECT units FROM events ORDER BY units FETCH FIRST 2 ROWS WITH TIES'),
  ('SELECT tenant, sum(units) FROM events GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 3'),
  ('SELECT day FROM events UNION ALL SELECT fee FROM plans ORDER BY 1 DESC LIMIT 4'),
  ('SELECT avg(n) FROM (SELECT tenant, count(*) n FROM events GROUP BY 1) t'),
  ('WITH a (x, y) AS (SELECT day, units FROM events), b AS (SELECT x, sum(y) s FROM a GROUP BY 1) SELECT max(s) FROM b'),
  ('SELECT note, n FROM notes JOIN (SELECT day, count(*) n FROM events GROUP BY 1) t USING (day)')) cases (query);

-- Rows of different shards would have to meet.
SELECT judged(query), left(query, 60) FROM (VALUES
  ('SELECT count(*) FROM events e JOIN plans p ON p.fee = e.units'),
  ('SELECT count(*) FROM events e JOIN plans p ON p.tenant = e.tenant OR fee = 1'),
  ('SELECT count(*) FROM events e LEFT JOIN plans p ON p.tenant = e.day'),
  ('SELECT count(*) FROM events e LEFT JOIN tenants t ON t.id = e.tenant RIGHT JOIN tenants u ON u.id = e.tenant'),
  ('SELECT t.id, count(units) FROM tenants t LEFT JOIN events e ON t.id = e.tenant GROUP BY 1'),
  ('SELECT count(*) FROM events JOIN devices USING (tenant)'),
  ('SELECT note, count(*) FROM events JOIN notes USING (day) GROUP BY 1'),
  ('SELECT note, units FROM (SELECT * FROM events) e JOIN notes USING (day)'),
  ('SELECT tenant FROM events WHERE units > (SELECT avg(units) FROM events)'),
  ('SELECT tenant FROM events WHERE day IN (SELECT tenant FROM plans)'),
  ('SELECT id, (SELECT count(*) FROM events WHERE tenant = t.id) FROM tenants t'),
  ('SELECT tenant, rank() OVER (PARTITION BY day ORDER BY id) FROM events'),
  ('SELECT day, percentile_disc(0.5) WITHIN GROUP (ORDER BY units) FROM events GROUP BY 1'),
  ('SELECT tenant FROM events UNION ALL SELECT id FROM tenants'),
  ('SELECT day FROM events INTERSECT SELECT fee FROM plans'),
  ('WITH RECURSIVE r AS (SELECT 1 AS n UNION SELECT id FROM events, r WHERE day = n) TABLE r'),
  ('SELECT tenant, to_jsonb(e) FROM events e'),
  ('SELECT tenant, current_user FROM events'),
  ('WITH x AS (SELECT random() r) SELECT r, count(*) FROM events, x GROUP BY 1'),
  ('SELECT tenant, r FROM events, random() r'),
  ('SELECT count(DISTINCT (day, tag)) FROM events'),
  ('SELECT region, count(*) FROM tenants GROUP BY 1')) cases (query);

-- Some versions of PostgreSQL write the table's name before each column.
SELECT kept, reason, on_each_shard, replace(on_coordinator, '_parts_.', '')
FROM rollup.explain_shards('SELECT day, avg(units) FROM events GROUP BY 1', '{"events": "tenant"}');
SELECT kept FROM rollup.explain_shards('TABLE events', '{"events": "customer"}');
\pset format aligned
\pset tuples_only off

SET client_min_messages = warning;
DROP SCHEMA layouts CASCADE;
