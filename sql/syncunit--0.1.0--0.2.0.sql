-- From 0.1.0 to 0.2.0.
SET LOCAL search_path = pg_catalog, pg_temp;

ALTER TABLE syncunit.apply ADD side_writes jsonb NOT NULL DEFAULT '[]';
COMMENT ON COLUMN syncunit.apply.side_writes IS 'The other tables that its triggers wrote';

ALTER TABLE syncunit.entity_table ADD with_heirs boolean NOT NULL DEFAULT false;
COMMENT ON COLUMN syncunit.entity_table.with_heirs IS 'Whether rows of inheriting tables may count';

CREATE TABLE syncunit.shown_run (
    run_id   bigint NOT NULL,
    shown_at timestamptz NOT NULL
);
CREATE INDEX ON syncunit.shown_run (run_id);
ALTER TABLE syncunit.shown_run REPLICA IDENTITY FULL;
SELECT pg_extension_config_dump('syncunit.shown_run', '');
COMMENT ON TABLE syncunit.shown_run IS 'Internal: the runs that await a review';
COMMENT ON COLUMN syncunit.shown_run.run_id IS 'The run: one stored compare';
COMMENT ON COLUMN syncunit.shown_run.shown_at IS 'When its report or export was made';

-- A unit's reason can tell of other tables, which not every reader may see.
ALTER TABLE syncunit.stored_unit ADD plain_reason text, ADD reason_tables regclass[];
COMMENT ON COLUMN syncunit.stored_unit.plain_reason IS 'The reason without what it tells of other tables';
COMMENT ON COLUMN syncunit.stored_unit.reason_tables IS 'The tables that the whole reason tells of';

ALTER TABLE syncunit.entity ADD settings jsonb NOT NULL DEFAULT '{}', ADD label_settings jsonb;
ALTER TABLE syncunit.entity_table ADD filter_settings jsonb, ADD source_filter_settings jsonb, ADD compared text[];
COMMENT ON COLUMN syncunit.entity.settings IS 'The time zone, date order and locale of its set-up';
COMMENT ON COLUMN syncunit.entity.label_settings IS 'The settings of the label, if they are not the entity''s';
COMMENT ON COLUMN syncunit.entity_table.filter_settings IS 'The settings of the filter, if they are not the entity''s';
COMMENT ON COLUMN syncunit.entity_table.source_filter_settings IS 'The same for the source filter';
COMMENT ON COLUMN syncunit.entity_table.compared IS 'The columns that the source has been seen to fill';

CREATE FUNCTION @extschema@.syncunit_import_config(config text)
RETURNS TABLE (entity text, outcome text)
AS 'MODULE_PATHNAME', 'syncunit_import_config_text' LANGUAGE c;
COMMENT ON FUNCTION @extschema@.syncunit_import_config(text) IS 'Registers or changes entities from such JSON';

-- It is STABLE although lo_get is not, so that a query computes it only for the rows that it returns.
CREATE FUNCTION syncunit.large_object(number oid) RETURNS text LANGUAGE plpgsql STABLE STRICT
SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN coalesce((SELECT E'\\x' || encode(lo_get(oid), 'hex') FROM pg_largeobject_metadata WHERE oid = number),
                    number::text);
END
$$;
COMMENT ON FUNCTION syncunit.large_object IS 'Internal: a large object''s content, or else its number';

-- The highest number that each history has given an event. A sequence for all would let one owner use up another's.
CREATE TABLE syncunit.last_event (
    table_id int PRIMARY KEY,
    seq      bigint NOT NULL
);
COMMENT ON TABLE syncunit.last_event IS 'Internal: how far each history has numbered its changes';
COMMENT ON COLUMN syncunit.last_event.table_id IS 'Internal: syncunit''s own number for the table';
COMMENT ON COLUMN syncunit.last_event.seq IS 'The highest number so far';

-- Rows that anyone but syncunit takes from these tables would be writes that no run hears of. What this leaves in their
-- place asks for a full compare, and stands for the edits among them.
CREATE FUNCTION syncunit.note_loss() RETURNS trigger LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    editor  text := concat(session_user, ' as ' || nullif(current_setting('role'), 'none'));
    lost    int[];
    edited  int[];
BEGIN
    IF TG_TABLE_NAME = 'log' AND TG_OP = 'TRUNCATE' THEN
        INSERT INTO syncunit.log (tap, op, by)
        SELECT substring(proname FROM '\d+')::bigint, 'lost', editor FROM pg_proc
        WHERE pronamespace = 'syncunit_tap'::regnamespace AND proname ~ '^syncunit_\d+$';
    ELSIF TG_TABLE_NAME = 'log' THEN
        INSERT INTO syncunit.log (tap, op, by)
        SELECT tap, 'lost', CASE WHEN count(by) > 0 THEN editor END FROM gone GROUP BY tap;
    ELSIF TG_OP = 'TRUNCATE' THEN
        lost := ARRAY(SELECT table_id FROM syncunit.watch WHERE is_history OR TG_TABLE_NAME = 'pending');
        edited := CASE TG_TABLE_NAME WHEN 'pending' THEN lost END;
    ELSE
        SELECT array_agg(DISTINCT table_id), array_agg(DISTINCT table_id) FILTER (WHERE to_jsonb(g) ->> 'by' IS NOT NULL)
        INTO lost, edited FROM gone g;
    END IF;
    INSERT INTO syncunit.pending (entity, table_id, op, key, n, at, by)
    SELECT entity, table_id, 'gap', 'what earlier runs had kept for it was deleted', NULL, NULL, NULL
    FROM syncunit.watch WHERE table_id = ANY (lost)
    UNION ALL
    SELECT entity, table_id, 'lost', '', 0, clock_timestamp(), editor FROM syncunit.watch WHERE table_id = ANY (edited);
    RETURN NULL;
END
$$;
COMMENT ON FUNCTION syncunit.note_loss IS 'Internal: turns captured writes that were deleted into a gap';

DO $$
DECLARE
    guarded text;
    event   text;
BEGIN
    FOREACH guarded IN ARRAY '{log, pending, event}'::text[] LOOP
        FOREACH event IN ARRAY '{update, delete, truncate}'::text[] LOOP
            EXECUTE pg_catalog.format(
                'CREATE TRIGGER note_%1$s AFTER %1$s ON syncunit.%2$s %3$s
                 WHEN (pg_catalog.current_setting(''syncunit_tap.is_pruning'', true) IS DISTINCT FROM ''on'')
                 EXECUTE FUNCTION syncunit.note_loss();
                 ALTER TABLE syncunit.%2$s ENABLE ALWAYS TRIGGER note_%1$s',
                event, guarded, CASE WHEN event <> 'truncate' THEN 'REFERENCING OLD TABLE AS gone' END);
        END LOOP;
    END LOOP;
END
$$;

CREATE FUNCTION syncunit.watch_drops() RETURNS void AS 'MODULE_PATHNAME', 'syncunit_watch_drops' LANGUAGE c;
COMMENT ON FUNCTION syncunit.watch_drops IS 'Internal: has this session check what it drops';

-- Notes the sources that would be left with a log or a slot. src/pg/lock/extension.rs refuses the drop.
CREATE FUNCTION syncunit.guard_capture() RETURNS event_trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    sources text := (SELECT string_agg(DISTINCT format('source "%s"', source), ', ') FROM syncunit.feed WHERE via <> 'condensed');
BEGIN
    PERFORM set_config('syncunit_tap.sources', coalesce(sources, ''), true);
    IF sources IS NOT NULL THEN
        PERFORM syncunit.watch_drops();
    END IF;
EXCEPTION WHEN undefined_file THEN
    -- Without the library, nothing could stop the capture, and other drops must still work.
    NULL;
END
$$;
COMMENT ON FUNCTION syncunit.guard_capture IS 'Internal: refuses to drop the extension under capture';

CREATE EVENT TRIGGER syncunit_guard_capture ON ddl_command_start
WHEN TAG IN ('DROP EXTENSION', 'DROP SCHEMA', 'DROP OWNED') EXECUTE FUNCTION syncunit.guard_capture();
ALTER EVENT TRIGGER syncunit_guard_capture ENABLE ALWAYS;
COMMENT ON EVENT TRIGGER syncunit_guard_capture IS 'Keeps the extension from being dropped while capture runs';

SELECT pg_extension_config_dump('syncunit.last_event', '');

