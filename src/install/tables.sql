-- The extension's owner writes these tables. They have no foreign keys, which would cost a
-- query for each stored row.

DO $$
BEGIN
    IF pg_catalog.current_schema() <> 'syncunit' THEN
        CREATE SCHEMA syncunit;
    END IF;
END
$$;
CREATE SCHEMA syncunit_delta;
CREATE SCHEMA syncunit_before;
CREATE SCHEMA syncunit_tap;

CREATE SEQUENCE syncunit.table_id AS int;
CREATE SEQUENCE syncunit.run_id;
CREATE SEQUENCE syncunit.unit_id;
CREATE SEQUENCE syncunit.change_id;
CREATE SEQUENCE syncunit.apply_id;
CREATE SEQUENCE syncunit.event_id;

CREATE TABLE syncunit.entity (
    entity        text PRIMARY KEY,
    owner         regrole NOT NULL,
    main_table    regclass NOT NULL,
    source        text,
    source_schema text,
    label         text,
    warnings      text NOT NULL,
    ignore        text[] NOT NULL,
    scope         jsonb NOT NULL,
    capture       text,
    local_edits   text,
    file_mappings jsonb NOT NULL
);

CREATE TABLE syncunit.entity_table (
    entity         text NOT NULL,
    table_name     regclass NOT NULL,
    parent         regclass,
    link           text[] NOT NULL,
    parent_columns text[] NOT NULL,
    key            text[] NOT NULL,
    ignore         text[] NOT NULL,
    insert_only    text[] NOT NULL,
    filter         text,
    deletes        boolean NOT NULL,
    sequences      boolean NOT NULL,
    source_table   text,
    version_column text,
    delta_table    regclass NOT NULL,
    before_table   regclass NOT NULL,
    table_id       int NOT NULL,
    inserts        boolean NOT NULL,
    source_filter  text,
    local_id       text,
    mappings       jsonb NOT NULL,
    owns           text[] NOT NULL,
    translated     text[] NOT NULL,
    mapped_against jsonb,
    target         text NOT NULL,
    view           jsonb,
    files          jsonb NOT NULL,
    -- The entities that share a table share its id and its delta tables.
    PRIMARY KEY (table_id, entity)
);
-- Not unique: a dropped table is dumped as its bare OID, which a restore may give to another one.
CREATE INDEX ON syncunit.entity_table (table_name);

CREATE INDEX ON syncunit.entity_table (entity);

-- The one table that users write. It has no row security, which would rule out COPY.
CREATE TABLE syncunit.dictionary (
    dictionary   text,
    source_value text,
    value        text,
    PRIMARY KEY (dictionary, source_value)
);

-- The local ids drawn for rows that are not here yet, so that each compare gives a row the same one.
CREATE TABLE syncunit.reserved_id (
    table_id int NOT NULL,
    entity   text NOT NULL,
    key      text NOT NULL,
    id       text NOT NULL
);
CREATE INDEX ON syncunit.reserved_id (table_id, entity);

CREATE TABLE syncunit.reference (
    owner        regrole NOT NULL,
    from_table   regclass NOT NULL,
    from_columns text[] NOT NULL,
    to_table     regclass NOT NULL,
    to_columns   text[] NOT NULL,
    PRIMARY KEY (owner, from_table, from_columns, to_table)
);

-- A table's columns as the last call saw them. A column keeps its id until its type changes.
CREATE TABLE syncunit.known_table (
    table_id       int PRIMARY KEY,
    known_as       text NOT NULL,
    known_oid      bigint NOT NULL,
    columns        jsonb NOT NULL,
    last_column_id int NOT NULL
);

-- What tells a renamed column from a new one. Not dumped, since a restore renumbers columns.
CREATE TABLE syncunit.column_numbers (
    owner      regrole NOT NULL,
    table_name regclass NOT NULL,
    numbers    jsonb NOT NULL,
    PRIMARY KEY (owner, table_name)
);

CREATE TABLE syncunit.run (
    run_id     bigint PRIMARY KEY,
    entities   text[] NOT NULL,
    owner      regrole NOT NULL,
    run_by     text NOT NULL,
    started_at timestamptz NOT NULL,
    sources    text[] NOT NULL,
    session    text NOT NULL,
    pinned     boolean NOT NULL DEFAULT false
);

