CREATE EXTENSION rollup;

CREATE TABLE flights (
    id             bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    scheduled_hour timestamptz NOT NULL,
    carrier        text NOT NULL,
    flight         int NOT NULL,
    origin         text NOT NULL,
    dest           text NOT NULL,
    distance       int NOT NULL,  -- miles
    dep_delay      int            -- minutes, or NULL for a cancelled flight
);

\copy flights (scheduled_hour, carrier, flight, origin, dest, distance, dep_delay) FROM 'demo/flights.csv' CSV HEADER
VACUUM ANALYZE flights;