-- A tree. A node has no identity until its first use.
ALTER TABLE syncunit.tree ADD identity text;
ALTER TABLE syncunit.route ADD max_deletes bigint;
ALTER TABLE syncunit.routed_row ADD cells bytea;
ALTER TABLE syncunit.outgoing ADD conflict_id bigint, ADD cells bytea, ADD sent bytea[], ADD is_ruling boolean NOT NULL DEFAULT false;
ALTER TABLE syncunit.incoming ADD is_aside boolean NOT NULL DEFAULT false, ADD is_ruling boolean NOT NULL DEFAULT false;
COMMENT ON COLUMN syncunit.routed_row.cells IS 'A digest of each of its columns';
COMMENT ON COLUMN syncunit.outgoing.cells IS 'The columns'' digests as the neighbour has them';
COMMENT ON COLUMN syncunit.outgoing.sent IS 'The same for each version under way';
COMMENT ON COLUMN syncunit.outgoing.is_ruling IS 'Whether it comes out of a conflict';
COMMENT ON COLUMN syncunit.incoming.is_ruling IS 'Whether it comes out of a conflict';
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

-- A dump names a function by its arguments in each GRANT, so a further one takes another function.
CREATE FUNCTION @extschema@.syncunit_route(
    entity text, direction text, max_deletes bigint, node_column text DEFAULT NULL, on_conflict text DEFAULT NULL)
RETURNS void
AS 'MODULE_PATHNAME', 'syncunit_route_with_limit' LANGUAGE c;
COMMENT ON FUNCTION @extschema@.syncunit_route(text, text, bigint, text, text) IS 'Says where in the tree an entity''s rows go';

-- Gives a delta table to its entity's owner, so that no code on it ever runs as the extension's owner. Whatever
-- default privileges gave is taken back: readers select, and the owner's purge deletes. Row security is forced, so
-- the owner's own queries see what a reader's would, and delete nothing.
CREATE FUNCTION syncunit.hand_over(delta regclass, owner regrole) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    home      regnamespace;
    name      text;
    statement text;
BEGIN
    SELECT c.relnamespace, format('%s.%I', c.relnamespace::regnamespace, c.relname) INTO home, name
    FROM pg_class c, pg_roles r
    WHERE c.oid = delta AND c.relkind = 'r' AND r.oid = hand_over.owner
      AND c.relnamespace IN ('syncunit_delta'::regnamespace, 'syncunit_before'::regnamespace)
      -- A table that was dropped before a dump is restored as its bare OID, which may be another's by now.
      AND (c.relowner = r.oid OR NOT EXISTS (
           SELECT FROM syncunit.entity_table t JOIN syncunit.entity e USING (entity)
           WHERE delta IN (t.delta_table, t.before_table) AND e.owner <> r.oid));
    IF NOT FOUND THEN
        RETURN;
    END IF;
    EXECUTE format('ALTER TABLE %s OWNER TO %s, ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY', name, owner);
    EXECUTE format('REVOKE ALL ON %s FROM PUBLIC, %s CASCADE', name, concat_ws(', ', owner, (
        SELECT string_agg(DISTINCT a.grantee::regrole::text, ', ')
        FROM pg_class c, aclexplode(c.relacl) a WHERE c.oid = delta AND a.grantee <> 0)));
    EXECUTE format('GRANT SELECT, DELETE ON %s TO %s', name, owner);
    FOR statement IN
        SELECT format('DROP TRIGGER %I ON %s', tgname, name) FROM pg_trigger WHERE tgrelid = delta AND NOT tgisinternal
        UNION ALL
        SELECT format('GRANT SELECT ON %s TO %s', name, string_agg(DISTINCT a.grantee::regrole::text, ', '))
        FROM pg_default_acl d, aclexplode(d.defaclacl) a
        WHERE (d.defaclnamespace, d.defaclobjtype, a.privilege_type) = (home, 'r', 'SELECT') AND a.grantee <> 0
        HAVING count(*) > 0
        UNION ALL
        -- Others can still purge and run the entities of an owner whose access was taken away.
        SELECT format('GRANT USAGE ON SCHEMA %s TO %s', home, owner) WHERE NOT has_schema_privilege(owner, home, 'USAGE')
    LOOP
        EXECUTE statement;
    END LOOP;
    IF NOT EXISTS (SELECT FROM pg_depend WHERE (classid, objid, deptype) = ('pg_class'::regclass, delta, 'x')) THEN
        PERFORM syncunit.drop_with_extension(delta);
    END IF;
END
$$;
COMMENT ON FUNCTION syncunit.hand_over IS 'Internal: gives a delta table to its entity''s owner';

-- Delta tables go with the extension, and belong to their entity's owner. A dump cannot say the first, and one of
-- 0.1.0 or without owners does not say the second, but restoring it fires these triggers.
CREATE OR REPLACE FUNCTION syncunit.tie_delta_tables() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    -- A parallel restore fills both tables at once, and the later one must see the other's rows. This table is in
    -- no dump, so its lock holds up nothing else.
    LOCK syncunit.column_numbers IN SHARE ROW EXCLUSIVE MODE;
    PERFORM syncunit.drop_with_extension(c.oid)
    FROM pg_class c
    WHERE c.oid IN (SELECT unnest(ARRAY[t.delta_table, t.before_table]::oid[]) FROM syncunit.entity_table t
                    WHERE t.entity IN (SELECT entity FROM added))
      AND c.relnamespace IN ('syncunit_delta'::regnamespace, 'syncunit_before'::regnamespace)
      AND NOT EXISTS (SELECT FROM pg_depend d WHERE (d.classid, d.objid, d.deptype) = (c.tableoid, c.oid, 'x'));
    PERFORM syncunit.hand_over(c.oid, e.owner)
    FROM syncunit.entity e JOIN syncunit.entity_table t USING (entity)
    JOIN pg_class c ON c.oid = ANY (ARRAY[t.delta_table, t.before_table]::oid[]) AND c.relowner <> e.owner
    WHERE e.entity IN (SELECT entity FROM added);
    RETURN NULL;
END
$$;

CREATE TRIGGER tie_delta_tables AFTER INSERT ON syncunit.entity
REFERENCING NEW TABLE AS added FOR EACH STATEMENT EXECUTE FUNCTION syncunit.tie_delta_tables();

-- The large values that an update leaves as they are. The delta table has them, and the earlier row has NULL.
CREATE TABLE syncunit.unchanged_value (
    run_id    bigint,
    unit_id   bigint,
    change_id bigint,
    columns   bigint[] NOT NULL,
    PRIMARY KEY (run_id, unit_id, change_id)
);
COMMENT ON TABLE syncunit.unchanged_value IS 'Internal: the large values that syncunit_before leaves out';
COMMENT ON COLUMN syncunit.unchanged_value.columns IS 'By their ids';

-- The large values of syncunit.applied_row, which has NULL in their place. Reading one element of an array reads
-- all of it, and a bytea's text is twice its size.
CREATE TABLE syncunit.applied_value (
    run_id    bigint,
    apply_id  bigint,
    change_id bigint,
    position  bigint,
    side      text,
    text      text,
    bytes     bytea,
    PRIMARY KEY (run_id, apply_id, change_id, position, side)
);
COMMENT ON TABLE syncunit.applied_value IS 'Internal: the large values of syncunit.applied_row';
COMMENT ON COLUMN syncunit.applied_value.position IS 'In the arrays of the row';
COMMENT ON COLUMN syncunit.applied_value.side IS 'old, new, both, or run for both as the run has it';
COMMENT ON COLUMN syncunit.applied_value.text IS 'The value, unless it is a bytea';
COMMENT ON COLUMN syncunit.applied_value.bytes IS 'The value, if it is a bytea';
COMMENT ON COLUMN syncunit.unchanged_value.run_id IS 'The run: one stored compare';
COMMENT ON COLUMN syncunit.unchanged_value.unit_id IS 'The unit: the changes of one instance';
COMMENT ON COLUMN syncunit.unchanged_value.change_id IS 'The change: one row to write';
COMMENT ON COLUMN syncunit.applied_value.run_id IS 'The run: one stored compare';
COMMENT ON COLUMN syncunit.applied_value.apply_id IS 'The apply or undo';
COMMENT ON COLUMN syncunit.applied_value.change_id IS 'The change: one row to write';
SELECT pg_extension_config_dump('syncunit.unchanged_value', '');
SELECT pg_extension_config_dump('syncunit.applied_value', '');

-- The base.
CREATE SEQUENCE syncunit.base_id;

CREATE TABLE syncunit.base (
    base_id  bigint PRIMARY KEY,
    table_id int NOT NULL,
    entity   text NOT NULL,
    origin   text NOT NULL,
    -- A random number, by which a source that is a clone of this database shows itself.
    token    bigint NOT NULL,
    version  bigint NOT NULL,
    head     jsonb NOT NULL,
    UNIQUE (table_id, entity, origin)
);

-- Digests do not compress, and a page is read whole, so each stays in its row.
CREATE TABLE syncunit.base_page (
    base_id bigint,
    last    bytea,
    entries bytea NOT NULL,
    PRIMARY KEY (base_id, last)
) WITH (toast_tuple_target = 8160);

-- Of each change that the source has not made alone.
CREATE TABLE syncunit.account (
    run_id    bigint,
    unit_id   bigint,
    change_id bigint,
    account   text NOT NULL,
    theirs    text[],
    PRIMARY KEY (run_id, unit_id, change_id)
);

