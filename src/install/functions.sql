CREATE FUNCTION syncunit_add_entity(
    entity text, source text DEFAULT NULL, main_table regclass DEFAULT NULL,
    children regclass[] DEFAULT NULL, source_schema text DEFAULT NULL, source_table text DEFAULT NULL,
    label text DEFAULT NULL, ignore text[] DEFAULT NULL)
RETURNS TABLE (table_name regclass, parent regclass, key text[], why text)
AS 'MODULE_PATHNAME' LANGUAGE c;

CREATE FUNCTION syncunit_add_schema(
    schema text, source text DEFAULT NULL, source_schema text DEFAULT NULL,
    tables regclass[] DEFAULT NULL, exclude regclass[] DEFAULT NULL, ignore text[] DEFAULT NULL)
RETURNS TABLE (entity text, table_name regclass, parent regclass, key text[], why text)
AS 'MODULE_PATHNAME' LANGUAGE c;

CREATE FUNCTION syncunit_set_entity(
    entity text, source text DEFAULT NULL, source_schema text DEFAULT NULL,
    children regclass[] DEFAULT NULL, label text DEFAULT NULL, warnings text DEFAULT NULL)
RETURNS void
AS 'MODULE_PATHNAME' LANGUAGE c;

CREATE FUNCTION syncunit_set_table(
    entity text, table_name regclass, key text[] DEFAULT NULL, ignore text[] DEFAULT NULL,
    insert_only text[] DEFAULT NULL, filter text DEFAULT NULL, deletes boolean DEFAULT NULL,
    sequences boolean DEFAULT NULL, version_column text DEFAULT NULL, source_table text DEFAULT NULL)
RETURNS void
AS 'MODULE_PATHNAME' LANGUAGE c;

CREATE FUNCTION syncunit_add_reference(
    from_table regclass, from_columns text[], to_table regclass, to_columns text[] DEFAULT NULL)
RETURNS void
AS 'MODULE_PATHNAME' LANGUAGE c;

CREATE FUNCTION syncunit_remove_reference(
    from_table regclass, from_columns text[], to_table regclass, to_columns text[] DEFAULT NULL)
RETURNS void
AS 'MODULE_PATHNAME' LANGUAGE c;

CREATE FUNCTION syncunit_remove_entity(entity text)
RETURNS void
AS 'MODULE_PATHNAME' LANGUAGE c;

CREATE FUNCTION syncunit_check(entity text DEFAULT NULL)
RETURNS TABLE (entity text, table_name regclass, severity text, problem text, hint text)
AS 'MODULE_PATHNAME' LANGUAGE c;

CREATE FUNCTION syncunit_compare(
    entity text DEFAULT NULL, keys jsonb DEFAULT NULL, method text DEFAULT 'auto',
    source text DEFAULT NULL, source_schema text DEFAULT NULL)
RETURNS TABLE (
    unit_id bigint, run_id bigint, entity text, key jsonb, label text, change text,
    inserts bigint, updates bigint, deletes bigint, requires bigint[], status text, reason text)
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
    column_name text, old_value text, new_value text)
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

CREATE FUNCTION syncunit_last_run(entity text DEFAULT NULL)
RETURNS bigint
AS 'MODULE_PATHNAME' LANGUAGE c STABLE;

CREATE FUNCTION syncunit_apply(
    units bigint[], pull text DEFAULT 'rows', on_blocked text DEFAULT 'error',
    on_stale text DEFAULT 'error', except_changes bigint[] DEFAULT NULL)
RETURNS TABLE (
    apply_id bigint, unit_id bigint, entity text, key jsonb, outcome text,
    inserts bigint, updates bigint, deletes bigint, reason text)
AS 'MODULE_PATHNAME' LANGUAGE c;
