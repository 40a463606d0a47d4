\set ECHO none
-- Every regression file includes this first, and so runs alone or after any other.
SET client_min_messages = warning;
DROP SCHEMA IF EXISTS public, judge CASCADE;
CREATE SCHEMA public;
CREATE SCHEMA judge;
GRANT USAGE ON SCHEMA public, judge TO PUBLIC;
RESET client_min_messages;

SET search_path = public, judge;
SET TimeZone = 'UTC';
SET DateStyle = 'ISO, MDY';
SET IntervalStyle = 'postgres';
-- The judge must run the query itself, not read a rollup in its place.
SET rollup.rewrite = off;
\set SHOW_CONTEXT never
\pset null (null)
\pset footer off

-- The queries as they were typed, so that the verdict owes nothing to the extension's own copy.
CREATE TABLE judge.definitions (name text PRIMARY KEY, query text NOT NULL);

-- Creates a rollup that no worker touches, and returns its strategy.
CREATE FUNCTION judge.define(name text, query text, OUT strategy text) LANGUAGE plpgsql AS $$
DECLARE
    created regclass := rollup.create(name, query, 'manual');
BEGIN
    DELETE FROM judge.definitions d WHERE d.name = define.name;
    INSERT INTO judge.definitions VALUES (name, query);
    SELECT s.strategy INTO strategy FROM rollup.status s WHERE s.name = created;
END $$;

-- Rows are compared as text, which tells 1.0 from 1.00 and needs no equality. NULL means that they agree.
CREATE FUNCTION judge.difference(relation text, query text, OUT lines text) LANGUAGE plpgsql STABLE AS $$
BEGIN
    EXECUTE format($sql$
        WITH got (line) AS (SELECT ROW(r.*)::text FROM %s r), wanted (line) AS (SELECT ROW(q.*)::text FROM (%s) q)
        SELECT string_agg(line, ', ' ORDER BY line)
        FROM (SELECT 'has ' || line FROM (TABLE got EXCEPT ALL TABLE wanted) extra
              UNION ALL
              SELECT 'lacks ' || line FROM (TABLE wanted EXCEPT ALL TABLE got) missing) differences (line)
        $sql$, relation, query) INTO lines;
END $$;

-- Judges the live view while the changes are pending, then refreshes and judges the table. Takes all rollups that
-- were defined, or the named ones.
CREATE FUNCTION judge.settle(VARIADIC names text[] DEFAULT NULL)
RETURNS TABLE (name text, live text, method text, written bigint, stored text) LANGUAGE plpgsql AS $$
DECLARE
    query text;
    way text;
BEGIN
    FOR name, query, way IN
        SELECT d.name, d.query, CASE s.strategy WHEN 'full' THEN 'full' ELSE 'incremental' END
        FROM judge.definitions d JOIN rollup.status s ON s.name = to_regclass(d.name)
        WHERE names IS NULL OR d.name = ANY (names) ORDER BY d.name
    LOOP
        live := coalesce(judge.difference(name || '_live', query), 'right');
        SELECT r.method, r.rows_written INTO method, written FROM rollup.refresh(name, way) r;
        stored := coalesce(judge.difference(name, query), (SELECT min(problem) FROM rollup.verify(name)), 'right');
        RETURN NEXT;
    END LOOP;
END $$;

-- How many rows a statement reads from the user's tables whose names match, or else from all, hidden ones included.
CREATE FUNCTION judge.reads(statement text, tables text DEFAULT '%') RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    so_far constant text := 'SELECT sum(seq_tup_read + coalesce(idx_tup_fetch, 0)) FROM pg_stat_xact_user_tables
                             WHERE relname LIKE $1 AND (schemaname = ''public'' OR $1 = ''%'')';
    before bigint;
    after bigint;
BEGIN
    EXECUTE so_far INTO before USING tables;
    EXECUTE statement;
    EXECUTE so_far INTO after USING tables;
    RETURN after - before;
END $$;

-- Runs a query on a live view, and returns how EXPLAIN says that it was answered.
CREATE FUNCTION judge.way(query text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    plan jsonb;
BEGIN
    EXECUTE 'EXPLAIN (ANALYZE, FORMAT JSON) ' || query INTO plan;
    RETURN jsonb_path_query_first(plan, 'strict $.**."Rollup Read"') #>> '{}';
END $$;
\set ECHO all
