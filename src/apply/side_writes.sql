-- Sums the counters of partitions and inheriting tables under their topmost parent. The tables of syncunit and of other
-- extensions hold no user's rows.
WITH RECURSIVE line(relid, ancestor, height) AS (
    SELECT relid, relid::oid, 0 FROM {counts}
    UNION ALL
    SELECT relid, inhparent, height + 1 FROM line JOIN pg_inherits ON inhrelid = ancestor
), other AS (
    SELECT relid, (array_agg(ancestor ORDER BY height DESC))[1] AS top FROM line
    GROUP BY relid HAVING NOT bool_or(ancestor = ANY ({written}::oid[]))
)
SELECT c.oid::regclass::text AS table_name, sum(inserts) AS inserts, sum(updates) AS updates, sum(deletes) AS deletes
FROM other JOIN {counts} USING (relid) JOIN pg_class c ON c.oid = top
WHERE c.relnamespace::regnamespace::text !~ '^syncunit(_|$)'
  AND NOT EXISTS (SELECT FROM pg_depend d WHERE (d.classid, d.objid, d.deptype) = (c.tableoid, c.oid, 'e'))
GROUP BY c.oid
ORDER BY 1
