-- The unique indexes and exclusion constraints of some tables, or of single partitions.
SELECT x.relname AS name, NOT i.indimmediate AS deferrable, v.operators, v.shown_values, v.range,
       NOT i.indisexclusion AND i.indpred IS NULL AND i.indexprs IS NULL AND v.plain AND NOT c.relispartition AS plain,
       json_build_object(
           'root', root::int8,
           'from', root::regclass::text,
           'shown', CASE c.relnamespace::regnamespace::text WHEN 'public' THEN quote_ident(c.relname)
                         ELSE c.oid::regclass::text END,
           'condition', nullif(concat_ws(' AND ', pg_get_expr(i.indpred, c.oid),
                                         CASE WHEN c.relispartition THEN pg_get_partition_constraintdef(c.oid) END), ''),
           'columns', ARRAY(
               SELECT a.attname FROM pg_attribute a
               WHERE a.attrelid = c.oid AND a.attnum > 0
                 AND (a.attnum = ANY ((i.indkey::int2[])[0:i.indnkeyatts - 1])
                      OR (i.indexprs IS NOT NULL OR i.indpred IS NOT NULL) AND a.attnum IN (
                          SELECT refobjsubid FROM pg_depend
                          WHERE (classid, objid, refobjid) = (x.tableoid, x.oid, c.oid)))
               ORDER BY a.attnum),
           'values', v.values, 'collations', v.collations,
           'nulls_count', coalesce((to_jsonb(i) ->> 'indnullsnotdistinct')::bool, false)) AS on
FROM unnest({tables}::oid[]) root
CROSS JOIN LATERAL (SELECT root UNION SELECT relid FROM pg_partition_tree(root)) tree(oid)
JOIN pg_index i ON i.indrelid = tree.oid
JOIN pg_class x ON x.oid = i.indexrelid
JOIN pg_class c ON c.oid = i.indrelid
LEFT JOIN pg_constraint k ON k.conindid = i.indexrelid AND k.conrelid = c.oid AND k.conexclop IS NOT NULL
CROSS JOIN LATERAL (
    SELECT array_agg('(' || pg_get_indexdef(x.oid, n, false) || ')' || CASE
                         WHEN own.typtype = 'd' THEN '::' || format_type(own.typbasetype, -1) ELSE ''
                     END ORDER BY n) AS values,
           string_agg(pg_get_indexdef(x.oid, n, true), ', ' ORDER BY n) AS shown_values,
           array_agg(CASE WHEN i.indcollation[n - 1] = 0 THEN ''
                          ELSE ' COLLATE ' || i.indcollation[n - 1]::regcollation END ORDER BY n) AS collations,
           array_agg(format('OPERATOR(%s.%s)', o.oprnamespace::regnamespace, o.oprname) ORDER BY n) AS operators,
           min(n) FILTER (WHERE o.oid = '&&(anyrange, anyrange)'::regoperator
                            AND (SELECT atttypid < 10000 FROM pg_attribute WHERE (attrelid, attnum) = (x.oid, n))) AS range,
           bool_and(class.opcdefault AND i.indcollation[n - 1] = a.attcollation) AS plain
    FROM generate_series(1, i.indnkeyatts) n
    JOIN pg_opclass class ON class.oid = i.indclass[n - 1]
    JOIN pg_operator o ON o.oid = coalesce(k.conexclop[n], (
        SELECT amopopr FROM pg_amop
        WHERE (amopfamily, amoplefttype, amoprighttype, amopstrategy) = (class.opcfamily, class.opcintype, class.opcintype, 3)))
    LEFT JOIN pg_attribute a ON (a.attrelid, a.attnum) = (c.oid, i.indkey[n - 1])
    LEFT JOIN pg_type own ON own.oid = a.atttypid) v
WHERE (i.indisunique OR i.indisexclusion) AND i.indisready AND NOT x.relispartition
ORDER BY x.relname, c.oid::regclass::text
