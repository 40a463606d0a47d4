-- A view's new query cannot move rows out from under a seal.
\i test/support/regress.sql

CREATE TABLE usage (customer int, month int, plan int, units int);
INSERT INTO usage VALUES (1, 1, 7, 5), (1, 2, 7, 7), (2, 1, 7, 9);
CREATE VIEW totals AS SELECT customer, month, plan, sum(units) AS units FROM usage GROUP BY 1, 2, 3;
CREATE VIEW shown AS TABLE totals;
SELECT define('bills', 'TABLE shown');
SELECT rollup.seal('bills', 'month = 1');
DELETE FROM usage WHERE month = 1;

-- The second key would be the plan.
\set fewer_keys 'SELECT max(customer) AS customer, month, plan, sum(units) AS units FROM usage GROUP BY 2, 3'
CREATE OR REPLACE VIEW totals AS :fewer_keys;
CREATE OR REPLACE RULE "_RETURN" AS ON SELECT TO totals DO INSTEAD :fewer_keys;
CREATE OR REPLACE VIEW shown AS SELECT customer, month, plan, units::bigint FROM usage;

-- Other measures and conditions are fine.
CREATE OR REPLACE VIEW totals AS SELECT customer, month, plan, 2 * sum(units) AS units FROM usage WHERE units > 0 GROUP BY 1, 2, 3;
SELECT method FROM rollup.refresh('bills');
TABLE bills ORDER BY 1, 2;

SELECT rollup.unseal('bills', 'true', force => true);
CREATE OR REPLACE VIEW totals AS :fewer_keys;
TABLE bills_live;
