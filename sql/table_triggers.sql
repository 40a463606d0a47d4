-- Users' AFTER triggers on a rollup fire as on any table, however it is refreshed.
\i test/support/regress.sql

CREATE TABLE usage (customer int, units int);
INSERT INTO usage VALUES (1, 10), (2, 20), (3, 30), (NULL, 40);
CREATE TABLE fired (n serial, rollup text, trigger text, rows text);
CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    went text;
    came text;
BEGIN
    IF 'went' = ANY (TG_ARGV) THEN SELECT string_agg(w::text, '' ORDER BY w::text) INTO went FROM went w; END IF;
    IF 'came' = ANY (TG_ARGV) THEN SELECT string_agg(c::text, '' ORDER BY c::text) INTO came FROM came c; END IF;
    INSERT INTO public.fired (rollup, trigger, rows)
    VALUES (TG_TABLE_NAME, TG_NAME, CASE WHEN TG_NARGS > 0 THEN concat(went, ' > ', came) ELSE NEW::text END);
    RETURN NULL;
END $$;
CREATE PROCEDURE watch(name text) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format($sql$
        CREATE TRIGGER inserts AFTER INSERT ON %1$s REFERENCING NEW TABLE came EXECUTE FUNCTION note('came');
        CREATE TRIGGER updates AFTER UPDATE ON %1$s REFERENCING OLD TABLE went NEW TABLE came EXECUTE FUNCTION note('went', 'came');
        CREATE TRIGGER deletes AFTER DELETE ON %1$s REFERENCING OLD TABLE went EXECUTE FUNCTION note('went');
        CREATE TRIGGER each_calls AFTER UPDATE OF calls ON %1$s FOR EACH ROW EXECUTE FUNCTION note();
        CREATE TRIGGER any_calls AFTER UPDATE OF calls ON %1$s EXECUTE FUNCTION note();
        CREATE TRIGGER any_key AFTER UPDATE OF customer ON %1$s EXECUTE FUNCTION note()$sql$, name);
END $$;
CREATE FUNCTION seen() RETURNS TABLE (trigger text, rows text, rollups text) LANGUAGE sql AS $$
    WITH taken AS (DELETE FROM fired RETURNING *)
    SELECT trigger, rows, string_agg(rollup, ' ' ORDER BY rollup) FROM taken GROUP BY 1, 2 ORDER BY min(n) $$;

-- The table is a stage, follows a stage, or has no plan.
SET client_min_messages = warning;
SELECT define('direct', 'SELECT customer, count(*) AS calls, count(units) AS known FROM usage GROUP BY 1'),
       define('staged', 'SELECT customer, count(*) + 0 AS calls, count(units) AS known FROM usage GROUP BY 1'),
       define('whole', 'SELECT customer, count(*) AS calls, count(units) AS known FROM usage TABLESAMPLE SYSTEM (100) GROUP BY 1');
RESET client_min_messages;
CALL watch('direct');
CALL watch('staged');
CALL watch('whole');
SELECT define('total', 'SELECT sum(calls) FROM direct');

INSERT INTO usage VALUES (1, NULL), (4, 1), (5, 1);
UPDATE usage SET units = NULL WHERE customer IS NULL;
DELETE FROM usage WHERE customer = 2;
SELECT * FROM settle();
SELECT * FROM seen();

-- Only the kinds that have rows fire, and only for the columns that changed.
UPDATE usage SET units = NULL WHERE customer = 3;
SELECT * FROM settle();
SELECT * FROM seen();
SELECT count(rollup.refresh(name, 'full')) FROM rollup.status;
SELECT * FROM seen();

-- A rebuild writes the rows that differ.
TRUNCATE usage;
INSERT INTO usage VALUES (1, 1), (4, 1), (6, 1);
SELECT * FROM settle();
SELECT * FROM seen();

-- A trigger reads exact rows through the live view and the rewrite, though the refresh is half done.
CREATE FUNCTION look() RETURNS trigger LANGUAGE plpgsql SET rollup.rewrite = on SET rollup.force_rewrite = on AS $$
BEGIN
    RAISE NOTICE 'table %, live %, total %, source %', (SELECT sum(calls) FROM public.direct),
        (SELECT sum(calls) FROM public.direct_live), (TABLE public.total_live), (SELECT count(*) FROM public.usage);
    RETURN NULL;
END $$;
CREATE TRIGGER look AFTER UPDATE ON direct EXECUTE FUNCTION look();
INSERT INTO usage VALUES (1, 1);
SELECT method FROM rollup.refresh('direct', 'incremental');
DROP TRIGGER look ON direct;

-- Its error fails the refresh, which does not get round it by deleting and inserting.
CREATE FUNCTION veto() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'no updates'; END $$;
CREATE TRIGGER veto AFTER UPDATE ON staged FOR EACH ROW EXECUTE FUNCTION veto();
SELECT method FROM rollup.refresh('staged', 'incremental');
SELECT method FROM rollup.refresh('staged', 'full');
DROP TRIGGER veto ON staged;

-- Without a plan, rows that are alike in their keys are still all kept.
SET client_min_messages = warning;
SELECT define('alike', 'SELECT customer % 2 AS customer, count(units) AS calls FROM usage TABLESAMPLE SYSTEM (100) GROUP BY usage.customer');
RESET client_min_messages;
CALL watch('alike');
INSERT INTO usage VALUES (4, 1), (8, 1);
SELECT * FROM settle('alike');
DELETE FROM usage WHERE customer > 4;
SELECT * FROM settle('alike');

-- Nor does it take a sealed row.
SELECT rollup.seal('whole', 'customer = 1');
TRUNCATE usage;
INSERT INTO usage VALUES (4, 1), (4, 2), (4, 3), (9, 9);
SELECT method FROM rollup.refresh('whole');
SELECT * FROM whole ORDER BY 1;
SELECT rollup.unseal('whole', 'true', force => true);

-- The kinds that cannot fire draw a warning, on a rollup alone.
CREATE TRIGGER early BEFORE INSERT ON direct FOR EACH ROW EXECUTE FUNCTION veto();
CREATE TRIGGER earlier BEFORE UPDATE OR TRUNCATE ON direct EXECUTE FUNCTION veto();
CREATE CONSTRAINT TRIGGER late AFTER DELETE ON direct INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION veto();
CREATE TRIGGER early BEFORE DELETE ON fired FOR EACH ROW EXECUTE FUNCTION veto();
DROP TRIGGER late ON direct;
SELECT * FROM settle();

CREATE TRIGGER misplaced BEFORE INSERT ON usage FOR EACH ROW EXECUTE FUNCTION rollup.notify();
INSERT INTO usage VALUES (1, 1);
SELECT rollup.notify();
