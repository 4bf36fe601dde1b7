DECLARE
    relation regclass;
BEGIN{lock}
    FOREACH relation IN ARRAY {read} LOOP
        IF row_security_active(relation) OR NOT has_table_privilege(relation, 'SELECT') THEN
            RAISE insufficient_privilege USING MESSAGE = format('the script cannot see all rows of table %s', relation),
                HINT = 'Nothing was applied. Run it as a role that can, or use syncunit_apply.';
        END IF;
    END LOOP;
    FOREACH relation IN ARRAY {users} LOOP
        IF has_table_privilege(relation, 'UPDATE, DELETE, TRUNCATE') THEN
            EXECUTE format('LOCK TABLE %s IN SHARE ROW EXCLUSIVE MODE', relation);
        END IF;
    END LOOP;
    PERFORM set_config('syncunit_script.rows', '', true);
END
