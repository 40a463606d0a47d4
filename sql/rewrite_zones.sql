-- A coarser key is answered from each bucket in which it cannot change, and from the source for the others.
\i test/support/regress.sql
\i test/support/rewrite.sql

-- Around jumps by an hour, by half an hour, at midnight, and by a whole day.
CREATE TABLE t (at timestamptz, n int);
INSERT INTO t SELECT at, 1 FROM unnest('{2024-03-10, 2024-11-03, 2024-04-06, 2024-10-05, 2018-11-04, 2018-02-18, 2011-12-30,
                                         2006-10-29, 2024-01-30, 1970-01-01}'::timestamptz[]) day,
                    generate_series(day - interval '30 hours', day + interval '40 hours', '13 minutes') at;
INSERT INTO t VALUES (NULL, 1), ('infinity', 1), ('-infinity', 1), ('1893-03-31 23:03', 1), ('1893-03-31 23:08', 1);
CREATE INDEX ON t (at);
SELECT define('hourly', $$ SELECT date_trunc('hour', at), count(*), sum(n) FROM t GROUP BY 1 $$);
DELETE FROM t WHERE at BETWEEN '2024-03-10 04:30' AND '2024-03-10 07:30';
ANALYZE;

SELECT * FROM answer(VARIADIC ARRAY(
    SELECT format('SELECT %s, sum(n) FROM t GROUP BY 1', key) FROM unnest(ARRAY[
        $$floor(extract(epoch FROM at) / 7200) * 7200$$,
        $$floor(extract(epoch FROM at) / 5400)$$,
        $$to_timestamp(floor(date_part('epoch', at) / 86400) * 86400)$$,
        $$ceil(date_part('epoch', at) / 86400)$$,
        $$date_trunc('week', at + interval '1 day') - interval '1 day'$$,
        $$date_trunc('month', at::timestamp)$$,
        $$date_trunc('month', at + interval '1 month')$$,
        $$date_trunc('day', at - interval '90 minutes')$$,
        $$date_trunc('day', at AT TIME ZONE 'America/New_York')$$,
        $$date_trunc('day', at, 'America/Sao_Paulo')$$,
        $$date_trunc('hour', at AT TIME ZONE 'America/New_York') AT TIME ZONE 'America/New_York'$$,
        $$(at AT TIME ZONE 'Asia/Kolkata')::date$$,
        $$(at AT TIME ZONE interval '5 hours')::date$$,
        $$extract(dow FROM at AT TIME ZONE 'Australia/Lord_Howe')$$,
        $$to_char(at AT TIME ZONE 'Pacific/Apia', 'YYYY-MM-DD')$$,
        $$date_bin('3 hours', at, '2000-01-01 00:30')$$,
        $$date_trunc('minute', at)$$,
        $$date_trunc('hour', at AT TIME ZONE 'Asia/Kolkata')$$,
        $$at::time$$]) key));

-- Where the zones differ by whole hours, the source is not read at all.
SELECT reads($$ SELECT (at AT TIME ZONE 'America/New_York')::date, count(*) FROM t WHERE at >= '2000-01-01' GROUP BY 1 $$, 't');

-- Every pair of zones, for the rollup and for the reader. Any query that is listed was not answered, or wrongly.
CREATE FUNCTION across(zones text[], key text) RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
    own text;
    readers text;
BEGIN
    FOREACH own IN ARRAY zones LOOP
        PERFORM rollup.drop('hourly'), set_config('TimeZone', own, true);
        PERFORM define('hourly', format('SELECT %s AS key, count(*) FROM t GROUP BY 1', key));
        FOREACH readers IN ARRAY zones LOOP
            PERFORM set_config('TimeZone', readers, true);
            RETURN QUERY SELECT concat_ws(' ', own, readers, query, answered_from) FROM answer(
                $q$ SELECT date_trunc('week', at + interval '1 day'), count(*) FROM t GROUP BY 1 $q$,
                $q$ SELECT count(*) FILTER (WHERE at::timestamp > '2024-11-03 01:20') AS a,
                           count(*) FILTER (WHERE at::timestamp >= '2024-04-07 01:45') AS b,
                           count(*) FILTER (WHERE at - interval '1 day' < '2018-02-17 23:30') AS c,
                           count(*) FILTER (WHERE at <= '2006-10-29 02:40 UTC') AS d,
                           count(*) FILTER (WHERE at::date < '2006-10-29') FROM t $q$) WHERE answered_from <> 'hourly';
        END LOOP;
    END LOOP;
END $$;
SELECT across('{America/New_York, Australia/Lord_Howe, America/Sao_Paulo, America/St_Johns}', key)
FROM unnest(ARRAY[$$date_trunc('hour', at)$$, $$date_trunc('hour', at::timestamp)$$, 'at::date']) key;

-- Two names of one zone share even the buckets that no other zone could use.
SET TimeZone = 'America/New_York';
SELECT rollup.drop('hourly');
SELECT define('daily', $$ SELECT date_trunc('day', at), count(*) FROM t GROUP BY 1 $$);
SET TimeZone = 'America/Nassau';
SELECT * FROM answer($$ SELECT date_trunc('day', at), count(*) FROM t GROUP BY 1 $$);
SET TimeZone = 'EST5EDT';
SELECT * FROM answer($$ SELECT date_trunc('day', at), count(*) FROM t WHERE at > '2000-01-01' GROUP BY 1 $$);
SET TimeZone = 'Europe/Berlin';
SELECT * FROM answer($$ SELECT date_trunc('day', at), count(*) FROM t GROUP BY 1 $$);

-- A rollup answers its own text, and coarser ones.
SELECT define('grafana', $$ SELECT floor(extract(epoch FROM at) / 7200) * 7200, sum(n) FROM t GROUP BY 1 $$);
SELECT define('floats', $$ SELECT floor(date_part('epoch', at) / 600), max(n) FROM t GROUP BY 1 $$);
SELECT * FROM answer($$ SELECT floor(extract(epoch FROM at) / 7200) * 7200, sum(n) FROM t GROUP BY 1 $$,
                     $$ SELECT floor(extract(epoch FROM at) / 86400), sum(n) FROM t GROUP BY 1 $$,
                     $$ SELECT floor(date_part('epoch', at) / 600), max(n) FROM t GROUP BY 1 $$,
                     $$ SELECT date_trunc('hour', at), max(n) FROM t GROUP BY 1 $$);
