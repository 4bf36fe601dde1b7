CREATE FUNCTION syncunit_add_entity(
    entity text, source text DEFAULT NULL, main_table regclass DEFAULT NULL,
    children regclass[] DEFAULT NULL, source_schema text DEFAULT NULL, source_table text DEFAULT NULL,
    label text DEFAULT NULL, ignore text[] DEFAULT NULL, scope jsonb DEFAULT NULL,
    owns_rows boolean DEFAULT NULL)
RETURNS TABLE (table_name regclass, parent regclass, key text[], why text)
AS 'MODULE_PATHNAME' LANGUAGE c;

CREATE FUNCTION syncunit_add_schema(
    schema text, source text DEFAULT NULL, source_schema text DEFAULT NULL,
    tables regclass[] DEFAULT NULL, exclude regclass[] DEFAULT NULL, ignore text[] DEFAULT NULL)
RETURNS TABLE (entity text, table_name regclass, parent regclass, key text[], why text)
AS 'MODULE_PATHNAME' LANGUAGE c;

CREATE FUNCTION syncunit_suggest(
    schema text, source text DEFAULT NULL, source_schema text DEFAULT NULL, tables regclass[] DEFAULT NULL)
RETURNS jsonb
AS 'MODULE_PATHNAME' LANGUAGE c;

CREATE FUNCTION syncunit_add_view(
    entity text, query text, source text DEFAULT NULL, key text[] DEFAULT NULL,
    append boolean DEFAULT false)
RETURNS TABLE (table_name regclass, parent regclass, key text[], why text)
AS 'MODULE_PATHNAME' LANGUAGE c;

CREATE FUNCTION syncunit_set_entity(
    entity text, source text DEFAULT NULL, source_schema text DEFAULT NULL,
    children regclass[] DEFAULT NULL, label text DEFAULT NULL, warnings text DEFAULT NULL,
    local_edits text DEFAULT NULL)
RETURNS void
AS 'MODULE_PATHNAME' LANGUAGE c;

CREATE FUNCTION syncunit_set_table(
    entity text, table_name regclass, key text[] DEFAULT NULL, ignore text[] DEFAULT NULL,
    insert_only text[] DEFAULT NULL, filter text DEFAULT NULL, deletes boolean DEFAULT NULL,
    sequences boolean DEFAULT NULL, version_column text DEFAULT NULL, source_table text DEFAULT NULL,
    source_filter text DEFAULT NULL, local_id text DEFAULT NULL, inserts boolean DEFAULT NULL,
    target text DEFAULT NULL)
RETURNS void
AS 'MODULE_PATHNAME' LANGUAGE c;

-- A dump names a function by its arguments in each GRANT, so further arguments take another function. A call that fits
-- both goes to the first, since PostgreSQL prefers text to varchar.
CREATE FUNCTION syncunit_set_entity(
    entity varchar, source text DEFAULT NULL, source_schema text DEFAULT NULL,
    children regclass[] DEFAULT NULL, label text DEFAULT NULL, warnings text DEFAULT NULL,
    local_edits text DEFAULT NULL, after_apply text DEFAULT NULL, approvals int DEFAULT NULL)
RETURNS void
AS 'MODULE_PATHNAME' LANGUAGE c;

CREATE FUNCTION syncunit_set_table(
    entity varchar, table_name regclass, key text[] DEFAULT NULL, ignore text[] DEFAULT NULL,
    insert_only text[] DEFAULT NULL, filter text DEFAULT NULL, deletes boolean DEFAULT NULL,
    sequences boolean DEFAULT NULL, version_column text DEFAULT NULL, source_table text DEFAULT NULL,
    source_filter text DEFAULT NULL, local_id text DEFAULT NULL, inserts boolean DEFAULT NULL,
    target text DEFAULT NULL, stamps text[] DEFAULT NULL, fill jsonb DEFAULT NULL)
RETURNS void
AS 'MODULE_PATHNAME' LANGUAGE c;

CREATE FUNCTION syncunit_map_column(
    entity text, table_name regclass, column_name text, expression text DEFAULT NULL,
    dictionary text DEFAULT NULL)
