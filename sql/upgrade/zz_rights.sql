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
