-- The heirs of these relations, and the size of their partitions.
SELECT r.oid::int8 AS oid,
       ARRAY(SELECT inhrelid::int8 FROM pg_inherits WHERE inhparent = r.oid AND r.relkind <> 'p') AS heirs,
       (SELECT json_build_object('bytes', coalesce(sum(pg_table_size(c.oid)), 0), 'rows', coalesce(sum({rows}), 0)::int8)
        FROM pg_partition_tree(r.oid) tree JOIN pg_class c ON c.oid = tree.relid AND c.relkind = 'r'
        WHERE r.relkind = 'p' HAVING r.relkind = 'p') AS size
FROM pg_class r
WHERE r.oid = ANY ({relations}::oid[])
