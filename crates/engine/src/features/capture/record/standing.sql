-- How a table and its partitions or heirs stand with their tap. It runs on sources too, from PostgreSQL 13 on.
WITH RECURSIVE tree(oid, attached_by) AS (
    SELECT {table}::oid, ''
    UNION ALL
    SELECT i.inhrelid, i.xmin::text COLLATE "default" FROM tree JOIN pg_inherits i ON i.inhparent = tree.oid WHERE {with_heirs}
), member AS MATERIALIZED (
    SELECT c.oid, c.relnamespace, c.relkind, c.relpersistence, c.relfilenode, tree.attached_by,
           c.oid::regclass::text AS name,
           c.oid = {table}::oid OR NOT c.relispartition AS is_root, r.recorder, r.is_on, {has_identity} AS has_identity,
           -- A file that this transaction made is truncated in place, and a partition has no trigger for that.
           CASE WHEN c.relispartition AND age(c.xmin) <= 0 THEN (
               SELECT min(clock_timestamp()) FROM pg_locks
               WHERE (pid, relation, mode) = (pg_backend_pid(), c.oid, 'AccessExclusiveLock')) END AS moment
    FROM tree JOIN pg_class c ON c.oid = tree.oid LEFT JOIN LATERAL ({recorder}) r(recorder, is_on) ON true
), log AS MATERIALIZED (
    SELECT l.oid, l.relowner, l.relpersistence, {notes_losses} AS notes_losses
    FROM pg_namespace n JOIN pg_class l ON l.relnamespace = n.oid AND l.relname = 'log' WHERE n.nspname = {log_schema}
), tap_function AS MATERIALIZED (
    SELECT p.proowner FROM pg_proc p JOIN pg_namespace n ON n.oid = p.pronamespace
    WHERE p.proname = '{name}' AND n.nspname = '{schema}'
), own_type(oid) AS (
    -- A renamed label, or an added or renamed attribute, changes values too.
    SELECT atttypid FROM pg_attribute WHERE attrelid = {table}::oid AND atttypid >= 16384
    UNION
    SELECT unnest(ARRAY[t.typbasetype, t.typelem]
                  || ARRAY(SELECT atttypid FROM pg_attribute WHERE attrelid = t.typrelid AND attnum > 0)
                  || ARRAY(SELECT rngsubtype FROM pg_range r
                           WHERE t.typtype IN ('r', 'm') AND t.oid::text IN (rngtypid::text, to_json(r) ->> 'rngmultitypid')))
    FROM own_type JOIN pg_type t ON t.oid = own_type.oid
)
SELECT json_build_object(
    'footing', json_build_object(
        'system', (SELECT system_identifier::text FROM pg_control_system()),
        'columns', md5(concat(
            has_table_privilege({table}::oid, 'SELECT'), row_security_active({table}::oid),
            (SELECT string_agg(concat_ws(' ', attnum, attname, atttypid, atttypmod, attcollation, (
                        SELECT adbin FROM pg_attrdef WHERE (adrelid, adnum) = (attrelid, attnum) AND attgenerated <> '')),
                    ',' ORDER BY attnum)
             FROM pg_attribute WHERE attrelid = {table}::oid AND attnum > 0),
            (SELECT string_agg(concat(
                        ARRAY(SELECT enumlabel FROM pg_enum WHERE enumtypid = t.oid ORDER BY oid),
                        ARRAY(SELECT (attname, atttypid) FROM pg_attribute WHERE attrelid = t.typrelid ORDER BY attnum)),
                    ',' ORDER BY t.oid)
             FROM own_type JOIN pg_type t ON t.oid = own_type.oid))),
        -- TRUNCATE, and an ALTER TABLE that rewrites values, give a table a new file.
        'storage', md5(string_agg(concat_ws(' ', oid, relfilenode, attached_by, moment), ',' ORDER BY oid)),
        'recorder', md5(string_agg(concat(recorder, is_on), ',' ORDER BY oid)),
        -- The file is the newest one, whatever the snapshot: a TRUNCATE also empties the log for earlier snapshots.
        'log', md5(concat((
            SELECT concat(pg_relation_filenode(l.oid), ARRAY(
                SELECT concat_ws(' ', t.oid, t.xmin, p.xmin) FROM pg_trigger t JOIN pg_proc p ON p.oid = t.tgfoid
                WHERE t.tgrelid = l.oid ORDER BY t.oid))
            FROM log l))),
        'leaves', coalesce(array_agg(oid::int8 ORDER BY oid) FILTER (WHERE relkind = 'r'), '{}')),
    'labels', ARRAY(SELECT concat_ws(' ', t.typname, e.enumsortorder, e.enumlabel,
                                     ARRAY(SELECT (attnum, format_type(atttypid, atttypmod)) FROM pg_attribute
                                           WHERE attrelid = t.typrelid AND attnum > 0 ORDER BY attnum))
                    FROM own_type JOIN pg_type t ON t.oid = own_type.oid LEFT JOIN pg_enum e ON e.enumtypid = t.oid
                    WHERE {is_here} AND t.typtype IN ('e', 'c')),
    'roots', json_agg(json_build_array(oid::int8, name)) FILTER (WHERE is_root),
    'lacking', coalesce(array_agg(name) FILTER (WHERE is_root AND recorder IS NULL), '{}'),
    'is_on', bool_and(coalesce(is_on, NOT is_root AND {is_wal})),
    'not_a_table', min(name) FILTER (WHERE relkind NOT IN ('r', 'p')),
    'kept_by', (SELECT min(extname::text) FROM member m
                JOIN pg_depend d ON (d.classid, d.objid, d.deptype) = ('pg_namespace'::regclass, m.relnamespace, 'e')
                JOIN pg_extension e ON e.oid = d.refobjid WHERE m.oid <> {table}::oid),
    'unlogged', coalesce(min(name) FILTER (WHERE relpersistence <> 'p'),
                         (SELECT oid::regclass::text FROM log WHERE relpersistence <> 'p')),
    'notes_losses', coalesce((SELECT notes_losses FROM log), true),
    'lends_to', (SELECT pg_get_userbyid(relowner) FROM log, tap_function
                 WHERE NOT {is_here} AND NOT pg_has_role(relowner, proowner, 'USAGE')),
    'without_identity', min(name) FILTER (WHERE relkind = 'r' AND NOT has_identity),
    'generated', (SELECT min(attname::text) FROM pg_attribute
                  WHERE {is_wal} AND attrelid = {table}::oid AND attgenerated <> ''
                    AND (attname = ANY ({key}) OR attgenerated = 'v' AND NOT (SELECT bool_and(has_identity) FROM member))),
    'has_function', EXISTS (TABLE tap_function))::text
FROM member
