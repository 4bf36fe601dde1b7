-- Describes some types, and all that their values are made of.
WITH RECURSIVE wanted(oid) AS (
    SELECT oid FROM pg_type WHERE {wanted}
    UNION
    SELECT unnest({parts}) FROM wanted JOIN pg_type t USING (oid)
)
SELECT t.oid::int8, format_type(t.oid, -1) AS name, t.typtype AS kind, t.typcategory AS category,
       t.typarray::int8 AS array, t.typlen = -1 AND t.typelem <> 0 AS is_array, t.typcollation <> 0 AS is_collatable,
       t.typsend <> 0 AND t.typreceive <> 0 AND t.oid <> ALL (ARRAY['xml', 'int2vector', 'oidvector']::regtype[]) AS is_binary,
       ({parts})::int8[] AS parts
FROM wanted JOIN pg_type t USING (oid)
