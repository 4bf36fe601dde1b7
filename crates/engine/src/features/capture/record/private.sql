-- Default privileges may have let other roles write the log, or put triggers on it.
DECLARE
    granted record;
BEGIN
    FOR granted IN
        SELECT DISTINCT a.privilege_type, o.name, CASE a.grantee WHEN 0 THEN 'PUBLIC' ELSE a.grantee::regrole::text END AS role
        FROM (SELECT 'SCHEMA syncunit_capture', nspowner, nspacl FROM pg_namespace WHERE nspname = 'syncunit_capture'
              UNION ALL
              SELECT oid::regclass::text, relowner, relacl FROM pg_class WHERE relnamespace = 'syncunit_capture'::regnamespace
             ) o(name, owner, acl), aclexplode(acl) a
        WHERE a.grantee <> o.owner AND a.privilege_type NOT IN ('USAGE', 'SELECT')
    LOOP
        EXECUTE format('REVOKE %s ON %s FROM %s CASCADE', granted.privilege_type, granted.name, granted.role);
    END LOOP;
END