RETURNS void
AS 'MODULE_PATHNAME' LANGUAGE c;

CREATE FUNCTION syncunit_map_value(dictionary text, source_value text, value text)
RETURNS void
AS 'MODULE_PATHNAME' LANGUAGE c;

CREATE FUNCTION syncunit_export_config(entity text DEFAULT NULL)
RETURNS jsonb
AS 'MODULE_PATHNAME' LANGUAGE c;

-- A literal comes here. The input of jsonb would refuse the byte order mark that a file may start with.
CREATE FUNCTION syncunit_import_config(config text)
RETURNS TABLE (entity text, outcome text)
AS 'MODULE_PATHNAME', 'syncunit_import_config_text' LANGUAGE c;

CREATE FUNCTION syncunit_import_config(config jsonb)
RETURNS TABLE (entity text, outcome text)
AS 'MODULE_PATHNAME' LANGUAGE c;

CREATE FUNCTION syncunit.require_dictionaries(dictionaries text[])
RETURNS void
AS 'MODULE_PATHNAME', 'syncunit_require_dictionaries' LANGUAGE c;

CREATE FUNCTION syncunit_add_reference(
    from_table regclass, from_columns text[], to_table regclass, to_columns text[] DEFAULT NULL,
    condition text DEFAULT NULL, path text DEFAULT NULL, pattern text DEFAULT NULL)
RETURNS void
AS 'MODULE_PATHNAME' LANGUAGE c;

-- The dumps of version 0.1.0 name these four types in a GRANT. Without VARIADIC, a call with four arguments would be
-- ambiguous.
CREATE FUNCTION syncunit_add_reference(regclass, text[], regclass, VARIADIC text[]) RETURNS void LANGUAGE sql
BEGIN ATOMIC
    SELECT syncunit_add_reference($1, $2, $3, to_columns => $4[1]::text[], condition => $4[2], path => $4[3], pattern => $4[4]);
END;

CREATE FUNCTION syncunit_remove_reference(
    from_table regclass, from_columns text[], to_table regclass, to_columns text[] DEFAULT NULL)
RETURNS void
AS 'MODULE_PATHNAME' LANGUAGE c;

CREATE FUNCTION syncunit_remove_entity(entity text)
RETURNS void
AS 'MODULE_PATHNAME' LANGUAGE c;

CREATE FUNCTION syncunit_capture(entity text DEFAULT NULL, via text DEFAULT NULL)
RETURNS void
AS 'MODULE_PATHNAME' LANGUAGE c;

CREATE FUNCTION syncunit_stop_capture(entity text DEFAULT NULL)
RETURNS void
AS 'MODULE_PATHNAME' LANGUAGE c;

CREATE FUNCTION syncunit_capture_script(
    entity text DEFAULT NULL, via text DEFAULT NULL, stop boolean DEFAULT false)
RETURNS SETOF text
AS 'MODULE_PATHNAME' LANGUAGE c;

CREATE FUNCTION syncunit_check(entity text DEFAULT NULL)
RETURNS TABLE (entity text, table_name regclass, severity text, problem text, hint text)
AS 'MODULE_PATHNAME' LANGUAGE c;

CREATE FUNCTION syncunit_compare(
    entity text DEFAULT NULL, keys jsonb DEFAULT NULL, method text DEFAULT 'auto',
    source text DEFAULT NULL, source_schema text DEFAULT NULL)
RETURNS TABLE (
    unit_id bigint, run_id bigint, entity text, key jsonb, label text, change text,
    inserts bigint, updates bigint, deletes bigint, requires bigint[], status text, reason text, changed text)
AS 'MODULE_PATHNAME' LANGUAGE c;

CREATE FUNCTION syncunit_export_units(units bigint[])
RETURNS bytea
AS 'MODULE_PATHNAME' LANGUAGE c;

CREATE FUNCTION syncunit_import_units(bundle bytea)
RETURNS TABLE (
    unit_id bigint, run_id bigint, entity text, key jsonb, label text, change text,
    inserts bigint, updates bigint, deletes bigint, requires bigint[], status text, reason text, changed text)
