-- Runs one call through the command, as the session's role and under its settings. The foreign servers become its sources.
CREATE SCHEMA bridge;
GRANT USAGE ON SCHEMA bridge TO PUBLIC;

CREATE FUNCTION bridge.call(name text, arguments jsonb, role name) RETURNS jsonb LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    file     text := format('{folder}/bridge_%s_%s', current_setting('port'), pg_backend_pid());
    write    text := 'COPY (SELECT %L) TO %L (FORMAT csv, QUOTE E''\x01'', DELIMITER E''\x02'', ENCODING utf8)';
    settings text;
    report   jsonb;
BEGIN
    IF pg_current_xact_id_if_assigned() IS NOT NULL THEN
        RAISE 'the command cannot see what this transaction has written';
    END IF;
    -- The command has no sketches, and a test that tries each method is still worth running.
    EXECUTE format(write, arguments || CASE arguments ->> 'method' WHEN 'sketch' THEN '{"method": "checksum"}'::jsonb ELSE '{}' END, file || '.json');
    EXECUTE format('COPY (SELECT line FROM unnest(%L::text[]) line) TO %L (FORMAT csv, QUOTE E''\x01'', DELIMITER E''\x02'')',
        ARRAY[format('to = "host=127.0.0.1 port=%s dbname=%s user=%s"', current_setting('port'), current_database(), role), '[from]']
        || ARRAY(SELECT format('%s = "%s"', to_json(s.srvname::text), string_agg(o, ' '))
                 FROM pg_foreign_server s LEFT JOIN pg_user_mappings m ON (m.srvid, m.usename) = (s.oid, role),
                      unnest(s.srvoptions || m.umoptions) o
                 WHERE o ~ '^(host|port|dbname|user|connect_timeout|sslmode)=' GROUP BY s.srvname),
        file || '.toml');
    SELECT string_agg(format('-c%s=%s', s.name, regexp_replace(current_setting(s.name), '([ \\])', '\\\1', 'g')), ' ') INTO settings
    FROM (SELECT s.name FROM pg_settings s WHERE source = 'session' AND context = 'user' AND s.name !~ '^transaction_|client_encoding'
          UNION SELECT s FROM unnest('{syncunit.keep_runs, syncunit.keep_applied}'::text[]) s WHERE current_setting(s, true) <> '') s;
    EXECUTE format('COPY (SELECT WHERE false) TO PROGRAM %L', format(
        'PGPASSWORD={password} PGOPTIONS=''%s'' {program} --json --config %2$s.toml call %s - <%2$s.json >%2$s.out 2>%2$s.err; true',
        replace(settings, '''', '''\'''''), file, name));
    FOR report IN SELECT CASE WHEN line LIKE '{%' THEN line::jsonb ELSE jsonb_build_object('level', 'error', 'sqlstate', 'XX000', 'message', said) END
                  FROM convert_from(pg_read_binary_file(file || '.err'), 'UTF8') said, string_to_table(said, E'\n') line WHERE line <> ''
    LOOP
        EXECUTE format('DO %L', format('BEGIN RAISE %s USING %s; END',
            CASE report ->> 'level' WHEN 'error' THEN 'EXCEPTION' WHEN 'note' THEN 'NOTICE' ELSE 'WARNING' END,
            (SELECT string_agg(format('%s = %L', replace(key, 'sqlstate', 'errcode'), value), ', ')
             FROM jsonb_each_text(report - 'level') WHERE value <> '00000')));
    END LOOP;
    RETURN convert_from(pg_read_binary_file(file || '.out'), 'UTF8')::jsonb;
END
$$;

CREATE FUNCTION syncunit_grant(role regrole, access text DEFAULT 'operate') RETURNS void LANGUAGE sql AS '';
