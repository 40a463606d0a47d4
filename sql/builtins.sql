-- Every function and type of the server has been judged. One that this test names is new: if it depends on its
-- arguments and the pinned settings alone, list it in src/analyze/facts/builtins.cpp, and otherwise here.
\i test/support/regress.sql
CREATE FUNCTION listed_as(catalog regclass, object oid) RETURNS text STRICT LANGUAGE c AS '$libdir/rollup', 'rollup_listed_as';
\i test/support/unwatched.sql

-- No query can call a function that takes or returns "internal", or a trigger's.
CREATE VIEW functions AS
SELECT oid::regprocedure AS function, proname, provolatile, listed_as('pg_proc', oid) FROM pg_proc
WHERE oid < 12000 AND 'internal'::regtype <> ALL (proargtypes) AND prorettype <> ALL ('{internal, trigger}'::regtype[]);
SELECT function FROM functions
WHERE provolatile <> 'i' AND listed_as IS NULL AND proname NOT IN (TABLE unwatched_functions);

-- No volatile function passes for pure.
SELECT DISTINCT listed_as FROM functions WHERE provolatile = 'v' ORDER BY 1;

-- An aggregate's own volatility may be a dummy, so its steps count.
SELECT aggfnoid FROM pg_aggregate JOIN pg_proc step ON step.oid IN (aggtransfn, aggfinalfn, aggmtransfn, aggmfinalfn)
WHERE aggfnoid::oid < 12000 AND step.provolatile <> 'i' AND listed_as('pg_proc', aggfnoid) IS NULL;

-- Arrays, domains, ranges and row types go by their parts.
CREATE VIEW types AS
SELECT oid, typname, listed_as('pg_type', oid) FROM pg_type
WHERE oid < 12000 AND typtype IN ('b', 'p') AND typinput <> 'array_in'::regproc;
SELECT typname FROM types WHERE listed_as IS NULL AND typname NOT IN (TABLE unwatched_types);
SELECT listed_as, string_agg(typname, ', ' ORDER BY typname) FROM types WHERE listed_as <> 'settings' GROUP BY 1 ORDER BY 1;

-- The analysis agrees with the lists, for each type that a column can have.
CREATE TABLE t ();
CREATE TABLE columns AS SELECT types.* FROM types JOIN pg_type USING (oid) WHERE typtype = 'b';
DO $$ BEGIN EXECUTE (SELECT 'ALTER TABLE t ' || string_agg(format('ADD %I %s', typname, oid::regtype), ', ') FROM columns); END $$;
SELECT typname FROM columns
WHERE (listed_as IS NULL) <> EXISTS (SELECT FROM rollup.explain(format('SELECT concat(%I) FROM t', typname)) WHERE strategy <> 'delta');
