DECLARE
    is_distrusted boolean;
BEGIN
    CREATE SCHEMA IF NOT EXISTS {name};
    is_distrusted := true;
{trust};
    is_distrusted := false;
    CREATE OR REPLACE FUNCTION {name}.guard() RETURNS event_trigger LANGUAGE plpgsql SECURITY DEFINER
    SET search_path = pg_catalog, pg_temp AS {body};
    CREATE EVENT TRIGGER {name} ON ddl_command_end EXECUTE FUNCTION {name}.guard();
    ALTER EVENT TRIGGER {name} ENABLE ALWAYS;
EXCEPTION WHEN insufficient_privilege THEN
    -- Capture works without the event trigger, which few roles may make.
    IF is_distrusted THEN RAISE; END IF;
END
