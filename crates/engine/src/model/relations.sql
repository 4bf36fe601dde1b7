-- Outlines the relations that a condition picks. It runs on sources too, from PostgreSQL 13 on. A new backend
-- takes a millisecond to plan for each further catalog, so what few relations need is asked for later.
SELECT c.oid::int8 AS oid, n.nspname AS schema, c.relname AS name,
       CASE n.nspname WHEN 'public' THEN '' ELSE quote_ident(n.nspname) || '.' END || quote_ident(c.relname) AS shown,
       c.relkind AS kind, c.relispartition AS is_partition, c.relpersistence = 't' AS is_temporary, c.relhasrules AS has_rules,
       c.relhassubclass AS has_family, {unproven} AS unproven,
       to_regclass('pg_catalog.pg_dist_partition') IS NOT NULL AS has_citus,
       has_schema_privilege(c.relnamespace, 'USAGE') AND has_table_privilege(c.oid, 'SELECT') AS readable,
       CASE WHEN c.relkind IN ('r', 'm') THEN json_build_object('bytes', coalesce(pg_table_size(c.oid), 0), 'rows', coalesce({rows}, 0)::int8)
       END AS size,
       ARRAY(SELECT json_build_object(
                 'number', a.attnum, 'name', a.attname, 'kind', ARRAY[a.atttypid::int8, a.atttypmod::int8, a.attcollation::int8],
                 'not_null', a.attnotnull, 'has_default', a.atthasdef, 'generated', a.attgenerated, 'identity', a.attidentity)
             FROM pg_attribute a WHERE a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped) AS attributes,
       ARRAY(SELECT json_build_object('oid', i.indexrelid::int8, 'is_primary', i.indisprimary, 'numbers', i.indkey,
                                      'width', i.indnkeyatts, 'collations', i.indcollation::oid[]::int8[],
                                      'classes', i.indclass::oid[]::int8[])
             FROM pg_index i
             WHERE i.indrelid = c.oid AND i.indisunique AND i.indisvalid AND i.indpred IS NULL AND i.indexprs IS NULL) AS indexes
FROM pg_class c
JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE {wanted}
