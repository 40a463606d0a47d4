-- The demo's stopwatch.

CREATE FUNCTION ms_since(start timestamptz) RETURNS numeric
RETURN 1000 * extract(epoch FROM clock_timestamp() - start);

CREATE PROCEDURE await_worker(target regclass, OUT waited_ms numeric) LANGUAGE plpgsql AS $$
DECLARE
    start timestamptz := clock_timestamp();
BEGIN
    WHILE (SELECT state <> 'fresh' FROM rollup.status WHERE name = target) LOOP
        IF ms_since(start) > 30000 THEN
            RAISE 'the worker has not refreshed "%"', target;
        END IF;
        COMMIT;
        PERFORM pg_sleep(0.002);
    END LOOP;
    waited_ms := round(ms_since(start));
END $$;

CREATE TABLE timings (source_rows bigint, rollup_ms numeric, matview_ms numeric);

CREATE PROCEDURE time_refreshes() LANGUAGE plpgsql AS $$
DECLARE
    timing timings;
    start timestamptz;
BEGIN
    timing.source_rows := (SELECT count(*) FROM flights);
    FOR round IN 1..5 LOOP
        UPDATE flights SET dep_delay = dep_delay + 1
        WHERE id IN (SELECT id FROM flights WHERE dep_delay IS NOT NULL AND id > round * 1000 ORDER BY id LIMIT 100);
        COMMIT;

        start := clock_timestamp();
        PERFORM rollup.refresh('daily');
        timing.rollup_ms := ms_since(start);
        COMMIT;

        start := clock_timestamp();
        REFRESH MATERIALIZED VIEW daily_matview;
        timing.matview_ms := ms_since(start);
        INSERT INTO timings VALUES (timing.*);
        COMMIT;
    END LOOP;
END $$;

CREATE VIEW median_timings AS
SELECT source_rows AS "source rows",
       round(rollup_ms, 1) AS "rollup.refresh (ms)",
       round(matview_ms, 1) AS "REFRESH MATERIALIZED VIEW (ms)",
       round(matview_ms / rollup_ms, 1) AS "times faster"
FROM (SELECT source_rows,
             percentile_disc(0.5) WITHIN GROUP (ORDER BY rollup_ms) AS rollup_ms,
             percentile_disc(0.5) WITHIN GROUP (ORDER BY matview_ms) AS matview_ms
      FROM timings GROUP BY 1) medians
ORDER BY 1;
