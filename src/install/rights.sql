-- A reader sees what was stored about a table only if it could select every row of that table.

CREATE FUNCTION syncunit.can_select(table_name regclass) RETURNS boolean
LANGUAGE sql STABLE PARALLEL SAFE
RETURN EXISTS (
    SELECT FROM pg_catalog.pg_class c
    WHERE c.oid = table_name
      AND pg_catalog.has_table_privilege(c.oid, 'SELECT')
      AND pg_catalog.has_schema_privilege(c.relnamespace, 'USAGE')
      AND NOT pg_catalog.row_security_active(c.oid));

ALTER TABLE syncunit.entity ENABLE ROW LEVEL SECURITY;
CREATE POLICY readers ON syncunit.entity FOR SELECT
USING (pg_catalog.pg_has_role(owner, 'MEMBER') OR syncunit.can_select(main_table));

ALTER TABLE syncunit.entity_table ENABLE ROW LEVEL SECURITY;
CREATE POLICY readers ON syncunit.entity_table FOR SELECT
USING (syncunit.can_select(table_name));

ALTER TABLE syncunit.reference ENABLE ROW LEVEL SECURITY;
CREATE POLICY readers ON syncunit.reference FOR SELECT
USING (pg_catalog.pg_has_role(owner, 'MEMBER') OR syncunit.can_select(to_table));

ALTER TABLE syncunit.run_table ENABLE ROW LEVEL SECURITY;
CREATE POLICY readers ON syncunit.run_table FOR SELECT
USING (table_id IN (SELECT table_id FROM syncunit.entity_table));

ALTER TABLE syncunit.dependency ENABLE ROW LEVEL SECURITY;
CREATE POLICY readers ON syncunit.dependency FOR SELECT
USING (table_name IN (SELECT table_name FROM syncunit.entity_table));

ALTER TABLE syncunit.run ENABLE ROW LEVEL SECURITY;
CREATE POLICY readers ON syncunit.run FOR SELECT
USING (pg_catalog.pg_has_role(owner, 'MEMBER') OR run_id IN (SELECT run_id FROM syncunit.run_table));

ALTER TABLE syncunit.apply ENABLE ROW LEVEL SECURITY;
CREATE POLICY readers ON syncunit.apply FOR SELECT
USING (run_id IN (SELECT run_id FROM syncunit.run));

-- A unit's label and reason can come from any table of its entity.
CREATE VIEW syncunit.unit WITH (security_barrier) AS
SELECT u.unit_id, u.run_id, u.entity, u.key, u.label, u.change, u.inserts, u.updates, u.deletes, u.requires,
       (SELECT CASE pg_catalog.count(DISTINCT a.change_id)
                   WHEN 0 THEN u.status
                   WHEN u.inserts + u.updates + u.deletes THEN 'applied'
                   ELSE 'partial'
               END
        FROM syncunit.applied_change a WHERE a.unit_id = u.unit_id) AS status,
       u.reason
FROM syncunit.stored_unit u
WHERE NOT EXISTS (
    SELECT FROM syncunit.run_table t
    WHERE (t.run_id, t.entity) = (u.run_id, u.entity) AND NOT syncunit.can_select(t.table_name));

CREATE VIEW syncunit.change WITH (security_barrier) AS
SELECT c.change_id, c.run_id, c.unit_id, c.table_name, c.op, c.key,
       CASE WHEN (SELECT true FROM syncunit.applied_change a
                  WHERE (a.unit_id, a.change_id) = (c.unit_id, c.change_id) LIMIT 1)
            THEN 'applied' ELSE c.status END AS status,
       c.reason
FROM syncunit.stored_change c
WHERE c.table_name::oid = ANY (ARRAY(
    SELECT t.table_name::oid FROM syncunit.entity_table t WHERE syncunit.can_select(t.table_name)));

