-- A part with no rule is run again and compared, however deep it lies. The rest of the query stays incremental.
\i test/support/regress.sql
\pset format unaligned

CREATE DOMAIN code AS text CHECK (VALUE <> '');
CREATE TABLE sales (id int PRIMARY KEY, currency text, amount numeric, doc json DEFAULT '{}');
CREATE TABLE rates (currency code PRIMARY KEY, rate int);
INSERT INTO sales SELECT n, (ARRAY['eur', 'gbp', NULL])[1 + n % 3], n % 7 FROM generate_series(1, 3000) n;
INSERT INTO rates VALUES ('eur', 2), ('gbp', 3), ('chf', 4);
CREATE MATERIALIZED VIEW frozen AS TABLE rates;
CREATE FUNCTION rate_of(text) RETURNS int STABLE RETURN (SELECT rate FROM rates WHERE currency = $1);
CREATE FUNCTION shown(anyelement) RETURNS text STABLE LANGUAGE sql AS $$ SELECT $1::text || max(rate) FROM public.rates $$;
CREATE FUNCTION steps(text) RETURNS SETOF int STABLE BEGIN ATOMIC SELECT generate_series(1, rate_of($1)); END;
CREATE FUNCTION weigh(numeric, text) RETURNS numeric STABLE RETURN $1 + coalesce(rate_of($2), 0);
CREATE AGGREGATE weight(text) (sfunc = weigh, stype = numeric, initcond = 0);
CREATE VIEW converted AS SELECT amount * rate_of(currency) AS amount FROM sales;
CREATE VIEW frozen_view AS SELECT upper(currency) AS currency, rate FROM frozen;
CREATE VIEW counted AS SELECT count(*) FROM sales;
ANALYZE sales;

CREATE TABLE queries (name text, query text);
INSERT INTO queries VALUES
    ('call_in_view', 'SELECT sum(amount) FROM converted'),
    ('call_as_key', 'SELECT rate_of(currency), count(*) FROM sales GROUP BY 1'),
    ('call_above', 'SELECT rate_of(currency) * n AS n FROM (SELECT currency, count(*) AS n FROM sales GROUP BY 1) s'),
    ('call_in_where', $$SELECT count(*) FROM sales WHERE amount < rate_of('eur')$$),
    ('call_in_join', 'SELECT r.currency, count(*) FROM sales s JOIN rates r ON rate_of(s.currency) = rate_of(r.currency) GROUP BY 1'),
    ('call_on_outer_side', 'SELECT r.currency, sum(s.rate) FROM rates r LEFT JOIN (SELECT currency, rate_of(currency) AS rate FROM sales) s USING (currency) GROUP BY 1'),
    ('call_of_spellings', 'SELECT shown(amount) AS amount, shown(doc) AS doc, count(*) FROM sales GROUP BY 1, 2'),
    ('call_of_inner_rows', 'SELECT sum((SELECT sum(rate_of(c)) FROM unnest(ARRAY[currency, $q$chf$q$]) c)) FROM sales'),
    ('guarded_call', 'SELECT sum(CASE WHEN amount > 0 THEN length(shown(7 / amount)) END) FROM sales'),
    ('guarded_twice', $$SELECT coalesce(nullif(amount, 2)::text, CASE currency WHEN 'gbp' THEN '' ELSE shown(1 / (id % 7 - 3)) END),
                               count(*) FROM sales WHERE amount = id % 7 GROUP BY 1$$),
    ('filtered_call', $$SELECT min(shown(7 / amount)) FILTER (WHERE amount > 0), max(coalesce(id::text, current_setting('no.such'))) FROM sales$$),
    ('set_in_from', $$SELECT step, count(*) FROM steps('eur') step JOIN sales ON amount = step GROUP BY 1$$),
    ('lateral_set', 'SELECT step, count(*) FROM sales, steps(currency) step GROUP BY 1'),
    ('optional_set', 'SELECT step, count(*) FROM sales LEFT JOIN steps(currency) step ON step > 1 GROUP BY 1'),
    ('joined', 'SELECT sum(amount * rate) FROM sales JOIN frozen USING (currency) WHERE rate > 2'),
    ('whole_row', 'SELECT f::text, count(*) FROM sales s FULL JOIN frozen f ON f.currency = s.currency GROUP BY 1'),
    ('tested', 'SELECT count(*) FROM sales s WHERE EXISTS (SELECT FROM frozen r WHERE r.currency = s.currency AND rate > 2)'),
    ('through_view', 'SELECT rate, count(*) FROM sales s JOIN frozen_view v ON v.currency = upper(s.currency) GROUP BY 1'),
    ('catalog', $$SELECT count(*) FROM sales, (SELECT count(*) AS n FROM pg_class WHERE relname LIKE 'more%') c WHERE amount = n$$),
    ('sample', 'SELECT rate, count(*) FROM sales JOIN rates TABLESAMPLE BERNOULLI (100) USING (currency) GROUP BY 1'),
    ('aggregate', 'SELECT count(*), max(w) FROM sales, (SELECT weight(currency) AS w FROM rates) r'),
    ('sorted', $$WITH dear AS (SELECT * FROM rates WHERE rate > 2), sorted AS (SELECT * FROM dear ORDER BY rate DESC, 1)
                 SELECT list, count(*) FROM sales, (SELECT string_agg(currency, ',') AS list FROM sorted) l GROUP BY 1$$),
    ('correlated', $$SELECT (SELECT string_agg(currency, ',') FROM (TABLE rates ORDER BY rate DESC, 1) r WHERE rate > s.amount),
                            count(*) FROM sales s GROUP BY 1$$),
    ('above_groups', $$SELECT json_agg(t)::text FROM (SELECT currency, currency AS again, sum(amount) FROM sales GROUP BY 1 ORDER BY 3, 1) t$$),
    ('above_cte', $$WITH t AS (SELECT currency, count(*) AS n FROM sales GROUP BY 1), u AS (SELECT * FROM t WHERE n > 1)
                    SELECT weight(currency), steps('eur'), max(c) FROM u, counted v (c)$$),
    ('inherited', $$SELECT string_agg(c, ',') FROM (SELECT currency || n AS c FROM (
                        SELECT currency, count(*) AS n FROM sales GROUP BY 1 ORDER BY 1 DESC) a) b$$),
    ('listed', 'SELECT ARRAY(SELECT currency FROM frozen ORDER BY rate DESC, 1), count(*) FROM sales');
