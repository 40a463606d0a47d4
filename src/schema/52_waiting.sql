CREATE FUNCTION rollup.wait(name regclass, timeout interval = '1 minute') RETURNS boolean
LANGUAGE c AS 'MODULE_PATHNAME', 'rollup_wait';
COMMENT ON FUNCTION rollup.wait IS 'waits until the table holds every change that was committed before the call';

CREATE FUNCTION rollup.notify() RETURNS trigger LANGUAGE c AS 'MODULE_PATHNAME', 'rollup_notify';
COMMENT ON FUNCTION rollup.notify IS 'as an AFTER trigger, sends the name of its table to a channel';

