-- The statements for materialized views make, refresh and drop rollups.
\i test/support/regress.sql

CREATE TABLE usage (customer int, at timestamptz, units int);
INSERT INTO usage VALUES (1, '2026-01-01', 10), (2, '2026-01-02', 20);
\set totals 'SELECT customer, sum(units) FROM usage GROUP BY 1'
\set manual 'WITH (rollup.refresh = manual)'

CREATE MATERIALIZED VIEW totals ("Who") WITH (rollup.refresh = ' Manual', fillfactor = 70, toast.autovacuum_enabled = off)
TABLESPACE pg_default AS :totals;
\echo :ROW_COUNT
SELECT relkind, reloptions FROM pg_class WHERE oid = 'totals'::regclass;
INSERT INTO usage VALUES (1, '2026-01-03', 1);
REFRESH MATERIALIZED VIEW CONCURRENTLY totals;
SELECT method, changes FROM rollup.history ORDER BY started_at;
TABLE totals ORDER BY 1;

CREATE MATERIALIZED VIEW IF NOT EXISTS totals :manual AS SELECT 1;
CREATE MATERIALIZED VIEW totals :manual AS SELECT 1;

-- The names of a set operation last through a change of type.
CREATE MATERIALIZED VIEW later (a, b) :manual AS SELECT customer, units FROM usage UNION SELECT 0, 0 WITH NO DATA;
SELECT state FROM rollup.status WHERE name = 'later'::regclass;
ALTER TABLE usage ALTER units TYPE bigint;
REFRESH MATERIALIZED VIEW later;
TABLE later ORDER BY 1, 2;

-- A query that replaces another is read in the zone that the rollup has pinned.
SET TimeZone = 'Asia/Tokyo';
SELECT 1 AS first \; CREATE MATERIALIZED VIEW later (a, b) WITH (rollup.refresh = manual, rollup.replace) AS
SELECT customer, units FROM usage WHERE at = '2026-01-02' \; TABLE later;
SET TimeZone = 'UTC';

CREATE MATERIALIZED VIEW traced (who) WITH (rollup.refresh = manual, rollup.lineage = on) AS :totals;
SELECT who, sum, _row_id IS NOT NULL AS has_id FROM traced ORDER BY 1;

COMMENT ON MATERIALIZED VIEW traced IS 'noted';
ALTER MATERIALIZED VIEW traced RENAME who TO whom;
ALTER MATERIALIZED VIEW traced RENAME TO renamed;
CREATE SCHEMA reports;
ALTER MATERIALIZED VIEW renamed SET SCHEMA reports;
ALTER MATERIALIZED VIEW reports.renamed SET (fillfactor = 50);
ALTER MATERIALIZED VIEW reports.renamed SET (rollup.paused, rollup.refresh = 'on_commit');
SELECT refresh, state FROM rollup.status WHERE name = 'reports.renamed'::regclass;
ALTER MATERIALIZED VIEW reports.renamed SET (rollup.paused = off, fillfactor = 60);
ALTER MATERIALIZED VIEW reports.renamed SET (rollup.lineage = off);
SELECT obj_description('reports.renamed'::regclass), count(whom) FROM reports.renamed_live;
DROP MATERIALIZED VIEW reports.renamed;
DROP SCHEMA reports;

-- Bad input leaves nothing.
CREATE MATERIALIZED VIEW bad WITH (rollup.refrsh = 'manual') AS :totals;
CREATE MATERIALIZED VIEW bad WITH (rollup.refresh = 'often') AS :totals;
CREATE MATERIALIZED VIEW bad WITH (rollup.refresh) AS :totals;
CREATE MATERIALIZED VIEW bad WITH (rollup.refresh = manual, rollup.refresh = lazy) AS :totals;
CREATE MATERIALIZED VIEW bad WITH (rollup.refresh = manual, rollup.lineage = maybe) AS :totals;
CREATE MATERIALIZED VIEW bad WITH (rollup.refresh = manual, fillfctor = 70) AS :totals;
CREATE MATERIALIZED VIEW bad :manual TABLESPACE nowhere AS :totals;
CREATE MATERIALIZED VIEW bad USING columnar :manual AS :totals;
CREATE MATERIALIZED VIEW bad (a, b, c) :manual AS :totals;
CREATE MATERIALIZED VIEW bad (a, a) :manual AS :totals;
REFRESH MATERIALIZED VIEW totals WITH NO DATA;
DROP MATERIALIZED VIEW totals, usage;
DROP MATERIALIZED VIEW totals, absent;
BEGIN READ ONLY;
DROP MATERIALIZED VIEW totals;
ROLLBACK;
CREATE ROLE regress_stranger;
SET ROLE regress_stranger;
REFRESH MATERIALIZED VIEW totals;
DROP MATERIALIZED VIEW totals;
CREATE MATERIALIZED VIEW bad :manual AS SELECT 1;
RESET ROLE;
DROP ROLE regress_stranger;
SELECT name FROM rollup.status ORDER BY name::text;

-- Those in one list may read each other, in either direction.
CREATE MATERIALIZED VIEW plain AS TABLE totals;
SET client_min_messages = warning;
CREATE MATERIALIZED VIEW above :manual AS SELECT count(*) FROM plain, totals;
RESET client_min_messages;
DROP MATERIALIZED VIEW totals, plain;
DROP MATERIALIZED VIEW totals, above;
DROP MATERIALIZED VIEW IF EXISTS totals, absent, plain, nowhere.absent, above, totals, later;
SELECT relname FROM pg_class WHERE relnamespace IN ('public'::regnamespace, 'rollup_data'::regnamespace);

-- A function's plans are used again, and event triggers see the commands.
CREATE FUNCTION tell() RETURNS event_trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_EVENT = 'sql_drop' THEN
        RAISE NOTICE 'dropped: %', (SELECT count(*) FROM pg_event_trigger_dropped_objects() WHERE object_identity = 'public.brief' AND object_type = 'table');
    ELSE
        RAISE NOTICE '%: %', TG_TAG, (SELECT min(object_identity) FROM pg_event_trigger_ddl_commands());
    END IF;
END $$;
CREATE EVENT TRIGGER regress_ended ON ddl_command_end
WHEN TAG IN ('CREATE MATERIALIZED VIEW', 'REFRESH MATERIALIZED VIEW', 'DROP MATERIALIZED VIEW') EXECUTE FUNCTION tell();
CREATE EVENT TRIGGER regress_dropped ON sql_drop WHEN TAG IN ('DROP MATERIALIZED VIEW') EXECUTE FUNCTION tell();
CREATE FUNCTION briefly(OUT total numeric) LANGUAGE plpgsql AS $$
BEGIN
    CREATE MATERIALIZED VIEW brief (n) WITH (rollup.refresh = manual) AS SELECT sum(units) FROM usage;
    INSERT INTO usage VALUES (3, '2026-01-04', 100);
    REFRESH MATERIALIZED VIEW brief;
    total := (SELECT n FROM brief);
    DROP MATERIALIZED VIEW brief;
END $$;
SELECT briefly(), briefly();
DROP EVENT TRIGGER regress_ended, regress_dropped;
