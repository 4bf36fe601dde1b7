-- Describes an owner's delta tables. A table that was dropped before a dump is restored as its bare OID, which may be
-- that of another role's delta table by now. The last condition leaves out such a table.
SELECT c.oid::int8, n.nspname AS schema, c.relname AS name,
       CASE WHEN c.relowner <> {owner}::oid THEN false WHEN NOT {is_extension} THEN true ELSE
           c.relrowsecurity AND c.relforcerowsecurity
           AND has_schema_privilege(c.relowner, n.oid, 'USAGE')
           AND has_table_privilege(c.relowner, c.oid, 'SELECT') AND has_table_privilege(c.relowner, c.oid, 'DELETE')
           AND NOT EXISTS (SELECT FROM aclexplode(coalesce(c.relacl, acldefault('r', c.relowner))) a
                           WHERE a.privilege_type <> 'SELECT' AND (a.grantee, a.privilege_type) <> (c.relowner, 'DELETE'))
           AND NOT (c.relhastriggers AND EXISTS (SELECT FROM pg_trigger WHERE tgrelid = c.oid AND NOT tgisinternal))
           AND EXISTS (SELECT FROM pg_depend d WHERE (d.classid, d.objid, d.deptype) = (c.tableoid, c.oid, 'x'))
       END AS is_handed_over,
       (SELECT json_object_agg(attname, ARRAY[atttypid::int8, atttypmod]) FROM pg_attribute
        WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped) AS columns
FROM pg_class c
JOIN pg_namespace n ON n.oid = c.relnamespace AND n.nspname IN ('syncunit_delta', 'syncunit_before')
WHERE c.oid = ANY ({oids}::oid[]) AND c.relkind = 'r'
  AND (c.relowner = {owner}::oid OR NOT EXISTS (
       SELECT FROM syncunit.entity_table t JOIN syncunit.entity e USING (entity)
       WHERE c.oid IN (t.delta_table, t.before_table) AND e.owner <> {owner}::oid OFFSET 0))
