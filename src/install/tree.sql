-- A digest of what tells this database from a copy of it. A dump has another OID for our table, and a template copy
-- another one for the database. A base backup has another directory or newer files, and a recovery from an archive
-- or a promotion starts another timeline. A standby writes nothing, so it needs no identity.
CREATE FUNCTION syncunit.identity() RETURNS text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF pg_is_in_recovery() THEN
        RETURN NULL;
    END IF;
    RETURN encode(sha256(convert_to(concat_ws(' ',
        'syncunit.tree'::regclass::oid,
        (SELECT oid FROM pg_database WHERE datname = current_database()),
        (pg_control_system()).system_identifier,
        current_setting('data_directory'),
        extract(epoch FROM (pg_stat_file('PG_VERSION')).modification)::int8,
        left(pg_walfile_name(pg_current_wal_lsn()), 8)), getdatabaseencoding())), 'hex');
END
$$;

-- It fires before each INSERT statement on a table whose keys come from the node's range, and so before one is drawn.
CREATE FUNCTION syncunit.guard_keys() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    original text := (SELECT node FROM syncunit.tree WHERE identity <> syncunit.identity());
BEGIN
    IF original IS NOT NULL THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('this database is a copy of node "%s", and cannot hand out its keys', original),
            DETAIL = format('It was copied, restored or promoted, and table %s draws keys from that node''s range.',
                            TG_RELID::regclass),
            HINT = format('If it has taken the node''s place, call syncunit_set_node(%1$L). '
                          'Otherwise take it out of the tree with syncunit_remove_node(%1$L).', original);
    END IF;
    RETURN NULL;
END
$$;

CREATE FUNCTION syncunit.lift_ranges() RETURNS void
AS 'MODULE_PATHNAME', 'syncunit_lift_ranges' LANGUAGE c;

-- Once the extension has gone, nothing could widen a sequence that is held to a range. Before a drop, only its text
-- tells what will go. If it names the extension and spares it all the same, the next exchange sets the ranges again.
CREATE FUNCTION syncunit.before_drop() RETURNS event_trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF current_query() ~* '[[:<:]](syncunit|postgres_fdw)[[:>:]]'
       AND pg_has_role((SELECT extowner FROM pg_extension WHERE extname = 'syncunit'), 'USAGE') THEN
        PERFORM syncunit.lift_ranges() FROM syncunit.tree;
    END IF;
EXCEPTION WHEN OTHERS THEN
    RAISE WARNING 'the sequences of routed tables still end with this node''s range of keys'
    USING DETAIL = SQLERRM, HINT = 'Run ALTER SEQUENCE ... NO MAXVALUE on each.';
END
$$;

CREATE EVENT TRIGGER syncunit_lift_ranges ON ddl_command_start
WHEN TAG IN ('DROP EXTENSION') EXECUTE FUNCTION syncunit.before_drop();
COMMENT ON EVENT TRIGGER syncunit_lift_ranges IS 'Frees a node''s sequences when the extension goes';

CREATE FUNCTION syncunit_add_node(
    node text, parent text DEFAULT NULL, server text DEFAULT NULL, login regrole DEFAULT NULL)
RETURNS void
AS 'MODULE_PATHNAME' LANGUAGE c;

CREATE FUNCTION syncunit_set_node(node text)
RETURNS void
AS 'MODULE_PATHNAME' LANGUAGE c;

CREATE FUNCTION syncunit_remove_node(node text)
RETURNS void
AS 'MODULE_PATHNAME' LANGUAGE c;

CREATE FUNCTION syncunit_route(entity text, direction text, node_column text DEFAULT NULL, on_conflict text DEFAULT NULL)
RETURNS void
AS 'MODULE_PATHNAME' LANGUAGE c;

-- A dump names a function by its arguments in each GRANT, so a further one takes another function.
CREATE FUNCTION syncunit_route(
    entity text, direction text, max_deletes bigint, node_column text DEFAULT NULL, on_conflict text DEFAULT NULL)
RETURNS void
AS 'MODULE_PATHNAME', 'syncunit_route_with_limit' LANGUAGE c;

CREATE FUNCTION syncunit_remove_route(entity text)
RETURNS void
AS 'MODULE_PATHNAME' LANGUAGE c;

CREATE FUNCTION syncunit_export(node text, max_bytes int DEFAULT NULL)
RETURNS bytea
AS 'MODULE_PATHNAME' LANGUAGE c;

CREATE FUNCTION syncunit_import(bundle bytea)
RETURNS TABLE (
    node text, outcome text, inserts bigint, updates bigint, deletes bigint, conflicts bigint, waiting_here bigint, more boolean)
AS 'MODULE_PATHNAME' LANGUAGE c;

CREATE FUNCTION syncunit_resolve(conflict_id bigint, keep text)
RETURNS void
AS 'MODULE_PATHNAME' LANGUAGE c;

-- What a neighbour's exchange calls: an import and an export.
CREATE FUNCTION syncunit.answer(bundle bytea, max_bytes int)
RETURNS bytea
AS 'MODULE_PATHNAME', 'syncunit_answer' LANGUAGE c;

-- Sends the bundle that the last round made, takes the answer, and makes the next. Says whether there is one.
CREATE FUNCTION syncunit.exchange_round(node text, direction text, is_first boolean)
RETURNS boolean
AS 'MODULE_PATHNAME', 'syncunit_exchange_round' LANGUAGE c;

-- Says whether a foreign server reaches the node.
CREATE FUNCTION syncunit.start_repair(node text)
RETURNS boolean
AS 'MODULE_PATHNAME', 'syncunit_start_repair' LANGUAGE c;

-- A bundle leaves only once it is committed.
CREATE PROCEDURE syncunit_exchange(node text, direction text DEFAULT 'both')
LANGUAGE plpgsql AS $$
DECLARE
    is_first pg_catalog.bool := true;
BEGIN
    WHILE syncunit.exchange_round(node, direction, is_first) LOOP
        is_first := false;
        COMMIT;
    END LOOP;
END
$$;

CREATE PROCEDURE syncunit_repair(node text)
LANGUAGE plpgsql AS $$
BEGIN
    IF syncunit.start_repair(node) THEN
        CALL @extschema@.syncunit_exchange(node);
    END IF;
END
$$;
