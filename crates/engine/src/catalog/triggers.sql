-- For each of the given tables that has user-defined triggers or rules: the columns that those set, and the columns
-- that they watch.
WITH RECURSIVE tree(root, oid) AS (
    SELECT oid, oid FROM unnest({tables}::oid[]) oid
    UNION
    SELECT root, inhrelid FROM tree JOIN pg_inherits ON inhparent = tree.oid
), trigger AS (
    SELECT DISTINCT root, g.tgtype, g.tgfoid, g.tgargs,
           ARRAY(SELECT attname FROM pg_attribute WHERE attrelid = g.tgrelid AND attnum = ANY (g.tgattr)) AS watched
    FROM tree JOIN pg_trigger g ON g.tgrelid = tree.oid
    WHERE NOT g.tgisinternal AND g.tgenabled <> 'D'
), hook AS (
    -- In tgtype, 1 is FOR EACH ROW, 2 BEFORE, 4 INSERT and 16 UPDATE.
    SELECT g.root, g.watched, g.tgtype & 7 = 7 AS before_insert, g.tgtype & 19 = 19 AS before_update,
           CASE l.lanname
               -- The function may set any column if it assigns to NEW as a whole, gives NEW another name, or returns
               -- another row.
               WHEN 'plpgsql' THEN p.prosrc ~* '\mnew\s*:=|(;|\mbegin|\mthen|\melse)\s*new\s*=|\minto\s+(strict\s+)?new\M(?!\s*\.)|\malias\s+for\s+new\M|\mreturn\s+(?!\s|(new|old|null)\s*;)'
               ELSE l.lanname NOT IN ('c', 'internal')
           END AS sets_all,
           -- Functions such as moddatetime take the column as an argument.
           string_to_array(encode(g.tgargs, 'escape'), '\000') || ARRAY(
               SELECT coalesce(m[1], lower(m[2]))
               FROM (SELECT (regexp_matches(p.prosrc, '\mnew\s*\.[^;=\s]+(?=\s*:=)', 'gi'))[1]
                     UNION ALL
                     SELECT (regexp_matches(p.prosrc, '(?:;|\n|\mbegin|\mthen|\melse|\mloop)\s*(new\s*\.(?:"[^"]+"|[^;=\s<>!]+))\s*:?=', 'gi'))[1]
                     UNION ALL
                     SELECT (regexp_matches(p.prosrc, '\minto\s+(?:strict\s+)?((?:[\w."]+\s*,\s*)*[\w."]+)', 'gi'))[1]) t(target),
                    regexp_matches(target, '\mnew\s*\.(?:"([^"]+)"|(\w+))', 'gi') m) AS sets
    FROM trigger g JOIN pg_proc p ON p.oid = g.tgfoid JOIN pg_language l ON l.oid = p.prolang
    WHERE p.pronamespace::regnamespace::text !~ '^syncunit(_|$)'
    UNION ALL
    -- In ev_type, 2 is UPDATE and 3 INSERT.
    SELECT ev_class, '{}', is_instead AND ev_type = '3', is_instead AND ev_type = '2', true, '{}'
    FROM pg_rewrite WHERE ev_class = ANY ({tables}::oid[]) AND ev_enabled <> 'D'
)
SELECT h.root::int8 AS table,
       coalesce(array_agg(DISTINCT attname) FILTER (WHERE before_insert AND (sets_all OR attname::text = ANY (sets))), '{}') AS set_on_insert,
       coalesce(array_agg(DISTINCT attname) FILTER (WHERE before_update AND (sets_all OR attname::text = ANY (sets))), '{}') AS set_on_update,
       coalesce(array_agg(DISTINCT attname) FILTER (WHERE attname = ANY (watched)), '{}') AS watched
FROM hook h JOIN pg_attribute ON attrelid = h.root AND attnum > 0 AND NOT attisdropped
GROUP BY h.root