AS 'MODULE_PATHNAME' LANGUAGE c;

CREATE FUNCTION syncunit_verify(
    entity text DEFAULT NULL, method text DEFAULT 'auto', source text DEFAULT NULL,
    source_schema text DEFAULT NULL, max_keys int DEFAULT 10, recheck interval DEFAULT NULL)
RETURNS TABLE (
    entity text, table_name regclass, status text, rows bigint,
    inserts bigint, updates bigint, deletes bigint, keys jsonb, error text)
AS 'MODULE_PATHNAME' LANGUAGE c;

CREATE FUNCTION syncunit_diff(units bigint[], pull text DEFAULT 'rows')
RETURNS TABLE (
    unit_id bigint, change_id bigint, table_name regclass, op text, key jsonb,
    column_name text, old_value text, new_value text, settle text, old_label text, new_label text, changed text)
AS 'MODULE_PATHNAME' LANGUAGE c;

CREATE FUNCTION syncunit_plan(
    units bigint[], pull text DEFAULT 'rows', on_blocked text DEFAULT 'error',
    except_changes bigint[] DEFAULT NULL)
RETURNS TABLE (
    step bigint, unit_id bigint, change_id bigint, table_name regclass, op text, key jsonb,
    status text, why text)
AS 'MODULE_PATHNAME' LANGUAGE c;

CREATE FUNCTION syncunit_script(
    units bigint[], pull text DEFAULT 'rows', on_blocked text DEFAULT 'error',
    except_changes bigint[] DEFAULT NULL, reverse boolean DEFAULT false)
RETURNS SETOF text
AS 'MODULE_PATHNAME' LANGUAGE c;

CREATE FUNCTION syncunit_report(run_id bigint, units bigint[] DEFAULT NULL)
RETURNS text
AS 'MODULE_PATHNAME' LANGUAGE c;

CREATE FUNCTION syncunit_screen(run_id bigint, question text)
RETURNS text
AS 'MODULE_PATHNAME' LANGUAGE c;

CREATE FUNCTION syncunit_graph(units bigint[], format text DEFAULT 'dot')
RETURNS text
AS 'MODULE_PATHNAME' LANGUAGE c;

CREATE FUNCTION syncunit_last_run(entity text DEFAULT NULL)
RETURNS bigint
AS 'MODULE_PATHNAME' LANGUAGE c STABLE;

CREATE FUNCTION syncunit_settle(units bigint[], keep text, columns text[] DEFAULT NULL, changes bigint[] DEFAULT NULL)
RETURNS TABLE (
    unit_id bigint, run_id bigint, entity text, key jsonb, label text, change text,
    inserts bigint, updates bigint, deletes bigint, requires bigint[], status text, reason text, changed text)
AS 'MODULE_PATHNAME' LANGUAGE c;

CREATE FUNCTION syncunit_set_base(entity text, side text)
RETURNS void
AS 'MODULE_PATHNAME' LANGUAGE c;

CREATE FUNCTION syncunit.move_base(entity text, table_name text, origin text, layout text, moves text)
RETURNS void
AS 'MODULE_PATHNAME', 'syncunit_move_base' LANGUAGE c;

CREATE FUNCTION syncunit_apply(
    units bigint[], pull text DEFAULT 'rows', on_blocked text DEFAULT 'error',
    on_stale text DEFAULT 'error', except_changes bigint[] DEFAULT NULL)
RETURNS TABLE (
    apply_id bigint, unit_id bigint, entity text, key jsonb, outcome text,
    inserts bigint, updates bigint, deletes bigint, reason text)
AS 'MODULE_PATHNAME' LANGUAGE c;

CREATE FUNCTION syncunit_approve(units bigint[], comment text DEFAULT NULL)
RETURNS void
AS 'MODULE_PATHNAME' LANGUAGE c;
-- Its comment is bpchar, so that a call whose second argument is a text, a varchar or a literal still goes to the first form.
CREATE FUNCTION syncunit_apply(
    units bigint[], comment bpchar, pull text DEFAULT 'rows', on_blocked text DEFAULT 'error',
    on_stale text DEFAULT 'error', except_changes bigint[] DEFAULT NULL)
