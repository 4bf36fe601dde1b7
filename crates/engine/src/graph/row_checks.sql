-- What some tables demand of each row by itself. "breach" is true of a row that is refused, and is written over the
-- bare names of its columns.
WITH RECURSIVE tree AS (
    SELECT root, c.oid, c.relkind,
           CASE WHEN c.oid <> root THEN pg_get_partition_constraintdef(c.oid) END AS bound
    FROM unnest({tables}::oid[]) root
    CROSS JOIN LATERAL (SELECT root UNION SELECT relid FROM pg_partition_tree(root)) t(oid)
    JOIN pg_class c ON c.oid = t.oid
), layer(root, attname, type, is_element) AS (
    SELECT attrelid, attname, atttypid, false FROM pg_attribute
    WHERE attrelid = ANY ({tables}::oid[]) AND attnum > 0 AND NOT attisdropped AND atttypid >= 10000
    UNION ALL
    -- Peels off a domain, or an array that may hold one.
    SELECT root, attname, CASE t.typtype WHEN 'd' THEN t.typbasetype ELSE t.typelem END, is_element OR t.typtype <> 'd'
    FROM layer JOIN pg_type t ON t.oid = layer.type
    WHERE t.typtype = 'd' OR t.typcategory = 'A' AND t.typelem <> 0 AND NOT is_element
), demand(root, bound, kind, name, oid, columns, breach, refuser) AS (
    SELECT root, bound, 'check', conname, k.oid,
           ARRAY(SELECT attname FROM pg_attribute WHERE attrelid = conrelid AND attnum = ANY (conkey) ORDER BY attnum),
           format('(%s) IS FALSE', pg_get_expr(conbin, conrelid)), format('check constraint %s refuses', conname)
    FROM tree JOIN pg_constraint k ON conrelid = tree.oid
    -- Two kinds of check are left out. One that reads a system column cannot run on a spooled row. One that is NO
    -- INHERIT may not apply, since the row may go to an inheriting table.
    WHERE contype = 'c' AND relkind <> 'f' AND (tree.oid = root OR coninhcount = 0) AND 0 < ALL (coalesce(conkey, '{}'))
      AND to_jsonb(k) -> 'conenforced' IS DISTINCT FROM 'false'
      AND NOT (connoinherit AND EXISTS (SELECT FROM pg_inherits WHERE inhparent = tree.oid))
    UNION ALL
    SELECT root, bound, 'not_null', NULL, NULL, ARRAY[attname],
           format('%I IS NOT DISTINCT FROM NULL', attname), 'its NOT NULL constraint refuses'
    FROM tree JOIN pg_attribute a ON attrelid = tree.oid
    WHERE attnum > 0 AND attnotnull AND relkind <> 'f' AND (tree.oid = root OR NOT EXISTS (
        SELECT FROM pg_attribute p WHERE (p.attrelid, p.attname) = (root, a.attname) AND p.attnotnull))
    UNION ALL
    SELECT root, bound, 'check', conname, NULL, v.columns,
           format('pg_catalog.num_nulls(%s) NOT IN (0, %s)', v.list, cardinality(conkey)),
           format('foreign key %s refuses under MATCH FULL', conname)
    FROM tree JOIN pg_constraint k ON conrelid = tree.oid, LATERAL (
        SELECT array_agg(attname ORDER BY attnum) AS columns, string_agg(quote_ident(attname), ', ') AS list
        FROM pg_attribute WHERE attrelid = conrelid AND attnum = ANY (conkey)) v
    WHERE contype = 'f' AND confmatchtype = 'f' AND conparentid = 0 AND cardinality(conkey) > 1
      AND to_jsonb(k) -> 'conenforced' IS DISTINCT FROM 'false'
    UNION ALL
    -- An index refuses a row only by an error in one of its expressions.
    SELECT root, bound, 'check', x.relname, NULL,
           ARRAY(SELECT DISTINCT attname FROM pg_depend d JOIN pg_attribute ON (attrelid, attnum) = (d.refobjid, d.refobjsubid)
                 WHERE (d.classid, d.objid, d.refobjid) = ('pg_class'::regclass, indexrelid, indrelid) ORDER BY 1),
           format('CASE WHEN %s THEN pg_catalog.num_nulls(%s) < 0 END',
                  coalesce(pg_get_expr(indpred, indrelid), 'true'), coalesce(pg_get_expr(indexprs, indrelid), 'NULL')),
           format('index %s cannot hold', x.relname)
    FROM tree JOIN pg_index ON indrelid = tree.oid JOIN pg_class x ON x.oid = indexrelid
    WHERE NOT indisunique AND indisready AND NOT x.relispartition AND (indexprs IS NOT NULL OR indpred IS NOT NULL)
    UNION ALL
    SELECT root, NULL, 'domain', d.name, d.oid, ARRAY[attname],
           format(CASE WHEN is_element THEN 'EXISTS (SELECT FROM (SELECT pg_catalog.unnest(%I) AS value) v WHERE %s)'
                       ELSE 'EXISTS (SELECT FROM (SELECT %I AS value) v WHERE %s)' END, attname, d.breach),
           format('domain %s refuses', t.typname) || coalesce(' by ' || d.name, '')
    FROM layer JOIN pg_type t ON t.oid = layer.type AND t.typtype = 'd', LATERAL (
        SELECT conname, k.oid, format('(%s) IS FALSE', pg_get_expr(conbin, 0)) FROM pg_constraint k WHERE contypid = t.oid AND contype = 'c'
        UNION ALL
        SELECT NULL, NULL, 'value IS NOT DISTINCT FROM NULL' WHERE t.typnotnull) d(name, oid, breach)
    UNION ALL
    SELECT root, bound, 'partition', NULL, NULL,
           ARRAY(SELECT attname FROM pg_depend d JOIN pg_attribute ON (attrelid, attnum) = (d.objid, d.objsubid)
                 WHERE (d.classid, d.objid, d.refobjid, d.deptype) = ('pg_class'::regclass, tree.oid, tree.oid, 'i') ORDER BY attnum),
           format('(%s) IS NOT TRUE', coalesce((
               SELECT string_agg('(' || pg_get_partition_constraintdef(inhrelid) || ')', ' OR ' ORDER BY inhrelid DESC)
               FROM pg_inherits WHERE inhparent = tree.oid), 'false')),
           'no partition takes'
    FROM tree JOIN pg_partitioned_table p ON p.partrelid = tree.oid
    WHERE p.partdefid = 0
)
SELECT root::int8 AS table, kind, name, columns, refuser,
       CASE WHEN bound IS NULL THEN breach ELSE format('CASE WHEN %s THEN %s END', bound, breach) END AS breach,
       -- A function that is not immutable may read rows that the apply itself will have written by then.
       EXISTS (SELECT FROM pg_depend d JOIN pg_proc p ON (p.tableoid, p.oid) = (d.refclassid, d.refobjid)
               WHERE (d.classid, d.objid) = ('pg_constraint'::regclass, demand.oid) AND p.provolatile <> 'i') AS is_unsteady
FROM demand
ORDER BY root, kind, name, columns
