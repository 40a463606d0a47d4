-- rollup.explain says how a query would be kept, and what would help, without making anything.
\i test/support/regress.sql

CREATE TABLE requests (route text, at timestamptz, visitor int, ms int);
\pset format unaligned
SELECT * FROM rollup.explain('SELECT route, sum(ms), max(ms), count(DISTINCT visitor) FROM requests GROUP BY 1;');

-- The index that a recompute lacks is named, until it is there.
\set by_route 'SELECT route, mode() WITHIN GROUP (ORDER BY ms) FROM requests GROUP BY 1'
\set by_day 'SELECT at::date, mode() WITHIN GROUP (ORDER BY ms) FROM requests GROUP BY 1'
SELECT strategy, reason FROM rollup.explain(:'by_route') WHERE strategy <> 'delta';
SELECT substring(reason FROM 'CREATE INDEX.*') AS advice FROM rollup.explain(:'by_day') WHERE reason ~ 'CREATE INDEX';
CREATE INDEX ON requests (route);
CREATE INDEX ON requests (at);
SELECT count(*) FROM (SELECT * FROM rollup.explain(:'by_route') UNION ALL SELECT * FROM rollup.explain(:'by_day')) e
WHERE reason ~ 'CREATE INDEX';

CREATE FUNCTION budget() RETURNS int LANGUAGE sql STABLE RETURN 100;
SELECT * FROM rollup.explain('SELECT count(*) FROM requests WHERE ms > budget()');

SELECT * FROM rollup.explain('DELETE FROM requests');
SELECT count(*) FROM rollup.status;
