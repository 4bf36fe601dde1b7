-- The foreign keys from or to some tables, or their partitions.
WITH key AS MATERIALIZED (
    -- A foreign key that is NOT ENFORCED counts as a declared reference.
    SELECT *, (SELECT to_jsonb(c) -> 'conenforced' FROM pg_constraint c WHERE c.oid = k.oid) IS NOT DISTINCT FROM 'false' AS declared
    FROM (
        SELECT oid, conname, conrelid, confrelid, conkey, confkey, conpfeqop, confdeltype, confupdtype,
               coalesce(pg_partition_root(conrelid), conrelid)::oid AS from_root,
               coalesce(pg_partition_root(confrelid), confrelid)::oid AS to_root
        FROM pg_constraint
        WHERE contype = 'f' AND conparentid = 0) k
    WHERE from_root = ANY ({tables}::oid[]) OR to_root = ANY ({tables}::oid[])
)
SELECT k.conname AS name, k.declared,
       CASE WHEN k.declared THEN 'a' ELSE k.confdeltype END AS on_delete,
       CASE WHEN k.declared THEN 'a' ELSE k.confupdtype END AS on_update,
       ARRAY(SELECT format('OPERATOR(%s.%s)', o.oprnamespace::regnamespace, o.oprname)
             FROM unnest(k.conpfeqop) WITH ORDINALITY u(oid, n) JOIN pg_operator o USING (oid)
             ORDER BY n) AS operators,
       EXISTS (SELECT FROM pg_index WHERE indrelid = k.conrelid AND indisvalid AND indkey[0] = ANY (k.conkey)) AS indexed,
       ends[1] AS from, ends[2] AS to
FROM key k, LATERAL (
    SELECT array_agg(json_build_object(
               'root', e.root::int8,
               'from', CASE c.relkind WHEN 'p' THEN '' ELSE 'ONLY ' END || c.oid::regclass,
               'shown', CASE c.relnamespace::regnamespace::text WHEN 'public' THEN quote_ident(c.relname)
                             ELSE c.oid::regclass::text END,
               'reader', c.relowner::int8,
               'missing_right', CASE
                   WHEN {is_extension} THEN NULL
                   WHEN NOT has_schema_privilege(c.relnamespace, 'USAGE')
                   THEN format('GRANT USAGE ON SCHEMA %s TO %I; GRANT SELECT ON %s TO %2$I', c.relnamespace::regnamespace, current_user, c.oid::regclass)
                   WHEN NOT has_table_privilege(c.oid, 'SELECT') THEN format('GRANT SELECT ON %s TO %I', c.oid::regclass, current_user)
                   WHEN row_security_active(c.oid) AND c.relforcerowsecurity THEN format('ALTER ROLE %I BYPASSRLS', current_user)
                   WHEN row_security_active(c.oid) THEN format('GRANT %s TO %I', c.relowner::regrole, current_user) END,
               'condition', CASE WHEN c.relispartition THEN pg_get_partition_constraintdef(c.oid) END,
               'columns', v.columns, 'values', v.values, 'collations', v.collations, 'nulls_count', false
           ) ORDER BY e.referenced) AS ends
    FROM (VALUES (false, k.conrelid, k.from_root, k.conkey), (true, k.confrelid, k.to_root, k.confkey))
         e(referenced, relid, root, numbers)
    JOIN pg_class c ON c.oid = e.relid, LATERAL (
        -- As PostgreSQL's own check and actions: cast to the operator's type, and compare under each column's own
        -- collation, unless the referenced column's finds different strings equal.
        SELECT array_agg(a.attname ORDER BY n) AS columns,
               array_agg(quote_ident(a.attname) || '::' || format_type(
                   CASE WHEN operand.typtype <> 'p' THEN operand.oid
                        WHEN own.typtype = 'd' THEN own.typbasetype ELSE own.oid END, -1) ORDER BY n) AS values,
               array_agg(CASE WHEN target.attcollation = 0 THEN ''
                              WHEN a.attcollation <> 0 AND l.collisdeterministic
                              THEN ' COLLATE ' || a.attcollation::regcollation
                              ELSE ' COLLATE ' || target.attcollation::regcollation END ORDER BY n) AS collations
        FROM unnest(e.numbers, k.confkey, k.conpfeqop) WITH ORDINALITY u(number, target_number, operator, n)
        JOIN pg_attribute a ON (a.attrelid, a.attnum) = (e.relid, u.number)
        JOIN pg_attribute target ON (target.attrelid, target.attnum) = (k.confrelid, u.target_number)
        JOIN pg_operator o ON o.oid = u.operator
        JOIN pg_type operand ON operand.oid = CASE WHEN e.referenced THEN o.oprleft ELSE o.oprright END
        JOIN pg_type own ON own.oid = a.atttypid
        LEFT JOIN pg_collation l ON l.oid = target.attcollation) v) e
ORDER BY k.conname, k.conrelid::regclass::text