SELECT pg_extension_config_dump('syncunit.base_id', '');
COMMENT ON SEQUENCE syncunit.base_id IS 'Internal: numbers the bases';
SELECT pg_extension_config_dump('syncunit.base', '');
COMMENT ON TABLE syncunit.base IS 'Internal: the base of each table and origin';
SELECT pg_extension_config_dump('syncunit.base_page', '');
COMMENT ON TABLE syncunit.base_page IS 'Internal: the digests of a base''s rows';
-- The entries of a page that have changed since it was written.
CREATE TABLE syncunit.base_patch (
    base_id bigint,
    last    bytea,
    entries bytea NOT NULL,
    PRIMARY KEY (base_id, last)
);
SELECT pg_extension_config_dump('syncunit.base_patch', '');
COMMENT ON TABLE syncunit.base_patch IS 'Internal: what has changed on a base''s pages';
COMMENT ON COLUMN syncunit.base_patch.base_id IS 'Internal: the base';
COMMENT ON COLUMN syncunit.base_patch.last IS 'The page that it belongs to';
COMMENT ON COLUMN syncunit.base_patch.entries IS 'The digests of the changed rows';
SELECT pg_extension_config_dump('syncunit.account', '');
COMMENT ON TABLE syncunit.account IS 'Internal: who changed what in a change''s row';

ALTER TABLE syncunit.entity ADD predates_base boolean DEFAULT true;
ALTER TABLE syncunit.entity_table ADD stamps text[] NOT NULL DEFAULT '{}', ADD predates_base boolean NOT NULL DEFAULT true;
ALTER TABLE syncunit.run_table ADD rows_kept bigint NOT NULL DEFAULT 0, ADD units_kept bigint NOT NULL DEFAULT 0, ADD base jsonb;
ALTER TABLE syncunit.stored_unit ADD changed text, ADD settled bigint NOT NULL DEFAULT 0, ADD remarks text;
ALTER TABLE syncunit.stored_change ADD changed text, ADD is_written boolean NOT NULL DEFAULT true,
                                   ADD more int NOT NULL DEFAULT 0, ADD more_keys json[];
DROP INDEX syncunit.reserved_id_table_id_entity_idx;
CREATE INDEX ON syncunit.reserved_id (entity, table_id);
CREATE INDEX ON syncunit.reserved_id (table_id, id);
ALTER TABLE syncunit.applied_change ADD more int NOT NULL DEFAULT 0;

-- A row also stands for the dependencies in its arrays, which are like it in all else.
CREATE TABLE syncunit.stored_dependency (
    run_id          bigint NOT NULL,
    change_id       bigint NOT NULL,
    needs_change_id bigint,
    kind            text NOT NULL,
    constraint_name text,
    reason          text NOT NULL,
    unit_id         bigint NOT NULL,
    table_name      regclass NOT NULL,
    -- Production rows are what blocks, so a cascade gets past it.
    production      boolean NOT NULL,
    -- The change would revert an edit made here, which an overwrite may do.
    local_edit      boolean NOT NULL,
    cause           text,
    more_changes    bigint[],
    more_needs      bigint[],
    more_reasons    text[]
);
CREATE INDEX ON syncunit.stored_dependency (run_id, unit_id);

-- A large compare writes many of these arrays, and lz4 packs them faster than the default compression.
DO $lz4$
BEGIN
    ALTER TABLE syncunit.stored_change ALTER more_keys SET COMPRESSION lz4;
    ALTER TABLE syncunit.stored_dependency ALTER more_changes SET COMPRESSION lz4, ALTER more_needs SET COMPRESSION lz4,
                                           ALTER more_reasons SET COMPRESSION lz4;
EXCEPTION WHEN feature_not_supported THEN
END
$lz4$;

ALTER TABLE syncunit.stored_dependency REPLICA IDENTITY FULL;
SELECT pg_extension_config_dump('syncunit.stored_dependency', '');
INSERT INTO syncunit.stored_dependency TABLE syncunit.dependency;
-- The table stays until the view has got its grants.
ALTER TABLE syncunit.dependency RENAME TO old_dependency;

-- The last word on each change that was ever applied. It counts through a stretch with array_fill, since the planner
-- would expect 1000 rows of a generate_series, and have users' queries compiled for that.
CREATE OR REPLACE VIEW syncunit.last_applied AS
SELECT DISTINCT ON (1, 2, 3) run_id, unit_id, change_id + place - 1 AS change_id, apply_id, written, rewritten, reverts
FROM syncunit.applied_change, unnest(array_fill(0, ARRAY[more + 1])) WITH ORDINALITY s(zero, place)
ORDER BY 1, 2, 3, apply_id DESC;

CREATE VIEW syncunit.each_change AS
SELECT c.change_id + k.place - 1 AS change_id, c.run_id, c.unit_id, c.table_name, c.op, coalesce(k.key::jsonb, c.key) AS key,
       c.status, c.reason, c.changed
FROM syncunit.stored_change c, unnest(NULL::json || c.more_keys) WITH ORDINALITY k(key, place);

