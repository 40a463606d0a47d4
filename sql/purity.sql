-- A query is kept incrementally only if all that it does is known to depend on its rows and the pinned settings alone.
\i test/support/regress.sql
\pset format unaligned
\pset tuples_only on
SET client_min_messages = warning;

CREATE TYPE mood AS ENUM ('sad', 'glad');
CREATE DOMAIN relation AS regclass;
CREATE TYPE relation_range AS RANGE (subtype = regclass);
CREATE TYPE audited AS (what relation[], n int);
CREATE TYPE dated AS (day date, n int);
CREATE TYPE plain AS (word text, n int);
CREATE TABLE t (id int PRIMARY KEY, n int, word text, doc jsonb, at timestamptz, clock timetz, mood mood,
                rel regclass, audited audited, span relation_range);
CREATE FUNCTION why_rerun(query text) RETURNS text
    RETURN (SELECT coalesce(min(regexp_replace(reason, '^it is run again[^:]*: ', '')), 'incremental')
            FROM rollup.explain(query) WHERE strategy = 'full' OR reason LIKE 'it is run again%');
CREATE FUNCTION verdicts(VARIADIC expressions text[]) RETURNS TABLE (expression text, verdict text)
    BEGIN ATOMIC SELECT e, why_rerun(format('SELECT (%s) IS NULL AS x FROM t', e)) FROM unnest(expressions) e; END;

-- These are pure.
SELECT * FROM verdicts(
    $$to_char(at, 'YYYY Mon')$$, $$to_timestamp(doc ->> 'at', 'YYYY-MM-DD')$$, $$date_trunc('day', at, 'Asia/Tokyo')$$,
    'at::text', 'word::int', 'word::interval', 'word::mood', 'mood::text', 'word::plain', $$word || n || at || mood$$,
    $$format('%s %L', at, mood)$$, 'to_jsonb(row(n, row(at, mood)))', $$array_to_string(ARRAY[at], ',')$$, 'pg_typeof(n)',
    'rel::oid::text', $$clock AT TIME ZONE interval '1 hour'$$, 'jsonb_populate_record(NULL::plain, doc)',
    $$jsonb_path_exists_tz(doc, '$.a')$$, 'to_tsvector(word)', 'age(at, at)', $$'2024-01-01'::text::date$$,
    $$(n || '-01-01')::date$$, $$to_char(at, 'YYYY-MM-01')::date$$, 'n::text::date', 'at::text::timestamp', 'random()',
    $$(doc ->> 'at')::timestamptz$$, 'word::time', 'word::varchar::date')
WHERE verdict <> 'incremental';

-- Text that is read as a time may name the present one.
SELECT * FROM verdicts(
    $$'now'::text::timestamptz$$, $$('to' || 'DAY')::date$$,
    $$to_char(at, '"now"')::date$$, $$'10:00'::text::timetz$$, 'word::date[]', 'word::tstzmultirange', 'word::dated',
    'jsonb_populate_record(NULL::dated, doc)', 'jsonb_populate_record(row(at), doc)', 'date_in(word::cstring)');
SELECT why_rerun('SELECT r.* FROM t, jsonb_to_record(doc) r (day date)');
SELECT why_rerun('SELECT r.* FROM t, jsonb_to_record(doc) r (word text)');
SELECT why_rerun($$SELECT r.* FROM t, XMLTABLE('/a' PASSING (word::xml) COLUMNS day date) r$$);

-- A time of day takes the offset that its zone has today.
SELECT * FROM verdicts($$clock AT TIME ZONE 'Europe/Berlin'$$, 'at::time::timetz',
                       $$jsonb_path_match_tz(doc, '$.a.datetime() < $.b.datetime()')$$);

-- The text of these comes from the catalogs, however deep they lie and whatever prints them.
SELECT verdict, count(*) FROM verdicts(
    'rel::text', $$format('%s', rel)$$, 'concat(1, rel)', $$concat_ws(',', VARIADIC ARRAY[rel])$$, $$'a' || rel$$,
    'to_json(rel)', $$jsonb_build_object('a', rel)$$, 'quote_literal(rel)', 'quote_nullable(rel)',
    $$array_to_string(ARRAY[rel], ',')$$, 'xmlelement(NAME a, rel)', 'xmlforest(rel)', 'audited::text', 'span::text',
    'to_jsonb(t)', 'row(1, row(rel))::text', 'ARRAY[row(rel)]::text', 'word::regclass[]', 'record_out(audited)',
    'pg_typeof(n)::text', 'json_agg(rel)', 'jsonb_object_agg(n, rel) OVER ()')
