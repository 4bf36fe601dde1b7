-- What pg_dump takes along, and what a restore needs beyond that.

DO $$
DECLARE
    dumped regclass;
BEGIN
    FOR dumped IN
        SELECT oid FROM pg_class
        WHERE relnamespace = 'syncunit'::regnamespace AND relkind IN ('r', 'S') AND relname <> 'column_numbers'
    LOOP
        -- A dropped table is dumped as its bare OID, which a restore may give to another one.
        PERFORM pg_extension_config_dump(dumped, CASE WHEN dumped = 'syncunit.reference'::regclass
            THEN 'WHERE from_table IN (SELECT oid FROM pg_class) AND to_table IN (SELECT oid FROM pg_class)'
            ELSE '' END);
    END LOOP;
END
$$;

-- Delta tables go with the extension. A dump cannot say so, but restoring it fires this trigger.
CREATE FUNCTION syncunit.tie_delta_tables() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM syncunit.drop_with_extension(c.oid)
    FROM added a JOIN pg_class c ON c.oid IN (a.delta_table, a.before_table)
    WHERE c.relnamespace IN ('syncunit_delta'::regnamespace, 'syncunit_before'::regnamespace)
      AND NOT EXISTS (SELECT FROM pg_depend d WHERE (d.classid, d.objid, d.deptype) = (c.tableoid, c.oid, 'x'));
    RETURN NULL;
END
$$;

CREATE TRIGGER tie_delta_tables AFTER INSERT ON syncunit.entity_table
REFERENCING NEW TABLE AS added FOR EACH STATEMENT EXECUTE FUNCTION syncunit.tie_delta_tables();