CREATE OR REPLACE VIEW syncunit.file WITH (security_barrier) AS
SELECT f.run_id, f.unit_id, f.change_id, c.table_name, f.file ->> 'column' AS column_name,
       f.file #>> '{place,reference}' AS reference,
       CASE WHEN f.file -> 'old' = 'null' THEN 'copy' WHEN f.file #> '{old,hash}' = f.file #> '{wanted,hash}' THEN 'keep'
            ELSE 'replace' END AS action,
       (f.file #> '{wanted,size}')::bigint AS size, f.file #>> '{wanted,hash}' AS hash,
       (f.file #>> '{old,size}')::bigint AS old_size, f.file #>> '{old,hash}' AS old_hash
FROM syncunit.stored_file f,
     LATERAL (SELECT * FROM syncunit.stored_change c WHERE c.change_id <= f.change_id ORDER BY c.change_id DESC LIMIT 1) c
WHERE f.change_id <= c.change_id + c.more AND syncunit.can_select(c.table_name);

UPDATE syncunit.entity SET local_edits = 'warn' WHERE capture IS NOT NULL AND local_edits IS NULL;

CREATE OR REPLACE VIEW syncunit.unit WITH (security_barrier) AS
SELECT u.unit_id, u.run_id, u.entity, u.key, u.label, u.change, u.inserts, u.updates, u.deletes, u.requires,
       (SELECT CASE count(*)
                   WHEN 0 THEN u.status
                   WHEN u.inserts + u.updates + u.deletes + u.settled THEN 'applied'
                   ELSE 'partial'
               END
        FROM syncunit.last_applied a
        WHERE (a.run_id, a.unit_id) = (u.run_id, u.unit_id) AND a.change_id > 0 AND NOT a.reverts) AS status,
       CASE WHEN u.plain_reason IS NULL THEN u.reason
            WHEN EXISTS (SELECT FROM unnest(u.reason_tables) t WHERE NOT syncunit.can_select(t)) THEN u.plain_reason
            ELSE u.reason END AS reason,
       u.changed
FROM syncunit.stored_unit u
WHERE NOT EXISTS (
    SELECT FROM syncunit.run_table t
    WHERE (t.run_id, t.entity) = (u.run_id, u.entity) AND NOT syncunit.can_select(t.table_name));

CREATE OR REPLACE VIEW syncunit.change WITH (security_barrier) AS
SELECT c.change_id, c.run_id, c.unit_id, c.table_name, c.op, c.key,
       -- A stretch has at most 128 changes.
       CASE WHEN (SELECT NOT a.reverts FROM syncunit.applied_change a
                  WHERE (a.run_id, a.unit_id) = (c.run_id, c.unit_id) AND a.change_id BETWEEN c.change_id - 127 AND c.change_id
                    AND a.change_id + a.more >= c.change_id
                  ORDER BY a.apply_id DESC LIMIT 1)
            THEN 'applied' ELSE c.status END AS status,
       c.reason, c.changed
FROM syncunit.each_change c
WHERE c.table_name::oid = ANY (ARRAY(
    SELECT t.table_name::oid FROM syncunit.entity_table t WHERE syncunit.can_select(t.table_name)));

CREATE VIEW syncunit.dependency WITH (security_barrier) AS
SELECT d.run_id, e.change_id, e.needs_change_id, d.kind, d.constraint_name, e.reason, d.unit_id, d.table_name,
       d.production, d.local_edit, d.cause
FROM syncunit.stored_dependency d,
     unnest(d.change_id || d.more_changes, d.needs_change_id || d.more_needs, d.reason || d.more_reasons) e(change_id, needs_change_id, reason)
WHERE d.table_name::oid = ANY (ARRAY(
    SELECT t.table_name::oid FROM syncunit.entity_table t WHERE syncunit.can_select(t.table_name)));

CREATE OR REPLACE VIEW syncunit.entity_status WITH (security_barrier) AS
SELECT e.entity, r.run_id AS last_run_id, r.started_at AS last_compare_at,
       a.apply_id AS last_apply_id, a.applied_at AS last_apply_at,
       CASE WHEN f.error IS NULL OR syncunit.is_member(e.owner) THEN f.error
            ELSE 'the sync failed; members of ' || e.owner::text || ' can see why' END AS last_error,
       f.failed_at AS last_error_at, u.units_waiting, u.units_blocked,
       r.units_kept, u.units_in_conflict, u.units_unknown
FROM syncunit.entity e
LEFT JOIN syncunit.failure f USING (entity)
LEFT JOIN LATERAL (
    SELECT r.run_id, r.started_at, t.units_kept FROM syncunit.run r JOIN syncunit.run_table t USING (run_id)
    WHERE t.entity = e.entity AND e.entity = ANY (r.entities) AND t.whole
      AND t.table_id = (SELECT min(table_id) FROM syncunit.entity_table WHERE table_name = e.main_table)
    ORDER BY r.run_id DESC LIMIT 1) r ON true
LEFT JOIN LATERAL (
    SELECT apply_id, applied_at FROM syncunit.apply WHERE e.entity = ANY (entities) AND owner = e.owner
    ORDER BY apply_id DESC LIMIT 1) a ON true
LEFT JOIN LATERAL (
    SELECT count(*) FILTER (WHERE u.status <> 'blocked') AS units_waiting,
           count(*) FILTER (WHERE u.status = 'blocked') AS units_blocked,
           count(*) FILTER (WHERE u.unit_id IN (
               SELECT unit_id FROM syncunit.stored_dependency d WHERE d.run_id = r.run_id AND d.local_edit)) AS units_in_conflict,
           count(*) FILTER (WHERE u.unit_id IN (
               SELECT unit_id FROM syncunit.stored_dependency d WHERE d.run_id = r.run_id AND d.cause = 'unknown')) AS units_unknown
    FROM syncunit.stored_unit u
    WHERE (u.run_id, u.entity) = (r.run_id, e.entity) AND u.inserts + u.updates + u.deletes + u.settled > (
        SELECT count(*) FROM syncunit.last_applied a
        WHERE (a.run_id, a.unit_id) = (u.run_id, u.unit_id) AND a.change_id > 0 AND NOT a.reverts)) u ON r.run_id IS NOT NULL
WHERE syncunit.is_member(e.owner) OR NOT EXISTS (
    SELECT FROM syncunit.entity_table t WHERE t.entity = e.entity AND NOT syncunit.can_select(t.table_name));

COMMENT ON COLUMN syncunit.base.base_id IS 'Internal: the base';
COMMENT ON COLUMN syncunit.base.table_id IS 'Internal: syncunit''s own number for the table';
COMMENT ON COLUMN syncunit.base.entity IS 'The entity''s name';
COMMENT ON COLUMN syncunit.base.origin IS 'The source, or the database of a release';
COMMENT ON COLUMN syncunit.base.token IS 'Tells a clone of this database';
COMMENT ON COLUMN syncunit.base.version IS 'Grows with each write';
COMMENT ON COLUMN syncunit.base.head IS 'Its columns, and how far it has looked';
COMMENT ON COLUMN syncunit.base_page.base_id IS 'Internal: the base';
COMMENT ON COLUMN syncunit.base_page.last IS 'The highest key that belongs on the page';
COMMENT ON COLUMN syncunit.base_page.entries IS 'The digests of its rows';
COMMENT ON COLUMN syncunit.account.run_id IS 'The run: one stored compare';
COMMENT ON COLUMN syncunit.account.unit_id IS 'The unit: the changes of one instance';
COMMENT ON COLUMN syncunit.account.change_id IS 'The change: one row to write';
COMMENT ON COLUMN syncunit.account.account IS 'The base, the changed columns and the choices';
COMMENT ON COLUMN syncunit.account.theirs IS 'The source''s values of the columns that stay';
COMMENT ON COLUMN syncunit.entity.local_edits IS 'keep, warn, block or ignore; NULL for the default';
COMMENT ON COLUMN syncunit.entity.predates_base IS 'Internal: whether version 0.1.0 has stored it';
COMMENT ON COLUMN syncunit.entity_table.stamps IS 'Columns that every write moves';
COMMENT ON COLUMN syncunit.entity_table.predates_base IS 'Internal: whether version 0.1.0 has stored it';
COMMENT ON COLUMN syncunit.run_table.rows_kept IS 'Rows edited here that stay as they are';
COMMENT ON COLUMN syncunit.run_table.units_kept IS 'Units edited only here, for a main table';
COMMENT ON COLUMN syncunit.run_table.base IS 'Internal: the base that it was judged by';
COMMENT ON COLUMN syncunit.stored_unit.changed IS 'Who changed it: here, there, both or unknown';
COMMENT ON COLUMN syncunit.stored_unit.remarks IS 'The parts of the reason as JSON, for a page to word';
COMMENT ON COLUMN syncunit.stored_unit.settled IS 'Changes that only record a choice';
COMMENT ON COLUMN syncunit.stored_change.changed IS 'Who changed it: here, there, both or unknown';
COMMENT ON COLUMN syncunit.stored_change.is_written IS 'Whether an apply writes it';
COMMENT ON TABLE syncunit.stored_dependency IS 'Internal: behind syncunit.dependency';
COMMENT ON VIEW syncunit.dependency IS 'What each change requires, or is warned or blocked by';
COMMENT ON VIEW syncunit.each_change IS 'Internal: the stored changes, one by one';
COMMENT ON COLUMN syncunit.stored_dependency.run_id IS 'The run: one stored compare';
COMMENT ON COLUMN syncunit.stored_dependency.change_id IS 'The change: one row to write';
COMMENT ON COLUMN syncunit.stored_dependency.needs_change_id IS 'The change that this one needs';
COMMENT ON COLUMN syncunit.stored_dependency.kind IS 'requires, warns or blocks';
COMMENT ON COLUMN syncunit.stored_dependency.constraint_name IS 'The constraint or reference behind it';
COMMENT ON COLUMN syncunit.stored_dependency.reason IS 'The same in words';
COMMENT ON COLUMN syncunit.stored_dependency.unit_id IS 'The unit: the changes of one instance';
COMMENT ON COLUMN syncunit.stored_dependency.table_name IS 'The table at the destination';
COMMENT ON COLUMN syncunit.stored_dependency.production IS 'Whether a cascade would lift the block';
COMMENT ON COLUMN syncunit.stored_dependency.local_edit IS 'Whether it is about an edit made here';
COMMENT ON COLUMN syncunit.stored_dependency.cause IS 'unknown, or unfounded for a value not mapped';
COMMENT ON COLUMN syncunit.stored_dependency.more_changes IS 'Further changes with a like dependency';
COMMENT ON COLUMN syncunit.stored_dependency.more_needs IS 'The change that each of those needs';
COMMENT ON COLUMN syncunit.stored_dependency.more_reasons IS 'The reason for each of those';
COMMENT ON COLUMN syncunit.dependency.run_id IS 'The run: one stored compare';
COMMENT ON COLUMN syncunit.dependency.change_id IS 'The change: one row to write';
COMMENT ON COLUMN syncunit.dependency.needs_change_id IS 'The change that this one needs';
COMMENT ON COLUMN syncunit.dependency.kind IS 'requires, warns or blocks';
COMMENT ON COLUMN syncunit.dependency.constraint_name IS 'The constraint or reference behind it';
COMMENT ON COLUMN syncunit.dependency.reason IS 'The same in words';
COMMENT ON COLUMN syncunit.dependency.unit_id IS 'The unit: the changes of one instance';
COMMENT ON COLUMN syncunit.dependency.table_name IS 'The table at the destination';
COMMENT ON COLUMN syncunit.dependency.production IS 'Whether a cascade would lift the block';
COMMENT ON COLUMN syncunit.dependency.local_edit IS 'Whether it is about an edit made here';
COMMENT ON COLUMN syncunit.dependency.cause IS 'unknown, or unfounded for a value not mapped';
COMMENT ON COLUMN syncunit.each_change.change_id IS 'The change: one row to write';
COMMENT ON COLUMN syncunit.each_change.run_id IS 'The run: one stored compare';
COMMENT ON COLUMN syncunit.each_change.unit_id IS 'The unit: the changes of one instance';
COMMENT ON COLUMN syncunit.each_change.table_name IS 'The table at the destination';
COMMENT ON COLUMN syncunit.each_change.op IS 'insert, update or delete';
COMMENT ON COLUMN syncunit.each_change.key IS 'The key, as an object';
COMMENT ON COLUMN syncunit.each_change.status IS 'ready, warning, blocked or applied';
COMMENT ON COLUMN syncunit.each_change.reason IS 'Why it is blocked or has a warning';
COMMENT ON COLUMN syncunit.each_change.changed IS 'Who changed it: here, there, both or unknown';
COMMENT ON COLUMN syncunit.stored_change.more IS 'How many changes with the next ids are alike';
COMMENT ON COLUMN syncunit.stored_change.more_keys IS 'The keys of those changes';
COMMENT ON COLUMN syncunit.applied_change.more IS 'How many changes with the next ids are alike';
COMMENT ON COLUMN syncunit.unit.changed IS 'Who changed it: here, there, both or unknown';
COMMENT ON COLUMN syncunit.change.changed IS 'Who changed it: here, there, both or unknown';
COMMENT ON COLUMN syncunit.entity_status.units_kept IS 'Units edited only here';
COMMENT ON COLUMN syncunit.entity_status.units_in_conflict IS 'Units that would revert an edit made here';
COMMENT ON COLUMN syncunit.entity_status.units_unknown IS 'Units that have differed since before any base';

-- What a database that has this one as its source reads, to find out whether this one is its clone.
CREATE VIEW syncunit.base_version WITH (security_barrier) AS
SELECT b.token, b.version
FROM syncunit.base b JOIN syncunit.entity_table t USING (table_id, entity)
WHERE syncunit.can_select(t.table_name);
COMMENT ON VIEW syncunit.base_version IS 'Internal: shows a clone to the database it was made of';
COMMENT ON COLUMN syncunit.base_version.token IS 'Tells a clone of this database';
COMMENT ON COLUMN syncunit.base_version.version IS 'Grows with each write';

-- These return further columns. The block below gives each the grants that it had.
ALTER FUNCTION @extschema@.syncunit_compare RENAME TO syncunit_old_compare;
ALTER FUNCTION @extschema@.syncunit_import_units RENAME TO syncunit_old_import_units;
ALTER FUNCTION @extschema@.syncunit_diff RENAME TO syncunit_old_diff;

CREATE FUNCTION @extschema@.syncunit_compare(
    entity text DEFAULT NULL, keys jsonb DEFAULT NULL, method text DEFAULT 'auto',
    source text DEFAULT NULL, source_schema text DEFAULT NULL)
RETURNS TABLE (
    unit_id bigint, run_id bigint, entity text, key jsonb, label text, change text,
    inserts bigint, updates bigint, deletes bigint, requires bigint[], status text, reason text, changed text)
AS 'MODULE_PATHNAME' LANGUAGE c;
COMMENT ON FUNCTION @extschema@.syncunit_compare IS 'Compares, stores a run and lists its units';

CREATE FUNCTION @extschema@.syncunit_import_units(bundle bytea)
RETURNS TABLE (
    unit_id bigint, run_id bigint, entity text, key jsonb, label text, change text,
    inserts bigint, updates bigint, deletes bigint, requires bigint[], status text, reason text, changed text)
AS 'MODULE_PATHNAME' LANGUAGE c;
COMMENT ON FUNCTION @extschema@.syncunit_import_units IS 'Compares such a bundle, and lists the units';

CREATE FUNCTION @extschema@.syncunit_diff(units bigint[], pull text DEFAULT 'rows')
RETURNS TABLE (
    unit_id bigint, change_id bigint, table_name regclass, op text, key jsonb,
    column_name text, old_value text, new_value text, settle text, old_label text, new_label text, changed text)
AS 'MODULE_PATHNAME' LANGUAGE c;
COMMENT ON FUNCTION @extschema@.syncunit_diff IS 'Shows the old and new values of units';

CREATE FUNCTION @extschema@.syncunit_set_table(
    entity varchar, table_name regclass, key text[] DEFAULT NULL, ignore text[] DEFAULT NULL,
    insert_only text[] DEFAULT NULL, filter text DEFAULT NULL, deletes boolean DEFAULT NULL,
    sequences boolean DEFAULT NULL, version_column text DEFAULT NULL, source_table text DEFAULT NULL,
    source_filter text DEFAULT NULL, local_id text DEFAULT NULL, inserts boolean DEFAULT NULL,
    target text DEFAULT NULL, stamps text[] DEFAULT NULL, fill jsonb DEFAULT NULL)
RETURNS void
AS 'MODULE_PATHNAME' LANGUAGE c;
COMMENT ON FUNCTION @extschema@.syncunit_set_table(varchar, regclass, text[], text[], text[], text, boolean, boolean, text, text, text, text, boolean, text, text[], jsonb) IS 'Changes how one table is compared and written';

CREATE FUNCTION @extschema@.syncunit_set_entity(
    entity varchar, source text DEFAULT NULL, source_schema text DEFAULT NULL,
    children regclass[] DEFAULT NULL, label text DEFAULT NULL, warnings text DEFAULT NULL,
    local_edits text DEFAULT NULL, after_apply text DEFAULT NULL, approvals int DEFAULT NULL)
RETURNS void
AS 'MODULE_PATHNAME' LANGUAGE c;
COMMENT ON FUNCTION @extschema@.syncunit_set_entity(varchar, text, text, regclass[], text, text, text, text, int) IS 'Changes an entity''s source, children, label or guards';

ALTER FUNCTION @extschema@.syncunit_add_reference RENAME TO syncunit_old_add_reference;
CREATE FUNCTION @extschema@.syncunit_add_reference(
    from_table regclass, from_columns text[], to_table regclass, to_columns text[] DEFAULT NULL,
    condition text DEFAULT NULL, path text DEFAULT NULL, pattern text DEFAULT NULL)
RETURNS void
AS 'MODULE_PATHNAME' LANGUAGE c;
CREATE FUNCTION @extschema@.syncunit_add_reference(regclass, text[], regclass, VARIADIC text[]) RETURNS void LANGUAGE sql
BEGIN ATOMIC
    SELECT @extschema@.syncunit_add_reference($1, $2, $3, to_columns => $4[1]::text[], condition => $4[2], path => $4[3], pattern => $4[4]);
END;
COMMENT ON FUNCTION @extschema@.syncunit_add_reference(regclass, text[], regclass, text[], text, text, text) IS 'Declares a reference that has no foreign key';
COMMENT ON FUNCTION @extschema@.syncunit_add_reference(regclass, text[], regclass, text[]) IS 'Declares a reference that has no foreign key';

CREATE FUNCTION @extschema@.syncunit_suggest(
    schema text, source text DEFAULT NULL, source_schema text DEFAULT NULL, tables regclass[] DEFAULT NULL)
RETURNS jsonb
AS 'MODULE_PATHNAME' LANGUAGE c;
COMMENT ON FUNCTION @extschema@.syncunit_suggest IS 'Proposes a set-up from the two databases';

-- Which id here stands for which id at a source.
CREATE TABLE syncunit.id_memory (
    table_id     int,
    entity       text,
    origin       text,
    version      bigint NOT NULL,
    epoch        bigint NOT NULL,
    stretches    bytea NOT NULL,
    issuer       text,
    shared_up_to bigint,
    PRIMARY KEY (table_id, entity, origin)
);
SELECT pg_extension_config_dump('syncunit.id_memory', '');
ALTER TABLE syncunit.entity ADD after_apply text;
ALTER TABLE syncunit.entity_table ADD fill jsonb NOT NULL DEFAULT '{}';
ALTER TABLE syncunit.reference
    ADD condition text NOT NULL DEFAULT '', ADD path text NOT NULL DEFAULT '', ADD pattern text NOT NULL DEFAULT '',
    ADD in_array boolean NOT NULL DEFAULT false, ADD is_translated boolean NOT NULL DEFAULT false, DROP CONSTRAINT reference_pkey,
    ADD PRIMARY KEY (owner, from_table, from_columns, to_table, condition, path, pattern);
COMMENT ON TABLE syncunit.id_memory IS 'Internal: which id here stands for which at a source';
COMMENT ON COLUMN syncunit.id_memory.table_id IS 'Internal: syncunit''s own number for the table';
COMMENT ON COLUMN syncunit.id_memory.entity IS 'The entity''s name';
COMMENT ON COLUMN syncunit.entity.after_apply IS 'The function that each apply calls';
COMMENT ON COLUMN syncunit.entity_table.fill IS 'What gives columns their value in a new row';
COMMENT ON COLUMN syncunit.reference.condition IS 'Which rows have it; empty for all';
COMMENT ON COLUMN syncunit.reference.path IS 'Where the ids stand in JSON';
COMMENT ON COLUMN syncunit.reference.pattern IS 'Where the ids stand in text';
COMMENT ON COLUMN syncunit.reference.is_translated IS 'Internal: whether it has led to a local id';
COMMENT ON COLUMN syncunit.reference.in_array IS 'Whether the ids are the elements of an array';
COMMENT ON COLUMN syncunit.id_memory.origin IS 'The source, or the database of a release';
COMMENT ON COLUMN syncunit.id_memory.version IS 'Grows with each write';
COMMENT ON COLUMN syncunit.id_memory.epoch IS 'Grows when an id comes to mean another row';
COMMENT ON COLUMN syncunit.id_memory.stretches IS 'The pairs of ids';
COMMENT ON COLUMN syncunit.id_memory.issuer IS 'Which copy of a database the releases came from';
COMMENT ON COLUMN syncunit.id_memory.shared_up_to IS 'The highest id that both sides had at the start';

CREATE FUNCTION @extschema@.syncunit_settle(units bigint[], keep text, columns text[] DEFAULT NULL, changes bigint[] DEFAULT NULL)
RETURNS TABLE (
    unit_id bigint, run_id bigint, entity text, key jsonb, label text, change text,
    inserts bigint, updates bigint, deletes bigint, requires bigint[], status text, reason text, changed text)
AS 'MODULE_PATHNAME' LANGUAGE c;
COMMENT ON FUNCTION @extschema@.syncunit_settle IS 'Says whose values stand where both sides differ';

CREATE FUNCTION @extschema@.syncunit_set_base(entity text, side text)
RETURNS void
AS 'MODULE_PATHNAME' LANGUAGE c;
COMMENT ON FUNCTION @extschema@.syncunit_set_base IS 'Says who made the differences that there are now';

CREATE FUNCTION syncunit.move_base(entity text, table_name text, origin text, layout text, moves text)
RETURNS void
AS 'MODULE_PATHNAME', 'syncunit_move_base' LANGUAGE c;
COMMENT ON FUNCTION syncunit.move_base IS 'Internal: moves a base for a script';

-- A dump of 0.1.0 copies its rows into syncunit.dependency, which was a table.
CREATE FUNCTION syncunit.restore_dependency() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    INSERT INTO syncunit.stored_dependency SELECT NEW.*;
    RETURN NEW;
END
$$;

CREATE TRIGGER restore INSTEAD OF INSERT ON syncunit.dependency FOR EACH ROW EXECUTE FUNCTION syncunit.restore_dependency();
COMMENT ON FUNCTION syncunit.restore_dependency IS 'Internal: takes in the dependencies of a 0.1.0 dump';

-- One transaction's share of a bulk sync. Each call takes the `state` of the one before, and the last returns NULL.
CREATE FUNCTION @extschema@.syncunit_bulk_step(
    entity text, max_deletes bigint DEFAULT NULL, keep_undo boolean DEFAULT true, commit_every bigint DEFAULT NULL, state jsonb DEFAULT NULL)
RETURNS TABLE (next_state jsonb, progress text, outcomes jsonb)
AS 'MODULE_PATHNAME' LANGUAGE c;

-- Its entity is varchar so that no call is ambiguous: an untyped or text entity prefers the form with fewer arguments.
CREATE PROCEDURE @extschema@.syncunit_sync_job(
    entity varchar, max_deletes bigint DEFAULT NULL, keep_undo boolean DEFAULT true,
    bulk boolean DEFAULT NULL, commit_every bigint DEFAULT NULL, pause interval DEFAULT NULL)
LANGUAGE plpgsql AS $$
DECLARE
    state    pg_catalog.jsonb;
    step     pg_catalog.record;
    failed   pg_catalog.text;
    failures pg_catalog.text;
BEGIN
    IF NOT coalesce(bulk, commit_every IS NOT NULL OR pause IS NOT NULL) THEN
        CALL @extschema@.syncunit_sync_job(entity::pg_catalog.text, max_deletes, keep_undo);
        RETURN;
    END IF;
    -- Inside a transaction block this fails at once, and not after the compare.
    COMMIT;
    LOOP
        SELECT * INTO step FROM @extschema@.syncunit_bulk_step(entity::pg_catalog.text, max_deletes, keep_undo, commit_every, state);
        COMMIT;
        RAISE NOTICE '%', step.progress;
        state := step.next_state;
        EXIT WHEN state IS NULL;
        PERFORM pg_catalog.pg_sleep_for(pause);
        COMMIT;
    END LOOP;
    SELECT pg_catalog.string_agg(o.entity, ', '), pg_catalog.string_agg(pg_catalog.concat(o.entity, ': ', o.error), E'\n')
    INTO failed, failures
    FROM pg_catalog.jsonb_to_recordset(step.outcomes) o(entity pg_catalog.text, error pg_catalog.text) WHERE o.error IS NOT NULL;
    IF failed IS NOT NULL THEN
        RAISE USING
            MESSAGE = pg_catalog.concat('could not sync ', failed),
            DETAIL = failures,
            HINT = 'All that was applied is committed. Remove the cause, and call it again.';
    END IF;
END
$$;
COMMENT ON FUNCTION @extschema@.syncunit_bulk_step IS 'Does one transaction''s share of a bulk sync';
COMMENT ON PROCEDURE @extschema@.syncunit_sync_job(varchar, bigint, boolean, boolean, bigint, interval)
IS 'Syncs, commits source by source, and raises failures';

-- The command calls these for a folder of files, which it passes as a bundle.
CREATE FUNCTION @extschema@.syncunit_folder_tables(entity text DEFAULT NULL)
RETURNS jsonb
AS 'MODULE_PATHNAME' LANGUAGE c;
CREATE FUNCTION @extschema@.syncunit_folder_compare(bundle bytea, entity text DEFAULT NULL, keys jsonb DEFAULT NULL, method text DEFAULT 'auto')
RETURNS TABLE (
    unit_id bigint, run_id bigint, entity text, key jsonb, label text, change text,
    inserts bigint, updates bigint, deletes bigint, requires bigint[], status text, reason text, changed text)
AS 'MODULE_PATHNAME', 'syncunit_compare' LANGUAGE c;
CREATE FUNCTION @extschema@.syncunit_folder_verify(
    bundle bytea, entity text DEFAULT NULL, method text DEFAULT 'auto', max_keys int DEFAULT 10, recheck interval DEFAULT NULL)
RETURNS TABLE (
    entity text, table_name regclass, status text, rows bigint,
    inserts bigint, updates bigint, deletes bigint, keys jsonb, error text)
AS 'MODULE_PATHNAME', 'syncunit_verify' LANGUAGE c;
CREATE FUNCTION @extschema@.syncunit_folder_sync(bundle bytea, entity text, max_deletes bigint DEFAULT NULL, keep_undo boolean DEFAULT true)
RETURNS TABLE (
    entity text, run_id bigint, apply_id bigint,
    inserts bigint, updates bigint, deletes bigint, skipped bigint, error text)
AS 'MODULE_PATHNAME', 'syncunit_sync' LANGUAGE c;
CREATE FUNCTION @extschema@.syncunit_folder_set_base(bundle bytea, entity text, side text)
RETURNS void
AS 'MODULE_PATHNAME', 'syncunit_set_base' LANGUAGE c;
COMMENT ON FUNCTION @extschema@.syncunit_folder_tables IS 'Internal: describes tables for the command';
COMMENT ON FUNCTION @extschema@.syncunit_folder_compare IS 'Internal: compares with a folder of files';
COMMENT ON FUNCTION @extschema@.syncunit_folder_verify IS 'Internal: verifies against a folder of files';
COMMENT ON FUNCTION @extschema@.syncunit_folder_sync IS 'Internal: syncs from a folder of files';
COMMENT ON FUNCTION @extschema@.syncunit_folder_set_base IS 'Internal: sets the base of a folder of files';

ALTER TABLE syncunit.entity ADD approvals int NOT NULL DEFAULT 0;
ALTER TABLE syncunit.apply ADD comment text, ADD approvals jsonb NOT NULL DEFAULT '[]';

-- A role's yes to the changes of one unit.
CREATE TABLE syncunit.stored_approval (
    run_id      bigint NOT NULL,
    unit_id     bigint NOT NULL,
    approved_by regrole NOT NULL,
    approved_at timestamptz NOT NULL,
    comment     text,
    -- NULL is all of them. A unit that was only required is approved as far as it was pulled.
    changes     bigint[],
    choices     bytea NOT NULL
);
CREATE INDEX ON syncunit.stored_approval (run_id, unit_id);
ALTER TABLE syncunit.stored_approval REPLICA IDENTITY FULL;
SELECT pg_extension_config_dump('syncunit.stored_approval', '');

-- A run's rows never change, so only a choice of syncunit_settle can make a unit write something else.
CREATE VIEW syncunit.unit_choices AS
SELECT run_id, unit_id,
       (SELECT sha256(convert_to(coalesce(string_agg(change_id || ' ' || account, ' ' ORDER BY change_id), ''), 'UTF8'))
        FROM syncunit.account a WHERE (a.run_id, a.unit_id) = (u.run_id, u.unit_id)) AS choices
FROM syncunit.stored_unit u;

CREATE VIEW syncunit.approval WITH (security_barrier) AS
SELECT run_id, unit_id, a.approved_by, a.approved_at, a.comment, a.changes,
       a.choices = c.choices AND EXISTS (SELECT FROM pg_catalog.pg_roles r WHERE r.oid = a.approved_by::oid) AS holds
FROM syncunit.stored_approval a
JOIN syncunit.unit_choices c USING (run_id, unit_id)
JOIN syncunit.unit USING (run_id, unit_id);

CREATE FUNCTION @extschema@.syncunit_screen(run_id bigint, question text)
RETURNS text
AS 'MODULE_PATHNAME' LANGUAGE c;
COMMENT ON FUNCTION @extschema@.syncunit_screen IS 'Internal: shows a run to the command''s screen';

CREATE FUNCTION @extschema@.syncunit_approve(units bigint[], comment text DEFAULT NULL)
RETURNS void
AS 'MODULE_PATHNAME' LANGUAGE c;
-- Its comment is bpchar, so that a call whose second argument is a text, a varchar or a literal still goes to the first form.
CREATE FUNCTION @extschema@.syncunit_apply(
    units bigint[], comment bpchar, pull text DEFAULT 'rows', on_blocked text DEFAULT 'error',
    on_stale text DEFAULT 'error', except_changes bigint[] DEFAULT NULL)
RETURNS TABLE (
    apply_id bigint, unit_id bigint, entity text, key jsonb, outcome text,
    inserts bigint, updates bigint, deletes bigint, reason text)
AS 'MODULE_PATHNAME' LANGUAGE c;
COMMENT ON TABLE syncunit.stored_approval IS 'Internal: the rows of syncunit.approval';
COMMENT ON COLUMN syncunit.stored_approval.run_id IS 'The run: one stored compare';
COMMENT ON COLUMN syncunit.stored_approval.unit_id IS 'The unit: the changes of one instance';
COMMENT ON COLUMN syncunit.stored_approval.approved_by IS 'The role that was signed in';
COMMENT ON COLUMN syncunit.stored_approval.approved_at IS 'When it approved';
COMMENT ON COLUMN syncunit.stored_approval.comment IS 'What the approver wrote';
COMMENT ON COLUMN syncunit.stored_approval.changes IS 'The approved changes; NULL is all of the unit';
COMMENT ON COLUMN syncunit.stored_approval.choices IS 'A digest of what was settled in the unit';
COMMENT ON VIEW syncunit.unit_choices IS 'Internal: what was settled in each unit';
COMMENT ON COLUMN syncunit.unit_choices.run_id IS 'The run: one stored compare';
COMMENT ON COLUMN syncunit.unit_choices.unit_id IS 'The unit: the changes of one instance';
COMMENT ON COLUMN syncunit.unit_choices.choices IS 'A digest of what was settled in the unit';
COMMENT ON VIEW syncunit.approval IS 'Who has approved which units';
COMMENT ON COLUMN syncunit.approval.run_id IS 'The run: one stored compare';
COMMENT ON COLUMN syncunit.approval.unit_id IS 'The unit: the changes of one instance';
COMMENT ON COLUMN syncunit.approval.approved_by IS 'The role that was signed in';
COMMENT ON COLUMN syncunit.approval.approved_at IS 'When it approved';
COMMENT ON COLUMN syncunit.approval.comment IS 'What the approver wrote';
COMMENT ON COLUMN syncunit.approval.changes IS 'The approved changes; NULL is all of the unit';
COMMENT ON COLUMN syncunit.approval.holds IS 'Whether its role exists, and nothing was settled otherwise';
COMMENT ON COLUMN syncunit.apply.comment IS 'What the caller wrote';
COMMENT ON COLUMN syncunit.apply.approvals IS 'Who had approved which of its units';
COMMENT ON COLUMN syncunit.entity.approvals IS 'How many other roles must approve a change';
COMMENT ON FUNCTION @extschema@.syncunit_approve IS 'Records a role''s yes to units';
COMMENT ON FUNCTION @extschema@.syncunit_apply(bigint[], bpchar, text, text, text, bigint[]) IS 'Writes units, and the rows that they require';

-- Takes away what PUBLIC, or the updater's default privileges, gave to others on the new objects. Then each new
-- function that users call goes to the roles that may call its like.
DO $$
DECLARE
    role  text;
    added text;
BEGIN
    FOR role IN SELECT 'PUBLIC' UNION SELECT a.grantee::regrole::text FROM pg_default_acl d, aclexplode(d.defaclacl) a
                                      WHERE a.grantee NOT IN (0, (SELECT oid FROM pg_roles WHERE rolname = current_user)) LOOP
        EXECUTE format(
            'REVOKE ALL ON syncunit.shown_run, syncunit.last_event, syncunit.piece, syncunit.unchanged_value,
                 syncunit.applied_value, syncunit.base_id, syncunit.base, syncunit.base_page, syncunit.base_patch, syncunit.base_version,
                 syncunit.account, syncunit.id_memory, syncunit.stored_dependency, syncunit.dependency, syncunit.each_change,
                 syncunit.stored_approval, syncunit.unit_choices, syncunit.approval FROM %1$s;
             REVOKE ALL ON ROUTINE syncunit.restore_dependency, @extschema@.syncunit_bulk_step,
                 @extschema@.syncunit_sync_job(varchar, bigint, boolean, boolean, bigint, interval),
                 syncunit.large_object, syncunit.note_loss, syncunit.watch_drops, syncunit.guard_capture,
                 syncunit.identity, syncunit.guard_keys, syncunit.lift_ranges, syncunit.before_drop, syncunit.hand_over,
                 @extschema@.syncunit_route(text, text, bigint, text, text),
                 syncunit.move_base, @extschema@.syncunit_compare, @extschema@.syncunit_import_units, @extschema@.syncunit_diff,
                 @extschema@.syncunit_settle, @extschema@.syncunit_set_base,
                 @extschema@.syncunit_set_table(varchar, regclass, text[], text[], text[], text, boolean, boolean, text, text, text, text, boolean, text, text[], jsonb),
                 @extschema@.syncunit_set_entity(varchar, text, text, regclass[], text, text, text, text, int),
                 @extschema@.syncunit_add_reference(regclass, text[], regclass, text[], text, text, text),
                 @extschema@.syncunit_add_reference(regclass, text[], regclass, text[]),
                 @extschema@.syncunit_suggest, @extschema@.syncunit_folder_tables, @extschema@.syncunit_folder_compare,
                 @extschema@.syncunit_screen, @extschema@.syncunit_approve, @extschema@.syncunit_apply(bigint[], bpchar, text, text, text, bigint[]),
                 @extschema@.syncunit_folder_verify, @extschema@.syncunit_folder_sync, @extschema@.syncunit_folder_set_base,
                 @extschema@.syncunit_import_config(text) FROM %1$s', role);
    END LOOP;
    FOR added, role IN
        SELECT v.added, CASE a.grantee WHEN 0 THEN 'PUBLIC' ELSE a.grantee::regrole::text END
        FROM (VALUES ('@extschema@.syncunit_import_config(text)', '@extschema@.syncunit_import_config(jsonb)'::regprocedure::oid),
                     ('@extschema@.syncunit_route(text, text, bigint, text, text)',
                      '@extschema@.syncunit_route(text, text, text, text)'::regprocedure),
                     ('@extschema@.syncunit_set_table(varchar, regclass, text[], text[], text[], text, boolean, boolean, text, text, text, text, boolean, text, text[], jsonb)',
                      '@extschema@.syncunit_set_table(text, regclass, text[], text[], text[], text, boolean, boolean, text, text, text, text, boolean, text)'::regprocedure),
                     ('@extschema@.syncunit_compare', '@extschema@.syncunit_old_compare'::regproc),
                     ('@extschema@.syncunit_import_units', '@extschema@.syncunit_old_import_units'::regproc),
                     ('@extschema@.syncunit_diff', '@extschema@.syncunit_old_diff'::regproc),
                     ('@extschema@.syncunit_settle', '@extschema@.syncunit_apply(bigint[], text, text, text, bigint[])'::regprocedure),
                     ('@extschema@.syncunit_set_base', '@extschema@.syncunit_set_entity(text, text, text, regclass[], text, text, text)'::regprocedure),
                     ('@extschema@.syncunit_set_entity(varchar, text, text, regclass[], text, text, text, text, int)',
                      '@extschema@.syncunit_set_entity(text, text, text, regclass[], text, text, text)'::regprocedure),
                     ('@extschema@.syncunit_add_reference(regclass, text[], regclass, text[], text, text, text)',
                      '@extschema@.syncunit_old_add_reference'::regproc),
                     ('@extschema@.syncunit_add_reference(regclass, text[], regclass, text[])', '@extschema@.syncunit_old_add_reference'::regproc),
                     ('@extschema@.syncunit_suggest', '@extschema@.syncunit_add_schema'::regproc),
                     ('@extschema@.syncunit_bulk_step', '@extschema@.syncunit_sync'::regproc),
                     ('@extschema@.syncunit_sync_job(varchar, bigint, boolean, boolean, bigint, interval)',
                      '@extschema@.syncunit_sync_job(text, bigint, boolean)'::regprocedure),
                     ('@extschema@.syncunit_folder_tables', '@extschema@.syncunit_export_config'::regproc),
                     ('@extschema@.syncunit_folder_compare', '@extschema@.syncunit_old_compare'::regproc),
                     ('@extschema@.syncunit_folder_verify', '@extschema@.syncunit_verify'::regproc),
                     ('@extschema@.syncunit_folder_sync', '@extschema@.syncunit_sync'::regproc),
                     ('@extschema@.syncunit_folder_set_base', '@extschema@.syncunit_set_entity(text, text, text, regclass[], text, text, text)'::regprocedure),
                     ('@extschema@.syncunit_screen', '@extschema@.syncunit_report'::regproc),
                     ('@extschema@.syncunit_approve', '@extschema@.syncunit_apply(bigint[], text, text, text, bigint[])'::regprocedure),
                     ('@extschema@.syncunit_apply(bigint[], bpchar, text, text, text, bigint[])', '@extschema@.syncunit_apply(bigint[], text, text, text, bigint[])'::regprocedure),
                     ('syncunit.move_base', '@extschema@.syncunit_apply(bigint[], text, text, text, bigint[])'::regprocedure),
                     ('syncunit.large_object', 'syncunit.count_row'::regproc),
                     ('syncunit.stamp', 'syncunit.count_row'::regproc)) v(added, known)
        JOIN pg_proc p ON p.oid = known, aclexplode(p.proacl) a
        WHERE a.grantee <> p.proowner
    LOOP
        EXECUTE format('GRANT EXECUTE ON ROUTINE %s TO %s', added, role);
    END LOOP;
    FOR role IN SELECT a.grantee::regrole::text FROM pg_class c, aclexplode(c.relacl) a
                WHERE c.oid = 'syncunit.run'::regclass AND a.grantee NOT IN (0, c.relowner) AND a.privilege_type = 'SELECT' LOOP
        EXECUTE format('GRANT SELECT ON syncunit.base_version, syncunit.approval TO %s', role);
    END LOOP;
    FOR role IN SELECT CASE a.grantee WHEN 0 THEN 'PUBLIC' ELSE a.grantee::regrole::text END FROM pg_class c, aclexplode(c.relacl) a
                WHERE c.oid = 'syncunit.old_dependency'::regclass AND a.grantee <> c.relowner AND a.privilege_type = 'SELECT' LOOP
        EXECUTE format('GRANT SELECT ON syncunit.dependency TO %s', role);
    END LOOP;
END
$$;

ALTER EXTENSION syncunit DROP TABLE syncunit.old_dependency;
DROP TABLE syncunit.old_dependency;

DROP FUNCTION @extschema@.syncunit_old_compare, @extschema@.syncunit_old_import_units, @extschema@.syncunit_old_diff,
    @extschema@.syncunit_old_add_reference;

-- Each access has all that the one before it has. What is not listed here is the extension's owner's alone.
CREATE OR REPLACE FUNCTION @extschema@.syncunit_grant(role regrole, access text DEFAULT 'operate') RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    keeper    regrole := (SELECT extowner FROM pg_extension WHERE extname = 'syncunit');
    accesses  text[] := '{none, read, approve, source, operate}';
    tables    text := 'syncunit.entity, syncunit.entity_table, syncunit.reference, syncunit.run, '
                      'syncunit.run_table, syncunit.unit, syncunit.change, syncunit.dependency, syncunit.apply, '
                      'syncunit.entity_status, syncunit.progress, syncunit.node, syncunit.route, syncunit.neighbour, '
                      'syncunit.waiting_here, syncunit.conflict, syncunit.file, syncunit.base_version, syncunit.approval';
    deltas    text := 'syncunit_delta, syncunit_before';
    needs     text;
    prefix    text;
    privilege text;
BEGIN
    IF role IS NULL OR access IS NULL THEN
        RAISE null_value_not_allowed USING
            MESSAGE = CASE WHEN role IS NULL THEN 'role' ELSE 'access' END || ' must not be NULL',
            HINT = 'Pass a role, and read, approve, source, operate or none.';
    END IF;
    IF NOT pg_has_role(keeper, 'USAGE') THEN
        RAISE insufficient_privilege USING
            MESSAGE = 'permission denied to grant access to syncunit',
            HINT = format('Ask %s, who owns the extension.', keeper);
    END IF;

    access := syncunit.spell_access(access);
    FOR needs, prefix, privilege IN
        VALUES ('read', '', 'USAGE ON SCHEMA syncunit, ' || deltas),
               ('read', '', 'SELECT ON ' || tables),
               ('read', '', 'SELECT ON ALL TABLES IN SCHEMA ' || deltas),
               ('read', format('ALTER DEFAULT PRIVILEGES FOR ROLE %s IN SCHEMA %s', keeper, deltas), 'SELECT ON TABLES'),
               ('operate', '', 'SELECT, INSERT, UPDATE, DELETE ON syncunit.dictionary')
        UNION ALL
        SELECT CASE WHEN proname IN ('syncunit_diff', 'syncunit_plan', 'syncunit_report', 'syncunit_graph', 'syncunit_screen',
                                     'syncunit_last_run', 'can_select', 'is_member', 'calls',
                                     'sketch', 'keep_sketch', 'kept_sketch', 'row_hash') THEN 'read'
                    WHEN proname = 'syncunit_approve' THEN CASE access WHEN 'source' THEN 'operate' ELSE 'approve' END
                    WHEN proname IN ('file_stats', 'file_chunk') THEN 'source'
                    WHEN proname IN ('batches', 'sync_batch', 'answer', 'exchange_round', 'start_repair',
                                     'require_dictionaries', 'move_base', 'count_row', 'large_object', 'stamp')
                      OR starts_with(proname, 'syncunit_') AND proname <> 'syncunit_grant' THEN 'operate' END,
               '', 'EXECUTE ON ROUTINE ' || p.oid::regprocedure
        FROM pg_proc p
        JOIN pg_depend d ON (d.classid, d.objid, d.deptype) = (p.tableoid, p.oid, 'e')
        JOIN pg_extension e ON e.oid = d.refobjid AND e.extname = 'syncunit'
    LOOP
        CONTINUE WHEN needs IS NULL;
        EXECUTE format(CASE WHEN array_position(accesses, access) >= array_position(accesses, needs)
                            THEN '%s GRANT %s TO %s' ELSE '%s REVOKE %s FROM %s' END,
                       prefix, privilege, role);
    END LOOP;
END
$$;

-- This comes last. What an update grants counts as the extension's own, and pg_dump would leave it out. So the
-- grants to users' roles are made anew as ordinary ones, and the delta tables go to their owners in the same way.
CREATE FUNCTION syncunit.outside_extension(statements text) RETURNS void
AS 'MODULE_PATHNAME', 'syncunit_outside_extension' LANGUAGE c;

DO $$
DECLARE
    revokes text;
    grants  text;
BEGIN
    SELECT string_agg(format('REVOKE %s FROM %s;', privilege, a.grantee::regrole), ''),
           string_agg(format('GRANT %s TO %s;', privilege, a.grantee::regrole), '' ORDER BY a.ordinality)
    INTO revokes, grants
    FROM pg_init_privs i
    JOIN pg_depend d ON (d.classid, d.objid, d.deptype) = (i.classoid, i.objoid, 'e')
    JOIN pg_extension e ON e.oid = d.refobjid AND e.extname = 'syncunit',
    pg_identify_object(i.classoid, i.objoid, 0) o, aclexplode(i.initprivs) WITH ORDINALITY a,
    concat(a.privilege_type, ' ON ', CASE i.classoid WHEN 'pg_proc'::regclass THEN 'ROUTINE '
                                                     WHEN 'pg_namespace'::regclass THEN 'SCHEMA ' END, o.identity) privilege
    WHERE i.objsubid = 0 AND a.grantee NOT IN (0, a.grantor);
    EXECUTE concat(revokes);
    PERFORM syncunit.outside_extension(concat(grants, '
        SELECT syncunit.hand_over(delta, owner)
        FROM (SELECT DISTINCT unnest(ARRAY[delta_table, before_table]) AS delta, owner
              FROM syncunit.entity_table JOIN syncunit.entity USING (entity)) t'));
END
$$;

DROP FUNCTION syncunit.outside_extension;

-- The tables that have been kept in sync get their base now, so that an edit made from here on is known as one.
CREATE FUNCTION syncunit.take_over() RETURNS void AS 'MODULE_PATHNAME', 'syncunit_take_over' LANGUAGE c;
SELECT syncunit.take_over();
DROP FUNCTION syncunit.take_over;
