--
-- PostgreSQL database dump
--



SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

--
-- Name: syncunit; Type: SCHEMA; Schema: -; Owner: kept
--

CREATE SCHEMA syncunit;


ALTER SCHEMA syncunit OWNER TO kept;

--
-- Name: syncunit_before; Type: SCHEMA; Schema: -; Owner: kept
--

CREATE SCHEMA syncunit_before;


ALTER SCHEMA syncunit_before OWNER TO kept;

--
-- Name: syncunit_delta; Type: SCHEMA; Schema: -; Owner: kept
--

CREATE SCHEMA syncunit_delta;


ALTER SCHEMA syncunit_delta OWNER TO kept;

--
-- Name: syncunit_tap; Type: SCHEMA; Schema: -; Owner: kept
--

CREATE SCHEMA syncunit_tap;


ALTER SCHEMA syncunit_tap OWNER TO kept;

--
-- Name: can_select(regclass); Type: FUNCTION; Schema: syncunit; Owner: kept
--

CREATE FUNCTION syncunit.can_select(table_name regclass) RETURNS boolean
    LANGUAGE sql STABLE PARALLEL SAFE
    RETURN (EXISTS (SELECT FROM pg_class c WHERE ((c.oid = (can_select.table_name)::oid) AND has_table_privilege(c.oid, 'SELECT'::text) AND has_schema_privilege(c.relnamespace, 'USAGE'::text) AND (NOT row_security_active(c.oid)))));


ALTER FUNCTION syncunit.can_select(table_name regclass) OWNER TO kept;

--
-- Name: comment_on_delta(regclass); Type: FUNCTION; Schema: syncunit; Owner: kept
--

CREATE FUNCTION syncunit.comment_on_delta(delta regclass) RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
DECLARE
    is_before boolean := (SELECT relnamespace FROM pg_class WHERE oid = delta) = 'syncunit_before'::regnamespace;
BEGIN
    EXECUTE format('COMMENT ON TABLE %s IS %L;', delta, CASE WHEN is_before
        THEN 'The rows that runs would update, as they were here'
        ELSE 'The rows that runs would insert, update or delete' END)
    || (SELECT string_agg(format('COMMENT ON COLUMN %s.%I IS %L', delta, attname, CASE
                   WHEN attname = '_run_id' THEN 'The run that found the change'
                   WHEN attname = '_unit_id' THEN 'The unit that holds the change'
                   WHEN attname = '_change_id' THEN 'The change, as in syncunit.change'
                   WHEN attname = '_op' THEN 'insert, update or delete'
                   WHEN is_before THEN 'The value before the update'
                   ELSE 'The new value, or the old one of a delete' END), ';')
        FROM pg_attribute WHERE attrelid = delta AND attnum > 0 AND NOT attisdropped);
END
$$;


ALTER FUNCTION syncunit.comment_on_delta(delta regclass) OWNER TO kept;

--
-- Name: is_member(regrole); Type: FUNCTION; Schema: syncunit; Owner: kept
--

CREATE FUNCTION syncunit.is_member(role regrole) RETURNS boolean
    LANGUAGE sql STABLE PARALLEL SAFE
    RETURN (pg_has_role((role)::oid, 'USAGE'::text) OR pg_has_role((role)::oid, CASE WHEN ((current_setting('server_version_num'::text))::integer < 160000) THEN 'MEMBER'::text ELSE 'SET'::text END));


ALTER FUNCTION syncunit.is_member(role regrole) OWNER TO kept;

--
-- Name: large_object(oid); Type: FUNCTION; Schema: syncunit; Owner: kept
--

CREATE FUNCTION syncunit.large_object(number oid) RETURNS text
    LANGUAGE plpgsql STABLE STRICT
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
BEGIN
    RETURN coalesce((SELECT E'\\x' || encode(lo_get(oid), 'hex') FROM pg_largeobject_metadata WHERE oid = number),
                    number::text);
END
$$;


ALTER FUNCTION syncunit.large_object(number oid) OWNER TO kept;

SET default_tablespace = '';

SET default_table_access_method = heap;

--
-- Name: base_move; Type: TABLE; Schema: syncunit; Owner: kept
--

CREATE TABLE syncunit.base_move (
    turn bigint NOT NULL,
    arguments text[] NOT NULL
);


ALTER TABLE syncunit.base_move OWNER TO kept;

--
-- Name: move_base(text, text, text, text, text); Type: FUNCTION; Schema: syncunit; Owner: kept
--

CREATE FUNCTION syncunit.move_base(entity text, table_name text, origin text, layout text, moves text) RETURNS void
    LANGUAGE sql
    BEGIN ATOMIC
 INSERT INTO syncunit.base_move (arguments)
   VALUES (ARRAY[move_base.entity, move_base.table_name, move_base.origin, move_base.layout, move_base.moves]);
END;


ALTER FUNCTION syncunit.move_base(entity text, table_name text, origin text, layout text, moves text) OWNER TO kept;

--
-- Name: sequence_state(regclass); Type: FUNCTION; Schema: syncunit; Owner: kept
--

CREATE FUNCTION syncunit.sequence_state(sequence regclass, OUT last_value bigint, OUT is_called boolean) RETURNS record
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
BEGIN
    IF has_sequence_privilege(sequence, 'SELECT') THEN
        EXECUTE format('SELECT last_value, is_called FROM %s', sequence) INTO last_value, is_called;
    ELSIF has_sequence_privilege(sequence, 'USAGE') AND pg_sequence_last_value(sequence) IS NOT NULL THEN
        SELECT pg_sequence_last_value(sequence), true INTO last_value, is_called;
    ELSIF has_sequence_privilege(sequence, 'USAGE, UPDATE') THEN
        -- Nothing else tells this role where the sequence stands.
        SELECT nextval(sequence), true INTO last_value, is_called;
    ELSE
        RAISE insufficient_privilege USING
            MESSAGE = format('permission denied for sequence %s', sequence),
            HINT = format('GRANT SELECT, UPDATE ON SEQUENCE %s TO %I, or set sequences = false for its table.', sequence, current_user);
    END IF;
END
$$;


ALTER FUNCTION syncunit.sequence_state(sequence regclass, OUT last_value bigint, OUT is_called boolean) OWNER TO kept;

--
-- Name: stamp(); Type: FUNCTION; Schema: syncunit; Owner: kept
--

CREATE FUNCTION syncunit.stamp() RETURNS trigger
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $_$
DECLARE
    stays boolean := TG_OP <> 'DELETE';
BEGIN
    IF TG_OP = 'UPDATE' AND coalesce(current_setting('syncunit.applying', true), '') = '' THEN
        EXECUTE (SELECT format('SELECT record_image_eq(ROW(%s), ROW(%s))',
                               string_agg(format('($1).%I', attname), ', '), string_agg(format('($2).%I', attname), ', '))
                 FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = ANY (indkey)
                 WHERE indrelid = TG_RELID AND indisprimary)
        INTO stays USING OLD, NEW;
    END IF;
    IF NOT stays THEN
        RAISE restrict_violation USING
            MESSAGE = format('rows of the condensed table %I are never deleted, nor given another key', TG_TABLE_NAME),
            HINT = 'To purge old marks, disable trigger syncunit_stamp meanwhile, and then ENABLE ALWAYS.';
    END IF;
    NEW.sync_txid := txid_current();
    RETURN NEW;
END
$_$;


ALTER FUNCTION syncunit.stamp() OWNER TO kept;

--
-- Name: product; Type: TABLE; Schema: public; Owner: kept
--

CREATE TABLE public.product (
    id integer NOT NULL,
    name text NOT NULL,
    price integer,
    stock integer
);


ALTER TABLE public.product OWNER TO kept;

--
-- Name: product_id_seq; Type: SEQUENCE; Schema: public; Owner: kept
--

CREATE SEQUENCE public.product_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


ALTER TABLE public.product_id_seq OWNER TO kept;

--
-- Name: product_id_seq; Type: SEQUENCE OWNED BY; Schema: public; Owner: kept
--

ALTER SEQUENCE public.product_id_seq OWNED BY public.product.id;


--
-- Name: account; Type: TABLE; Schema: syncunit; Owner: kept
--

CREATE TABLE syncunit.account (
    run_id bigint NOT NULL,
    unit_id bigint NOT NULL,
    change_id bigint NOT NULL,
    account text NOT NULL,
    theirs text[]
);


ALTER TABLE syncunit.account OWNER TO kept;

--
-- Name: applied_change; Type: TABLE; Schema: syncunit; Owner: kept
--

CREATE TABLE syncunit.applied_change (
    run_id bigint NOT NULL,
    unit_id bigint NOT NULL,
    change_id bigint NOT NULL,
    apply_id bigint NOT NULL,
    written boolean NOT NULL,
    rewritten boolean NOT NULL,
    reverts boolean NOT NULL,
    more integer DEFAULT 0 NOT NULL
);

ALTER TABLE ONLY syncunit.applied_change REPLICA IDENTITY FULL;


ALTER TABLE syncunit.applied_change OWNER TO kept;

--
-- Name: applied_file; Type: TABLE; Schema: syncunit; Owner: kept
--

CREATE TABLE syncunit.applied_file (
    run_id bigint NOT NULL,
    apply_id bigint NOT NULL,
    change_id bigint NOT NULL,
    file jsonb NOT NULL
);

ALTER TABLE ONLY syncunit.applied_file REPLICA IDENTITY FULL;


ALTER TABLE syncunit.applied_file OWNER TO kept;

--
-- Name: applied_row; Type: TABLE; Schema: syncunit; Owner: kept
--

CREATE TABLE syncunit.applied_row (
    run_id bigint NOT NULL,
    apply_id bigint NOT NULL,
    table_name regclass NOT NULL,
    change_id bigint NOT NULL,
    nth bigint,
    old text[],
    new text[],
    pool integer
);

ALTER TABLE ONLY syncunit.applied_row REPLICA IDENTITY FULL;


ALTER TABLE syncunit.applied_row OWNER TO kept;

--
-- Name: applied_table; Type: TABLE; Schema: syncunit; Owner: kept
--

CREATE TABLE syncunit.applied_table (
    run_id bigint NOT NULL,
    apply_id bigint NOT NULL,
    table_name regclass NOT NULL,
    shape jsonb NOT NULL
);

ALTER TABLE ONLY syncunit.applied_table REPLICA IDENTITY FULL;


ALTER TABLE syncunit.applied_table OWNER TO kept;

--
-- Name: applied_value; Type: TABLE; Schema: syncunit; Owner: kept
--

CREATE TABLE syncunit.applied_value (
    run_id bigint NOT NULL,
    apply_id bigint NOT NULL,
    change_id bigint NOT NULL,
    "position" bigint NOT NULL,
    side text NOT NULL,
    text text,
    bytes bytea
);


ALTER TABLE syncunit.applied_value OWNER TO kept;

--
-- Name: apply; Type: TABLE; Schema: syncunit; Owner: kept
--

CREATE TABLE syncunit.apply (
    apply_id bigint NOT NULL,
    run_id bigint NOT NULL,
    applied_by text NOT NULL,
    applied_at timestamp with time zone NOT NULL,
    units bigint[] NOT NULL,
    undoes bigint,
    entities text[] NOT NULL,
    owner regrole NOT NULL,
    on_blocked text NOT NULL,
    on_stale text NOT NULL,
    inserts bigint NOT NULL,
    updates bigint NOT NULL,
    deletes bigint NOT NULL,
    cascaded bigint NOT NULL,
    can_undo boolean NOT NULL,
    reverts boolean NOT NULL,
    side_writes jsonb DEFAULT '[]'::jsonb NOT NULL,
    comment text,
    approvals jsonb DEFAULT '[]'::jsonb NOT NULL
);


