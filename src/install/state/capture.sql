-- The tables of change capture.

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
ALTER TABLE syncunit.log REPLICA IDENTITY FULL;
ALTER TABLE syncunit.pending REPLICA IDENTITY FULL;

-- The highest number that each history has given an event. A sequence for all would let one owner use up another's.
CREATE TABLE syncunit.last_event (
    table_id int PRIMARY KEY,
    seq      bigint NOT NULL
);
