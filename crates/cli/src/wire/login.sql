-- What the command must know of the destination before its first call.
WITH columns AS (
    SELECT DISTINCT a.atttypid, a.attcollation
    FROM pg_attribute a JOIN pg_class c ON c.oid = a.attrelid
    WHERE a.attrelid >= 16384 AND a.attnum > 0 AND NOT a.attisdropped AND c.relkind IN ('r', 'p', 'c')
      -- Only trees and views use the columns of syncunit's own that have a collation.
      AND c.relnamespace IS DISTINCT FROM to_regnamespace('syncunit')
), types AS (
    SELECT t.* FROM columns JOIN pg_type t ON t.oid = atttypid
    UNION ALL
    SELECT e.* FROM columns JOIN pg_type t ON t.oid = atttypid JOIN pg_type e ON e.oid IN (t.typelem, t.typbasetype)
)
SELECT (SELECT oid::int8 FROM pg_roles WHERE rolname = current_user) AS role,
       -- A role's triggers could leave it with RESET ROLE, so a superuser does not act for an ordinary role.
       (SELECT json_object_agg(oid, rolname) FROM pg_roles
        WHERE pg_has_role(oid, {becomes}) AND (rolsuper OR current_setting('is_superuser') = 'off')) AS memberships,
       (SELECT nspowner::int8 FROM pg_namespace WHERE nspname = 'syncunit') AS keeper,
       EXISTS (SELECT FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE (nspname, relname) = ('syncunit', 'command')) AS has_state,
       (SELECT extnamespace::regnamespace::text FROM pg_extension WHERE extname = 'syncunit') AS extension_schema,
       current_setting('server_encoding') AS encoding,
       (SELECT datcollate IN ('C', 'POSIX', 'C.UTF-8', 'C.utf8') AND coalesce(to_json(d) ->> 'datlocprovider', 'c') = 'c'
        FROM pg_database d WHERE datname = current_database()) AS orders_by_bytes,
       version() ~ 'linux' AS can_watch_its_client,
       has_database_privilege(current_database(), 'TEMPORARY') AND NOT current_setting('transaction_read_only')::bool
           AS has_temporary_tables,
       EXISTS (SELECT FROM columns WHERE attcollation NOT IN (0, 100)) AS has_collations,
       EXISTS (SELECT FROM types WHERE typsend = 0 OR typreceive = 0 OR oid = ANY (ARRAY['xml', 'int2vector', 'oidvector']::regtype[])) AS has_text_only_types,
       CASE current_setting('lock_timeout') WHEN '0' THEN '1min' ELSE current_setting('lock_timeout') END AS lock_timeout,
       current_setting('idle_in_transaction_session_timeout') <> '0' AS has_idle_timeout,
       coalesce(nullif(current_setting('syncunit.keep_runs', true), ''), '20') AS keep_runs,
       coalesce(nullif(current_setting('syncunit.keep_applied', true), ''), '30 days') AS keep_applied
