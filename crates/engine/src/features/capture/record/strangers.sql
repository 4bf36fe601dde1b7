SELECT pg_describe_object(class, id, 0) AS object, pg_get_userbyid(owner) AS owner
    FROM pg_namespace n, LATERAL (
        SELECT 1, n.tableoid, n.oid, n.nspowner
        UNION ALL SELECT 2, tableoid, oid, relowner FROM pg_class WHERE relnamespace = n.oid
        UNION ALL SELECT 3, tableoid, oid, proowner FROM pg_proc WHERE pronamespace = n.oid
        UNION ALL SELECT 4, p.tableoid, p.oid, p.proowner
        FROM pg_class c JOIN pg_trigger t ON t.tgrelid = c.oid JOIN pg_proc p ON p.oid = t.tgfoid
        WHERE c.relnamespace = n.oid) o(rank, class, id, owner)
    WHERE n.nspname = {schema} AND NOT pg_has_role(owner, current_user, 'USAGE'){except}
    ORDER BY rank, id LIMIT 1
