-- A join of eight tables costs what changed: no term for a table that did not, and nothing exponential.
\i test/support/regress.sql

-- A chain: each row of t1 leads to one row of each other table.
DO $$
BEGIN
    FOR n IN 1..8 LOOP
        EXECUTE format('CREATE TABLE t%s (id int PRIMARY KEY, next int, x int)', n);
        EXECUTE format('INSERT INTO t%s SELECT id, id, id %% 10 FROM generate_series(1, 5000) id', n);
        EXECUTE format('CREATE INDEX ON t%s (next)', n);
        EXECUTE format('ANALYZE t%s', n);
    END LOOP;
END $$;
\set chain 'SELECT t8.x, count(*), sum(t1.x + t2.x + t3.x + t4.x + t5.x + t6.x + t7.x) FROM t1 '
\set chain :chain '%1$s t2 ON t1.next = t2.id %1$s t3 ON t2.next = t3.id %1$s t4 ON t3.next = t4.id '
\set chain :chain '%1$s t5 ON t4.next = t5.id %1$s t6 ON t5.next = t6.id %1$s t7 ON t6.next = t7.id '
\set chain :chain '%1$s t8 ON t7.next = t8.id GROUP BY 1'
SELECT define('inner_chain', format(:'chain', 'JOIN')), define('outer_chain', format(:'chain', 'LEFT JOIN'));

-- Far more than any of this takes, and far less than 255 terms would.
SET statement_timeout = '30s';

-- A term for any other table would have to read the one that changed.
UPDATE t4 SET x = x + 1 WHERE id = 7;
SELECT reads('TABLE inner_chain_live', 't4') AS changed_table, reads('TABLE inner_chain_live', 't_') < 100 AS few;
SELECT reads('TABLE outer_chain_live', 't4') AS changed_table, reads('TABLE outer_chain_live', 't_') < 100 AS few;
SELECT * FROM settle();

-- All eight change, along one path and beside it. Each join pairs old rows with new ones that they never met, and
-- the next would multiply those. With index scans alone, the rows that are read show how many it was given.
SET enable_seqscan = off;
DO $$
BEGIN
    FOR n IN 1..8 LOOP
        EXECUTE format('UPDATE t%s SET x = x + 1 WHERE id = 100', n);
        EXECUTE format('UPDATE t%s SET next = next + 1 WHERE id = 200 + %s', n, n);
        EXECUTE format('DELETE FROM t%s WHERE id = 300 + %s', n, n);
        EXECUTE format('INSERT INTO t%s VALUES (6000, 6000, 3)', n);
    END LOOP;
END $$;
SELECT reads('TABLE inner_chain_live', 't_') < 1000 AS few;
SELECT reads('TABLE outer_chain_live', 't_') < 1000 AS few;
SELECT * FROM settle();
