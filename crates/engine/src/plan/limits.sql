-- What a table and its partitions demand of a row, beside its unique constraints and references.
WITH tree AS (SELECT {table}::oid AS oid UNION SELECT relid FROM pg_partition_tree({table}::oid)),
fixed(oid, number) AS (
    -- The partition key.
    SELECT tree.oid, d.objsubid
    FROM tree JOIN pg_depend d ON (d.classid, d.objid, d.refobjid, d.deptype) = ('pg_class'::regclass, tree.oid, tree.oid, 'i')
    UNION
    -- The columns of a MATCH FULL foreign key, which refuses a NULL in only some of them.
    SELECT conrelid, unnest(conkey) FROM tree JOIN pg_constraint ON conrelid = tree.oid
    WHERE confmatchtype = 'f' AND cardinality(conkey) > 1
    UNION
    -- The columns that a generated column is made of, if any constraint looks at the generated column.
    SELECT tree.oid, d.refobjsubid
    FROM tree
    JOIN pg_attribute g ON g.attrelid = tree.oid AND g.attgenerated <> ''
    JOIN pg_attrdef f ON (f.adrelid, f.adnum) = (tree.oid, g.attnum)
    -- PostgreSQL 14 records the dependency for the column, and later versions for its expression.
    JOIN pg_depend d ON (d.refclassid, d.refobjid) = ('pg_class'::regclass, tree.oid)
     AND (d.classid, d.objid, d.objsubid) IN ((f.tableoid, f.oid, 0), (d.refclassid, tree.oid, g.attnum))
    WHERE g.attnotnull
       OR (SELECT typtype = 'd' FROM pg_type WHERE oid = g.atttypid)
       OR EXISTS (SELECT FROM pg_depend u
                  WHERE (u.refclassid, u.refobjid, u.refobjsubid) = ('pg_class'::regclass, tree.oid, g.attnum)
                    AND (u.classid = 'pg_constraint'::regclass
                         OR u.objid IN (SELECT indexrelid FROM pg_index WHERE indrelid = tree.oid AND (indisunique OR indisexclusion)))))
SELECT ARRAY(SELECT DISTINCT pg_get_expr(conbin, conrelid)
             FROM pg_constraint JOIN tree ON conrelid = tree.oid WHERE contype = 'c') AS checks,
       ARRAY(SELECT attname FROM fixed JOIN pg_attribute ON (attrelid, attnum) = (fixed.oid, number)) AS fixed
