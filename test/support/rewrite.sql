\set ECHO none
-- For the tests of the planner rewrite, after regress.sql. Their tables are too small to be worth it.
SET rollup.rewrite = on;
SET rollup.force_rewrite = on;

-- The rollups that a statement reads without naming them, by its plan, or "source".
CREATE FUNCTION judge.used(statement text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    line text;
    names text[] := '{}';
BEGIN
    FOR line IN EXECUTE 'EXPLAIN (ANALYZE) ' || statement LOOP
        names := names || substring(line FROM ' on r\d+_stage_\d+ ([a-z_]*[a-z])')
                       || (SELECT name FROM judge.definitions WHERE line ~ (' on ' || name || '\M') AND statement !~ name);
    END LOOP;
    RETURN (SELECT coalesce(string_agg(DISTINCT name, ', '), 'source') FROM unnest(names) name);
END $$;

-- The columns and rows of a query, or of EXECUTE.
CREATE FUNCTION judge.outcome(query text, rewrite boolean) RETURNS text[] LANGUAGE plpgsql AS $$
DECLARE
    before constant text := current_setting('rollup.rewrite');
    lines text[];
BEGIN
    PERFORM set_config('rollup.rewrite', rewrite::text, true);
    EXECUTE 'CREATE TEMP TABLE answer AS ' || query;
    PERFORM set_config('rollup.rewrite', before, true);
    EXECUTE $sql$
        SELECT array_agg(line ORDER BY line)
        FROM (SELECT ROW(answer.*)::text FROM answer UNION ALL
              SELECT concat_ws(' ', attnum, attname, format_type(atttypid, atttypmod), attcollation::regcollation)
              FROM pg_attribute WHERE attrelid = 'answer'::regclass AND attnum > 0) lines (line) $sql$ INTO lines;
    DROP TABLE answer;
    RETURN lines;
END $$;

-- What each query is answered from, or how its answer differs from the one without the rewrite.
CREATE FUNCTION judge.answer(VARIADIC queries text[]) RETURNS TABLE (answered_from text, query text)
LANGUAGE plpgsql AS $$
DECLARE
    got text[];
    wanted text[];
BEGIN
    FOREACH query IN ARRAY queries LOOP
        got := judge.outcome(query, current_setting('rollup.rewrite')::boolean);
        wanted := judge.outcome(query, false);
        answered_from := CASE WHEN got = wanted THEN judge.used(query) ELSE format('%s, not %s', got, wanted) END;
        query := trim(regexp_replace(query, '\s+', ' ', 'g'));
        RETURN NEXT;
    END LOOP;
END $$;

\pset format unaligned
\pset tuples_only on
\pset fieldsep ' <- '
\set ECHO all
