-- Describes the relations that a condition picks. It runs on sources too, from PostgreSQL 13 on.
WITH RECURSIVE relation AS MATERIALIZED (
    SELECT c.oid, c.relname, c.relkind, c.relispartition, c.relpersistence, c.relhasrules, c.relnamespace, n.nspname,
           -- A NOT NULL that is NOT VALID leaves the old NULLs in place.
           ARRAY(SELECT conkey[1] FROM pg_constraint WHERE conrelid = c.oid AND contype = 'n' AND NOT convalidated) AS unproven
    FROM pg_class c
    JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE {wanted}
), layer(declared, declared_typmod, type, typmod, not_null, depth) AS (
    SELECT DISTINCT atttypid, atttypmod, atttypid, atttypmod, false, 0
    FROM relation r
    JOIN pg_attribute a ON a.attrelid = r.oid AND a.attnum > 0 AND NOT a.attisdropped
    UNION ALL
    -- Peels off a domain, or the domain inside an array.
    SELECT l.declared, l.declared_typmod,
           CASE t.typtype WHEN 'd' THEN t.typbasetype ELSE coalesce(nullif(b.typarray, 0), e.typbasetype) END,
           CASE t.typtype WHEN 'd' THEN t.typtypmod ELSE e.typtypmod END,
           l.not_null OR t.typnotnull, l.depth + 1
    FROM layer l
    JOIN pg_type t ON t.oid = l.type
    LEFT JOIN pg_type e ON e.oid = t.typelem AND e.typtype = 'd'
    LEFT JOIN pg_type b ON b.oid = e.typbasetype AND b.typarray <> 0
    WHERE t.typtype = 'd' OR b.oid IS NOT NULL
), base AS MATERIALIZED (
    SELECT DISTINCT ON (l.declared, l.declared_typmod) l.declared, l.declared_typmod, l.not_null,
           json_build_object(
               'oid', t.oid::int8, 'typmod', l.typmod, 'category', t.typcategory,
               'name', format_type(t.oid, l.typmod), 'bare', format_type(t.oid, -1), 'short_name', t.typname, 'send', t.typsend::text,
               'qualified', format('%s.%I', t.typnamespace::regnamespace, t.typname),
               'portable', t.oid < 10000 AND e.typsend::oid <> 0 AND e.typname !~ '^reg|^xml$',
               'equals', coalesce((
                   SELECT format('OPERATOR(%s.%s)', o.oprnamespace::regnamespace, o.oprname)
                   FROM pg_opclass c
                   JOIN pg_amop m ON (m.amopfamily, m.amoplefttype, m.amoprighttype, m.amopstrategy)
                                   = (c.opcfamily, t.oid, t.oid, 3)
                   JOIN pg_operator o ON o.oid = m.amopopr
                   WHERE c.opcintype = t.oid AND c.opcdefault
                     AND c.opcmethod = (SELECT oid FROM pg_am WHERE amname = 'btree')
               ), 'OPERATOR(pg_catalog.=)')) AS type
    FROM layer l
    JOIN pg_type t ON t.oid = l.type
    JOIN pg_type e ON e.oid = CASE WHEN t.typcategory = 'A' AND t.typelem <> 0 THEN t.typelem ELSE t.oid END
    ORDER BY l.declared, l.declared_typmod, l.depth DESC
)
SELECT r.oid::int8 AS oid, r.nspname AS schema, r.relname AS name,
       CASE r.nspname WHEN 'public' THEN '' ELSE quote_ident(r.nspname) || '.' END || quote_ident(r.relname) AS shown,
       r.relkind AS kind, r.relispartition AS is_partition, r.relpersistence = 't' AS is_temporary, r.relhasrules AS has_rules,
       ARRAY(SELECT inhrelid::int8 FROM pg_inherits WHERE inhparent = r.oid AND r.relkind <> 'p') AS heirs,
       has_schema_privilege(r.relnamespace, 'USAGE') AND has_table_privilege(r.oid, 'SELECT') AS readable,
       (SELECT json_build_object(
                   'bytes', coalesce(sum(pg_table_size(p.oid)), 0),
                   'rows', coalesce(sum(pg_relation_size(p.oid) * CASE WHEN p.reltuples > 0 AND p.relpages > 0
                       THEN p.reltuples / p.relpages / current_setting('block_size')::int ELSE 0.0125 END), 0)::int8)
        FROM (SELECT r.oid UNION SELECT relid FROM pg_partition_tree(r.oid) WHERE r.relkind = 'p') tree
        JOIN pg_class p ON p.oid = tree.oid AND p.relkind IN ('r', 'm')) AS size,
       (SELECT coalesce(json_agg(json_build_object(
               'number', a.attnum, 'name', a.attname, 'type', b.type,
               'declared_type', format_type(a.atttypid, a.atttypmod),
               'collation', a.attcollation::int8,
               'collate', coalesce((SELECT format(' COLLATE %s.%I', collnamespace::regnamespace, collname)
                                    FROM pg_collation WHERE oid = a.attcollation), ''),
               'deterministic', (SELECT collisdeterministic FROM pg_collation WHERE oid = a.attcollation) IS NOT FALSE,
               'not_null', a.attnotnull AND a.attnum <> ALL (r.unproven) OR b.not_null,
               'has_default', a.atthasdef OR a.attidentity <> ''
                              OR (SELECT typdefaultbin IS NOT NULL FROM pg_type WHERE oid = a.atttypid),
               'generated', a.attgenerated <> '', 'is_identity', a.attidentity <> '',
                'identity_always', a.attidentity = 'a'
           ) ORDER BY a.attnum), '[]')
        FROM pg_attribute a
        JOIN base b ON (b.declared, b.declared_typmod) = (a.atttypid, a.atttypmod)
        WHERE a.attrelid = r.oid AND a.attnum > 0 AND NOT a.attisdropped) AS columns,
       (SELECT coalesce(json_agg(k.names ORDER BY i.indisprimary DESC, i.indnkeyatts, k.names), '[]')
        FROM pg_index i, LATERAL (
            SELECT array_agg(a.attname::text ORDER BY n) AS names, bool_and(a.attnotnull AND a.attnum <> ALL (r.unproven)) AS not_null
            FROM unnest(i.indkey) WITH ORDINALITY u(attnum, n)
            JOIN pg_attribute a ON (a.attrelid, a.attnum) = (i.indrelid, u.attnum)
            WHERE n <= i.indnkeyatts) k
        WHERE i.indrelid = r.oid AND i.indisunique AND i.indisvalid
          AND i.indpred IS NULL AND i.indexprs IS NULL AND k.not_null) AS keys
FROM relation r
