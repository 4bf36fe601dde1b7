-- What each column of a table gets if an insert does not name it.
SELECT a.attnum AS number,
       CASE WHEN a.attidentity <> '' THEN format('nextval(%L::regclass)', pg_get_serial_sequence(a.attrelid::regclass::text, a.attname))
            ELSE coalesce(pg_get_expr(d.adbin, d.adrelid), pg_get_expr(t.typdefaultbin, 0)) END AS sql,
       a.attidentity <> '' OR EXISTS (
           SELECT FROM regexp_matches(coalesce(d.adbin, t.typdefaultbin)::text, ' :(?:op)?funcid (\d+) ', 'g') m(found)
           JOIN pg_proc f ON f.oid = found[1]::oid WHERE f.provolatile = 'v') AS is_volatile
FROM pg_attribute a
JOIN pg_type t ON t.oid = a.atttypid
LEFT JOIN pg_attrdef d ON (d.adrelid, d.adnum) = (a.attrelid, a.attnum)
WHERE a.attrelid = {table}::oid AND a.attnum > 0
  AND (a.attidentity <> '' OR d.adbin IS NOT NULL OR t.typdefaultbin IS NOT NULL)
