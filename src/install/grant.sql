CREATE FUNCTION syncunit.spell_access(access text)
RETURNS text
AS 'MODULE_PATHNAME', 'syncunit_spell_access' LANGUAGE c;

-- Each access has all that the one before it has, except that a source does not approve. What is not listed here is the extension's owner's alone.
CREATE FUNCTION syncunit_grant(role regrole, access text DEFAULT 'operate') RETURNS void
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
