-- Zabbix 6.0: releases templates from a clone, each with its items, triggers and graphs as one unit. Run it in
-- production, as the application's role, right after the clone was made. The foreign server "staging" leads there.
-- See docs/applications.md.

SELECT syncunit_import_config(syncunit_suggest('public', 'staging', tables => '{hosts, hstgrp, dashboard}'));

-- A dashboard belongs to its template, unless it is a user's.
SELECT syncunit_set_entity('hosts', children => ARRAY(SELECT table_name FROM syncunit.entity_table WHERE entity IN ('hosts', 'dashboard')));
SELECT syncunit_set_table('hosts', 'dashboard', filter => 'templateid IS NOT NULL');

-- Zabbix draws its ids from the table "ids", so a new row must too.
CREATE FUNCTION next_zabbix_id(name text, field text) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    id bigint;
BEGIN
    EXECUTE format('INSERT INTO ids SELECT $1, $2, coalesce(max(%I), 0) + 1 FROM %I
                    ON CONFLICT (table_name, field_name) DO UPDATE SET nextid = ids.nextid + 1 RETURNING nextid', field, name)
    INTO id USING name, field;
    RETURN id;
END $$;

SELECT syncunit_set_table(entity, table_name,
                          fill => jsonb_build_object(local_id, format('next_zabbix_id(%L, %L)', table_name, local_id)))
FROM syncunit.entity_table WHERE local_id IS NOT NULL;

-- The server keeps a trigger's state in its row.
SELECT syncunit_set_table('hosts', 'triggers', ignore => '{value, state, lastchange, error}');
SELECT syncunit_set_base('*', 'clone');