SELECT name, define(name, query) FROM queries;

CREATE VIEW outcome AS
SELECT live, method, stored, string_agg(name, ' ') FILTER (WHERE live <> 'right' OR method <> 'recompute' OR stored <> 'right')
FROM settle() GROUP BY 1, 2, 3 ORDER BY 1, 2, 3;

-- The sources change, with values that come and go.
UPDATE sales SET currency = 'chf', amount = 1.0 WHERE id = 1;
INSERT INTO sales VALUES (3001, 'usd', 1.00, '{ }');
TABLE outcome;
DELETE FROM sales WHERE id = 3001 OR currency IS NULL;
TABLE outcome;

-- What cannot be watched changes, and then both at once.
UPDATE rates SET rate = rate + 2;
REFRESH MATERIALIZED VIEW frozen;
CREATE TABLE more ();
TABLE outcome;
UPDATE sales SET currency = 'usd' WHERE currency = 'chf' OR id = 3;
UPDATE rates SET rate = 1, currency = replace(currency, 'gbp', 'usd');
REFRESH MATERIALIZED VIEW frozen;
TABLE outcome;

-- No row of the large table is read, even for a value that a call has not had before, or that has gone.
INSERT INTO sales VALUES (3002, 'yen', 9);
SELECT name FROM queries WHERE reads(format('SELECT rollup.refresh(%L)', name), 'sales') > 0;
DELETE FROM sales WHERE id = 3002;
SELECT name FROM queries WHERE reads(format('SELECT rollup.refresh(%L)', name), 'sales') > 0;

-- A part that reads only watched tables is run when those change.
SELECT reads($$SELECT rollup.refresh('sorted')$$, 'rates');
INSERT INTO sales VALUES (3003, 'eur', 1);
SELECT method FROM rollup.refresh('sorted');
SELECT part, strategy, reason FROM queries, rollup.explain(query)
WHERE name IN ('call_as_key', 'joined', 'lateral_set', 'sorted') AND reason LIKE 'it is run again%';

-- It names its tables, so a view that it reads is followed, and a live read sees an upstream rollup's pending changes.
SELECT define('counts', 'SELECT currency, count(*) AS n FROM sales GROUP BY 1');
CREATE VIEW leader AS SELECT currency FROM (TABLE counts ORDER BY n DESC, currency) c LIMIT 1;
SELECT define('led', 'SELECT currency, count(*) FROM leader JOIN rates USING (currency) GROUP BY 1');
UPDATE sales SET currency = 'chf' WHERE id > 100;
TABLE led_live;
SELECT method FROM rollup.refresh('led');
CREATE OR REPLACE VIEW leader AS SELECT currency FROM (TABLE counts ORDER BY n, currency) c LIMIT 1;
SELECT live, stored FROM settle('led');

