-- A reader sees what was stored about a table only if it could select every row of that table.

ALTER TABLE syncunit.entity ENABLE ROW LEVEL SECURITY;
CREATE POLICY readers ON syncunit.entity FOR SELECT
USING (syncunit.is_member(owner) OR syncunit.can_select(main_table));

ALTER TABLE syncunit.entity_table ENABLE ROW LEVEL SECURITY;
CREATE POLICY readers ON syncunit.entity_table FOR SELECT
USING (syncunit.can_select(table_name));

ALTER TABLE syncunit.reference ENABLE ROW LEVEL SECURITY;
CREATE POLICY readers ON syncunit.reference FOR SELECT
USING (syncunit.is_member(owner) OR syncunit.can_select(to_table));

ALTER TABLE syncunit.run_table ENABLE ROW LEVEL SECURITY;
CREATE POLICY readers ON syncunit.run_table FOR SELECT
USING (table_id IN (SELECT table_id FROM syncunit.entity_table));

ALTER TABLE syncunit.run ENABLE ROW LEVEL SECURITY;
CREATE POLICY readers ON syncunit.run FOR SELECT
USING (syncunit.is_member(owner) OR run_id IN (SELECT run_id FROM syncunit.run_table));

ALTER TABLE syncunit.apply ENABLE ROW LEVEL SECURITY;
CREATE POLICY readers ON syncunit.apply FOR SELECT
USING (syncunit.is_member(owner) OR EXISTS (SELECT FROM syncunit.entity e WHERE e.owner = apply.owner AND e.entity = ANY (entities)));

ALTER TABLE syncunit.conflict ENABLE ROW LEVEL SECURITY;
CREATE POLICY readers ON syncunit.conflict FOR SELECT
USING (syncunit.can_select(table_name));

ALTER TABLE syncunit.route ENABLE ROW LEVEL SECURITY;
CREATE POLICY readers ON syncunit.route FOR SELECT
USING (entity IN (SELECT entity FROM syncunit.entity));

-- Takes away what PUBLIC, or the installer's default privileges, gave to others.
DO $$
DECLARE
    object record;
BEGIN
    FOR object IN
        WITH member AS (
            SELECT d.classid, d.objid
            FROM pg_depend d
            JOIN pg_extension e ON e.oid = d.refobjid AND e.extname = 'syncunit'
            WHERE d.deptype = 'e'
        ), granted AS (
            SELECT 'ROUTINE ' || p.oid::regprocedure::text AS name, p.proowner AS owner,
                   coalesce(p.proacl, acldefault('f', p.proowner)) AS acl
            FROM member m JOIN pg_proc p ON (p.tableoid, p.oid) = (m.classid, m.objid)
            UNION ALL
            SELECT c.oid::regclass::text, c.relowner, c.relacl
            FROM member m JOIN pg_class c ON (c.tableoid, c.oid) = (m.classid, m.objid)
            UNION ALL
            SELECT 'SCHEMA ' || n.oid::regnamespace::text, n.nspowner, n.nspacl
            FROM member m JOIN pg_namespace n ON (n.tableoid, n.oid) = (m.classid, m.objid)
        )
        SELECT DISTINCT name, CASE a.grantee WHEN 0 THEN 'PUBLIC' ELSE a.grantee::regrole::text END AS grantee
        FROM granted, aclexplode(acl) a
        WHERE a.grantee <> owner
    LOOP
        EXECUTE 'REVOKE ALL ON ' || object.name || ' FROM ' || object.grantee;
    END LOOP;
END
$$;