CREATE TABLE syncunit.run_table (
    run_id         bigint NOT NULL,
    table_name     regclass NOT NULL,
    method         text NOT NULL,
    inserts        bigint NOT NULL,
    updates        bigint NOT NULL,
    deletes        bigint NOT NULL,
    bytes_received bigint NOT NULL,
    elapsed        interval NOT NULL,
    entity         text NOT NULL,
    whole          boolean NOT NULL,
    source_table   text NOT NULL,
    notes          text[] NOT NULL,
    table_id       int NOT NULL,
    columns        jsonb NOT NULL,
    why            text NOT NULL,
    kept           bigint NOT NULL,
    filter         text,
    ignore         text[] NOT NULL,
    insert_only    text[] NOT NULL,
    is_mapped      boolean NOT NULL,
    -- Alike entities that share a table have their changes in one pool, which is written together.
    pool           int NOT NULL,
    PRIMARY KEY (run_id, entity, table_id)
);

CREATE TABLE syncunit.stored_unit (
    unit_id  bigint PRIMARY KEY,
    run_id   bigint NOT NULL,
    entity   text NOT NULL,
    key      jsonb NOT NULL,
    label    text,
    change   text NOT NULL,
    inserts  bigint NOT NULL,
    updates  bigint NOT NULL,
    deletes  bigint NOT NULL,
    requires bigint[] NOT NULL,
    status   text NOT NULL,
    reason   text
);
CREATE INDEX ON syncunit.stored_unit (run_id);

CREATE TABLE syncunit.stored_change (
    change_id  bigint PRIMARY KEY,
    run_id     bigint NOT NULL,
    unit_id    bigint NOT NULL,
    table_name regclass NOT NULL,
    op         text NOT NULL,
    key        jsonb NOT NULL,
    status     text NOT NULL,
    reason     text,
    -- Which of several equal rows this is, in a table without a key.
    nth        bigint,
    pool       int NOT NULL
);
CREATE INDEX ON syncunit.stored_change (run_id, unit_id);

-- The row that a local id in the references of a run or an apply stood for. The key has its columns by their ids.
CREATE TABLE syncunit.id_meaning (
    run_id   bigint NOT NULL,
    -- 0 is the compare.
    apply_id bigint NOT NULL,
    table_id int NOT NULL,
    id       text NOT NULL,
    key      jsonb NOT NULL
);
CREATE INDEX ON syncunit.id_meaning (run_id, apply_id, table_id, id);

CREATE TABLE syncunit.dependency (
    run_id          bigint NOT NULL,
    change_id       bigint NOT NULL,
    needs_change_id bigint,
    kind            text NOT NULL,
    constraint_name text,
    reason          text NOT NULL,
    unit_id         bigint NOT NULL,
    table_name      regclass NOT NULL,
    -- Production rows are what blocks, so a cascade gets past it.
    production      boolean NOT NULL,
    -- An edit made here is, so an overwrite does.
    local_edit      boolean NOT NULL
);
CREATE INDEX ON syncunit.dependency (run_id, unit_id);

-- The edges that want the other change written earlier, and how much so. They give a plan its steps.
CREATE TABLE syncunit.ordering (
    run_id          bigint NOT NULL,
    unit_id         bigint NOT NULL,
    change_id       bigint NOT NULL,
    needs_change_id bigint NOT NULL,
    timing          bigint NOT NULL
);
CREATE INDEX ON syncunit.ordering (run_id, unit_id);

-- The audit trail. Its rows outlive their runs.
CREATE TABLE syncunit.apply (
    apply_id   bigint PRIMARY KEY,
    run_id     bigint NOT NULL,
    applied_by text NOT NULL,
    applied_at timestamptz NOT NULL,
    units      bigint[] NOT NULL,
    undoes     bigint,
    entities   text[] NOT NULL,
    owner      regrole NOT NULL,
    on_blocked text NOT NULL,
    on_stale   text NOT NULL,
    inserts    bigint NOT NULL,
    updates    bigint NOT NULL,
    deletes    bigint NOT NULL,
    cascaded   bigint NOT NULL,
    can_undo   boolean NOT NULL,
    -- It takes the run's changes back, as an undo does and the undo of an undo does not.
    reverts    boolean NOT NULL
);
CREATE INDEX ON syncunit.apply (run_id);