GROUP BY 1 ORDER BY 1;
SELECT why_rerun('SELECT jsonb_agg(s ORDER BY n) FROM (SELECT n, rel FROM t) s');
SELECT why_rerun($$SELECT jsonb_agg(s ORDER BY n) FROM (SELECT n, at FROM t WHERE rel = 't'::regclass) s$$);
CREATE FUNCTION anything(int) RETURNS record IMMUTABLE LANGUAGE sql AS 'SELECT 1::regclass, 2';
SELECT why_rerun('SELECT to_jsonb(anything(n)) FROM t');

-- Built-in functions that read tables or the server's state, whether they are stable or volatile.
SELECT * FROM verdicts(
    $$table_to_xml('t', true, true, '')$$, $$query_to_xml(word, true, true, '')$$, 'ts_stat(word)',
    'ts_rewrite(word::tsquery, word)', 'pg_relation_size(rel)', 'currval(rel)', 'lo_get(rel)', 'age(n::text::xid)',
    'pg_collation_for(word)');

-- Such a rollup follows what it reads, with no write to a source.
CREATE TABLE a ();
INSERT INTO t (id, n, word, rel, mood) VALUES (1, 1, 'now', 'a', 'sad');
SELECT define('names', $$SELECT replace(format('%s', rel), 'public.', '') AS name, count(*) FROM t GROUP BY 1$$);
SELECT clock_timestamp() + '0.3 s' AS soon \gset
SELECT define('expired', format('SELECT count(*) FROM t WHERE word::timestamptz > %L', :'soon'));
ALTER TABLE a RENAME TO b;
SELECT pg_sleep_until(:'soon');
SELECT name, live, stored FROM settle();
TABLE names;
TABLE expired;
-- Once the word has gone, it is incremental again.
UPDATE t SET word = '2999-01-01';
SELECT method FROM rollup.refresh('expired');
INSERT INTO t (id, word) VALUES (2, '2999-01-02');
SELECT method FROM rollup.refresh('expired', 'incremental');
INSERT INTO t (id, word) VALUES (3, 'Tomorrow 12:00');
TABLE expired_live;
SELECT method FROM rollup.refresh('expired', 'incremental');
TABLE expired;
DELETE FROM t WHERE id > 1;

-- So does one whose volatile calls are not stored.
CREATE TABLE hidden (n int);
CREATE FUNCTION report() RETURNS TABLE (n bigint) LANGUAGE sql AS 'SELECT count(*) FROM public.hidden';
CREATE FUNCTION tally() RETURNS bigint LANGUAGE sql AS 'SELECT count(*) FROM public.hidden';
CREATE TABLE keyless AS SELECT 1 AS n;
SELECT define('reported', 'SELECT * FROM report()'), define('tallied', 'SELECT n, tally() FROM keyless');
INSERT INTO hidden VALUES (1);
SELECT name, live, stored FROM settle('reported', 'tallied');
TABLE reported;

-- The labels and fields of a type count, also where only a range or a function's result leads to it.
CREATE TYPE mood_range AS RANGE (subtype = mood);
CREATE TABLE moods AS SELECT mood_range('sad', 'glad') AS span;
SELECT define('spans', 'SELECT span::text FROM moods');
ALTER TYPE mood RENAME VALUE 'sad' TO 'blue';
TABLE spans_live;
SELECT method FROM rollup.refresh('spans');
TABLE spans;

-- So does a cast to json, which to_json calls in place of the output function.
SELECT define('documents', 'SELECT to_jsonb(mood) AS document FROM t');
CREATE FUNCTION shout(mood) RETURNS json IMMUTABLE RETURN to_json(upper($1::text));
TABLE documents_live;
CREATE CAST (mood AS json) WITH FUNCTION shout;
TABLE documents_live;
ALTER FUNCTION shout STABLE;
SELECT why_rerun('SELECT to_jsonb(mood) FROM t');

-- verify refuses a query whose groups a volatile function decides, also through a view.
CREATE VIEW dice AS SELECT random() < 2 AS side, count(*) FROM t GROUP BY 1;
SELECT define('thrown', 'SELECT count(*) FROM t GROUP BY random() < 2'), define('thrown_in_view', 'TABLE dice');
SELECT * FROM rollup.verify('thrown');
SELECT * FROM rollup.verify('thrown_in_view');