ALTER TABLE syncunit.apply OWNER TO kept;

--
-- Name: apply_id; Type: SEQUENCE; Schema: syncunit; Owner: kept
--

CREATE SEQUENCE syncunit.apply_id
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


ALTER TABLE syncunit.apply_id OWNER TO kept;

--
-- Name: last_applied; Type: VIEW; Schema: syncunit; Owner: kept
--

CREATE VIEW syncunit.last_applied AS
 SELECT DISTINCT ON (applied_change.run_id, applied_change.unit_id, ((applied_change.change_id + s.place) - 1)) applied_change.run_id,
    applied_change.unit_id,
    ((applied_change.change_id + s.place) - 1) AS change_id,
    applied_change.apply_id,
    applied_change.written,
    applied_change.rewritten,
    applied_change.reverts
   FROM syncunit.applied_change,
    LATERAL unnest(array_fill(0, ARRAY[(applied_change.more + 1)])) WITH ORDINALITY s(zero, place)
  ORDER BY applied_change.run_id, applied_change.unit_id, ((applied_change.change_id + s.place) - 1), applied_change.apply_id DESC;


ALTER TABLE syncunit.last_applied OWNER TO kept;

--
-- Name: run_table; Type: TABLE; Schema: syncunit; Owner: kept
--

CREATE TABLE syncunit.run_table (
    run_id bigint NOT NULL,
    table_name regclass NOT NULL,
    method text NOT NULL,
    inserts bigint NOT NULL,
    updates bigint NOT NULL,
    deletes bigint NOT NULL,
    bytes_received bigint NOT NULL,
    elapsed interval NOT NULL,
    entity text NOT NULL,
    whole boolean NOT NULL,
    source_table text NOT NULL,
    notes text[] NOT NULL,
    table_id integer NOT NULL,
    columns jsonb NOT NULL,
    why text NOT NULL,
    kept bigint NOT NULL,
    filter text,
    ignore text[] NOT NULL,
    insert_only text[] NOT NULL,
    is_mapped boolean NOT NULL,
    pool integer NOT NULL,
    rows_kept bigint DEFAULT 0 NOT NULL,
    units_kept bigint DEFAULT 0 NOT NULL,
    base jsonb
);


ALTER TABLE syncunit.run_table OWNER TO kept;

--
-- Name: stored_approval; Type: TABLE; Schema: syncunit; Owner: kept
--

CREATE TABLE syncunit.stored_approval (
    run_id bigint NOT NULL,
    unit_id bigint NOT NULL,
    approved_by regrole NOT NULL,
    approved_at timestamp with time zone NOT NULL,
    comment text,
    changes bigint[],
    choices bytea NOT NULL
);

ALTER TABLE ONLY syncunit.stored_approval REPLICA IDENTITY FULL;


ALTER TABLE syncunit.stored_approval OWNER TO kept;

--
-- Name: stored_unit; Type: TABLE; Schema: syncunit; Owner: kept
--

CREATE TABLE syncunit.stored_unit (
    unit_id bigint NOT NULL,
    run_id bigint NOT NULL,
    entity text NOT NULL,
    key jsonb NOT NULL,
    label text,
    change text NOT NULL,
    inserts bigint NOT NULL,
    updates bigint NOT NULL,
    deletes bigint NOT NULL,
    requires bigint[] NOT NULL,
    status text NOT NULL,
    reason text,
    plain_reason text,
    reason_tables regclass[],
    changed text,
    settled bigint DEFAULT 0 NOT NULL,
    remarks text
);


ALTER TABLE syncunit.stored_unit OWNER TO kept;

--
-- Name: unit; Type: VIEW; Schema: syncunit; Owner: kept
--

CREATE VIEW syncunit.unit WITH (security_barrier='true') AS
 SELECT u.unit_id,
    u.run_id,
    u.entity,
    u.key,
    u.label,
    u.change,
    u.inserts,
    u.updates,
    u.deletes,
    u.requires,
    ( SELECT
                CASE count(*)
                    WHEN 0 THEN u.status
                    WHEN (((u.inserts + u.updates) + u.deletes) + u.settled) THEN 'applied'::text
                    ELSE 'partial'::text
                END AS "case"
           FROM syncunit.last_applied a
          WHERE (((a.run_id = u.run_id) AND (a.unit_id = u.unit_id)) AND (a.change_id > 0) AND (NOT a.reverts))) AS status,
        CASE
            WHEN (u.plain_reason IS NULL) THEN u.reason
            WHEN (EXISTS ( SELECT
               FROM unnest(u.reason_tables) t(t)
              WHERE (NOT syncunit.can_select(t.t)))) THEN u.plain_reason
            ELSE u.reason
        END AS reason,
    u.changed
   FROM syncunit.stored_unit u
  WHERE (NOT (EXISTS ( SELECT
           FROM syncunit.run_table t
          WHERE (((t.run_id = u.run_id) AND (t.entity = u.entity)) AND (NOT syncunit.can_select(t.table_name))))));


ALTER TABLE syncunit.unit OWNER TO kept;

--
-- Name: unit_choices; Type: VIEW; Schema: syncunit; Owner: kept
--

CREATE VIEW syncunit.unit_choices AS
 SELECT u.run_id,
    u.unit_id,
    ( SELECT sha256(convert_to(COALESCE(string_agg(((a.change_id || ' '::text) || a.account), ' '::text ORDER BY a.change_id), ''::text), 'UTF8'::name)) AS sha256
           FROM syncunit.account a
          WHERE ((a.run_id = u.run_id) AND (a.unit_id = u.unit_id))) AS choices
   FROM syncunit.stored_unit u;


ALTER TABLE syncunit.unit_choices OWNER TO kept;

--
-- Name: approval; Type: VIEW; Schema: syncunit; Owner: kept
--

CREATE VIEW syncunit.approval WITH (security_barrier='true') AS
 SELECT a.run_id,
    a.unit_id,
    a.approved_by,
    a.approved_at,
    a.comment,
    a.changes,
    ((a.choices = c.choices) AND (EXISTS ( SELECT
           FROM pg_roles r
          WHERE (r.oid = (a.approved_by)::oid)))) AS holds
   FROM ((syncunit.stored_approval a
     JOIN syncunit.unit_choices c USING (run_id, unit_id))
     JOIN syncunit.unit USING (run_id, unit_id));


ALTER TABLE syncunit.approval OWNER TO kept;

--
-- Name: base; Type: TABLE; Schema: syncunit; Owner: kept
--

CREATE TABLE syncunit.base (
    base_id bigint NOT NULL,
    table_id integer NOT NULL,
    entity text NOT NULL,
    origin text NOT NULL,
    token bigint NOT NULL,
    version bigint NOT NULL,
    head jsonb NOT NULL
);


ALTER TABLE syncunit.base OWNER TO kept;

--
-- Name: base_id; Type: SEQUENCE; Schema: syncunit; Owner: kept
--

CREATE SEQUENCE syncunit.base_id
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


ALTER TABLE syncunit.base_id OWNER TO kept;

--
-- Name: base_move_turn_seq; Type: SEQUENCE; Schema: syncunit; Owner: kept
--

ALTER TABLE syncunit.base_move ALTER COLUMN turn ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME syncunit.base_move_turn_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: base_page; Type: TABLE; Schema: syncunit; Owner: kept
--

CREATE TABLE syncunit.base_page (
    base_id bigint NOT NULL,
    last bytea NOT NULL,
    entries bytea NOT NULL
)
WITH (toast_tuple_target='8160');


ALTER TABLE syncunit.base_page OWNER TO kept;

--
-- Name: base_patch; Type: TABLE; Schema: syncunit; Owner: kept
--

CREATE TABLE syncunit.base_patch (
    base_id bigint NOT NULL,
    last bytea NOT NULL,
    entries bytea NOT NULL
);


ALTER TABLE syncunit.base_patch OWNER TO kept;

--
-- Name: entity_table; Type: TABLE; Schema: syncunit; Owner: kept
--

CREATE TABLE syncunit.entity_table (
    entity text NOT NULL,
    table_name regclass NOT NULL,
    parent regclass,
    link text[] NOT NULL,
    parent_columns text[] NOT NULL,
    key text[] NOT NULL,
    ignore text[] NOT NULL,
    insert_only text[] NOT NULL,
    filter text,
    deletes boolean NOT NULL,
    sequences boolean NOT NULL,
    source_table text,
    version_column text,
    delta_table regclass NOT NULL,
    before_table regclass NOT NULL,
    table_id integer NOT NULL,
    inserts boolean NOT NULL,
    source_filter text,
    local_id text,
    mappings jsonb NOT NULL,
    owns text[] NOT NULL,
    translated text[] NOT NULL,
    mapped_against jsonb,
    target text NOT NULL,
    view jsonb,
    files jsonb NOT NULL,
    with_heirs boolean DEFAULT false NOT NULL,
    filter_settings jsonb,
    source_filter_settings jsonb,
    compared text[],
    stamps text[] DEFAULT '{}'::text[] NOT NULL,
    predates_base boolean DEFAULT true NOT NULL,
    fill jsonb DEFAULT '{}'::jsonb NOT NULL
);


ALTER TABLE syncunit.entity_table OWNER TO kept;

--
-- Name: base_version; Type: VIEW; Schema: syncunit; Owner: kept
--

CREATE VIEW syncunit.base_version WITH (security_barrier='true') AS
 SELECT b.token,
    b.version
   FROM (syncunit.base b
     JOIN syncunit.entity_table t USING (table_id, entity))
  WHERE syncunit.can_select(t.table_name);


ALTER TABLE syncunit.base_version OWNER TO kept;

--
-- Name: brought_file; Type: TABLE; Schema: syncunit; Owner: kept
--

CREATE TABLE syncunit.brought_file (
    location text NOT NULL,
    hash text NOT NULL,
    file jsonb NOT NULL,
    spared boolean DEFAULT false NOT NULL
);


ALTER TABLE syncunit.brought_file OWNER TO kept;

--
-- Name: stored_change; Type: TABLE; Schema: syncunit; Owner: kept
--

CREATE TABLE syncunit.stored_change (
    change_id bigint NOT NULL,
    run_id bigint NOT NULL,
    unit_id bigint NOT NULL,
    table_name regclass NOT NULL,
    op text NOT NULL,
    key jsonb NOT NULL,
    status text NOT NULL,
    reason text,
    nth bigint,
    pool integer NOT NULL,
    changed text,
    is_written boolean DEFAULT true NOT NULL,
    more integer DEFAULT 0 NOT NULL,
    more_keys json[]
);


ALTER TABLE syncunit.stored_change OWNER TO kept;

--
-- Name: each_change; Type: VIEW; Schema: syncunit; Owner: kept
--

CREATE VIEW syncunit.each_change AS
 SELECT ((c.change_id + k.place) - 1) AS change_id,
    c.run_id,
    c.unit_id,
    c.table_name,
    c.op,
    COALESCE((k.key)::jsonb, c.key) AS key,
    c.status,
    c.reason,
    c.changed
   FROM syncunit.stored_change c,
    LATERAL unnest((NULL::json || c.more_keys)) WITH ORDINALITY k(key, place);


ALTER TABLE syncunit.each_change OWNER TO kept;

--
-- Name: change; Type: VIEW; Schema: syncunit; Owner: kept
--

