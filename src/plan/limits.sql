-- What a table and its partitions demand of a row, beside its unique constraints and references.
WITH tree AS (SELECT {table}::oid AS oid UNION SELECT relid FROM pg_partition_tree({table}::oid))
SELECT ARRAY(SELECT DISTINCT pg_get_expr(conbin, conrelid)
             FROM pg_constraint JOIN tree ON conrelid = tree.oid WHERE contype = 'c') AS checks,
       ARRAY(SELECT a.attname
             FROM tree
             JOIN pg_depend d ON (d.classid, d.objid, d.refobjid, d.deptype) = ('pg_class'::regclass, tree.oid, tree.oid, 'i')
             JOIN pg_attribute a ON (a.attrelid, a.attnum) = (tree.oid, d.objsubid)) AS fixed
