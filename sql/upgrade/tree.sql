
-- A tree. A node has no identity until its first use.
ALTER TABLE syncunit.tree ADD identity text;
ALTER TABLE syncunit.route ADD max_deletes bigint;
ALTER TABLE syncunit.outgoing ADD conflict_id bigint;
ALTER TABLE syncunit.incoming ADD is_aside boolean NOT NULL DEFAULT false;
COMMENT ON COLUMN syncunit.tree.identity IS 'Of the database that is this node';
COMMENT ON COLUMN syncunit.route.max_deletes IS 'How many rows an import may take away';
COMMENT ON COLUMN syncunit.outgoing.conflict_id IS 'It is not sent while this one is held';
COMMENT ON COLUMN syncunit.incoming.is_aside IS 'Whether the guard has set it aside';
CREATE INDEX ON syncunit.incoming (conflict_id) WHERE conflict_id IS NOT NULL;
CREATE INDEX ON syncunit.incoming (link_id) WHERE is_aside AND NOT is_held;
CREATE INDEX ON syncunit.conflict (conflict_id) WHERE outcome = 'held' AND key = '{}';

-- The large values of the rows in syncunit.incoming, whose versions have only their stand-ins.
CREATE TABLE syncunit.piece (
    link_id  int,
    stand_in text COLLATE "C",
    number   int,
    packed   bytea NOT NULL,
    PRIMARY KEY (link_id, stand_in, number)
);
ALTER TABLE syncunit.piece ALTER packed SET STORAGE EXTERNAL;
COMMENT ON TABLE syncunit.piece IS 'Internal: the large values that have come';
COMMENT ON COLUMN syncunit.piece.link_id IS 'The link with a neighbour';
COMMENT ON COLUMN syncunit.piece.stand_in IS 'What a version has in the value''s place';
COMMENT ON COLUMN syncunit.piece.number IS 'Its place in the value';
COMMENT ON COLUMN syncunit.piece.packed IS 'A zstd frame';
SELECT pg_extension_config_dump('syncunit.piece', '');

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
COMMENT ON FUNCTION syncunit.identity IS 'Internal: tells this database from its copies';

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
COMMENT ON FUNCTION syncunit.guard_keys IS 'Internal: keeps a copy from drawing a node''s keys';

CREATE FUNCTION syncunit.lift_ranges() RETURNS void
AS 'MODULE_PATHNAME', 'syncunit_lift_ranges' LANGUAGE c;
COMMENT ON FUNCTION syncunit.lift_ranges IS 'Internal: frees the sequences from this node''s range';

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
COMMENT ON FUNCTION syncunit.before_drop IS 'Internal: frees the sequences when the extension goes';

CREATE EVENT TRIGGER syncunit_lift_ranges ON ddl_command_start
WHEN TAG IN ('DROP EXTENSION') EXECUTE FUNCTION syncunit.before_drop();
COMMENT ON EVENT TRIGGER syncunit_lift_ranges IS 'Frees a node''s sequences when the extension goes';
REVOKE ALL ON FUNCTION syncunit.identity, syncunit.guard_keys, syncunit.lift_ranges, syncunit.before_drop FROM PUBLIC;

-- syncunit_route gains an argument, and keeps its grants.
ALTER FUNCTION @extschema@.syncunit_route RENAME TO syncunit_former_route;
CREATE FUNCTION @extschema@.syncunit_route(
    entity text, direction text, node_column text DEFAULT NULL, on_conflict text DEFAULT NULL,
    max_deletes bigint DEFAULT NULL)
RETURNS void
AS 'MODULE_PATHNAME' LANGUAGE c;
COMMENT ON FUNCTION @extschema@.syncunit_route IS 'Says where in the tree an entity''s rows go';
REVOKE ALL ON FUNCTION @extschema@.syncunit_route FROM PUBLIC;
DO $$
DECLARE
    grantee regrole;
BEGIN
    FOR grantee IN
        SELECT a.grantee FROM pg_proc p, aclexplode(p.proacl) a
        WHERE p.oid = '@extschema@.syncunit_former_route'::regproc AND a.grantee NOT IN (0, p.proowner)
    LOOP
        EXECUTE format('GRANT EXECUTE ON FUNCTION %s TO %s', '@extschema@.syncunit_route'::regproc, grantee);
    END LOOP;
END
$$;
DROP FUNCTION @extschema@.syncunit_former_route;
