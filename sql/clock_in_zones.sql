-- A boundary on the clock crosses a change of the zone's offset, where local and absolute time are in different orders.
\i test/support/regress.sql
SET client_min_messages = warning;
SET TimeZone = 'America/New_York';

CREATE TABLE t (at timestamptz, local timestamp, day date);
INSERT INTO t
SELECT at, at, at FROM unnest('{2024-03-10 07:00+00, 2024-11-03 05:00+00, 2024-11-03 06:00+00, 2024-03-10 05:00+00}'::timestamptz[]) jump,
                       generate_series(jump - '90 min'::interval, jump + '90 min', '10 min') at;
INSERT INTO t (local) VALUES ('2024-03-10 02:00'), ('2024-03-10 02:30');

-- Each boundary reaches its time soon after its rollup is made, and before the refresh.
CREATE TABLE start AS SELECT clock_timestamp() + '2 s' AS at;
SELECT count(define('r' || row_number, format('SELECT count(*) FROM t WHERE ' || condition, boundary)))
FROM (SELECT condition, boundary, row_number() OVER ()
      FROM unnest('{"at > %s", "%s >= at", "local > %s", "day >= %s", "at::timestamp > %s",
                    "%s - at < interval ''20 min''", "local - %s < interval ''20 min''"}'::text[]) condition,
           (SELECT format('(localtimestamp - interval %L)', at::timestamp - local)
            FROM start, unnest('{2024-03-10 02:00, 2024-03-10 03:00, 2024-11-03 01:00}'::timestamp[]) local
            UNION ALL
            SELECT format('(now() - interval ''%s s'')', extract(epoch FROM at - jump))
            FROM start, unnest('{2024-03-10 07:00+00, 2024-11-03 06:00+00}'::timestamptz[]) jump) b (boundary)) cases;
SELECT pg_sleep_until(at) FROM start;
SELECT count(*), live, method, stored FROM settle() GROUP BY 2, 3, 4;
