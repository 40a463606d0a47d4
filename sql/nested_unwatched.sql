-- An input that cannot be watched makes every refresh full, however deep it lies, and the live view runs the query.
\i test/support/regress.sql

CREATE TABLE sales (currency text, amount int);
CREATE TABLE rates (currency text PRIMARY KEY, rate int);
INSERT INTO sales VALUES ('eur', 10), ('gbp', 20);
INSERT INTO rates VALUES ('eur', 2), ('gbp', 3);
CREATE MATERIALIZED VIEW frozen_rates AS TABLE rates;
CREATE FUNCTION rate_of(text) RETURNS int STABLE RETURN (SELECT rate FROM rates WHERE currency = $1);
CREATE VIEW converted AS SELECT amount * rate_of(currency) AS amount FROM sales;

SELECT define('in_a_view', 'SELECT sum(amount) FROM converted');
SELECT define('in_a_join', 'SELECT sum(amount * rate) FROM sales JOIN frozen_rates USING (currency)');
SELECT define('in_a_subquery', $$
    SELECT count(*) FROM sales s
    WHERE EXISTS (SELECT FROM frozen_rates r WHERE r.currency = s.currency AND rate > 2) $$);

-- No table that the queries name is written.
UPDATE rates SET rate = 5;
REFRESH MATERIALIZED VIEW frozen_rates;
SELECT * FROM settle();

UPDATE rates SET rate = 7;
SELECT method, rows_written FROM rollup.refresh('in_a_view');
TABLE in_a_view;
SELECT method FROM rollup.refresh('in_a_view', 'incremental');
