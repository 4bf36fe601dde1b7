-- This database as a node of a tree. Only the extension's owner writes these tables.

-- At most one row. Each call that touches the tree updates it first, and so takes its turn.
CREATE TABLE syncunit.tree (
    is_one     boolean PRIMARY KEY DEFAULT true CHECK (is_one),
    owner      regrole NOT NULL,
    node       text,
    nodes_seen bigint NOT NULL DEFAULT 0,
    identity   text
);

CREATE TABLE syncunit.node (
    node    text PRIMARY KEY,
    parent  text,
    number  int NOT NULL,
    listed  boolean NOT NULL,
    removed boolean NOT NULL,
    -- These two do not travel.
    server  text,
    login   regrole
);

CREATE TABLE syncunit.route (
    entity      text PRIMARY KEY,
    direction   text NOT NULL,
    node_column text,
    on_conflict text NOT NULL,
    max_deletes bigint
);

CREATE TABLE syncunit.routed_table (
    table_id int PRIMARY KEY,
    entity   text NOT NULL,
    tap      bigint NOT NULL,
    basis    jsonb NOT NULL
);

CREATE SEQUENCE syncunit.link_id AS int;
CREATE SEQUENCE syncunit.outgoing_turn;
CREATE SEQUENCE syncunit.conflict_id;

CREATE TABLE syncunit.link (
    link_id      int PRIMARY KEY,
    node         text NOT NULL,
    is_parent    boolean NOT NULL,
    state        jsonb NOT NULL,
    sent         bigint NOT NULL DEFAULT 0,
    acknowledged bigint NOT NULL DEFAULT 0,
    received     bigint NOT NULL DEFAULT 0,
    last_export_at  timestamptz,
    last_import_at  timestamptz
);

-- A row for each row of the routed tables. Its digest stands for the old values.
CREATE TABLE syncunit.routed_row (
    table_id int,
    key      text COLLATE "C",
    digest   bigint NOT NULL,
    size     bigint NOT NULL,
    address  text,
    holders  int[] NOT NULL,
    keepers  text NOT NULL,
    cells    bytea,
    PRIMARY KEY (table_id, key)
);

-- The rows that a neighbour has not acknowledged. Their values are read when they are sent.
CREATE TABLE syncunit.outgoing (
    link_id  int,
    table_id int,
    key      text COLLATE "C",
    turn     bigint NOT NULL,
    intent   text NOT NULL,
    number   bigint,
    digests  bigint[] NOT NULL,
    conflict_id bigint,
    cells    bytea,
    sent     bytea[],
    is_ruling boolean NOT NULL DEFAULT false,
    PRIMARY KEY (link_id, table_id, key)
);
CREATE INDEX ON syncunit.outgoing (link_id, number, turn) WHERE intent <> 'mute';

-- The rows that have arrived and are not in their tables yet.
CREATE TABLE syncunit.incoming (
    link_id     int,
    table_id    int,
    key         text COLLATE "C",
    shown_key   jsonb NOT NULL,
    intent      text NOT NULL,
    version     jsonb,
    keepers     text,
    digests     bigint[],
    arrived_at  timestamptz NOT NULL DEFAULT pg_catalog.clock_timestamp(),
    is_held     boolean NOT NULL DEFAULT false,
    conflict_id bigint,
    reason      text,
    is_aside    boolean NOT NULL DEFAULT false,
    is_ruling   boolean NOT NULL DEFAULT false,
    PRIMARY KEY (table_id, key, link_id)
);
CREATE INDEX ON syncunit.incoming (conflict_id) WHERE conflict_id IS NOT NULL;
CREATE INDEX ON syncunit.incoming (link_id) WHERE is_aside AND NOT is_held;

-- The large values of the rows in syncunit.incoming, whose versions have only their stand-ins.
CREATE TABLE syncunit.piece (
    link_id  int,
    stand_in text COLLATE "C",
    number   int,
    packed   bytea NOT NULL,
    PRIMARY KEY (link_id, stand_in, number)
);
ALTER TABLE syncunit.piece ALTER packed SET STORAGE EXTERNAL;

-- A loss that the guard holds is one conflict for all of its rows, and has an empty key.
CREATE TABLE syncunit.conflict (
    conflict_id bigint PRIMARY KEY,
    entity      text NOT NULL,
    table_name  regclass NOT NULL,
    key         jsonb NOT NULL,
    node        text NOT NULL,
    here        jsonb,
    there       jsonb,
    outcome     text NOT NULL,
    reason      text NOT NULL,
    detected_at timestamptz NOT NULL DEFAULT pg_catalog.clock_timestamp(),
    resolved_at timestamptz,
    resolved_by text
);
CREATE INDEX ON syncunit.conflict (conflict_id) WHERE outcome = 'held' AND key = '{}';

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