CREATE FUNCTION syncunit_grant(role regrole, access text DEFAULT 'operate') RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    keeper   regrole := (SELECT extowner FROM pg_extension WHERE extname = 'syncunit');
    schemas  text := 'syncunit, syncunit_delta, syncunit_before';
    deltas   text := 'syncunit_delta, syncunit_before';
    tables   text := 'syncunit.entity, syncunit.entity_table, syncunit.reference, syncunit.run, '
                     'syncunit.run_table, syncunit.unit, syncunit.change, syncunit.dependency, syncunit.apply';
    verb     text := CASE access WHEN 'none' THEN 'REVOKE' ELSE 'GRANT' END;
    grantee  text := CASE access WHEN 'none' THEN 'FROM ' ELSE 'TO ' END || role;
    function record;
BEGIN
    IF role IS NULL OR access IS NULL OR access NOT IN ('read', 'operate', 'none') THEN
        RAISE invalid_parameter_value USING
            MESSAGE = CASE WHEN role IS NULL THEN 'role must not be NULL'
                           ELSE format('invalid value for access: "%s"', access) END,
            HINT = 'Pass a role, and read, operate or none.';
    END IF;
    IF NOT pg_has_role(keeper, 'USAGE') THEN
        RAISE insufficient_privilege USING
            MESSAGE = 'permission denied to grant access to syncunit',
            HINT = format('Ask %s, who owns the extension.', keeper);
    END IF;

    EXECUTE format('%s USAGE ON SCHEMA %s %s', verb, schemas, grantee);
    EXECUTE format('%s SELECT ON %s %s', verb, tables, grantee);
    EXECUTE format('%s SELECT ON ALL TABLES IN SCHEMA %s %s', verb, deltas, grantee);
    EXECUTE format('ALTER DEFAULT PRIVILEGES FOR ROLE %s IN SCHEMA %s %s SELECT ON TABLES %s',
                   keeper, deltas, verb, grantee);
    FOR function IN
        SELECT p.oid::regprocedure AS name,
               p.proname IN ('can_select', 'syncunit_diff', 'syncunit_plan', 'syncunit_last_run') AS reads
        FROM pg_proc p
        JOIN pg_depend d ON (d.classid, d.objid, d.deptype) = ('pg_proc'::regclass, p.oid, 'e')
        JOIN pg_extension e ON e.oid = d.refobjid AND e.extname = 'syncunit'
        WHERE p.proname <> 'syncunit_grant'
    LOOP
        EXECUTE format(CASE WHEN access = 'operate' OR access = 'read' AND function.reads
                            THEN 'GRANT EXECUTE ON ROUTINE %s TO %s'
                            ELSE 'REVOKE EXECUTE ON ROUTINE %s FROM %s' END, function.name, role);
    END LOOP;
END
$$;

-- Takes away what PUBLIC, or the installer's default privileges, gave to others.
DO $$
DECLARE
    object record;
BEGIN
    FOR object IN
        WITH member AS (
            SELECT d.classid, d.objid
            FROM pg_catalog.pg_depend d
            JOIN pg_catalog.pg_extension e ON e.oid = d.refobjid AND e.extname = 'syncunit'
            WHERE d.deptype = 'e'
        ), granted AS (
            SELECT 'ROUTINE ' || p.oid::regprocedure::text AS name, p.proowner AS owner,
                   coalesce(p.proacl, pg_catalog.acldefault('f', p.proowner)) AS acl
            FROM member m JOIN pg_catalog.pg_proc p ON (p.tableoid, p.oid) = (m.classid, m.objid)
            UNION ALL
            SELECT c.oid::regclass::text, c.relowner, c.relacl
            FROM member m JOIN pg_catalog.pg_class c ON (c.tableoid, c.oid) = (m.classid, m.objid)
            UNION ALL
            SELECT 'SCHEMA ' || n.oid::regnamespace::text, n.nspowner, n.nspacl
            FROM member m JOIN pg_catalog.pg_namespace n ON (n.tableoid, n.oid) = (m.classid, m.objid)
        )
        SELECT DISTINCT name, CASE a.grantee WHEN 0 THEN 'PUBLIC' ELSE a.grantee::regrole::text END AS grantee
        FROM granted, pg_catalog.aclexplode(acl) a
        WHERE a.grantee <> owner
    LOOP
        EXECUTE 'REVOKE ALL ON ' || object.name || ' FROM ' || object.grantee;
    END LOOP;
END
$$;
