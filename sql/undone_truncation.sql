-- A TRUNCATE that has ended, or was rolled back, makes no later write cost a rebuild.
\i test/support/regress.sql

CREATE TABLE t (n int) PARTITION BY LIST (n);
CREATE TABLE ones PARTITION OF t FOR VALUES IN (1);
SELECT define('counted', 'SELECT count(*) FROM t');

BEGIN;
SAVEPOINT before;
TRUNCATE t;
ROLLBACK TO before;
INSERT INTO t VALUES (1);
COMMIT;
SELECT * FROM settle();

-- A table that is new in the transaction keeps its file.
BEGIN;
CREATE TABLE twos PARTITION OF t FOR VALUES IN (2);
INSERT INTO t VALUES (2);
TRUNCATE twos;
INSERT INTO t VALUES (2), (2);
COMMIT;
SELECT * FROM settle();
