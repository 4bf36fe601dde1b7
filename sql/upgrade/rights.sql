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
SELECT pg_extension_config_dump('syncunit.unchanged_value', ''), pg_extension_config_dump('syncunit.applied_value', '');

-- Takes away what PUBLIC, or the updater's default privileges, gave to others, and gives what syncunit_grant would.
DO $$
DECLARE
    role text;
BEGIN
    FOR role IN SELECT 'PUBLIC' UNION SELECT a.grantee::regrole::text FROM pg_default_acl d, aclexplode(d.defaclacl) a
                                      WHERE a.grantee NOT IN (0, (SELECT oid FROM pg_roles WHERE rolname = current_user)) LOOP
        EXECUTE format('REVOKE ALL ON FUNCTION syncunit.hand_over FROM %1$s;
                        REVOKE ALL ON syncunit.unchanged_value, syncunit.applied_value FROM %1$s', role);
    END LOOP;
    FOR role IN SELECT a.grantee::regrole::text FROM pg_proc p, aclexplode(p.proacl) a
                WHERE (p.pronamespace, p.proname) = ('syncunit'::regnamespace, 'count_row') AND a.grantee NOT IN (0, p.proowner) LOOP
        EXECUTE format('GRANT EXECUTE ON FUNCTION syncunit.stamp() TO %s', role);
    END LOOP;
END
$$;

-- Each access has all that the one before it has. What is not listed here is the extension's owner's alone.
CREATE OR REPLACE FUNCTION @extschema@.syncunit_grant(role regrole, access text DEFAULT 'operate') RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    keeper    regrole := (SELECT extowner FROM pg_extension WHERE extname = 'syncunit');
    accesses  text[] := '{none, read, source, operate}';
    tables    text := 'syncunit.entity, syncunit.entity_table, syncunit.reference, syncunit.run, '
                      'syncunit.run_table, syncunit.unit, syncunit.change, syncunit.dependency, syncunit.apply, '
                      'syncunit.entity_status, syncunit.progress, syncunit.node, syncunit.route, syncunit.neighbour, '
                      'syncunit.waiting_here, syncunit.conflict, syncunit.file';
    deltas    text := 'syncunit_delta, syncunit_before';
    needs     text;
    prefix    text;
    privilege text;
BEGIN
    IF role IS NULL OR access IS NULL THEN
        RAISE null_value_not_allowed USING
            MESSAGE = CASE WHEN role IS NULL THEN 'role' ELSE 'access' END || ' must not be NULL',
            HINT = 'Pass a role, and read, source, operate or none.';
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
        SELECT CASE WHEN proname IN ('syncunit_diff', 'syncunit_plan', 'syncunit_report', 'syncunit_graph',
                                     'syncunit_last_run', 'can_select', 'is_member', 'calls',
                                     'sketch', 'keep_sketch', 'kept_sketch', 'row_hash') THEN 'read'
                    WHEN proname IN ('file_stats', 'file_chunk') THEN 'source'
                    WHEN proname IN ('batches', 'sync_batch', 'answer', 'exchange_round', 'start_repair',
                                     'require_dictionaries', 'count_row', 'large_object', 'stamp')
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