CREATE VIEW syncunit.change WITH (security_barrier='true') AS
 SELECT c.change_id,
    c.run_id,
    c.unit_id,
    c.table_name,
    c.op,
    c.key,
        CASE
            WHEN ( SELECT (NOT a.reverts)
               FROM syncunit.applied_change a
              WHERE (((a.run_id = c.run_id) AND (a.unit_id = c.unit_id)) AND ((a.change_id >= (c.change_id - 127)) AND (a.change_id <= c.change_id)) AND ((a.change_id + a.more) >= c.change_id))
              ORDER BY a.apply_id DESC
             LIMIT 1) THEN 'applied'::text
            ELSE c.status
        END AS status,
    c.reason,
    c.changed
   FROM syncunit.each_change c
  WHERE ((c.table_name)::oid = ANY (ARRAY( SELECT (t.table_name)::oid AS table_name
           FROM syncunit.entity_table t
          WHERE syncunit.can_select(t.table_name))));


ALTER TABLE syncunit.change OWNER TO kept;

--
-- Name: change_id; Type: SEQUENCE; Schema: syncunit; Owner: kept
--

CREATE SEQUENCE syncunit.change_id
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


ALTER TABLE syncunit.change_id OWNER TO kept;

--
-- Name: column_numbers; Type: TABLE; Schema: syncunit; Owner: kept
--

CREATE TABLE syncunit.column_numbers (
    owner regrole NOT NULL,
    table_name regclass NOT NULL,
    numbers jsonb NOT NULL
);


ALTER TABLE syncunit.column_numbers OWNER TO kept;

--
-- Name: command; Type: TABLE; Schema: syncunit; Owner: kept
--

CREATE TABLE syncunit.command (
    version text NOT NULL,
    own_oid bigint NOT NULL
);


ALTER TABLE syncunit.command OWNER TO kept;

--
-- Name: conflict; Type: TABLE; Schema: syncunit; Owner: kept
--

CREATE TABLE syncunit.conflict (
    conflict_id bigint NOT NULL,
    entity text NOT NULL,
    table_name regclass NOT NULL,
    key jsonb NOT NULL,
    node text NOT NULL,
    here jsonb,
    there jsonb,
    outcome text NOT NULL,
    reason text NOT NULL,
    detected_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    resolved_at timestamp with time zone,
    resolved_by text
);


ALTER TABLE syncunit.conflict OWNER TO kept;

--
-- Name: conflict_id; Type: SEQUENCE; Schema: syncunit; Owner: kept
--

CREATE SEQUENCE syncunit.conflict_id
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


ALTER TABLE syncunit.conflict_id OWNER TO kept;

--
-- Name: stored_dependency; Type: TABLE; Schema: syncunit; Owner: kept
--

CREATE TABLE syncunit.stored_dependency (
    run_id bigint NOT NULL,
    change_id bigint NOT NULL,
    needs_change_id bigint,
    kind text NOT NULL,
    constraint_name text,
    reason text NOT NULL,
    unit_id bigint NOT NULL,
    table_name regclass NOT NULL,
    production boolean NOT NULL,
    local_edit boolean NOT NULL,
    cause text,
    more_changes bigint[],
    more_needs bigint[],
    more_reasons text[]
);

ALTER TABLE ONLY syncunit.stored_dependency REPLICA IDENTITY FULL;


ALTER TABLE syncunit.stored_dependency OWNER TO kept;

--
-- Name: dependency; Type: VIEW; Schema: syncunit; Owner: kept
--

CREATE VIEW syncunit.dependency WITH (security_barrier='true') AS
 SELECT d.run_id,
    e.change_id,
    e.needs_change_id,
    d.kind,
    d.constraint_name,
    e.reason,
    d.unit_id,
    d.table_name,
    d.production,
    d.local_edit,
    d.cause
   FROM syncunit.stored_dependency d,
    LATERAL UNNEST((d.change_id || d.more_changes), (d.needs_change_id || d.more_needs), (d.reason || d.more_reasons)) e(change_id, needs_change_id, reason)
  WHERE ((d.table_name)::oid = ANY (ARRAY( SELECT (t.table_name)::oid AS table_name
           FROM syncunit.entity_table t
          WHERE syncunit.can_select(t.table_name))));


ALTER TABLE syncunit.dependency OWNER TO kept;

--
-- Name: dictionary; Type: TABLE; Schema: syncunit; Owner: kept
--

CREATE TABLE syncunit.dictionary (
    dictionary text NOT NULL,
    source_value text NOT NULL,
    value text
);


ALTER TABLE syncunit.dictionary OWNER TO kept;

--
-- Name: entity; Type: TABLE; Schema: syncunit; Owner: kept
--

CREATE TABLE syncunit.entity (
    entity text NOT NULL,
    owner regrole NOT NULL,
    main_table regclass NOT NULL,
    source text,
    source_schema text,
    label text,
    warnings text NOT NULL,
    ignore text[] NOT NULL,
    scope jsonb NOT NULL,
    capture text,
    local_edits text,
    file_mappings jsonb NOT NULL,
    settings jsonb DEFAULT '{}'::jsonb NOT NULL,
    label_settings jsonb,
    predates_base boolean DEFAULT true,
    after_apply text,
    approvals integer DEFAULT 0 NOT NULL
);


ALTER TABLE syncunit.entity OWNER TO kept;

--
-- Name: failure; Type: TABLE; Schema: syncunit; Owner: kept
--

CREATE TABLE syncunit.failure (
    entity text NOT NULL,
    failed_at timestamp with time zone NOT NULL,
    error text NOT NULL
);


ALTER TABLE syncunit.failure OWNER TO kept;

--
-- Name: run; Type: TABLE; Schema: syncunit; Owner: kept
--

CREATE TABLE syncunit.run (
    run_id bigint NOT NULL,
    entities text[] NOT NULL,
    owner regrole NOT NULL,
    run_by text NOT NULL,
    started_at timestamp with time zone NOT NULL,
    sources text[] NOT NULL,
    session text NOT NULL,
    pinned boolean DEFAULT false NOT NULL
);


ALTER TABLE syncunit.run OWNER TO kept;

--
-- Name: entity_status; Type: VIEW; Schema: syncunit; Owner: kept
--

CREATE VIEW syncunit.entity_status WITH (security_barrier='true') AS
 SELECT e.entity,
    r.run_id AS last_run_id,
    r.started_at AS last_compare_at,
    a.apply_id AS last_apply_id,
    a.applied_at AS last_apply_at,
        CASE
            WHEN ((f.error IS NULL) OR syncunit.is_member(e.owner)) THEN f.error
            ELSE (('the sync failed; members of '::text || (e.owner)::text) || ' can see why'::text)
        END AS last_error,
    f.failed_at AS last_error_at,
    u.units_waiting,
    u.units_blocked,
    r.units_kept,
    u.units_in_conflict,
    u.units_unknown
   FROM ((((syncunit.entity e
     LEFT JOIN syncunit.failure f USING (entity))
     LEFT JOIN LATERAL ( SELECT r_1.run_id,
            r_1.started_at,
            t.units_kept
           FROM (syncunit.run r_1
             JOIN syncunit.run_table t USING (run_id))
          WHERE ((t.entity = e.entity) AND (e.entity = ANY (r_1.entities)) AND t.whole AND (t.table_id = ( SELECT min(entity_table.table_id) AS min
                   FROM syncunit.entity_table
                  WHERE ((entity_table.table_name)::oid = (e.main_table)::oid))))
          ORDER BY r_1.run_id DESC
         LIMIT 1) r ON (true))
     LEFT JOIN LATERAL ( SELECT apply.apply_id,
            apply.applied_at
           FROM syncunit.apply
          WHERE ((e.entity = ANY (apply.entities)) AND ((apply.owner)::oid = (e.owner)::oid))
          ORDER BY apply.apply_id DESC
         LIMIT 1) a ON (true))
     LEFT JOIN LATERAL ( SELECT count(*) FILTER (WHERE (u_1.status <> 'blocked'::text)) AS units_waiting,
            count(*) FILTER (WHERE (u_1.status = 'blocked'::text)) AS units_blocked,
            count(*) FILTER (WHERE (u_1.unit_id IN ( SELECT d.unit_id
                   FROM syncunit.stored_dependency d
                  WHERE ((d.run_id = r.run_id) AND d.local_edit)))) AS units_in_conflict,
            count(*) FILTER (WHERE (u_1.unit_id IN ( SELECT d.unit_id
                   FROM syncunit.stored_dependency d
                  WHERE ((d.run_id = r.run_id) AND (d.cause = 'unknown'::text))))) AS units_unknown
           FROM syncunit.stored_unit u_1
          WHERE (((u_1.run_id = r.run_id) AND (u_1.entity = e.entity)) AND ((((u_1.inserts + u_1.updates) + u_1.deletes) + u_1.settled) > ( SELECT count(*) AS count
                   FROM syncunit.last_applied a_1
                  WHERE (((a_1.run_id = u_1.run_id) AND (a_1.unit_id = u_1.unit_id)) AND (a_1.change_id > 0) AND (NOT a_1.reverts)))))) u ON ((r.run_id IS NOT NULL)))
  WHERE (syncunit.is_member(e.owner) OR (NOT (EXISTS ( SELECT
           FROM syncunit.entity_table t
          WHERE ((t.entity = e.entity) AND (NOT syncunit.can_select(t.table_name)))))));


ALTER TABLE syncunit.entity_status OWNER TO kept;

--
-- Name: event; Type: TABLE; Schema: syncunit; Owner: kept
--

CREATE TABLE syncunit.event (
    entity text NOT NULL,
    table_id integer NOT NULL,
    seq bigint NOT NULL,
    op text NOT NULL,
    lsn bigint,
    at bigint NOT NULL,
    old text,
    new text,
    note text
);


ALTER TABLE syncunit.event OWNER TO kept;

--
-- Name: event_id; Type: SEQUENCE; Schema: syncunit; Owner: kept
--

CREATE SEQUENCE syncunit.event_id
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


ALTER TABLE syncunit.event_id OWNER TO kept;

--
-- Name: feed; Type: TABLE; Schema: syncunit; Owner: kept
--

CREATE TABLE syncunit.feed (
    feed text NOT NULL,
    owner regrole NOT NULL,
    source text NOT NULL,
    via text NOT NULL,
    "position" jsonb,
    committed jsonb,
    stored_by bigint
);


ALTER TABLE syncunit.feed OWNER TO kept;

--
-- Name: stored_file; Type: TABLE; Schema: syncunit; Owner: kept
--

CREATE TABLE syncunit.stored_file (
    run_id bigint NOT NULL,
    unit_id bigint NOT NULL,
    change_id bigint NOT NULL,
    file jsonb NOT NULL
);

ALTER TABLE ONLY syncunit.stored_file REPLICA IDENTITY FULL;


ALTER TABLE syncunit.stored_file OWNER TO kept;

--
-- Name: file; Type: VIEW; Schema: syncunit; Owner: kept
--