RETURNS TABLE (
    apply_id bigint, unit_id bigint, entity text, key jsonb, outcome text,
    inserts bigint, updates bigint, deletes bigint, reason text)
AS 'MODULE_PATHNAME' LANGUAGE c;

CREATE FUNCTION syncunit_undo(apply_id bigint, on_blocked text DEFAULT 'error', on_stale text DEFAULT 'error')
RETURNS TABLE (
    apply_id bigint, unit_id bigint, entity text, key jsonb, outcome text,
    inserts bigint, updates bigint, deletes bigint, reason text)
AS 'MODULE_PATHNAME' LANGUAGE c;

CREATE FUNCTION syncunit_sync(entity text, max_deletes bigint DEFAULT NULL, keep_undo boolean DEFAULT true)
RETURNS TABLE (
    entity text, run_id bigint, apply_id bigint,
    inserts bigint, updates bigint, deletes bigint, skipped bigint, error text)
AS 'MODULE_PATHNAME' LANGUAGE c;

CREATE FUNCTION syncunit_pin(run_id bigint, pinned boolean DEFAULT true)
RETURNS void
AS 'MODULE_PATHNAME' LANGUAGE c;

CREATE FUNCTION syncunit_purge(keep_runs int DEFAULT NULL, keep_applied interval DEFAULT NULL)
RETURNS bigint
AS 'MODULE_PATHNAME' LANGUAGE c;

-- The two halves of syncunit_sync, for the procedure that commits between batches.
CREATE FUNCTION syncunit.batches(entity text)
RETURNS SETOF text[]
AS 'MODULE_PATHNAME', 'syncunit_batches' LANGUAGE c;

CREATE FUNCTION syncunit.sync_batch(entities text[], max_deletes bigint, keep_undo boolean)
RETURNS TABLE (
    entity text, run_id bigint, apply_id bigint,
    inserts bigint, updates bigint, deletes bigint, skipped bigint, error text)
AS 'MODULE_PATHNAME', 'syncunit_sync_batch' LANGUAGE c;

-- A procedure that commits cannot set its search_path, so every name in it is qualified.
CREATE PROCEDURE syncunit_sync_job(entity text, max_deletes bigint DEFAULT NULL, keep_undo boolean DEFAULT true)
LANGUAGE plpgsql AS $$
DECLARE
    batch    pg_catalog.text[];
    result   pg_catalog.record;
    failed   pg_catalog.text[];
    failures pg_catalog.text[];
BEGIN
    FOR batch IN SELECT * FROM syncunit.batches(entity) LOOP
        FOR result IN SELECT * FROM syncunit.sync_batch(batch, max_deletes, keep_undo) s WHERE s.error IS NOT NULL LOOP
            failed := pg_catalog.array_append(failed, result.entity);
            failures := pg_catalog.array_append(failures, pg_catalog.concat(result.entity, ': ', result.error));
        END LOOP;
        COMMIT;
    END LOOP;
    IF failed IS NOT NULL THEN
        RAISE USING
            MESSAGE = pg_catalog.concat('could not sync ', pg_catalog.array_to_string(failed, ', ')),
            DETAIL = pg_catalog.array_to_string(failures, E'\n'),
            HINT = 'The other entities are committed. See syncunit.entity_status.';
    END IF;
END
$$;

-- One transaction's share of a bulk sync. Each call takes the `state` of the one before, and the last returns NULL.
CREATE FUNCTION syncunit_bulk_step(
    entity text, max_deletes bigint DEFAULT NULL, keep_undo boolean DEFAULT true, commit_every bigint DEFAULT NULL, state jsonb DEFAULT NULL)
RETURNS TABLE (next_state jsonb, progress text, outcomes jsonb)
AS 'MODULE_PATHNAME' LANGUAGE c;

-- Its entity is varchar so that no call is ambiguous: an untyped or text entity prefers the form with fewer arguments.
CREATE PROCEDURE syncunit_sync_job(
    entity varchar, max_deletes bigint DEFAULT NULL, keep_undo boolean DEFAULT true,
    bulk boolean DEFAULT NULL, commit_every bigint DEFAULT NULL, pause interval DEFAULT NULL)
