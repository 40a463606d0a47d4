-- Seals are looked up by their keys. Whatever their form and number, a group is sealed just if a predicate holds.
\i test/support/regress.sql

CREATE TYPE plan AS ENUM ('free', 'paid');
CREATE DOMAIN code AS varchar(20);
CREATE TABLE usage (customer bigint, code code, at timestamptz, rate numeric, plan plan, pad char(3), units int);
INSERT INTO usage
SELECT nullif(n % 7, 0), (ARRAY['a', 'a,b', '\N', '', NULL])[1 + n % 5], timestamptz '2026-01-01' + n % 11 * interval '1 day',
       (ARRAY[1.0, 2.50, 'NaN'])[1 + n % 3], (ARRAY['free', 'paid'])[1 + n % 2]::plan, (ARRAY['x', 'x y'])[1 + n / 2 % 2], 1
FROM generate_series(1, 600) n;
SELECT define('totals', 'SELECT customer, code, at, rate, plan, pad, sum(units) FROM usage GROUP BY 1, 2, 3, 4, 5, 6');

CREATE TABLE predicates (predicate text);
INSERT INTO predicates VALUES
    ($$ customer = 1 AND at = '2026-01-02' $$), ($$ (customer, code) = (2, 'a,b') $$), ($$ code = '\N' AND 3 = customer $$),
    ($$ code IS NULL AND customer IS NULL $$), ($$ code IS NOT DISTINCT FROM '' AND customer > 5 $$),
    ($$ customer = 4 AND at >= date '2026-01-03' AND at < timestamp '2026-01-03' + interval '2 days' $$),
    ($$ customer = 4 AND at BETWEEN '2026-01-04' AND '2026-01-06' $$), ($$ customer BETWEEN 2 AND 3 AND at > '2026-01-10' $$),
    ($$ rate = 2.5 AND pad = 'x  ' AND customer = 5 $$), ($$ rate = 'NaN' AND plan = 'paid' AND customer = 6 $$),
    ($$ customer IN (1, 5) AND extract(day FROM at) = 8 $$), ($$ customer = 1 AND customer = 2 $$), ($$ customer = NULL $$),
    ($$ code = 'a' AND code = '' $$), ($$ at < '-infinity' $$), ($$ code = repeat('a', 5000) $$), ($$ code > 'a' AND customer = 1 $$);
CREATE FUNCTION misjudged(condition text, OUT sealed bigint, OUT wrong bigint) LANGUAGE plpgsql AS $$ BEGIN
    EXECUTE format('SELECT count(*) FILTER (WHERE is_sealed), count(*) FILTER (WHERE is_sealed <> ((%s) IS TRUE))'
                   ' FROM totals t, rollup.is_sealed(''totals'', to_jsonb(t))', condition) INTO sealed, wrong;
END $$;
SELECT count(rollup.seal('totals', predicate)) FROM predicates, generate_series(1, 2);
SELECT string_agg('(' || predicate || ')', ' OR ') AS any_seal FROM predicates \gset
SELECT *, (SELECT count(*) FROM rollup.seals) AS seals FROM misjudged(:'any_seal');
SELECT rollup.unseal('totals', $$ at = '2026-01-05' $$), rollup.unseal('totals', 'customer % 3 = 2');
SELECT *, (SELECT count(*) FROM rollup.seals) AS seals
FROM misjudged(format($$ (%s) AND at <> '2026-01-05' AND (customer %% 3 = 2) IS NOT TRUE $$, :'any_seal'));
SELECT rollup.drop('totals');

-- An invoice at a time. Each costs the same, and nothing reads them all to judge a few groups.
CREATE TABLE calls (customer int, day date, units int);
INSERT INTO calls SELECT n % 1000, date '2026-01-01' + n / 1000, 1 FROM generate_series(0, 2999) n;
SELECT define('daily', 'SELECT customer, day, count(*) FROM calls GROUP BY 1, 2');
CREATE FUNCTION invoice(customer int) RETURNS void LANGUAGE sql AS $$
    SELECT rollup.seal('daily', format($q$ customer = %s AND day >= '2026-01-01' AND day < '2026-01-03' $q$, $1)) $$;
BEGIN;
-- The count also has those of earlier transactions, until the session reports them.
SELECT pg_stat_get_xact_tuples_updated('rollup.control'::regclass) AS updated \gset
SELECT count(invoice(n)) FROM generate_series(0, 499) n;
SELECT pg_stat_get_xact_tuples_updated('rollup.control'::regclass) - :updated < 50 AS control_row_spared;
SAVEPOINT more;
SELECT invoice(500);
SELECT rollup.is_sealed('daily', '{"customer": 500, "day": "2026-01-01"}');
ROLLBACK TO more;
SELECT rollup.is_sealed('daily', '{"customer": 500, "day": "2026-01-01"}');
COMMIT;
INSERT INTO calls VALUES (7, '2026-01-02', 1), (7, '2026-01-03', 1), (700, '2026-01-01', 1);
SELECT reads('SELECT invoice(501)') < 30 AS seal, reads($$ SELECT * FROM daily_live WHERE customer = 7 $$) < 30 AS live,
       reads($$ SELECT rollup.is_sealed('daily', '{"customer": 8, "day": "2026-01-01"}') $$) < 30 AS is_sealed;
SELECT * FROM daily WHERE count > 1 ORDER BY 1;

-- After a purge, one group of a thousand has a late row.
DELETE FROM calls WHERE customer < 500 AND day < '2026-01-03';
INSERT INTO calls VALUES (9, '2026-01-02', 1), (9, '2026-01-02', 1);
SELECT count(*), (SELECT count(*) FROM rollup.verify('daily')) AS problems FROM rollup.late('daily');
SELECT * FROM rollup.late('daily', with_rows => true);
SELECT count(*) FROM rollup.late('daily', with_rows => true, predicate => 'customer = 8');
SELECT rollup.unseal('daily', 'customer IN (1, 2)', force => true);
SELECT count(*), count(*) FILTER (WHERE predicate LIKE '%IS NOT TRUE') AS narrowed FROM rollup.seals;

-- Seals follow a key to another type.
ALTER TABLE calls ALTER customer TYPE numeric, ALTER day TYPE timestamp;
SELECT count(*) FROM daily d WHERE rollup.is_sealed('daily', to_jsonb(d));
SELECT reads($$ SELECT rollup.is_sealed('daily', '{"customer": 3.0, "day": "2026-01-01"}') $$) < 30 AS filed_again;
