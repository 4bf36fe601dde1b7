-- What these types are made of: an array's elements, a composite's fields in their order, or a range's bounds.
SELECT ARRAY[k.type, k.typmod, 0] AS whole, p.name, ARRAY[p.type::int8, p.typmod, 0] AS kind
FROM unnest({types}, {typmods}) k(type, typmod)
JOIN pg_type t ON t.oid = k.type::oid
CROSS JOIN LATERAL (
    SELECT ''::name, e.oid, k.typmod, 0 FROM pg_type e WHERE e.oid = t.typelem AND e.typarray = t.oid AND e.typdelim = ','
    UNION ALL
    SELECT attname, atttypid, atttypmod, attnum FROM pg_attribute WHERE attrelid = t.typrelid AND attnum > 0 AND NOT attisdropped
    UNION ALL
    SELECT '', rngsubtype, -1, 0 FROM pg_range WHERE rngtypid = t.oid) p(name, type, typmod, number)
ORDER BY p.number
