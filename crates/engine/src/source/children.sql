-- The foreign keys that lead to a table from others. It runs at a source, from PostgreSQL 13 on.
SELECT coalesce(json_agg(json_build_object(
           'name', json_build_object('schema', n.nspname, 'name', c.relname),
           'is_readable', has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'SELECT'),
           'columns', v.columns, 'parent_columns', v.parent_columns) ORDER BY c.relname, k.conname), '[]')::text
FROM pg_constraint k JOIN pg_class c ON c.oid = k.conrelid JOIN pg_namespace n ON n.oid = c.relnamespace, LATERAL (
    SELECT array_agg(a.attname ORDER BY place) AS columns, array_agg(p.attname ORDER BY place) AS parent_columns
    FROM unnest(k.conkey, k.confkey) WITH ORDINALITY u(number, parent_number, place)
    JOIN pg_attribute a ON (a.attrelid, a.attnum) = (k.conrelid, u.number)
    JOIN pg_attribute p ON (p.attrelid, p.attnum) = (k.confrelid, u.parent_number)) v
WHERE k.contype = 'f' AND k.confrelid = {table}::oid AND k.conrelid <> k.confrelid AND NOT c.relispartition
