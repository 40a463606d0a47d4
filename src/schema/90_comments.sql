DO $$
DECLARE
    routine regprocedure;
BEGIN
    FOR routine IN SELECT oid FROM pg_proc
                   WHERE pronamespace = 'rollup'::regnamespace AND obj_description(oid, 'pg_proc') IS NULL LOOP
        EXECUTE format('COMMENT ON ROUTINE %s IS %L', routine, 'internal: may change in any release');
    END LOOP;
END $$;