-- The changes that an apply wrote or found in place. Statuses derive from it, so that an apply
-- updates no stored row and never waits for another one here.
CREATE TABLE syncunit.applied_change (
    run_id    bigint NOT NULL,
    unit_id   bigint NOT NULL,
    change_id bigint NOT NULL,
    apply_id  bigint NOT NULL,
    written   boolean NOT NULL,
    -- A trigger changed the row, so it will never equal the stored one.
    rewritten boolean NOT NULL,
    reverts   boolean NOT NULL
);
CREATE INDEX ON syncunit.applied_change (run_id, unit_id, change_id);

-- The tables that an apply wrote, with the columns that they had then.
CREATE TABLE syncunit.applied_table (
    run_id     bigint NOT NULL,
    apply_id   bigint NOT NULL,
    table_name regclass NOT NULL,
    shape      jsonb NOT NULL
);
CREATE INDEX ON syncunit.applied_table (run_id, apply_id);

-- The rows of an apply that its run does not hold as they were: those of a cascade or an undo, and
-- those that were edited before the write or by a trigger. Text, since any table can be cascaded into.
CREATE TABLE syncunit.applied_row (
    run_id     bigint NOT NULL,
    apply_id   bigint NOT NULL,
    table_name regclass NOT NULL,
    change_id  bigint NOT NULL,
    nth        bigint,
    old        text[],
    new        text[],
    pool       int
);
CREATE INDEX ON syncunit.applied_row (run_id, apply_id);

-- The entities whose last sync failed.
CREATE TABLE syncunit.failure (
    entity    text PRIMARY KEY,
    failed_at timestamptz NOT NULL,
    error     text NOT NULL
);

-- What the capture's triggers in this database record. A source's log has the same columns but "n", which is no
-- serial, since that would become the writer's lastval().
CREATE TABLE syncunit.log (
    tap  bigint NOT NULL,
    txid bigint NOT NULL DEFAULT pg_catalog.txid_current(),
    n    bigint NOT NULL DEFAULT pg_catalog.pg_wal_lsn_diff(pg_catalog.pg_current_wal_insert_lsn(), '0/0'),
    at   timestamptz NOT NULL DEFAULT pg_catalog.clock_timestamp(),
    op   text NOT NULL,
    key  text[],
    old  jsonb,
    by   text
);
CREATE INDEX ON syncunit.log (tap, txid);

-- A source is told a position only once that is committed. Until then, the one before it counts.
CREATE TABLE syncunit.feed (
    feed      text PRIMARY KEY,
    owner     regrole NOT NULL,
    source    text NOT NULL,
    via       text NOT NULL,
    position  jsonb,
    committed jsonb,
    stored_by bigint
);

CREATE TABLE syncunit.watch (
    entity     text,
    table_id   int,
    owner      regrole NOT NULL,
    own_tap    jsonb NOT NULL,
    source_taps jsonb NOT NULL,
    is_history boolean NOT NULL,
    feed       text,
    seen       jsonb NOT NULL,
    basis      jsonb,
    PRIMARY KEY (entity, table_id)
);

-- The rows that the next run must look at. Those with an "n" are the marks of edits made here.
CREATE TABLE syncunit.pending (
    entity   text NOT NULL,
    table_id int NOT NULL,
    op       text NOT NULL,
    key      text NOT NULL,
    n        bigint,
    old      jsonb,
    at       timestamptz,
    by       text,
    tap      bigint
);
CREATE INDEX ON syncunit.pending (entity, table_id);

-- The changes that a history's capture has brought, until they are in its table. "at" is in microseconds.
CREATE TABLE syncunit.event (
    entity   text,
    table_id int,
    seq      bigint,
    op       text NOT NULL,
    lsn      bigint,
    at       bigint NOT NULL,
    old      text,
    new      text,
    note     text,
    PRIMARY KEY (entity, table_id, seq)
);

-- Under a publication FOR ALL TABLES, no row could be deleted from a table without a key.
ALTER TABLE syncunit.reserved_id REPLICA IDENTITY FULL;
ALTER TABLE syncunit.id_meaning REPLICA IDENTITY FULL;
ALTER TABLE syncunit.dependency REPLICA IDENTITY FULL;
ALTER TABLE syncunit.ordering REPLICA IDENTITY FULL;
ALTER TABLE syncunit.applied_change REPLICA IDENTITY FULL;
ALTER TABLE syncunit.applied_table REPLICA IDENTITY FULL;
ALTER TABLE syncunit.applied_row REPLICA IDENTITY FULL;
ALTER TABLE syncunit.log REPLICA IDENTITY FULL;
ALTER TABLE syncunit.pending REPLICA IDENTITY FULL;
