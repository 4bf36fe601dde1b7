-- Those of these indexes that tell some column's values apart by another equality than that of its type.
WITH RECURSIVE layer(oid, class, type) AS (
    SELECT i.indexrelid, i.indclass[n], a.atttypid
    FROM pg_index i CROSS JOIN generate_series(0, i.indnkeyatts - 1) n
    JOIN pg_attribute a ON (a.attrelid, a.attnum) = (i.indrelid, i.indkey[n])
    WHERE i.indexrelid = ANY ({indexes}::oid[])
    UNION ALL
    SELECT l.oid, l.class, t.typbasetype FROM layer l JOIN pg_type t ON t.oid = l.type AND t.typtype = 'd'
), equality AS NOT MATERIALIZED (
    SELECT c.oid AS class, c.opcintype, c.opcdefault, c.opcmethod, m.amopopr
    FROM pg_opclass c
    JOIN pg_amop m ON (m.amopfamily, m.amoplefttype, m.amoprighttype, m.amopstrategy) = (c.opcfamily, c.opcintype, c.opcintype, 3)
)
SELECT DISTINCT l.oid::int8
FROM layer l
JOIN pg_type t ON t.oid = l.type AND t.typtype <> 'd'
JOIN equality used ON used.class = l.class
-- A type without a class of its own, such as an enum, has the default class of the type that the index takes it for.
WHERE used.amopopr IS DISTINCT FROM (
    SELECT own.amopopr FROM equality own
    WHERE own.opcdefault AND own.opcmethod = used.opcmethod AND own.opcintype IN (l.type, used.opcintype)
    ORDER BY own.opcintype = l.type DESC LIMIT 1)