LANGUAGE plpgsql AS $$
DECLARE
    state    pg_catalog.jsonb;
    step     pg_catalog.record;
    failed   pg_catalog.text;
    failures pg_catalog.text;
BEGIN
    IF NOT coalesce(bulk, commit_every IS NOT NULL OR pause IS NOT NULL) THEN
        CALL @extschema@.syncunit_sync_job(entity::pg_catalog.text, max_deletes, keep_undo);
        RETURN;
    END IF;
    -- Inside a transaction block this fails at once, and not after the compare.
    COMMIT;
    LOOP
        SELECT * INTO step FROM @extschema@.syncunit_bulk_step(entity::pg_catalog.text, max_deletes, keep_undo, commit_every, state);
        COMMIT;
        RAISE NOTICE '%', step.progress;
        state := step.next_state;
        EXIT WHEN state IS NULL;
        PERFORM pg_catalog.pg_sleep_for(pause);
        COMMIT;
    END LOOP;
    SELECT pg_catalog.string_agg(o.entity, ', '), pg_catalog.string_agg(pg_catalog.concat(o.entity, ': ', o.error), E'\n')
    INTO failed, failures
    FROM pg_catalog.jsonb_to_recordset(step.outcomes) o(entity pg_catalog.text, error pg_catalog.text) WHERE o.error IS NOT NULL;
    IF failed IS NOT NULL THEN
        RAISE USING
            MESSAGE = pg_catalog.concat('could not sync ', failed),
            DETAIL = failures,
            HINT = 'All that was applied is committed. Remove the cause, and call it again.';
    END IF;
END
$$;

-- The command calls these for a folder of files, which it passes as a bundle.
CREATE FUNCTION syncunit_folder_tables(entity text DEFAULT NULL)
RETURNS jsonb
AS 'MODULE_PATHNAME' LANGUAGE c;
CREATE FUNCTION syncunit_folder_compare(bundle bytea, entity text DEFAULT NULL, keys jsonb DEFAULT NULL, method text DEFAULT 'auto')
RETURNS TABLE (
    unit_id bigint, run_id bigint, entity text, key jsonb, label text, change text,
    inserts bigint, updates bigint, deletes bigint, requires bigint[], status text, reason text, changed text)
AS 'MODULE_PATHNAME', 'syncunit_compare' LANGUAGE c;
CREATE FUNCTION syncunit_folder_verify(
    bundle bytea, entity text DEFAULT NULL, method text DEFAULT 'auto', max_keys int DEFAULT 10, recheck interval DEFAULT NULL)
RETURNS TABLE (
    entity text, table_name regclass, status text, rows bigint,
    inserts bigint, updates bigint, deletes bigint, keys jsonb, error text)
AS 'MODULE_PATHNAME', 'syncunit_verify' LANGUAGE c;
CREATE FUNCTION syncunit_folder_sync(bundle bytea, entity text, max_deletes bigint DEFAULT NULL, keep_undo boolean DEFAULT true)
RETURNS TABLE (
    entity text, run_id bigint, apply_id bigint,
    inserts bigint, updates bigint, deletes bigint, skipped bigint, error text)
AS 'MODULE_PATHNAME', 'syncunit_sync' LANGUAGE c;
CREATE FUNCTION syncunit_folder_set_base(bundle bytea, entity text, side text)
RETURNS void
AS 'MODULE_PATHNAME', 'syncunit_set_base' LANGUAGE c;

CREATE FUNCTION syncunit.calls()
RETURNS TABLE (pid int, role regrole, phase text, table_name regclass, rows_done bigint, rows_expected bigint)
AS 'MODULE_PATHNAME', 'syncunit_calls' LANGUAGE c;

CREATE VIEW syncunit.progress AS SELECT * FROM syncunit.calls();

CREATE FUNCTION syncunit.drop_with_extension(table_name regclass)
RETURNS void
AS 'MODULE_PATHNAME', 'syncunit_drop_with_extension' LANGUAGE c;
