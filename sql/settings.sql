-- A rollup keeps the settings and names that it was created with.
\i test/support/regress.sql

CREATE TABLE events (at timestamptz, span interval, ratio float8, data bytea, day text);
CREATE FUNCTION to_day(text) RETURNS date IMMUTABLE RETURN $1::date;
SET TimeZone = 'Asia/Tokyo';
SET DateStyle = 'German, DMY';
SET IntervalStyle = 'iso_8601';
SET extra_float_digits = -12;
SET bytea_output = 'escape';
SELECT define('shown', $$
    SELECT at::date::text AS day, span::text, ratio::text, data::text, extract(month FROM to_day(day)) AS month, count(*)
    FROM events WHERE at >= '02.01.2024' GROUP BY 1, 2, 3, 4, 5 $$);

SET TimeZone = 'America/Los_Angeles';
SET DateStyle = 'SQL, MDY';
SET IntervalStyle = 'postgres_verbose';
RESET extra_float_digits;
RESET bytea_output;
-- The second of January began in Tokyo between these two.
INSERT INTO events VALUES ('2024-01-01 14:59+00', '1 day', 1, 'a', '03/04/2024'),
                          ('2024-01-01 15:00+00', '90 minutes', 1 / 3.0, 'abc', '03/04/2024');
TABLE shown_live;
SELECT method FROM rollup.refresh('shown', 'incremental');
TABLE shown;
SELECT method, rows_written FROM rollup.refresh('shown', 'full');
SELECT count(*) AS problems FROM rollup.verify('shown');

-- The reader's own expressions keep the reader's settings, also between two rows and after an error.
INSERT INTO events VALUES ('2024-06-01 00:00+00', '1 day', 1, 'a', '01/02/2024');
SELECT day, timestamptz '2024-01-01 00:00+00' + count * interval '1 hour' AS mine, current_setting('TimeZone')
FROM shown_live ORDER BY 1;
INSERT INTO events (at, day) VALUES ('2024-06-01', 'never');
TABLE shown_live;
SHOW TimeZone;
DELETE FROM events WHERE day = 'never';

-- Names are resolved once.
CREATE SCHEMA other;
CREATE TABLE usage (units int);
CREATE TABLE other.usage (units int);
CREATE FUNCTION weight(n int) RETURNS int LANGUAGE sql IMMUTABLE RETURN n * 2;
CREATE FUNCTION other.weight(n int) RETURNS int LANGUAGE sql IMMUTABLE RETURN 0;
CREATE AGGREGATE other.sum(int) (SFUNC = int4smaller, STYPE = int);
SELECT define('weights', $$ SELECT sum(weight(units)), count(*) FILTER (WHERE 'a\b' LIKE '%b') FROM usage $$);

SET search_path = other, pg_catalog;
SET standard_conforming_strings = off;
SET quote_all_identifiers = on;
SET transform_null_equals = on;
SET array_nulls = off;
INSERT INTO public.usage VALUES (1), (2);
INSERT INTO usage VALUES (100);
TABLE public.weights_live;
SELECT method FROM rollup.refresh('public.weights', 'incremental');
TABLE public.weights;

SET client_min_messages = warning;
DROP SCHEMA other CASCADE;
