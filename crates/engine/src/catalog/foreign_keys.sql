-- Every foreign key between two different whole tables.
SELECT k.conname AS name, k.conrelid::int8 AS table, k.confrelid::int8 AS parent, k.confdeltype = 'c' AS cascades,
       EXISTS (SELECT FROM pg_constraint p
               WHERE p.conrelid = k.conrelid AND p.contype = 'p'
                 AND p.conkey[1:cardinality(k.conkey)] @> k.conkey)
           -- A table without a key has no instances to hold children.
           AND (v.parent_not_null OR EXISTS (SELECT FROM pg_constraint WHERE conrelid = k.confrelid AND contype = 'p')) AS leads_key,
       v.*
FROM pg_constraint k, LATERAL (
    SELECT array_agg(a.attname ORDER BY n) AS columns, array_agg(p.attname ORDER BY n) AS parent_columns,
           bool_and(a.attnotnull) AS not_null, bool_and(p.attnotnull) AS parent_not_null
    FROM unnest(k.conkey, k.confkey) WITH ORDINALITY u(number, parent_number, n)
    JOIN pg_attribute a ON (a.attrelid, a.attnum) = (k.conrelid, u.number)
    JOIN pg_attribute p ON (p.attrelid, p.attnum) = (k.confrelid, u.parent_number)) v
WHERE k.contype = 'f' AND k.conparentid = 0 AND k.conrelid <> k.confrelid
  AND NOT (SELECT relispartition FROM pg_class WHERE oid = k.conrelid)
ORDER BY k.conname, k.conrelid::regclass::text
