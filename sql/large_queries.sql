-- Queries that are small as written, and huge once the planner has merged their subqueries, stay incremental and right.
\i test/support/regress.sql

CREATE TABLE customers (id int PRIMARY KEY, region text);
CREATE TABLE usage (id int PRIMARY KEY, k int, v int);
INSERT INTO customers SELECT id, 'region ' || id % 3 FROM generate_series(0, 999) id;
INSERT INTO usage SELECT id, id % 1000, id % 7 FROM generate_series(1, 5000) id;
CREATE INDEX ON usage (k);
ANALYZE customers, usage;

-- Each step reads the one before it as %1$s, and has its number in %2$s.
CREATE FUNCTION chain(steps int, step text, ending text) RETURNS text LANGUAGE sql AS $$
    SELECT 'WITH s0 AS (TABLE usage)'
           || string_agg(format(', s%s AS MATERIALIZED (%s)', n, format(step, 's' || n - 1, n)), '' ORDER BY n)
           || format(ending, 's' || steps)
    FROM generate_series(1, steps) n
$$;
\set thrice 'CASE WHEN v < %2$s THEN v + 1 ELSE v - 1 END AS v'
\set step 'SELECT id, k, ' :thrice ' FROM %1$s'
\set totals 'SELECT k, sum(v), max(v) FROM %s GROUP BY 1'

SELECT define('chained', chain(14, :'step', :'totals'));
SELECT define('long', chain(150, :'step', :'totals'));
SELECT define('joined', chain(14, :'step', 'SELECT region, sum(v) FROM %s JOIN customers c ON c.id = k GROUP BY 1'));
SELECT define('sideways', chain(20, 'SELECT id, k, x.v FROM %1$s, LATERAL (SELECT ' || :'thrice' || ') x', :'totals'));
SELECT define('doubled', chain(8, 'SELECT id, a.k, a.v + b.v AS v FROM %1$s a JOIN %1$s b USING (id)', :'totals'));
SELECT define('marked', chain(7, 'SELECT id, k, CASE WHEN m THEN v WHEN NOT m THEN -v ELSE m::int END AS v
                                  FROM (SELECT *, EXISTS (SELECT FROM %1$s s WHERE s.id = u.id AND s.v >= u.k %% 5) AS m
                                        FROM usage u WHERE id < 40 OFFSET 0) tested', :'totals'));

CREATE VIEW v0 AS TABLE usage;
DO $$
BEGIN
    FOR n IN 1..20 LOOP
        EXECUTE format('CREATE VIEW v%s WITH (security_barrier) AS
                        SELECT id, k, CASE WHEN v < %1$s THEN v + 1 ELSE v - 1 END AS v FROM v%s', n, n - 1);
    END LOOP;
END $$;
SELECT define('viewed', 'SELECT k, v, count(*) FROM v20 GROUP BY 1, 2');
SELECT count(*) FROM rollup.drill('viewed', '{"k": 3}');

-- A fenced expression hides no index.
UPDATE customers SET region = 'far' WHERE id = 5;
SELECT reads('TABLE joined_live', 'usage') < 100 AS few;
DELETE FROM usage WHERE k = 6 AND id > 1000;
SELECT reads('TABLE chained_live', 'usage') < 100 AS few;
UPDATE usage SET v = v + 3, k = k + 1 WHERE id < 20;
INSERT INTO usage VALUES (0, NULL, NULL);
SELECT * FROM settle();
SELECT count(rollup.drop(name::regclass)) FROM definitions;

-- A join of more tables than the planner puts in order still starts from the changes.
DO $$
BEGIN
    FOR n IN 1..14 LOOP
        EXECUTE format('CREATE TABLE t%s (id int PRIMARY KEY, next int, x int)', n);
        EXECUTE format('INSERT INTO t%s SELECT id, id, id %% 10 FROM generate_series(1, 3000) id', n);
        EXECUTE format('CREATE INDEX ON t%s (next)', n);
        EXECUTE format('ANALYZE t%s', n);
    END LOOP;
END $$;
SELECT define('fourteen', 'SELECT t14.x, count(*), sum(t1.x + t7.x) FROM t1 '
                          || string_agg(format('JOIN t%s ON t%1$s.id = t%s.next', n, n - 1), ' ' ORDER BY n)
                          || ' GROUP BY 1')
FROM generate_series(2, 14) n;
SELECT define('star', 'SELECT t14.x, count(*), sum(t3.x) FROM t1 '
                      || string_agg(format('LEFT JOIN t%s ON t%1$s.id = t1.next', n), ' ' ORDER BY n) || ' GROUP BY 1')
FROM generate_series(2, 14) n;
UPDATE t14 SET x = x + 1 WHERE id = 7;
SELECT reads('TABLE fourteen_live', 't%') < 200 AS few, reads('TABLE star_live', 't%') < 200 AS few;
DO $$
BEGIN
    FOR n IN 1..14 LOOP
        EXECUTE format('UPDATE t%s SET x = x + 1 WHERE id = 100', n);
        EXECUTE format('UPDATE t%s SET next = next + 1 WHERE id = 200 + %s', n, n);
        EXECUTE format('DELETE FROM t%s WHERE id = 300 + %s', n, n);
        EXECUTE format('INSERT INTO t%s VALUES (6000, 6000, 3)', n);
    END LOOP;
END $$;
SELECT * FROM settle();
