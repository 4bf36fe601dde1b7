-- The tables that hold runs, applies and undo data.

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

-- When a run's report or export was made. Rows are only added, so that making one waits for nobody.
CREATE TABLE syncunit.shown_run (
    run_id   bigint NOT NULL,
    shown_at timestamptz NOT NULL
);
CREATE INDEX ON syncunit.shown_run (run_id);
ALTER TABLE syncunit.shown_run REPLICA IDENTITY FULL;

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
    rows_kept      bigint NOT NULL DEFAULT 0,
    units_kept     bigint NOT NULL DEFAULT 0,
    base           jsonb,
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
    reason   text,
    plain_reason  text,
    reason_tables regclass[],
    changed  text,
    -- How many of its changes write nothing, and record a choice.
    settled  bigint NOT NULL DEFAULT 0,
    remarks  text
);
CREATE INDEX ON syncunit.stored_unit (run_id);

-- A row stands for a stretch: its change, and the `more` changes with the next ids. They differ only in their keys.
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
    pool       int NOT NULL,
    changed    text,
    is_written boolean NOT NULL DEFAULT true,
    more       int NOT NULL DEFAULT 0,
    more_keys  json[]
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

-- A row also stands for the dependencies in its arrays, which are like it in all else.
CREATE TABLE syncunit.stored_dependency (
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
    -- The change would revert an edit made here, which an overwrite may do.
    local_edit      boolean NOT NULL,
    cause           text,
    more_changes    bigint[],
    more_needs      bigint[],
    more_reasons    text[]
);
CREATE INDEX ON syncunit.stored_dependency (run_id, unit_id);

-- A large compare writes many of these arrays, and lz4 packs them faster than the default compression.
DO $lz4$
BEGIN
    ALTER TABLE syncunit.stored_change ALTER more_keys SET COMPRESSION lz4;
    ALTER TABLE syncunit.stored_dependency ALTER more_changes SET COMPRESSION lz4, ALTER more_needs SET COMPRESSION lz4,
                                           ALTER more_reasons SET COMPRESSION lz4;
EXCEPTION WHEN feature_not_supported THEN
END
$lz4$;

-- The edges that want the other change written earlier, and how much so. They give a plan its steps.
CREATE TABLE syncunit.ordering (
    run_id          bigint NOT NULL,
    unit_id         bigint NOT NULL,
    change_id       bigint NOT NULL,
    needs_change_id bigint NOT NULL,
    timing          bigint NOT NULL
);
CREATE INDEX ON syncunit.ordering (run_id, unit_id);

-- A role's yes to the changes of one unit.
CREATE TABLE syncunit.stored_approval (
    run_id      bigint NOT NULL,
    unit_id     bigint NOT NULL,
    approved_by regrole NOT NULL,
    approved_at timestamptz NOT NULL,
    comment     text,
    -- NULL is all of them. A unit that was only required is approved as far as it was pulled.
    changes     bigint[],
    choices     bytea NOT NULL
);
CREATE INDEX ON syncunit.stored_approval (run_id, unit_id);
ALTER TABLE syncunit.stored_approval REPLICA IDENTITY FULL;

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
    reverts    boolean NOT NULL,
    side_writes jsonb NOT NULL DEFAULT '[]',
    comment    text,
    -- A copy, since the audit trail outlives the run and the roles.
    approvals  jsonb NOT NULL DEFAULT '[]'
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
    reverts   boolean NOT NULL,
    -- The same holds for this many changes with the next ids.
    more      int NOT NULL DEFAULT 0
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

-- Under a publication FOR ALL TABLES, no row could be deleted from a table without a key.
ALTER TABLE syncunit.id_meaning REPLICA IDENTITY FULL;
ALTER TABLE syncunit.stored_dependency REPLICA IDENTITY FULL;
ALTER TABLE syncunit.ordering REPLICA IDENTITY FULL;
ALTER TABLE syncunit.applied_change REPLICA IDENTITY FULL;
ALTER TABLE syncunit.applied_table REPLICA IDENTITY FULL;
ALTER TABLE syncunit.applied_row REPLICA IDENTITY FULL;

-- The large values that an update leaves as they are. The delta table has them, and the earlier row has NULL.
CREATE TABLE syncunit.unchanged_value (
    run_id    bigint,
    unit_id   bigint,
    change_id bigint,
    columns   bigint[] NOT NULL,
    PRIMARY KEY (run_id, unit_id, change_id)
);

-- The large values of syncunit.applied_row, which has NULL in their place. Reading one element of an array reads
-- all of it, and a bytea's text is twice its size.
CREATE TABLE syncunit.applied_value (
    run_id    bigint,
    apply_id  bigint,
    change_id bigint,
    position  bigint,
    side      text,
    text      text,
    bytes     bytea,
    PRIMARY KEY (run_id, apply_id, change_id, position, side)
);