CREATE VIEW syncunit.file WITH (security_barrier='true') AS
 SELECT f.run_id,
    f.unit_id,
    f.change_id,
    c.table_name,
    (f.file ->> 'column'::text) AS column_name,
    (f.file #>> '{place,reference}'::text[]) AS reference,
        CASE
            WHEN ((f.file -> 'old'::text) = 'null'::jsonb) THEN 'copy'::text
            WHEN ((f.file #> '{old,hash}'::text[]) = (f.file #> '{wanted,hash}'::text[])) THEN 'keep'::text
            ELSE 'replace'::text
        END AS action,
    ((f.file #> '{wanted,size}'::text[]))::bigint AS size,
    (f.file #>> '{wanted,hash}'::text[]) AS hash,
    ((f.file #>> '{old,size}'::text[]))::bigint AS old_size,
    (f.file #>> '{old,hash}'::text[]) AS old_hash
   FROM syncunit.stored_file f,
    LATERAL ( SELECT c_1.change_id,
            c_1.run_id,
            c_1.unit_id,
            c_1.table_name,
            c_1.op,
            c_1.key,
            c_1.status,
            c_1.reason,
            c_1.nth,
            c_1.pool,
            c_1.changed,
            c_1.is_written,
            c_1.more,
            c_1.more_keys
           FROM syncunit.stored_change c_1
          WHERE (c_1.change_id <= f.change_id)
          ORDER BY c_1.change_id DESC
         LIMIT 1) c
  WHERE ((f.change_id <= (c.change_id + c.more)) AND syncunit.can_select(c.table_name));


ALTER TABLE syncunit.file OWNER TO kept;

--
-- Name: id_meaning; Type: TABLE; Schema: syncunit; Owner: kept
--

CREATE TABLE syncunit.id_meaning (
    run_id bigint NOT NULL,
    apply_id bigint NOT NULL,
    table_id integer NOT NULL,
    id text NOT NULL,
    key jsonb NOT NULL
);

ALTER TABLE ONLY syncunit.id_meaning REPLICA IDENTITY FULL;


ALTER TABLE syncunit.id_meaning OWNER TO kept;

--
-- Name: id_memory; Type: TABLE; Schema: syncunit; Owner: kept
--

CREATE TABLE syncunit.id_memory (
    table_id integer NOT NULL,
    entity text NOT NULL,
    origin text NOT NULL,
    version bigint NOT NULL,
    epoch bigint NOT NULL,
    stretches bytea NOT NULL,
    issuer text,
    shared_up_to bigint
);


ALTER TABLE syncunit.id_memory OWNER TO kept;

--
-- Name: imported; Type: TABLE; Schema: syncunit; Owner: kept
--

CREATE TABLE syncunit.imported (
    set_up text NOT NULL,
    entities text[] NOT NULL,
    after_run bigint
);

ALTER TABLE ONLY syncunit.imported REPLICA IDENTITY FULL;


ALTER TABLE syncunit.imported OWNER TO kept;

--
-- Name: incoming; Type: TABLE; Schema: syncunit; Owner: kept
--

CREATE TABLE syncunit.incoming (
    link_id integer NOT NULL,
    table_id integer NOT NULL,
    key text NOT NULL COLLATE pg_catalog."C",
    shown_key jsonb NOT NULL,
    intent text NOT NULL,
    version jsonb,
    keepers text,
    digests bigint[],
    arrived_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    is_held boolean DEFAULT false NOT NULL,
    conflict_id bigint,
    reason text,
    is_aside boolean DEFAULT false NOT NULL,
    is_ruling boolean DEFAULT false NOT NULL
);


ALTER TABLE syncunit.incoming OWNER TO kept;

--
-- Name: known_table; Type: TABLE; Schema: syncunit; Owner: kept
--

CREATE TABLE syncunit.known_table (
    table_id integer NOT NULL,
    known_as text NOT NULL,
    known_oid bigint NOT NULL,
    columns jsonb NOT NULL,
    last_column_id integer NOT NULL
);


ALTER TABLE syncunit.known_table OWNER TO kept;

--
-- Name: last_event; Type: TABLE; Schema: syncunit; Owner: kept
--

CREATE TABLE syncunit.last_event (
    table_id integer NOT NULL,
    seq bigint NOT NULL
);


ALTER TABLE syncunit.last_event OWNER TO kept;

--
-- Name: link; Type: TABLE; Schema: syncunit; Owner: kept
--

CREATE TABLE syncunit.link (
    link_id integer NOT NULL,
    node text NOT NULL,
    is_parent boolean NOT NULL,
    state jsonb NOT NULL,
    sent bigint DEFAULT 0 NOT NULL,
    acknowledged bigint DEFAULT 0 NOT NULL,
    received bigint DEFAULT 0 NOT NULL,
    last_export_at timestamp with time zone,
    last_import_at timestamp with time zone
);


ALTER TABLE syncunit.link OWNER TO kept;

--
-- Name: link_id; Type: SEQUENCE; Schema: syncunit; Owner: kept
--

CREATE SEQUENCE syncunit.link_id
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


ALTER TABLE syncunit.link_id OWNER TO kept;

--
-- Name: log; Type: TABLE; Schema: syncunit; Owner: kept
--

CREATE TABLE syncunit.log (
    tap bigint NOT NULL,
    txid bigint DEFAULT txid_current() NOT NULL,
    n bigint DEFAULT pg_wal_lsn_diff(pg_current_wal_insert_lsn(), '0/0'::pg_lsn) NOT NULL,
    at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    op text NOT NULL,
    key text[],
    old jsonb,
    by text
);

ALTER TABLE ONLY syncunit.log REPLICA IDENTITY FULL;


ALTER TABLE syncunit.log OWNER TO kept;

--
-- Name: node; Type: TABLE; Schema: syncunit; Owner: kept
--

CREATE TABLE syncunit.node (
    node text NOT NULL,
    parent text,
    number integer NOT NULL,
    listed boolean NOT NULL,
    removed boolean NOT NULL,
    server text,
    login regrole
);


ALTER TABLE syncunit.node OWNER TO kept;

--
-- Name: outgoing; Type: TABLE; Schema: syncunit; Owner: kept
--

CREATE TABLE syncunit.outgoing (
    link_id integer NOT NULL,
    table_id integer NOT NULL,
    key text NOT NULL COLLATE pg_catalog."C",
    turn bigint NOT NULL,
    intent text NOT NULL,
    number bigint,
    digests bigint[] NOT NULL,
    conflict_id bigint,
    cells bytea,
    sent bytea[],
    is_ruling boolean DEFAULT false NOT NULL
);


ALTER TABLE syncunit.outgoing OWNER TO kept;

--
-- Name: route; Type: TABLE; Schema: syncunit; Owner: kept
--

CREATE TABLE syncunit.route (
    entity text NOT NULL,
    direction text NOT NULL,
    node_column text,
    on_conflict text NOT NULL,
    max_deletes bigint
);


ALTER TABLE syncunit.route OWNER TO kept;

--
-- Name: routed_table; Type: TABLE; Schema: syncunit; Owner: kept
--

CREATE TABLE syncunit.routed_table (
    table_id integer NOT NULL,
    entity text NOT NULL,
    tap bigint NOT NULL,
    basis jsonb NOT NULL
);


ALTER TABLE syncunit.routed_table OWNER TO kept;

--
-- Name: neighbour; Type: VIEW; Schema: syncunit; Owner: kept
--

CREATE VIEW syncunit.neighbour AS
 SELECT l.node,
    l.is_parent,
    n.server,
    l.sent,
    l.acknowledged,
    ( SELECT count(*) AS count
           FROM ( SELECT o.table_id,
                    o.key
                   FROM syncunit.outgoing o
                  WHERE ((o.link_id = l.link_id) AND (o.intent <> 'mute'::text))
                UNION
                 SELECT t.table_id,
                    (g.key)::text AS key
                   FROM ((syncunit.route r
                     JOIN syncunit.routed_table t USING (entity))
                     JOIN syncunit.log g USING (tap))
                  WHERE (r.direction <>
                        CASE
                            WHEN l.is_parent THEN 'down'::text
                            ELSE 'up'::text
                        END)) k) AS waiting,
    l.received,
    ( SELECT count(*) AS count
           FROM syncunit.incoming i
          WHERE ((i.link_id = l.link_id) AND (NOT i.is_held))) AS waiting_here,
    ( SELECT count(*) AS count
           FROM syncunit.incoming i
          WHERE ((i.link_id = l.link_id) AND i.is_held)) AS held,
    l.last_export_at,
    l.last_import_at
   FROM (syncunit.link l
     JOIN syncunit.node n USING (node));


ALTER TABLE syncunit.neighbour OWNER TO kept;

--
-- Name: ordering; Type: TABLE; Schema: syncunit; Owner: kept
--

CREATE TABLE syncunit.ordering (
    run_id bigint NOT NULL,
    unit_id bigint NOT NULL,
    change_id bigint NOT NULL,
    needs_change_id bigint NOT NULL,
    timing bigint NOT NULL
);

ALTER TABLE ONLY syncunit.ordering REPLICA IDENTITY FULL;


ALTER TABLE syncunit.ordering OWNER TO kept;

--
-- Name: outgoing_turn; Type: SEQUENCE; Schema: syncunit; Owner: kept
--

CREATE SEQUENCE syncunit.outgoing_turn
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


ALTER TABLE syncunit.outgoing_turn OWNER TO kept;

--
-- Name: pending; Type: TABLE; Schema: syncunit; Owner: kept
--

CREATE TABLE syncunit.pending (
    entity text NOT NULL,
    table_id integer NOT NULL,
    op text NOT NULL,
    key text NOT NULL,
    n bigint,
    old jsonb,
    at timestamp with time zone,
    by text,
    tap bigint
);

ALTER TABLE ONLY syncunit.pending REPLICA IDENTITY FULL;


ALTER TABLE syncunit.pending OWNER TO kept;

--
-- Name: piece; Type: TABLE; Schema: syncunit; Owner: kept
--

CREATE TABLE syncunit.piece (
    link_id integer NOT NULL,
    stand_in text NOT NULL COLLATE pg_catalog."C",
    number integer NOT NULL,
    packed bytea NOT NULL
);
ALTER TABLE ONLY syncunit.piece ALTER COLUMN packed SET STORAGE EXTERNAL;


ALTER TABLE syncunit.piece OWNER TO kept;

--
-- Name: reference; Type: TABLE; Schema: syncunit; Owner: kept
--

CREATE TABLE syncunit.reference (
    owner regrole NOT NULL,
    from_table regclass NOT NULL,
    from_columns text[] NOT NULL,
    to_table regclass NOT NULL,
    to_columns text[] NOT NULL,
    condition text DEFAULT ''::text NOT NULL,
    path text DEFAULT ''::text NOT NULL,
    pattern text DEFAULT ''::text NOT NULL,
    in_array boolean DEFAULT false NOT NULL,
    is_translated boolean DEFAULT false NOT NULL
);


ALTER TABLE syncunit.reference OWNER TO kept;

--
-- Name: reserved_id; Type: TABLE; Schema: syncunit; Owner: kept
--

CREATE TABLE syncunit.reserved_id (
    table_id integer NOT NULL,
    entity text NOT NULL,
    key text NOT NULL,
    id text NOT NULL
);

ALTER TABLE ONLY syncunit.reserved_id REPLICA IDENTITY FULL;


ALTER TABLE syncunit.reserved_id OWNER TO kept;

--
-- Name: routed_row; Type: TABLE; Schema: syncunit; Owner: kept
--

CREATE TABLE syncunit.routed_row (
    table_id integer NOT NULL,
    key text NOT NULL COLLATE pg_catalog."C",
    digest bigint NOT NULL,
    size bigint NOT NULL,
    address text,
    holders integer[] NOT NULL,
    keepers text NOT NULL,
    cells bytea
);


ALTER TABLE syncunit.routed_row OWNER TO kept;

--
-- Name: run_id; Type: SEQUENCE; Schema: syncunit; Owner: kept
--

CREATE SEQUENCE syncunit.run_id
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


ALTER TABLE syncunit.run_id OWNER TO kept;

--
-- Name: shown_run; Type: TABLE; Schema: syncunit; Owner: kept
--

CREATE TABLE syncunit.shown_run (
    run_id bigint NOT NULL,
    shown_at timestamp with time zone NOT NULL
);

ALTER TABLE ONLY syncunit.shown_run REPLICA IDENTITY FULL;


ALTER TABLE syncunit.shown_run OWNER TO kept;

--
-- Name: table_id; Type: SEQUENCE; Schema: syncunit; Owner: kept
--

CREATE SEQUENCE syncunit.table_id
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


ALTER TABLE syncunit.table_id OWNER TO kept;

--
-- Name: tree; Type: TABLE; Schema: syncunit; Owner: kept
--

CREATE TABLE syncunit.tree (
    is_one boolean DEFAULT true NOT NULL,
    owner regrole NOT NULL,
    node text,
    nodes_seen bigint DEFAULT 0 NOT NULL,
    identity text,
    CONSTRAINT tree_is_one_check CHECK (is_one)
);


ALTER TABLE syncunit.tree OWNER TO kept;

--
-- Name: unchanged_value; Type: TABLE; Schema: syncunit; Owner: kept
--

CREATE TABLE syncunit.unchanged_value (
    run_id bigint NOT NULL,
    unit_id bigint NOT NULL,
    change_id bigint NOT NULL,
    columns bigint[] NOT NULL
);


ALTER TABLE syncunit.unchanged_value OWNER TO kept;

--
-- Name: unit_id; Type: SEQUENCE; Schema: syncunit; Owner: kept
--

CREATE SEQUENCE syncunit.unit_id
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


ALTER TABLE syncunit.unit_id OWNER TO kept;

--
-- Name: waiting_here; Type: VIEW; Schema: syncunit; Owner: kept
--

CREATE VIEW syncunit.waiting_here WITH (security_barrier='true') AS
 SELECT l.node,
    t.entity,
    t.table_name,
    i.shown_key AS key,
    i.version AS there,
    i.arrived_at,
    i.reason
   FROM (((syncunit.incoming i
     JOIN syncunit.link l USING (link_id))
     JOIN syncunit.routed_table r USING (table_id))
     JOIN syncunit.entity_table t USING (table_id, entity))
  WHERE ((NOT i.is_held) AND syncunit.can_select(t.table_name));


ALTER TABLE syncunit.waiting_here OWNER TO kept;

--
-- Name: watch; Type: TABLE; Schema: syncunit; Owner: kept
--

CREATE TABLE syncunit.watch (
    entity text NOT NULL,
    table_id integer NOT NULL,
    owner regrole NOT NULL,
    own_tap jsonb NOT NULL,
    source_taps jsonb NOT NULL,
    is_history boolean NOT NULL,
    feed text,
    seen jsonb NOT NULL,
    basis jsonb
);


ALTER TABLE syncunit.watch OWNER TO kept;

--
-- Name: product; Type: TABLE; Schema: syncunit_before; Owner: kept
--

CREATE TABLE syncunit_before.product (
    _run_id bigint,
    _unit_id bigint,
    _change_id bigint,
    _op text,
    id integer,
    name text,
    price integer,
    stock integer
);

ALTER TABLE ONLY syncunit_before.product REPLICA IDENTITY FULL;


ALTER TABLE syncunit_before.product OWNER TO kept;

--
-- Name: TABLE product; Type: COMMENT; Schema: syncunit_before; Owner: kept
--

COMMENT ON TABLE syncunit_before.product IS 'The rows that runs would update, as they were here';


--
-- Name: COLUMN product._run_id; Type: COMMENT; Schema: syncunit_before; Owner: kept
--

COMMENT ON COLUMN syncunit_before.product._run_id IS 'The run that found the change';


--
-- Name: COLUMN product._unit_id; Type: COMMENT; Schema: syncunit_before; Owner: kept
--

COMMENT ON COLUMN syncunit_before.product._unit_id IS 'The unit that holds the change';


--
-- Name: COLUMN product._change_id; Type: COMMENT; Schema: syncunit_before; Owner: kept
--

COMMENT ON COLUMN syncunit_before.product._change_id IS 'The change, as in syncunit.change';


--
-- Name: COLUMN product._op; Type: COMMENT; Schema: syncunit_before; Owner: kept
--

COMMENT ON COLUMN syncunit_before.product._op IS 'insert, update or delete';


--
-- Name: COLUMN product.id; Type: COMMENT; Schema: syncunit_before; Owner: kept
--

COMMENT ON COLUMN syncunit_before.product.id IS 'The value before the update';


--
-- Name: COLUMN product.name; Type: COMMENT; Schema: syncunit_before; Owner: kept
--

COMMENT ON COLUMN syncunit_before.product.name IS 'The value before the update';


--
-- Name: COLUMN product.price; Type: COMMENT; Schema: syncunit_before; Owner: kept
--

COMMENT ON COLUMN syncunit_before.product.price IS 'The value before the update';


--
-- Name: COLUMN product.stock; Type: COMMENT; Schema: syncunit_before; Owner: kept
--

COMMENT ON COLUMN syncunit_before.product.stock IS 'The value before the update';


--
-- Name: product; Type: TABLE; Schema: syncunit_delta; Owner: kept
--

CREATE TABLE syncunit_delta.product (
    _run_id bigint,
    _unit_id bigint,
    _change_id bigint,
    _op text,
    id integer,
    name text,
    price integer,
    stock integer
);

ALTER TABLE ONLY syncunit_delta.product REPLICA IDENTITY FULL;


ALTER TABLE syncunit_delta.product OWNER TO kept;

--
-- Name: TABLE product; Type: COMMENT; Schema: syncunit_delta; Owner: kept
--

COMMENT ON TABLE syncunit_delta.product IS 'The rows that runs would insert, update or delete';


--
-- Name: COLUMN product._run_id; Type: COMMENT; Schema: syncunit_delta; Owner: kept
--

COMMENT ON COLUMN syncunit_delta.product._run_id IS 'The run that found the change';


--
-- Name: COLUMN product._unit_id; Type: COMMENT; Schema: syncunit_delta; Owner: kept
--

COMMENT ON COLUMN syncunit_delta.product._unit_id IS 'The unit that holds the change';


--
-- Name: COLUMN product._change_id; Type: COMMENT; Schema: syncunit_delta; Owner: kept
--

COMMENT ON COLUMN syncunit_delta.product._change_id IS 'The change, as in syncunit.change';


--
-- Name: COLUMN product._op; Type: COMMENT; Schema: syncunit_delta; Owner: kept
--

COMMENT ON COLUMN syncunit_delta.product._op IS 'insert, update or delete';


--
-- Name: COLUMN product.id; Type: COMMENT; Schema: syncunit_delta; Owner: kept
--

COMMENT ON COLUMN syncunit_delta.product.id IS 'The new value, or the old one of a delete';


--
-- Name: COLUMN product.name; Type: COMMENT; Schema: syncunit_delta; Owner: kept
--

COMMENT ON COLUMN syncunit_delta.product.name IS 'The new value, or the old one of a delete';


--
-- Name: COLUMN product.price; Type: COMMENT; Schema: syncunit_delta; Owner: kept
--

COMMENT ON COLUMN syncunit_delta.product.price IS 'The new value, or the old one of a delete';


--
-- Name: COLUMN product.stock; Type: COMMENT; Schema: syncunit_delta; Owner: kept
--

COMMENT ON COLUMN syncunit_delta.product.stock IS 'The new value, or the old one of a delete';


--
-- Name: product id; Type: DEFAULT; Schema: public; Owner: kept
--

ALTER TABLE ONLY public.product ALTER COLUMN id SET DEFAULT nextval('public.product_id_seq'::regclass);


--
-- Data for Name: product; Type: TABLE DATA; Schema: public; Owner: kept
--

COPY public.product (id, name, price, stock) FROM stdin;
2	emma	20	4
1	dune	11	4
\.


--
-- Data for Name: account; Type: TABLE DATA; Schema: syncunit; Owner: kept
--

COPY syncunit.account (run_id, unit_id, change_id, account, theirs) FROM stdin;
2	1	1	{"was":{"row":[{"there":1,"here":1},{"there":3662811234832917497,"here":3662811234832917497},{"there":10,"here":10},{"there":5,"here":5}]},"there":[1,3662811234832917497,11,5],"parts":[{"column":2,"changed":"there"},{"column":3,"changed":"here"}],"cause":"values"}	{NULL,NULL,NULL,5}
3	3	3	{"was":{"row":[{"there":1,"here":1},{"there":3662811234832917497,"here":3662811234832917497},{"there":11,"here":11},{"there":5,"here":5}]},"there":[1,3662811234832917497,11,5],"parts":[{"column":3,"changed":"here"}],"cause":"values"}	\N
3	4	4	{"was":{"row":[{"there":2,"here":2},{"there":-5664003841451087124,"here":-5664003841451087124},{"there":20,"here":20},{"there":5,"here":5}]},"there":[2,-5664003841451087124,21,5],"parts":[{"column":2,"changed":"there"},{"column":3,"changed":"here"}],"cause":"values"}	{NULL,NULL,NULL,5}
\.


--
-- Data for Name: applied_change; Type: TABLE DATA; Schema: syncunit; Owner: kept
--

COPY syncunit.applied_change (run_id, unit_id, change_id, apply_id, written, rewritten, reverts, more) FROM stdin;
2	1	1	1	t	f	f	0
\.


--
-- Data for Name: applied_file; Type: TABLE DATA; Schema: syncunit; Owner: kept
--

COPY syncunit.applied_file (run_id, apply_id, change_id, file) FROM stdin;
\.


--
-- Data for Name: applied_row; Type: TABLE DATA; Schema: syncunit; Owner: kept
--

COPY syncunit.applied_row (run_id, apply_id, table_name, change_id, nth, old, new, pool) FROM stdin;
\.


--
-- Data for Name: applied_table; Type: TABLE DATA; Schema: syncunit; Owner: kept
--

COPY syncunit.applied_table (run_id, apply_id, table_name, shape) FROM stdin;
2	1	public.product	{"name": "product", "pool": 0, "columns": [{"id": 1, "ty": "integer", "name": "id", "role": "synced"}, {"id": 2, "ty": "text", "name": "name", "role": "synced"}, {"id": 3, "ty": "integer", "name": "price", "role": "synced"}, {"id": 4, "ty": "integer", "name": "stock", "role": "synced"}], "table_id": 1, "is_keyless": false}
\.


--
-- Data for Name: applied_value; Type: TABLE DATA; Schema: syncunit; Owner: kept
--

COPY syncunit.applied_value (run_id, apply_id, change_id, "position", side, text, bytes) FROM stdin;
\.


--
-- Data for Name: apply; Type: TABLE DATA; Schema: syncunit; Owner: kept
--

COPY syncunit.apply (apply_id, run_id, applied_by, applied_at, units, undoes, entities, owner, on_blocked, on_stale, inserts, updates, deletes, cascaded, can_undo, reverts, side_writes, comment, approvals) FROM stdin;
1	2	kept	2027-01-01 00:16:53.808215+00	{1}	\N	{product}	kept	skip	skip	0	1	0	0	t	f	[]	\N	[]
\.


--
-- Data for Name: base; Type: TABLE DATA; Schema: syncunit; Owner: kept
--

COPY syncunit.base (base_id, table_id, entity, origin, token, version, head) FROM stdin;
1	1	product	folder "data"	-2409439977310043596	3	{"files": 17948, "census": {"here": 2, "open": 2, "entries": 2}, "layout": {"key": [0], "awaited": [], "columns": [{"id": 1, "ty": "integer", "name": "id", "family": "number"}, {"id": 2, "ty": "text", "name": "name", "family": "text"}, {"id": 3, "ty": "integer", "name": "price", "family": "number"}, {"id": 4, "ty": "integer", "name": "stock", "family": "number"}], "last_id": 4}, "filters": 9444422325801888874, "horizon": {"xid": 888, "footing": 1839830535755172005}, "missing": "absent", "identity": null}
\.


--
-- Data for Name: base_move; Type: TABLE DATA; Schema: syncunit; Owner: kept
--

COPY syncunit.base_move (turn, arguments) FROM stdin;
\.


--
-- Data for Name: base_page; Type: TABLE DATA; Schema: syncunit; Owner: kept
--

COPY syncunit.base_page (base_id, last, entries) FROM stdin;
1	\\xffffffffffffffffff	\\x2e0202f28fb5b8acdaf5d465160a0e0202e69bacc5d1c6bf90fd011200
\.


--
-- Data for Name: base_patch; Type: TABLE DATA; Schema: syncunit; Owner: kept
--

COPY syncunit.base_patch (base_id, last, entries) FROM stdin;
\.


--
-- Data for Name: brought_file; Type: TABLE DATA; Schema: syncunit; Owner: kept
--

COPY syncunit.brought_file (location, hash, file, spared) FROM stdin;
\.


--
-- Data for Name: column_numbers; Type: TABLE DATA; Schema: syncunit; Owner: kept
--

COPY syncunit.column_numbers (owner, table_name, numbers) FROM stdin;
kept	public.product	{"id": 1, "name": 2, "price": 3, "stock": 4}
\.


--
-- Data for Name: command; Type: TABLE DATA; Schema: syncunit; Owner: kept
--

COPY syncunit.command (version, own_oid) FROM stdin;
0.2.0	18882
\.


--
-- Data for Name: conflict; Type: TABLE DATA; Schema: syncunit; Owner: kept
--

COPY syncunit.conflict (conflict_id, entity, table_name, key, node, here, there, outcome, reason, detected_at, resolved_at, resolved_by) FROM stdin;
\.


--
-- Data for Name: dictionary; Type: TABLE DATA; Schema: syncunit; Owner: kept
--

COPY syncunit.dictionary (dictionary, source_value, value) FROM stdin;
\.


--
-- Data for Name: entity; Type: TABLE DATA; Schema: syncunit; Owner: kept
--

COPY syncunit.entity (entity, owner, main_table, source, source_schema, label, warnings, ignore, scope, capture, local_edits, file_mappings, settings, label_settings, predates_base, after_apply, approvals) FROM stdin;
product	kept	public.product	\N	\N	name	report	{}	{}	\N	\N	[]	{}	\N	\N	\N	0
\.


--
-- Data for Name: entity_table; Type: TABLE DATA; Schema: syncunit; Owner: kept
--

COPY syncunit.entity_table (entity, table_name, parent, link, parent_columns, key, ignore, insert_only, filter, deletes, sequences, source_table, version_column, delta_table, before_table, table_id, inserts, source_filter, local_id, mappings, owns, translated, mapped_against, target, view, files, with_heirs, filter_settings, source_filter_settings, compared, stamps, predates_base, fill) FROM stdin;
product	public.product	\N	{}	{}	{name}	{}	{}	\N	t	t	\N	\N	syncunit_delta.product	syncunit_before.product	1	t	\N	id	{}	{}	{}	\N	copy	\N	{}	t	\N	\N	{}	{}	f	{}
\.


--
-- Data for Name: event; Type: TABLE DATA; Schema: syncunit; Owner: kept
--

COPY syncunit.event (entity, table_id, seq, op, lsn, at, old, new, note) FROM stdin;
\.


--
-- Data for Name: failure; Type: TABLE DATA; Schema: syncunit; Owner: kept
--

COPY syncunit.failure (entity, failed_at, error) FROM stdin;
\.


--
-- Data for Name: feed; Type: TABLE DATA; Schema: syncunit; Owner: kept
--

COPY syncunit.feed (feed, owner, source, via, "position", committed, stored_by) FROM stdin;
\.


--
-- Data for Name: id_meaning; Type: TABLE DATA; Schema: syncunit; Owner: kept
--

COPY syncunit.id_meaning (run_id, apply_id, table_id, id, key) FROM stdin;
\.


--
-- Data for Name: id_memory; Type: TABLE DATA; Schema: syncunit; Owner: kept
--

COPY syncunit.id_memory (table_id, entity, origin, version, epoch, stretches, issuer, shared_up_to) FROM stdin;
1	product	folder "data"	1	0	\\x22420c49d958d77922420c49d958d779000000000000000132930aa756cb989b32930aa756cb989b0000000000000002	\N	\N
\.


--
-- Data for Name: imported; Type: TABLE DATA; Schema: syncunit; Owner: kept
--

COPY syncunit.imported (set_up, entities, after_run) FROM stdin;
{"entities":[{"entity":"product","label":"name","tables":[{"key":["name"],"local_id":"id","table_name":"product"}]}],"version":1}	{product}	0
\.


--
-- Data for Name: incoming; Type: TABLE DATA; Schema: syncunit; Owner: kept
--

COPY syncunit.incoming (link_id, table_id, key, shown_key, intent, version, keepers, digests, arrived_at, is_held, conflict_id, reason, is_aside, is_ruling) FROM stdin;
\.


--
-- Data for Name: known_table; Type: TABLE DATA; Schema: syncunit; Owner: kept
--

COPY syncunit.known_table (table_id, known_as, known_oid, columns, last_column_id) FROM stdin;
1	"public"."product"	17948	[{"id": 1, "name": "id", "delta_name": "id"}, {"id": 2, "name": "name", "delta_name": "name"}, {"id": 3, "name": "price", "delta_name": "price"}, {"id": 4, "name": "stock", "delta_name": "stock"}]	4
\.


--
-- Data for Name: last_event; Type: TABLE DATA; Schema: syncunit; Owner: kept
--

COPY syncunit.last_event (table_id, seq) FROM stdin;
\.


--
-- Data for Name: link; Type: TABLE DATA; Schema: syncunit; Owner: kept
--

COPY syncunit.link (link_id, node, is_parent, state, sent, acknowledged, received, last_export_at, last_import_at) FROM stdin;
\.


--
-- Data for Name: log; Type: TABLE DATA; Schema: syncunit; Owner: kept
--

COPY syncunit.log (tap, txid, n, at, op, key, old, by) FROM stdin;
\.


--
-- Data for Name: node; Type: TABLE DATA; Schema: syncunit; Owner: kept
--

COPY syncunit.node (node, parent, number, listed, removed, server, login) FROM stdin;
\.


--
-- Data for Name: ordering; Type: TABLE DATA; Schema: syncunit; Owner: kept
--

COPY syncunit.ordering (run_id, unit_id, change_id, needs_change_id, timing) FROM stdin;
\.


--
-- Data for Name: outgoing; Type: TABLE DATA; Schema: syncunit; Owner: kept
--

COPY syncunit.outgoing (link_id, table_id, key, turn, intent, number, digests, conflict_id, cells, sent, is_ruling) FROM stdin;
\.


--
-- Data for Name: pending; Type: TABLE DATA; Schema: syncunit; Owner: kept
--

COPY syncunit.pending (entity, table_id, op, key, n, old, at, by, tap) FROM stdin;
\.


--
-- Data for Name: piece; Type: TABLE DATA; Schema: syncunit; Owner: kept
--

COPY syncunit.piece (link_id, stand_in, number, packed) FROM stdin;
\.


--
-- Data for Name: reference; Type: TABLE DATA; Schema: syncunit; Owner: kept
--

COPY syncunit.reference (owner, from_table, from_columns, to_table, to_columns, condition, path, pattern, in_array, is_translated) FROM stdin;
\.


--
-- Data for Name: reserved_id; Type: TABLE DATA; Schema: syncunit; Owner: kept
--

COPY syncunit.reserved_id (table_id, entity, key, id) FROM stdin;
\.


--
-- Data for Name: route; Type: TABLE DATA; Schema: syncunit; Owner: kept
--

COPY syncunit.route (entity, direction, node_column, on_conflict, max_deletes) FROM stdin;
\.


--
-- Data for Name: routed_row; Type: TABLE DATA; Schema: syncunit; Owner: kept
--

COPY syncunit.routed_row (table_id, key, digest, size, address, holders, keepers, cells) FROM stdin;
\.


--
-- Data for Name: routed_table; Type: TABLE DATA; Schema: syncunit; Owner: kept
--

COPY syncunit.routed_table (table_id, entity, tap, basis) FROM stdin;
\.


--
-- Data for Name: run; Type: TABLE DATA; Schema: syncunit; Owner: kept
--

COPY syncunit.run (run_id, entities, owner, run_by, started_at, sources, session, pinned) FROM stdin;
1	{product}	kept	kept	2027-01-01 00:16:53.466974+00	{"folder \\"data\\""}	command.6e9c691f24dd5015	f
2	{product}	kept	kept	2027-01-01 00:16:53.736413+00	{"folder \\"data\\""}	command.329d561955740053	f
3	{product}	kept	kept	2027-01-01 00:16:53.961704+00	{"folder \\"data\\""}	command.fb0d041f37b7b863	f
\.


--
-- Data for Name: run_table; Type: TABLE DATA; Schema: syncunit; Owner: kept
--

COPY syncunit.run_table (run_id, table_name, method, inserts, updates, deletes, bytes_received, elapsed, entity, whole, source_table, notes, table_id, columns, why, kept, filter, ignore, insert_only, is_mapped, pool, rows_kept, units_kept, base) FROM stdin;
1	public.product	merge	0	0	0	86	00:00:00.003745	product	t	"public"."product"	{}	1	{"key": [2], "roles": {"1": "synced", "2": "synced", "3": "synced", "4": "synced"}, "sequences": {}, "with_heirs": false}	the table is small here	0	\N	{}	{}	t	0	0	0	{"layout": {"key": [0], "awaited": [], "columns": [{"id": 1, "ty": "integer", "name": "id", "family": "number"}, {"id": 2, "ty": "text", "name": "name", "family": "text"}, {"id": 3, "ty": "integer", "name": "price", "family": "number"}, {"id": 4, "ty": "integer", "name": "stock", "family": "number"}], "last_id": 4}, "origin": "folder \\"data\\"", "local_edits": "keep"}
2	public.product	merge	0	1	0	86	00:00:00.008124	product	t	"public"."product"	{}	1	{"key": [2], "roles": {"1": "synced", "2": "synced", "3": "synced", "4": "synced"}, "sequences": {}, "with_heirs": false}	the table is small here	0	\N	{}	{}	t	0	1	1	{"layout": {"key": [0], "awaited": [], "columns": [{"id": 1, "ty": "integer", "name": "id", "family": "number"}, {"id": 2, "ty": "text", "name": "name", "family": "text"}, {"id": 3, "ty": "integer", "name": "price", "family": "number"}, {"id": 4, "ty": "integer", "name": "stock", "family": "number"}], "last_id": 4}, "origin": "folder \\"data\\"", "local_edits": "keep"}
3	public.product	merge	0	1	0	86	00:00:00.006666	product	t	"public"."product"	{}	1	{"key": [2], "roles": {"1": "synced", "2": "synced", "3": "synced", "4": "synced"}, "sequences": {}, "with_heirs": false}	the table is small here	0	\N	{}	{}	t	0	1	1	{"layout": {"key": [0], "awaited": [], "columns": [{"id": 1, "ty": "integer", "name": "id", "family": "number"}, {"id": 2, "ty": "text", "name": "name", "family": "text"}, {"id": 3, "ty": "integer", "name": "price", "family": "number"}, {"id": 4, "ty": "integer", "name": "stock", "family": "number"}], "last_id": 4}, "origin": "folder \\"data\\"", "local_edits": "keep"}
\.


--
-- Data for Name: shown_run; Type: TABLE DATA; Schema: syncunit; Owner: kept
--

COPY syncunit.shown_run (run_id, shown_at) FROM stdin;
\.


--
-- Data for Name: stored_approval; Type: TABLE DATA; Schema: syncunit; Owner: kept
--

COPY syncunit.stored_approval (run_id, unit_id, approved_by, approved_at, comment, changes, choices) FROM stdin;
\.


--
-- Data for Name: stored_change; Type: TABLE DATA; Schema: syncunit; Owner: kept
--

COPY syncunit.stored_change (change_id, run_id, unit_id, table_name, op, key, status, reason, nth, pool, changed, is_written, more, more_keys) FROM stdin;
1	2	1	public.product	update	{"name": "dune"}	ready	\N	\N	0	both	t	0	\N
3	3	3	public.product	update	{"name": "dune"}	kept	product (dune) was changed here	\N	0	here	f	0	\N
4	3	4	public.product	update	{"name": "emma"}	ready	\N	\N	0	both	t	0	\N
\.


--
-- Data for Name: stored_dependency; Type: TABLE DATA; Schema: syncunit; Owner: kept
--

COPY syncunit.stored_dependency (run_id, change_id, needs_change_id, kind, constraint_name, reason, unit_id, table_name, production, local_edit, cause, more_changes, more_needs, more_reasons) FROM stdin;
\.


--
-- Data for Name: stored_file; Type: TABLE DATA; Schema: syncunit; Owner: kept
--

COPY syncunit.stored_file (run_id, unit_id, change_id, file) FROM stdin;
\.


--
-- Data for Name: stored_unit; Type: TABLE DATA; Schema: syncunit; Owner: kept
--

COPY syncunit.stored_unit (unit_id, run_id, entity, key, label, change, inserts, updates, deletes, requires, status, reason, plain_reason, reason_tables, changed, settled, remarks) FROM stdin;
1	2	product	{"name": "dune"}	dune	update	0	1	0	{}	ready	\N	\N	\N	both	0	\N
3	3	product	{"name": "dune"}	dune	update	0	0	0	{}	kept	product (dune) was changed here	\N	\N	here	0	\N
4	3	product	{"name": "emma"}	emma	update	0	1	0	{}	ready	\N	\N	\N	both	0	\N
\.


--
-- Data for Name: tree; Type: TABLE DATA; Schema: syncunit; Owner: kept
--

COPY syncunit.tree (is_one, owner, node, nodes_seen, identity) FROM stdin;
\.


--
-- Data for Name: unchanged_value; Type: TABLE DATA; Schema: syncunit; Owner: kept
--

COPY syncunit.unchanged_value (run_id, unit_id, change_id, columns) FROM stdin;
\.


--
-- Data for Name: watch; Type: TABLE DATA; Schema: syncunit; Owner: kept
--

COPY syncunit.watch (entity, table_id, owner, own_tap, source_taps, is_history, feed, seen, basis) FROM stdin;
\.


--
-- Data for Name: product; Type: TABLE DATA; Schema: syncunit_before; Owner: kept
--

COPY syncunit_before.product (_run_id, _unit_id, _change_id, _op, id, name, price, stock) FROM stdin;
2	1	1	update	1	dune	10	4
3	3	3	update	1	dune	11	4
3	4	4	update	2	emma	20	4
\.


--
-- Data for Name: product; Type: TABLE DATA; Schema: syncunit_delta; Owner: kept
--

COPY syncunit_delta.product (_run_id, _unit_id, _change_id, _op, id, name, price, stock) FROM stdin;
2	1	1	update	1	dune	11	4
3	3	3	update	1	dune	11	5
3	4	4	update	2	emma	21	4
\.


--
-- Name: product_id_seq; Type: SEQUENCE SET; Schema: public; Owner: kept
--

SELECT pg_catalog.setval('public.product_id_seq', 2, true);


--
-- Name: apply_id; Type: SEQUENCE SET; Schema: syncunit; Owner: kept
--

SELECT pg_catalog.setval('syncunit.apply_id', 1, true);


--
-- Name: base_id; Type: SEQUENCE SET; Schema: syncunit; Owner: kept
--

SELECT pg_catalog.setval('syncunit.base_id', 1, true);


--
-- Name: base_move_turn_seq; Type: SEQUENCE SET; Schema: syncunit; Owner: kept
--

SELECT pg_catalog.setval('syncunit.base_move_turn_seq', 1, false);


--
-- Name: change_id; Type: SEQUENCE SET; Schema: syncunit; Owner: kept
--

SELECT pg_catalog.setval('syncunit.change_id', 4, true);


--
-- Name: conflict_id; Type: SEQUENCE SET; Schema: syncunit; Owner: kept
--

SELECT pg_catalog.setval('syncunit.conflict_id', 1, false);


--
-- Name: event_id; Type: SEQUENCE SET; Schema: syncunit; Owner: kept
--

SELECT pg_catalog.setval('syncunit.event_id', 1, false);


--
-- Name: link_id; Type: SEQUENCE SET; Schema: syncunit; Owner: kept
--

SELECT pg_catalog.setval('syncunit.link_id', 1, false);


--
-- Name: outgoing_turn; Type: SEQUENCE SET; Schema: syncunit; Owner: kept
--

SELECT pg_catalog.setval('syncunit.outgoing_turn', 1, false);


--
-- Name: run_id; Type: SEQUENCE SET; Schema: syncunit; Owner: kept
--

SELECT pg_catalog.setval('syncunit.run_id', 3, true);


--
-- Name: table_id; Type: SEQUENCE SET; Schema: syncunit; Owner: kept
--

SELECT pg_catalog.setval('syncunit.table_id', 1, true);


--
-- Name: unit_id; Type: SEQUENCE SET; Schema: syncunit; Owner: kept
--

SELECT pg_catalog.setval('syncunit.unit_id', 4, true);


--
-- Name: product product_name_key; Type: CONSTRAINT; Schema: public; Owner: kept
--

ALTER TABLE ONLY public.product
    ADD CONSTRAINT product_name_key UNIQUE (name);


--
-- Name: product product_pkey; Type: CONSTRAINT; Schema: public; Owner: kept
--

ALTER TABLE ONLY public.product
    ADD CONSTRAINT product_pkey PRIMARY KEY (id);


--
-- Name: account account_pkey; Type: CONSTRAINT; Schema: syncunit; Owner: kept
--

ALTER TABLE ONLY syncunit.account
    ADD CONSTRAINT account_pkey PRIMARY KEY (run_id, unit_id, change_id);


--
-- Name: applied_value applied_value_pkey; Type: CONSTRAINT; Schema: syncunit; Owner: kept
--

ALTER TABLE ONLY syncunit.applied_value
    ADD CONSTRAINT applied_value_pkey PRIMARY KEY (run_id, apply_id, change_id, "position", side);


--
-- Name: apply apply_pkey; Type: CONSTRAINT; Schema: syncunit; Owner: kept
--

ALTER TABLE ONLY syncunit.apply
    ADD CONSTRAINT apply_pkey PRIMARY KEY (apply_id);


--
-- Name: base_move base_move_pkey; Type: CONSTRAINT; Schema: syncunit; Owner: kept
--

ALTER TABLE ONLY syncunit.base_move
    ADD CONSTRAINT base_move_pkey PRIMARY KEY (turn);


--
-- Name: base_page base_page_pkey; Type: CONSTRAINT; Schema: syncunit; Owner: kept
--

ALTER TABLE ONLY syncunit.base_page
    ADD CONSTRAINT base_page_pkey PRIMARY KEY (base_id, last);


--
-- Name: base_patch base_patch_pkey; Type: CONSTRAINT; Schema: syncunit; Owner: kept
--

ALTER TABLE ONLY syncunit.base_patch
    ADD CONSTRAINT base_patch_pkey PRIMARY KEY (base_id, last);


--
-- Name: base base_pkey; Type: CONSTRAINT; Schema: syncunit; Owner: kept
--

ALTER TABLE ONLY syncunit.base
    ADD CONSTRAINT base_pkey PRIMARY KEY (base_id);


--
-- Name: base base_table_id_entity_origin_key; Type: CONSTRAINT; Schema: syncunit; Owner: kept
--

ALTER TABLE ONLY syncunit.base
    ADD CONSTRAINT base_table_id_entity_origin_key UNIQUE (table_id, entity, origin);


--
-- Name: brought_file brought_file_pkey; Type: CONSTRAINT; Schema: syncunit; Owner: kept
--

ALTER TABLE ONLY syncunit.brought_file
    ADD CONSTRAINT brought_file_pkey PRIMARY KEY (location);


--
-- Name: column_numbers column_numbers_pkey; Type: CONSTRAINT; Schema: syncunit; Owner: kept
--

ALTER TABLE ONLY syncunit.column_numbers
    ADD CONSTRAINT column_numbers_pkey PRIMARY KEY (owner, table_name);


--
-- Name: command command_pkey; Type: CONSTRAINT; Schema: syncunit; Owner: kept
--

ALTER TABLE ONLY syncunit.command
    ADD CONSTRAINT command_pkey PRIMARY KEY (version);


--
-- Name: conflict conflict_pkey; Type: CONSTRAINT; Schema: syncunit; Owner: kept
--

ALTER TABLE ONLY syncunit.conflict
    ADD CONSTRAINT conflict_pkey PRIMARY KEY (conflict_id);


--
-- Name: dictionary dictionary_pkey; Type: CONSTRAINT; Schema: syncunit; Owner: kept
--

ALTER TABLE ONLY syncunit.dictionary
    ADD CONSTRAINT dictionary_pkey PRIMARY KEY (dictionary, source_value);


--
-- Name: entity entity_pkey; Type: CONSTRAINT; Schema: syncunit; Owner: kept
--

ALTER TABLE ONLY syncunit.entity
    ADD CONSTRAINT entity_pkey PRIMARY KEY (entity);


--
-- Name: entity_table entity_table_pkey; Type: CONSTRAINT; Schema: syncunit; Owner: kept
--

ALTER TABLE ONLY syncunit.entity_table
    ADD CONSTRAINT entity_table_pkey PRIMARY KEY (table_id, entity);


--
-- Name: event event_pkey; Type: CONSTRAINT; Schema: syncunit; Owner: kept
--

ALTER TABLE ONLY syncunit.event
    ADD CONSTRAINT event_pkey PRIMARY KEY (entity, table_id, seq);


--
-- Name: failure failure_pkey; Type: CONSTRAINT; Schema: syncunit; Owner: kept
--

ALTER TABLE ONLY syncunit.failure
    ADD CONSTRAINT failure_pkey PRIMARY KEY (entity);


--
-- Name: feed feed_pkey; Type: CONSTRAINT; Schema: syncunit; Owner: kept
--

ALTER TABLE ONLY syncunit.feed
    ADD CONSTRAINT feed_pkey PRIMARY KEY (feed);


--
-- Name: id_memory id_memory_pkey; Type: CONSTRAINT; Schema: syncunit; Owner: kept
--

ALTER TABLE ONLY syncunit.id_memory
    ADD CONSTRAINT id_memory_pkey PRIMARY KEY (table_id, entity, origin);


--
-- Name: incoming incoming_pkey; Type: CONSTRAINT; Schema: syncunit; Owner: kept
--

ALTER TABLE ONLY syncunit.incoming
    ADD CONSTRAINT incoming_pkey PRIMARY KEY (table_id, key, link_id);


--
-- Name: known_table known_table_pkey; Type: CONSTRAINT; Schema: syncunit; Owner: kept
--

ALTER TABLE ONLY syncunit.known_table
    ADD CONSTRAINT known_table_pkey PRIMARY KEY (table_id);


--
-- Name: last_event last_event_pkey; Type: CONSTRAINT; Schema: syncunit; Owner: kept
--

ALTER TABLE ONLY syncunit.last_event
    ADD CONSTRAINT last_event_pkey PRIMARY KEY (table_id);


--
-- Name: link link_pkey; Type: CONSTRAINT; Schema: syncunit; Owner: kept
--

ALTER TABLE ONLY syncunit.link
    ADD CONSTRAINT link_pkey PRIMARY KEY (link_id);


--
-- Name: node node_pkey; Type: CONSTRAINT; Schema: syncunit; Owner: kept
--

ALTER TABLE ONLY syncunit.node
    ADD CONSTRAINT node_pkey PRIMARY KEY (node);


--
-- Name: outgoing outgoing_pkey; Type: CONSTRAINT; Schema: syncunit; Owner: kept
--

ALTER TABLE ONLY syncunit.outgoing
    ADD CONSTRAINT outgoing_pkey PRIMARY KEY (link_id, table_id, key);


--
-- Name: piece piece_pkey; Type: CONSTRAINT; Schema: syncunit; Owner: kept
--

ALTER TABLE ONLY syncunit.piece
    ADD CONSTRAINT piece_pkey PRIMARY KEY (link_id, stand_in, number);


--
-- Name: reference reference_pkey; Type: CONSTRAINT; Schema: syncunit; Owner: kept
--

ALTER TABLE ONLY syncunit.reference
    ADD CONSTRAINT reference_pkey PRIMARY KEY (owner, from_table, from_columns, to_table, condition, path, pattern);


--
-- Name: route route_pkey; Type: CONSTRAINT; Schema: syncunit; Owner: kept
--

ALTER TABLE ONLY syncunit.route
    ADD CONSTRAINT route_pkey PRIMARY KEY (entity);


--
-- Name: routed_row routed_row_pkey; Type: CONSTRAINT; Schema: syncunit; Owner: kept
--

ALTER TABLE ONLY syncunit.routed_row
    ADD CONSTRAINT routed_row_pkey PRIMARY KEY (table_id, key);


--
-- Name: routed_table routed_table_pkey; Type: CONSTRAINT; Schema: syncunit; Owner: kept
--

ALTER TABLE ONLY syncunit.routed_table
    ADD CONSTRAINT routed_table_pkey PRIMARY KEY (table_id);


--
-- Name: run run_pkey; Type: CONSTRAINT; Schema: syncunit; Owner: kept
--

ALTER TABLE ONLY syncunit.run
    ADD CONSTRAINT run_pkey PRIMARY KEY (run_id);


--
-- Name: run_table run_table_pkey; Type: CONSTRAINT; Schema: syncunit; Owner: kept
--

ALTER TABLE ONLY syncunit.run_table
    ADD CONSTRAINT run_table_pkey PRIMARY KEY (run_id, entity, table_id);


--
-- Name: stored_change stored_change_pkey; Type: CONSTRAINT; Schema: syncunit; Owner: kept
--

ALTER TABLE ONLY syncunit.stored_change
    ADD CONSTRAINT stored_change_pkey PRIMARY KEY (change_id);


--
-- Name: stored_unit stored_unit_pkey; Type: CONSTRAINT; Schema: syncunit; Owner: kept
--

ALTER TABLE ONLY syncunit.stored_unit
    ADD CONSTRAINT stored_unit_pkey PRIMARY KEY (unit_id);


--
-- Name: tree tree_pkey; Type: CONSTRAINT; Schema: syncunit; Owner: kept
--

ALTER TABLE ONLY syncunit.tree
    ADD CONSTRAINT tree_pkey PRIMARY KEY (is_one);


--
-- Name: unchanged_value unchanged_value_pkey; Type: CONSTRAINT; Schema: syncunit; Owner: kept
--

ALTER TABLE ONLY syncunit.unchanged_value
    ADD CONSTRAINT unchanged_value_pkey PRIMARY KEY (run_id, unit_id, change_id);


--
-- Name: watch watch_pkey; Type: CONSTRAINT; Schema: syncunit; Owner: kept
--

ALTER TABLE ONLY syncunit.watch
    ADD CONSTRAINT watch_pkey PRIMARY KEY (entity, table_id);


--
-- Name: applied_change_run_id_unit_id_change_id_idx; Type: INDEX; Schema: syncunit; Owner: kept
--

CREATE INDEX applied_change_run_id_unit_id_change_id_idx ON syncunit.applied_change USING btree (run_id, unit_id, change_id);


--
-- Name: applied_file_apply_id_idx; Type: INDEX; Schema: syncunit; Owner: kept
--

CREATE INDEX applied_file_apply_id_idx ON syncunit.applied_file USING btree (apply_id);


--
-- Name: applied_row_run_id_apply_id_idx; Type: INDEX; Schema: syncunit; Owner: kept
--

CREATE INDEX applied_row_run_id_apply_id_idx ON syncunit.applied_row USING btree (run_id, apply_id);


--
-- Name: applied_table_run_id_apply_id_idx; Type: INDEX; Schema: syncunit; Owner: kept
--

CREATE INDEX applied_table_run_id_apply_id_idx ON syncunit.applied_table USING btree (run_id, apply_id);


--
-- Name: apply_run_id_idx; Type: INDEX; Schema: syncunit; Owner: kept
--

CREATE INDEX apply_run_id_idx ON syncunit.apply USING btree (run_id);


--
-- Name: brought_file_hash_idx; Type: INDEX; Schema: syncunit; Owner: kept
--

CREATE INDEX brought_file_hash_idx ON syncunit.brought_file USING btree (hash);


--
-- Name: conflict_conflict_id_idx; Type: INDEX; Schema: syncunit; Owner: kept
--

CREATE INDEX conflict_conflict_id_idx ON syncunit.conflict USING btree (conflict_id) WHERE ((outcome = 'held'::text) AND (key = '{}'::jsonb));


--
-- Name: entity_table_entity_idx; Type: INDEX; Schema: syncunit; Owner: kept
--

CREATE INDEX entity_table_entity_idx ON syncunit.entity_table USING btree (entity);


--
-- Name: entity_table_table_name_idx; Type: INDEX; Schema: syncunit; Owner: kept
--

CREATE INDEX entity_table_table_name_idx ON syncunit.entity_table USING btree (table_name);


--
-- Name: id_meaning_run_id_apply_id_table_id_id_idx; Type: INDEX; Schema: syncunit; Owner: kept
--

CREATE INDEX id_meaning_run_id_apply_id_table_id_id_idx ON syncunit.id_meaning USING btree (run_id, apply_id, table_id, id);


--
-- Name: incoming_conflict_id_idx; Type: INDEX; Schema: syncunit; Owner: kept
--

CREATE INDEX incoming_conflict_id_idx ON syncunit.incoming USING btree (conflict_id) WHERE (conflict_id IS NOT NULL);


--
-- Name: incoming_link_id_idx; Type: INDEX; Schema: syncunit; Owner: kept
--

CREATE INDEX incoming_link_id_idx ON syncunit.incoming USING btree (link_id) WHERE (is_aside AND (NOT is_held));


--
-- Name: log_tap_txid_idx; Type: INDEX; Schema: syncunit; Owner: kept
--

CREATE INDEX log_tap_txid_idx ON syncunit.log USING btree (tap, txid);


--
-- Name: ordering_run_id_unit_id_idx; Type: INDEX; Schema: syncunit; Owner: kept
--

CREATE INDEX ordering_run_id_unit_id_idx ON syncunit.ordering USING btree (run_id, unit_id);


--
-- Name: outgoing_link_id_number_turn_idx; Type: INDEX; Schema: syncunit; Owner: kept
--

CREATE INDEX outgoing_link_id_number_turn_idx ON syncunit.outgoing USING btree (link_id, number, turn) WHERE (intent <> 'mute'::text);


--
-- Name: pending_entity_table_id_idx; Type: INDEX; Schema: syncunit; Owner: kept
--

CREATE INDEX pending_entity_table_id_idx ON syncunit.pending USING btree (entity, table_id);


--
-- Name: reserved_id_entity_table_id_idx; Type: INDEX; Schema: syncunit; Owner: kept
--

CREATE INDEX reserved_id_entity_table_id_idx ON syncunit.reserved_id USING btree (entity, table_id);


--
-- Name: reserved_id_table_id_id_idx; Type: INDEX; Schema: syncunit; Owner: kept
--

CREATE INDEX reserved_id_table_id_id_idx ON syncunit.reserved_id USING btree (table_id, id);


--
-- Name: shown_run_run_id_idx; Type: INDEX; Schema: syncunit; Owner: kept
--

CREATE INDEX shown_run_run_id_idx ON syncunit.shown_run USING btree (run_id);


--
-- Name: stored_approval_run_id_unit_id_idx; Type: INDEX; Schema: syncunit; Owner: kept
--

CREATE INDEX stored_approval_run_id_unit_id_idx ON syncunit.stored_approval USING btree (run_id, unit_id);


--
-- Name: stored_change_run_id_unit_id_idx; Type: INDEX; Schema: syncunit; Owner: kept
--

CREATE INDEX stored_change_run_id_unit_id_idx ON syncunit.stored_change USING btree (run_id, unit_id);


--
-- Name: stored_dependency_run_id_unit_id_idx; Type: INDEX; Schema: syncunit; Owner: kept
--

CREATE INDEX stored_dependency_run_id_unit_id_idx ON syncunit.stored_dependency USING btree (run_id, unit_id);


--
-- Name: stored_file_run_id_unit_id_idx; Type: INDEX; Schema: syncunit; Owner: kept
--

CREATE INDEX stored_file_run_id_unit_id_idx ON syncunit.stored_file USING btree (run_id, unit_id);


--
-- Name: stored_unit_run_id_idx; Type: INDEX; Schema: syncunit; Owner: kept
--

CREATE INDEX stored_unit_run_id_idx ON syncunit.stored_unit USING btree (run_id);


--
-- Name: product__run_id__unit_id_idx; Type: INDEX; Schema: syncunit_before; Owner: kept
--

CREATE INDEX product__run_id__unit_id_idx ON syncunit_before.product USING btree (_run_id, _unit_id);


--
-- Name: product__run_id__unit_id_idx; Type: INDEX; Schema: syncunit_delta; Owner: kept
--

CREATE INDEX product__run_id__unit_id_idx ON syncunit_delta.product USING btree (_run_id, _unit_id);


--
-- Name: product readers; Type: POLICY; Schema: syncunit_before; Owner: kept
--

CREATE POLICY readers ON syncunit_before.product FOR SELECT USING ((EXISTS ( SELECT
   FROM syncunit.entity_table
  WHERE (entity_table.table_id = 1))));


--
-- Name: product readers; Type: POLICY; Schema: syncunit_delta; Owner: kept
--

CREATE POLICY readers ON syncunit_delta.product FOR SELECT USING ((EXISTS ( SELECT
   FROM syncunit.entity_table
  WHERE (entity_table.table_id = 1))));


--
-- PostgreSQL database dump complete
--