-- A view that another role owns lends its rights to what cannot be watched.
CREATE ROLE regress_clerk;
GRANT ALL ON SCHEMA public, judge TO regress_clerk;
GRANT ALL ON sales, judge.definitions TO regress_clerk;
CREATE VIEW priced AS SELECT id, amount * rate AS price FROM sales JOIN frozen USING (currency);
GRANT SELECT ON priced TO regress_clerk;
SET ROLE regress_clerk;
SELECT define('clerks', 'SELECT sum(price) FROM priced JOIN sales USING (id)');
UPDATE sales SET amount = 100 WHERE id = 3003;
SELECT difference('clerks_live', 'SELECT sum(price) FROM priced'), method FROM rollup.refresh('clerks');
RESET ROLE;

-- A volatile call is made for each row, and once for a CTE, as the query makes it. A rename repeats none.
SET client_min_messages = warning;
SELECT define('drawn', 'SELECT u FROM rates, LATERAL (SELECT gen_random_uuid() AS u FROM generate_series(1, rate)) s');
SELECT count(*) = count(DISTINCT u) FROM drawn;
SELECT define('shared', $$
    WITH a AS (SELECT currency, random()::numeric AS r FROM sales)
    SELECT array_agg(currency), sum(r) = (SELECT sum(r) FROM a) AS agrees FROM (SELECT currency, sum(r) AS r FROM a GROUP BY 1 ORDER BY 1) g $$);
SELECT agrees FROM shared;
SELECT define('marked', 'SELECT rate, mark FROM (SELECT currency, random() AS mark FROM sales) s JOIN frozen USING (currency)');
ALTER MATERIALIZED VIEW frozen RENAME TO thawed;
SELECT method, rows_written FROM rollup.refresh('marked');
ALTER MATERIALIZED VIEW thawed RENAME TO frozen;

-- Some forms would not read back with an extension's operators, and some values not with their domains.
CREATE EXTENSION citext;
SELECT define('compared', $$SELECT count(*) FROM sales WHERE (0, currency::citext) >= (0, 'USD'::citext)$$);
SELECT define('paired', $$
    SELECT count(*) FROM sales, (SELECT FROM frozen WHERE (rate, currency::citext) IN (SELECT rate, upper(currency)::citext FROM frozen)) f $$);
SELECT define('coded', 'SELECT array_agg(currency) FROM (SELECT currency, count(*) FROM rates GROUP BY 1 ORDER BY 1) r');
CREATE FUNCTION kind_of(code) RETURNS text STABLE RETURN 'code';
CREATE FUNCTION kind_of(text) RETURNS text STABLE RETURN 'text';
SELECT define('overloaded', 'SELECT kind_of(f.currency), ARRAY[f.currency], count(*) FROM frozen f JOIN sales USING (currency) GROUP BY 1, 2');
UPDATE sales SET currency = 'eur' WHERE id = 1;
SELECT define('spared', 'SELECT bool_and(id > 0 OR pg_relation_size(currency::regclass) > 0) FROM sales');
SELECT name, live, stored FROM settle('spared', 'compared', 'paired', 'coded', 'overloaded');

-- The parts and their columns go by the names that the query gives them.
SELECT define('by_currency', 'SELECT currency AS code, count(*) FROM sales GROUP BY 1');
SELECT part, strategy FROM rollup.explain($$
    SELECT id FROM sales JOIN by_currency_live ON code = currency
    JOIN (SELECT 1 UNION SELECT row_number() OVER () FROM sales) numbers (place) ON place = id $$);

-- Where that part would be all of the work, the rollup is full.
SELECT reason FROM unnest(ARRAY[
    'SELECT count(*) FROM sales TABLESAMPLE SYSTEM (10)', 'SELECT sum(rate) FROM frozen_view',
    'SELECT id, shown(id) FROM sales', 'SELECT weight(currency) FROM sales', 'SELECT * FROM (TABLE sales FOR UPDATE) s',
    'SELECT tableoid, count(*) FROM sales GROUP BY 1']) query, rollup.explain(query) WHERE strategy = 'full';

SET client_min_messages = warning;
DROP OWNED BY regress_clerk CASCADE;
DROP ROLE regress_clerk;
