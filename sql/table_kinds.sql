-- Only the heap is known to fire a trigger for every change. A table of any other access method is not watched.
\i test/support/regress.sql
\i test/support/rewrite.sql
CREATE ACCESS METHOD other TYPE TABLE HANDLER heap_tableam_handler;
CREATE VIEW triggered AS SELECT DISTINCT tgrelid::regclass::text FROM pg_trigger WHERE tgfoid = 'rollup.capture'::regproc ORDER BY 1;

CREATE TABLE odd (k int) USING other;
SELECT define('of_odd', 'SELECT k, count(*) FROM odd GROUP BY 1');
INSERT INTO odd VALUES (1);
SELECT * FROM answer('SELECT count(*) FROM odd');
SELECT * FROM settle();

-- A table changes its method under a rollup and a cached plan, and changes back.
CREATE TABLE t (k int);
SELECT define('of_t', 'SELECT k, count(*) FROM t GROUP BY 1');
PREPARE counted AS SELECT count(*) FROM t;
SELECT * FROM answer('EXECUTE counted');
ALTER TABLE t SET ACCESS METHOD other;
INSERT INTO t VALUES (1);
TABLE triggered;
SELECT * FROM answer('EXECUTE counted');
TABLE of_t_live;
SELECT method FROM rollup.refresh('of_t');
INSERT INTO t VALUES (2);
SELECT * FROM settle('of_t');
ALTER TABLE t SET ACCESS METHOD heap;
INSERT INTO t VALUES (3);
SELECT method FROM rollup.refresh('of_t');
INSERT INTO t VALUES (4);
SELECT * FROM answer('EXECUTE counted');
SELECT * FROM settle('of_t');

-- What is written in between is not lost, even if no refresh sees the other method.
ALTER TABLE t SET ACCESS METHOD other;
INSERT INTO t VALUES (5);
ALTER TABLE t SET ACCESS METHOD heap;
SELECT * FROM answer('EXECUTE counted');
SELECT method FROM rollup.refresh('of_t');
SELECT * FROM settle('of_t');

-- One partition is enough.
CREATE TABLE parted (k int) PARTITION BY LIST (k);
CREATE TABLE part_1 PARTITION OF parted FOR VALUES IN (1);
SELECT define('of_parted', 'SELECT k, count(*) FROM parted GROUP BY 1');
CREATE TABLE part_2 PARTITION OF parted FOR VALUES IN (2) USING other;
INSERT INTO parted VALUES (1), (2);
TABLE triggered;
SELECT * FROM answer('SELECT count(*) FROM parted');
SELECT method FROM rollup.refresh('of_parted');
INSERT INTO parted VALUES (2);
SELECT * FROM settle('of_parted');
DROP TABLE part_2;
SELECT method FROM rollup.refresh('of_parted');
INSERT INTO parted VALUES (1);
SELECT * FROM settle('of_parted');

SET client_min_messages = warning;
DROP ACCESS METHOD other CASCADE;
