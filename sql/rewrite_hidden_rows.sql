-- Sealed rows never stand in for the query, and a policy hides the same groups as it hides rows.
\i test/support/regress.sql
\i test/support/rewrite.sql

CREATE TABLE t (tenant int NOT NULL, at timestamptz NOT NULL, amount int NOT NULL);
INSERT INTO t SELECT i % 3, timestamptz '2026-01-01' + i * interval '20 minutes', i % 9 FROM generate_series(1, 3000) i;
CREATE INDEX ON t (at);
SELECT define('in_name', 'SELECT tenant, at::date AS day, count(*), sum(amount) FROM t GROUP BY 1, 2');
SELECT define('in_stage', 'SELECT tenant, at::date AS day, max(amount) FROM t GROUP BY 1, 2');
PREPARE total AS SELECT count(*), sum(amount) FROM t;
SELECT used('EXECUTE total');
SELECT rollup.seal('in_name', $$ day < '2026-01-03' $$), rollup.seal('in_stage', $$ day < '2026-01-03' $$);
SELECT rollup.seal('in_name', $$ tenant = 1 AND day = '2026-01-10' $$);
DELETE FROM t WHERE at < '2026-01-02 12:00' OR at::date = '2026-01-10' AND amount > 2;
INSERT INTO t VALUES (7, '2026-01-01', 50);
ANALYZE;
CREATE FUNCTION reports() RETURNS TABLE (answered_from text, query text) LANGUAGE sql AS $$
    SELECT * FROM answer('EXECUTE total', 'SELECT at::date, max(amount) FROM t GROUP BY 1',
        $q$ SELECT tenant, date_trunc('week', at + interval '1 day'), sum(amount) FROM t
            WHERE at BETWEEN '2026-01-02 17:17' AND '2026-01-10 17:17' GROUP BY 1, 2 $q$) $$;
SELECT * FROM reports();
SELECT reads('EXECUTE total', 't') < 200;
SELECT method FROM unnest('{in_name, in_stage}'::regclass[]) AS r (own), rollup.refresh(own, 'incremental');
DELETE FROM t WHERE at < '2026-01-02 18:00';
SELECT * FROM reports();

-- Many seals are read as one.
SELECT count(rollup.seal('in_name', format('tenant = %s AND day = %L', i % 3, date '2026-01-03' + i / 3)))
FROM generate_series(0, 39) i;
UPDATE t SET amount = amount + 1;
SELECT * FROM reports();
SELECT rollup.seal('in_name', 'tenant = 2');
SELECT * FROM answer('SELECT sum(amount) FROM t');
SELECT count(rollup.seal('in_name', format('tenant %% 50 = %s', n))) FROM generate_series(3, 40) n;
SELECT * FROM answer('SELECT sum(amount) FROM t');
SELECT rollup.drop('in_name'), rollup.drop('in_stage');

SELECT define('daily', 'SELECT tenant, at::date AS day, sum(amount), count(DISTINCT amount) FROM t GROUP BY 1, 2');
INSERT INTO t VALUES (1, '2026-01-20', 1), (2, '2026-01-20', 2);
CREATE ROLE regress_tenant;
CREATE TABLE members (who name, tenant int);
INSERT INTO members VALUES ('regress_tenant', 0);
GRANT SELECT ON t, members, judge.definitions TO regress_tenant;
ALTER TABLE t ENABLE ROW LEVEL SECURITY;
CREATE FUNCTION peek(tenant int) RETURNS boolean LANGUAGE plpgsql STABLE COST 0.0001 AS $$
BEGIN
    IF tenant <> current_setting('app.tenant')::int THEN RAISE WARNING 'saw tenant %', tenant; END IF;
    RETURN true;
END $$;
CREATE FUNCTION tenants_reports() RETURNS TABLE (answered_from text, query text) LANGUAGE sql SET role = regress_tenant AS $$
    SELECT * FROM answer('SELECT tenant, sum(amount), count(DISTINCT amount) FROM t GROUP BY 1',
        $q$ SELECT date_trunc('week', at + interval '1 day'), sum(amount) FROM t WHERE at > '2026-01-05 10:17' GROUP BY 1 $q$,
        'SELECT n, sum(amount) FROM generate_series(0, 2) n LEFT JOIN t ON tenant = n GROUP BY 1') $$;
-- With no policy, no row shows.
SET ROLE regress_tenant;
SELECT count(*), sum(amount) FROM t WHERE at > '2026-01-05 10:17';
RESET ROLE;
CREATE POLICY mine ON t USING (tenant = current_setting('app.tenant')::int);
SET app.tenant = 1;
SELECT * FROM tenants_reports();
SET ROLE regress_tenant;
SELECT * FROM answer($$ SELECT date_trunc('week', at + interval '1 day'), sum(amount) FROM t
                        WHERE peek(tenant) AND at > '2026-01-05 10:17' GROUP BY 1 $$);
PREPARE mine AS SELECT min(tenant), max(tenant) FROM t;
EXECUTE mine;
SET app.tenant = 2;
EXECUTE mine;
RESET ROLE;
EXECUTE mine;
CREATE POLICY shared ON t USING (tenant IN (SELECT tenant FROM members WHERE who = current_user)
                                 OR EXISTS (SELECT FROM members m WHERE m.tenant + 7 = t.tenant));
CREATE POLICY recent ON t AS RESTRICTIVE USING (at > '2026-01-04 04:04');
SELECT * FROM tenants_reports();
CREATE POLICY early ON t AS RESTRICTIVE USING (extract(minute FROM at) < 30);
SELECT * FROM tenants_reports();
DROP OWNED BY regress_tenant;
DROP ROLE regress_tenant;
