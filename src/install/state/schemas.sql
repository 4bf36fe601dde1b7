-- The schemas and sequences. The tables in them have no foreign keys, which would cost a query for each stored row.

DO $$
BEGIN
    IF pg_catalog.current_schema() <> 'syncunit' THEN
        CREATE SCHEMA syncunit;
    END IF;
END
$$;
CREATE SCHEMA syncunit_delta;
CREATE SCHEMA syncunit_before;
CREATE SCHEMA syncunit_tap;

CREATE SEQUENCE syncunit.table_id AS int;
CREATE SEQUENCE syncunit.run_id;
CREATE SEQUENCE syncunit.unit_id;
CREATE SEQUENCE syncunit.change_id;
CREATE SEQUENCE syncunit.apply_id;
CREATE SEQUENCE syncunit.event_id;
