-- A refresh at the commit shows the writer nothing of rows that it may not read.
\i test/support/regress.sql

CREATE ROLE regress_feeder;
CREATE TABLE notes (k int, body text);
CREATE FUNCTION chatty(body text) RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$
BEGIN
    RAISE NOTICE 'converting %', body;
    RETURN body::int;
END $$;
INSERT INTO notes VALUES (1, 'secret');
GRANT INSERT ON notes TO regress_feeder;
SELECT FROM rollup.create('pairs', 'SELECT k, chatty(max(body)) FROM notes GROUP BY 1 HAVING count(*) > 1', 'on_commit');

SET ROLE regress_feeder;
INSERT INTO notes VALUES (1, '1');
\echo :SQLSTATE
RESET ROLE;

-- A role that may read the rollup gets the error itself.
GRANT SELECT ON pairs TO regress_feeder;
SET ROLE regress_feeder;
\set VERBOSITY terse
SET client_min_messages = warning;
INSERT INTO notes VALUES (1, '1');
RESET ROLE;

DROP OWNED BY regress_feeder;
DROP ROLE regress_feeder;
