-- Identifies a source's database. It runs at the source, from PostgreSQL 13 on.
SELECT json_build_object(
    'database', concat((SELECT system_identifier FROM pg_control_system()), ' ',
                       (SELECT oid FROM pg_database WHERE datname = current_database())),
    'deltas', coalesce((SELECT json_object_agg(c.relname, c.oid::int8) FROM pg_namespace n JOIN pg_class c ON c.relnamespace = n.oid
                        WHERE n.nspname = 'syncunit_delta' AND c.relkind = 'r'), '{}'),
    'can_read_bases', EXISTS (
        SELECT FROM pg_namespace n JOIN pg_class c ON c.relnamespace = n.oid
        WHERE (n.nspname, c.relname) = ('syncunit', 'base_version') AND has_schema_privilege(n.oid, 'USAGE')
          AND has_table_privilege(c.oid, 'SELECT')))::text
