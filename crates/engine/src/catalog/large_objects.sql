-- The columns of these tables that hold oids, alone or in an array, and what the catalog says of them.
WITH RECURSIVE layer(relation, number, type) AS (
    SELECT attrelid, attnum, atttypid FROM pg_attribute
    WHERE attrelid = ANY ({tables}::oid[]) AND attnum > 0 AND NOT attisdropped AND attgenerated = ''
    UNION ALL
    SELECT l.relation, l.number, CASE t.typtype WHEN 'd' THEN t.typbasetype ELSE t.typelem END
    FROM layer l JOIN pg_type t ON t.oid = l.type WHERE t.typtype = 'd' OR t.typcategory = 'A' AND t.typelem <> 0
)
SELECT a.attrelid::int8 AS table, a.attnum AS number, c.is_lo,
       EXISTS (SELECT FROM pg_trigger g JOIN pg_proc p ON p.oid = g.tgfoid
               WHERE g.tgrelid = ANY (a.attrelid || ARRAY(SELECT relid::oid FROM pg_partition_tree(a.attrelid)))
                 AND p.proname = 'lo_manage'
                 AND g.tgargs = convert_to(a.attname::text, getdatabaseencoding()) || '\x00'::bytea) AS is_managed,
       EXISTS (SELECT FROM pg_constraint k
               WHERE k.conrelid = a.attrelid AND k.contype IN ('p', 'f') AND a.attnum = ANY (k.conkey)
                  OR k.confrelid = a.attrelid AND a.attnum = ANY (k.confkey)) AS is_identifier
FROM (SELECT l.relation, l.number, bool_or(t.typname = 'lo' AND t.typtype = 'd') AS is_lo
      FROM layer l JOIN pg_type t ON t.oid = l.type GROUP BY 1, 2 HAVING bool_or(l.type = 'oid'::regtype)) c
JOIN pg_attribute a ON (a.attrelid, a.attnum) = (c.relation, c.number)
