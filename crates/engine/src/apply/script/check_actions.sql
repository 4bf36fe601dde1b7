DECLARE
    key record;
    problem text;
BEGIN
    FOR key IN
        WITH listed AS MATERIALIZED (
            SELECT (p ->> 0)::oid AS rel, (p ->> 1)::tid AS tid, (p ->> 2)::name[] AS sets
            FROM json_array_elements(('[' || rtrim(current_setting('syncunit_script.rows'), ',') || ']')::json) p
        ), family AS MATERIALIZED (
            SELECT rel, array_agg(relid::oid) || rel AS oids FROM (SELECT DISTINCT rel FROM listed) l
            LEFT JOIN LATERAL pg_partition_ancestors(rel) ON true GROUP BY rel
        )
        SELECT k.conname, k.conrelid::regclass AS users, k.confrelid::regclass AS targets, c.shown, c.finds,
               CASE u.relkind WHEN 'p' THEN '' ELSE 'ONLY' END AS only_users,
               CASE t.relkind WHEN 'p' THEN '' ELSE 'ONLY' END AS only_targets,
               giving.rels AS giving_rels, giving.tids AS giving_tids, leaving.rels AS leaving_rels, leaving.tids AS leaving_tids
        FROM pg_constraint k JOIN pg_class u ON u.oid = k.conrelid JOIN pg_class t ON t.oid = k.confrelid, LATERAL (
            SELECT array_agg(a.attname) AS used, array_agg(b.attname) AS given, string_agg(format('t.%I', b.attname), ', ') AS shown,
                   string_agg(format('t.%I::%s OPERATOR(%s.%s) r.%I::%s%s',
                       b.attname, format_type(CASE l.typtype WHEN 'p' THEN coalesce(nullif(own.typbasetype, 0), own.oid) ELSE l.oid END, -1),
                       o.oprnamespace::regnamespace, o.oprname,
                       a.attname, format_type(CASE l.typtype WHEN 'p' THEN coalesce(nullif(own.typbasetype, 0), own.oid) ELSE o.oprright END, -1),
                       ' COLLATE ' || nullif(nullif(b.attcollation, a.attcollation), 0)::regcollation), ' AND ') AS finds
            FROM unnest(k.conkey, k.confkey, k.conpfeqop) n(used, given, operator)
            JOIN pg_attribute a ON (a.attrelid, a.attnum) = (k.conrelid, n.used)
            JOIN pg_attribute b ON (b.attrelid, b.attnum) = (k.confrelid, n.given)
            JOIN pg_operator o ON o.oid = n.operator JOIN pg_type l ON l.oid = o.oprleft JOIN pg_type own ON own.oid = b.atttypid
        ) c, LATERAL (
            SELECT array_agg(rel) AS rels, array_agg(tid) AS tids FROM listed JOIN family USING (rel)
            WHERE k.confrelid = ANY (oids) AND CASE WHEN sets IS NULL THEN k.confdeltype NOT IN ('a', 'r') ELSE sets && c.given
                AND (k.confupdtype NOT IN ('a', 'r') OR (k.confdeltype NOT IN ('a', 'r') AND (t.relispartition OR t.relkind = 'p'))) END
        ) giving, LATERAL (
            SELECT array_agg(rel) AS rels, array_agg(tid) AS tids FROM listed JOIN family USING (rel)
            WHERE k.conrelid = ANY (oids) AND (sets IS NULL OR sets && c.used)
        ) leaving
        WHERE k.contype = 'f' AND k.conparentid = 0 AND k.confrelid IN (SELECT unnest(oids) FROM family) AND giving.rels IS NOT NULL
    LOOP
        IF row_security_active(key.users) OR NOT has_table_privilege(key.users, 'SELECT') THEN
            RAISE insufficient_privilege USING MESSAGE = format('the script cannot see all rows of table %s', key.users),
                DETAIL = format('Foreign key %I may delete or change some of them.', key.conname),
                HINT = 'Nothing was applied. Run it as a role that can, or use syncunit_apply.';
        END IF;
        EXECUTE format('SELECT min(ROW(%s)::text) FROM %s %s t JOIN %s %s r ON %s', key.shown, key.only_targets, key.targets, key.only_users, key.users, key.finds)
            || ' WHERE t.ctid = ANY ($2) AND (t.tableoid || t.ctid::text IN (SELECT r || t::text FROM unnest((SELECT $1), (SELECT $2)) g(r, t))) IS TRUE'
            || ' AND r.tableoid || r.ctid::text NOT IN (SELECT r || t::text FROM unnest((SELECT $3), (SELECT $4)) l(r, t))'
            INTO problem USING key.giving_rels, key.giving_tids, key.leaving_rels, key.leaving_tids;
        IF problem IS NOT NULL THEN
            RAISE integrity_constraint_violation USING MESSAGE = 'the script is blocked',
                DETAIL = format('%s references %s %s by %s.', key.users, key.targets, problem, key.conname),
                HINT = 'Nothing was applied. Compare again, and make a new script.';
        END IF;
    END LOOP;
END
