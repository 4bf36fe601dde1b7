-- Describes kinds of columns: each a type, its modifier and a collation.
WITH RECURSIVE layer(kind, type, typmod, not_null, depth) AS (
    SELECT ARRAY[type, typmod, coll], type::oid, typmod::int4, false, 0 FROM unnest({types}, {typmods}, {collations}) k(type, typmod, coll)
    UNION ALL
    -- Peels off a domain, or the domain inside an array.
    SELECT l.kind,
           CASE t.typtype WHEN 'd' THEN t.typbasetype ELSE coalesce(nullif(b.typarray, 0), e.typbasetype) END,
           CASE t.typtype WHEN 'd' THEN t.typtypmod ELSE e.typtypmod END,
           l.not_null OR t.typnotnull, l.depth + 1
    FROM layer l
    JOIN pg_type t ON t.oid = l.type
    LEFT JOIN pg_type e ON e.oid = t.typelem AND e.typtype = 'd'
    LEFT JOIN pg_type b ON b.oid = e.typbasetype AND b.typarray <> 0
    WHERE t.typtype = 'd' OR b.oid IS NOT NULL
)
SELECT DISTINCT ON (l.kind) l.kind, l.not_null, format_type(l.kind[1]::oid, l.kind[2]::int4) AS declared_type,
       (SELECT typdefaultbin IS NOT NULL FROM pg_type WHERE oid = l.kind[1]::oid) AS has_default,
       CASE WHEN k.oid IS NULL THEN '' ELSE format(' COLLATE %s.%I', k.collnamespace::regnamespace, k.collname) END AS collate,
       k.collisdeterministic IS NOT FALSE AS deterministic,
       ARRAY(SELECT oid::int8 FROM pg_type
             WHERE oid IN (l.kind[1]::oid, t.oid) AND NOT has_schema_privilege(typnamespace, 'USAGE')) AS hidden_types,
       -- Only built-in equalities, strings and arrays are standard. Users can give any other type an equality of their
       -- own.
       coalesce(o.oid < 10000, t.typcategory IN ('S', 'A')) AS is_standard,
       json_build_object(
           'oid', t.oid::int8, 'typmod', l.typmod, 'category', t.typcategory,
           'name', format_type(t.oid, l.typmod), 'bare', format_type(t.oid, -1), 'short_name', t.typname, 'send', t.typsend::text,
           'qualified', format('%s.%I', t.typnamespace::regnamespace, t.typname),
           -- The vectors and tsquery cannot read the binary form of their empty value.
           'portable', t.oid < 10000 AND e.typsend::oid <> 0 AND e.typname !~ '^reg|^xml$|^tsquery$'
                       AND t.typname !~ '^_?(int2|oid)vector$',
           'equals', format('OPERATOR(%s.%s)', coalesce(o.oprnamespace::regnamespace, 'pg_catalog'), coalesce(o.oprname, '='))) AS ty
FROM layer l
-- A function or an operator is held with its arguments' types, since its name alone may mean several.
JOIN pg_type t ON t.oid = CASE l.type WHEN 'regproc'::regtype THEN 'regprocedure'::regtype
                                      WHEN 'regproc[]'::regtype THEN 'regprocedure[]'::regtype
                                      WHEN 'regoper'::regtype THEN 'regoperator'::regtype
                                      WHEN 'regoper[]'::regtype THEN 'regoperator[]'::regtype ELSE l.type END::oid
JOIN pg_type e ON e.oid = CASE WHEN t.typcategory = 'A' AND t.typelem <> 0 THEN t.typelem ELSE t.oid END
LEFT JOIN pg_collation k ON k.oid = l.kind[3]::oid
LEFT JOIN pg_operator o ON o.oid = (
    SELECT m.amopopr
    FROM pg_opclass c
    JOIN pg_amop m ON (m.amopfamily, m.amoplefttype, m.amoprighttype, m.amopstrategy) = (c.opcfamily, t.oid, t.oid, 3)
    WHERE c.opcintype = t.oid AND c.opcdefault AND c.opcmethod = (SELECT oid FROM pg_am WHERE amname = 'btree'))
ORDER BY l.kind, l.depth DESC
