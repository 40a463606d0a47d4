-- Boolean and bitwise aggregates give a value back without reading the source.
\i test/support/regress.sql

CREATE TABLE checks (id int, ok boolean, small smallint, big bigint, mask bit(4));
SELECT define('truths', 'SELECT bool_and(ok), bool_or(ok), every(ok) FILTER (WHERE id > 1) FROM checks'),
       define('words', $$
           SELECT bit_and(small), bit_or(small), bit_xor(small), bit_and(big) AS big_and, bit_or(big) AS big_or
           FROM checks $$),
       define('masks', 'SELECT bit_and(mask), bit_or(mask), bit_xor(mask) FROM checks');

INSERT INTO checks VALUES (1, false, 12, -9223372036854775808, '1100'), (2, true, 10, -1, '1010'),
                          (3, NULL, NULL, NULL, NULL), (4, true, -32758, 1, '1010');
SELECT * FROM settle();
SELECT * FROM truths, words, masks;

DELETE FROM checks WHERE id = 1;
SELECT reads($$ SELECT * FROM truths_live, words_live, masks_live $$, 'checks');
SELECT * FROM settle();
SELECT * FROM truths, words, masks;

DELETE FROM checks WHERE id <> 3;
SELECT * FROM settle();
SELECT * FROM truths, words, masks;

-- Strings of two lengths are an error only while both are there.
CREATE TABLE flags (bits varbit);
INSERT INTO flags VALUES ('10');
SELECT define('any_flag', 'SELECT bit_or(bits) FROM flags');
INSERT INTO flags VALUES ('011');
\set VERBOSITY sqlstate
TABLE any_flag_live;
DELETE FROM flags WHERE bits = '10';
SELECT * FROM settle('any_flag');
TABLE any_flag;
