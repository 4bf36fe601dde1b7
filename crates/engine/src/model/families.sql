-- The tables that inherit from these relations, at any depth, and the size of each relation including its heirs or its
-- partitions.
WITH RECURSIVE tree(root, oid, line) AS (
    SELECT oid, oid, '{}'::int8[] FROM unnest({relations}::oid[]) oid
    UNION ALL
    SELECT root, inhrelid, line || inhrelid::int8 FROM tree JOIN pg_inherits ON inhparent = tree.oid
)
SELECT root::int8 AS oid,
       coalesce(json_agg(json_build_object(
           'oid', c.oid::int8, 'name', json_build_object('schema', n.nspname, 'name', c.relname), 'line', line,
           'is_wider', CASE WHEN NOT c.relispartition THEN EXISTS (
               SELECT FROM pg_attribute a WHERE a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
                   AND NOT EXISTS (SELECT FROM pg_attribute p WHERE (p.attrelid, p.attname) = (root, a.attname))) END))
           FILTER (WHERE c.oid <> root AND NOT c.relispartition), '[]') AS heirs,
       json_build_object('bytes', coalesce(sum(pg_table_size(c.oid)) FILTER (WHERE c.relkind = 'r'), 0),
                         'rows', coalesce(sum({rows}) FILTER (WHERE c.relkind = 'r'), 0)::int8) AS size
FROM tree JOIN pg_class c ON c.oid = tree.oid JOIN pg_namespace n ON n.oid = c.relnamespace
GROUP BY root
