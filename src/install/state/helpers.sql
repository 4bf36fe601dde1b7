-- The functions that the engine's statements call.

-- It is STABLE although lo_get is not, so that a query computes it only for the rows that it returns.
CREATE FUNCTION syncunit.large_object(number oid) RETURNS text LANGUAGE plpgsql STABLE STRICT
SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN coalesce((SELECT E'\\x' || encode(lo_get(oid), 'hex') FROM pg_largeobject_metadata WHERE oid = number),
                    number::text);
END
$$;

CREATE FUNCTION syncunit.comment_on_delta(delta regclass) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    is_before boolean := (SELECT relnamespace FROM pg_class WHERE oid = delta) = 'syncunit_before'::regnamespace;
BEGIN
    EXECUTE format('COMMENT ON TABLE %s IS %L;', delta, CASE WHEN is_before
        THEN 'The rows that runs would update, as they were here'
        ELSE 'The rows that runs would insert, update or delete' END)
    || (SELECT string_agg(format('COMMENT ON COLUMN %s.%I IS %L', delta, attname, CASE
                   WHEN attname = '_run_id' THEN 'The run that found the change'
                   WHEN attname = '_unit_id' THEN 'The unit that holds the change'
                   WHEN attname = '_change_id' THEN 'The change, as in syncunit.change'
                   WHEN attname = '_op' THEN 'insert, update or delete'
                   WHEN is_before THEN 'The value before the update'
                   ELSE 'The new value, or the old one of a delete' END), ';')
        FROM pg_attribute WHERE attrelid = delta AND attnum > 0 AND NOT attisdropped);
END
$$;

-- On a condensed table. Its readers find what is new by the transaction, and would not notice a row that has gone.
CREATE FUNCTION syncunit.stamp() RETURNS trigger LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    stays boolean := TG_OP <> 'DELETE';
BEGIN
    IF TG_OP = 'UPDATE' AND coalesce(current_setting('syncunit.applying', true), '') = '' THEN
        EXECUTE (SELECT format('SELECT record_image_eq(ROW(%s), ROW(%s))',
                               string_agg(format('($1).%I', attname), ', '), string_agg(format('($2).%I', attname), ', '))
                 FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = ANY (indkey)
                 WHERE indrelid = TG_RELID AND indisprimary)
        INTO stays USING OLD, NEW;
    END IF;
    IF NOT stays THEN
        RAISE restrict_violation USING
            MESSAGE = format('rows of the condensed table %I are never deleted, nor given another key', TG_TABLE_NAME),
            HINT = 'To purge old marks, disable trigger syncunit_stamp meanwhile, and then ENABLE ALWAYS.';
    END IF;
    NEW.sync_txid := txid_current();
    RETURN NEW;
END
$$;
