-- Sums the counters of partitions and inheriting tables under their topmost parent. The tables of syncunit and of other
-- extensions hold no user's rows.
WITH RECURSIVE line(relid, ancestor, height) AS (
    SELECT relid, relid::oid, 0 FROM {counts}
    UNION ALL
    SELECT relid, inhparent, height + 1 FROM line JOIN pg_inherits ON inhrelid = ancestor
), other AS (
    SELECT relid, coalesce(min(ancestor::int8) FILTER (WHERE ancestor = ANY ({written}::oid[]))::oid,
                           (array_agg(ancestor ORDER BY height DESC))[1]) AS top
    FROM line GROUP BY relid
)
SELECT c.oid::regclass::text AS table_name, coalesce(surplus, inserts) AS inserts,
       CASE WHEN surplus IS NULL THEN updates ELSE 0 END AS updates, CASE WHEN surplus IS NULL THEN deletes ELSE 0 END AS deletes
FROM (SELECT top, sum(inserts) AS inserts, sum(updates) AS updates, sum(deletes) AS deletes,
             sum(inserts - deletes) - ({grown})[array_position({written}::oid[], top)] AS surplus
      FROM other JOIN {counts} USING (relid) GROUP BY top) s
JOIN pg_class c ON c.oid = top
WHERE (surplus > 0) IS NOT FALSE AND c.relnamespace::regnamespace::text !~ '^syncunit(_|$)'
  AND NOT EXISTS (SELECT FROM pg_depend d WHERE (d.classid, d.objid, d.deptype) = (c.tableoid, c.oid, 'e'))
ORDER BY 1
