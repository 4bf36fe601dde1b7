-- Whether this database can make sketches for this version. It returns no row if the database lacks the extension.
SELECT CASE WHEN e.extversion <> {version} OR count(p.oid) <> 4 THEN 'other version'
            WHEN bool_and(has_function_privilege(p.oid, 'EXECUTE') AND has_schema_privilege(p.pronamespace, 'USAGE'))
            THEN 'ready' ELSE 'denied' END
FROM pg_extension e
JOIN pg_depend d ON (d.refclassid, d.refobjid, d.deptype) = (e.tableoid, e.oid, 'e')
LEFT JOIN pg_proc p ON (p.tableoid, p.oid) = (d.classid, d.objid)
                   AND p.proname IN ('sketch', 'keep_sketch', 'kept_sketch', 'row_hash')
WHERE e.extname = 'syncunit'
GROUP BY e.extversion
