-- Rows that anyone but syncunit takes from these tables would be writes that no run hears of. What this leaves in their
-- place asks for a full compare, and stands for the edits among them.
CREATE FUNCTION syncunit.note_loss() RETURNS trigger LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    editor  text := concat(session_user, ' as ' || nullif(current_setting('role'), 'none'));
    lost    int[];
    edited  int[];
BEGIN
    IF TG_TABLE_NAME = 'log' AND TG_OP = 'TRUNCATE' THEN
        INSERT INTO syncunit.log (tap, op, by)
        SELECT substring(proname FROM '\d+')::bigint, 'lost', editor FROM pg_proc
        WHERE pronamespace = 'syncunit_tap'::regnamespace AND proname ~ '^syncunit_\d+$';
    ELSIF TG_TABLE_NAME = 'log' THEN
        INSERT INTO syncunit.log (tap, op, by)
        SELECT tap, 'lost', CASE WHEN count(by) > 0 THEN editor END FROM gone GROUP BY tap;
    ELSIF TG_OP = 'TRUNCATE' THEN
        lost := ARRAY(SELECT table_id FROM syncunit.watch WHERE is_history OR TG_TABLE_NAME = 'pending');
        edited := CASE TG_TABLE_NAME WHEN 'pending' THEN lost END;
    ELSE
        SELECT array_agg(DISTINCT table_id), array_agg(DISTINCT table_id) FILTER (WHERE to_jsonb(g) ->> 'by' IS NOT NULL)
        INTO lost, edited FROM gone g;
    END IF;
    INSERT INTO syncunit.pending (entity, table_id, op, key, n, at, by)
    SELECT entity, table_id, 'gap', 'what earlier runs had kept for it was deleted', NULL, NULL, NULL
    FROM syncunit.watch WHERE table_id = ANY (lost)
    UNION ALL
    SELECT entity, table_id, 'lost', '', 0, clock_timestamp(), editor FROM syncunit.watch WHERE table_id = ANY (edited);
    RETURN NULL;
END
$$;

DO $$
DECLARE
    guarded text;
    event   text;
BEGIN
    FOREACH guarded IN ARRAY '{log, pending, event}'::text[] LOOP
        FOREACH event IN ARRAY '{update, delete, truncate}'::text[] LOOP
            EXECUTE pg_catalog.format(
                'CREATE TRIGGER note_%1$s AFTER %1$s ON syncunit.%2$s %3$s
                 WHEN (pg_catalog.current_setting(''syncunit_tap.is_pruning'', true) IS DISTINCT FROM ''on'')
                 EXECUTE FUNCTION syncunit.note_loss();
                 ALTER TABLE syncunit.%2$s ENABLE ALWAYS TRIGGER note_%1$s',
                event, guarded, CASE WHEN event <> 'truncate' THEN 'REFERENCING OLD TABLE AS gone' END);
        END LOOP;
    END LOOP;
END
$$;

CREATE FUNCTION syncunit.watch_drops() RETURNS void AS 'MODULE_PATHNAME', 'syncunit_watch_drops' LANGUAGE c;

-- Notes the sources that would be left with a log or a slot. src/pg/lock/extension.rs refuses the drop.
CREATE FUNCTION syncunit.guard_capture() RETURNS event_trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    sources text := (SELECT string_agg(DISTINCT format('source "%s"', source), ', ') FROM syncunit.feed WHERE via <> 'condensed');
BEGIN
    PERFORM set_config('syncunit_tap.sources', coalesce(sources, ''), true);
    IF sources IS NOT NULL THEN
        PERFORM syncunit.watch_drops();
    END IF;
EXCEPTION WHEN undefined_file THEN
    -- Without the library, nothing could stop the capture, and other drops must still work.
    NULL;
END
$$;

CREATE EVENT TRIGGER syncunit_guard_capture ON ddl_command_start
WHEN TAG IN ('DROP EXTENSION', 'DROP SCHEMA', 'DROP OWNED') EXECUTE FUNCTION syncunit.guard_capture();
ALTER EVENT TRIGGER syncunit_guard_capture ENABLE ALWAYS;
COMMENT ON EVENT TRIGGER syncunit_guard_capture IS 'Keeps the extension from being dropped while capture runs';
