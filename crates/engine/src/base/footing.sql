-- A fingerprint of what the transaction ids in a table's rows depend on. It is NULL if a foreign table has some of the
-- rows. Enum labels and attributes count, since renaming one changes values that nobody has written.
WITH RECURSIVE tree(oid, attached_by) AS (
    SELECT {table}::oid, ''
    UNION ALL
    SELECT i.inhrelid, i.xmin::text COLLATE "default" FROM tree JOIN pg_inherits i ON i.inhparent = tree.oid
)
SELECT CASE WHEN bool_and(c.relkind IN ('r', 'p')) THEN md5(concat_ws(' ',
           (SELECT system_identifier FROM pg_control_system()), getdatabaseencoding(),
           (SELECT oid FROM pg_database WHERE datname = current_database()),
           string_agg(concat_ws(' ', c.oid, c.relfilenode, attached_by), ',' ORDER BY c.oid),
           (SELECT string_agg(enumlabel, ',' ORDER BY oid) FROM pg_enum WHERE {has_own_types}),
           (SELECT string_agg(concat(oid, ' ', xmin), ',' ORDER BY oid) FROM pg_class WHERE relkind = 'c' AND {has_own_types})))
       END AS files,
       pg_snapshot_xmin(pg_current_snapshot())::text::int8 AS xid
FROM tree JOIN pg_class c ON c.oid = tree.oid
