-- This database as a node of a tree. Only the extension's owner writes these tables.

-- At most one row. Each call that touches the tree updates it first, and so takes its turn.
CREATE TABLE syncunit.tree (
    is_one     boolean PRIMARY KEY DEFAULT true CHECK (is_one),
    owner      regrole NOT NULL,
    node       text,
    nodes_seen bigint NOT NULL DEFAULT 0,
    identity   text
);

CREATE TABLE syncunit.node (
    node    text PRIMARY KEY,
    parent  text,
    number  int NOT NULL,
    listed  boolean NOT NULL,
    removed boolean NOT NULL,
    -- These two do not travel.
    server  text,
    login   regrole
);

CREATE TABLE syncunit.route (
    entity      text PRIMARY KEY,
    direction   text NOT NULL,
    node_column text,
    on_conflict text NOT NULL,
    max_deletes bigint
);

CREATE TABLE syncunit.routed_table (
    table_id int PRIMARY KEY,
    entity   text NOT NULL,
    tap      bigint NOT NULL,
    basis    jsonb NOT NULL
);

CREATE SEQUENCE syncunit.link_id AS int;
CREATE SEQUENCE syncunit.outgoing_turn;
CREATE SEQUENCE syncunit.conflict_id;

CREATE TABLE syncunit.link (
    link_id      int PRIMARY KEY,
    node         text NOT NULL,
    is_parent    boolean NOT NULL,
    state        jsonb NOT NULL,
    sent         bigint NOT NULL DEFAULT 0,
    acknowledged bigint NOT NULL DEFAULT 0,
    received     bigint NOT NULL DEFAULT 0,
    last_export_at  timestamptz,
    last_import_at  timestamptz
);

-- A row for each row of the routed tables. Its digest stands for the old values.
CREATE TABLE syncunit.routed_row (
    table_id int,
    key      text COLLATE "C",
    digest   bigint NOT NULL,
    size     bigint NOT NULL,
    address  text,
    holders  int[] NOT NULL,
    keepers  text NOT NULL,
    cells    bytea,
    PRIMARY KEY (table_id, key)
);

-- The rows that a neighbour has not acknowledged. Their values are read when they are sent.
CREATE TABLE syncunit.outgoing (
    link_id  int,
    table_id int,
    key      text COLLATE "C",
    turn     bigint NOT NULL,
    intent   text NOT NULL,
    number   bigint,
    digests  bigint[] NOT NULL,
    conflict_id bigint,
    cells    bytea,
    sent     bytea[],
    is_ruling boolean NOT NULL DEFAULT false,
    PRIMARY KEY (link_id, table_id, key)
);
CREATE INDEX ON syncunit.outgoing (link_id, number, turn) WHERE intent <> 'mute';

-- The rows that have arrived and are not in their tables yet.
CREATE TABLE syncunit.incoming (
    link_id     int,
    table_id    int,
    key         text COLLATE "C",
    shown_key   jsonb NOT NULL,
    intent      text NOT NULL,
    version     jsonb,
    keepers     text,
    digests     bigint[],
    arrived_at  timestamptz NOT NULL DEFAULT pg_catalog.clock_timestamp(),
    is_held     boolean NOT NULL DEFAULT false,
    conflict_id bigint,
    reason      text,
    is_aside    boolean NOT NULL DEFAULT false,
    is_ruling   boolean NOT NULL DEFAULT false,
    PRIMARY KEY (table_id, key, link_id)
);
CREATE INDEX ON syncunit.incoming (conflict_id) WHERE conflict_id IS NOT NULL;
CREATE INDEX ON syncunit.incoming (link_id) WHERE is_aside AND NOT is_held;

-- The large values of the rows in syncunit.incoming, whose versions have only their stand-ins.
CREATE TABLE syncunit.piece (
    link_id  int,
    stand_in text COLLATE "C",
    number   int,
    packed   bytea NOT NULL,
    PRIMARY KEY (link_id, stand_in, number)
);
ALTER TABLE syncunit.piece ALTER packed SET STORAGE EXTERNAL;

-- A loss that the guard holds is one conflict for all of its rows, and has an empty key.
CREATE TABLE syncunit.conflict (
    conflict_id bigint PRIMARY KEY,
    entity      text NOT NULL,
    table_name  regclass NOT NULL,
    key         jsonb NOT NULL,
    node        text NOT NULL,
    here        jsonb,
    there       jsonb,
    outcome     text NOT NULL,
    reason      text NOT NULL,
    detected_at timestamptz NOT NULL DEFAULT pg_catalog.clock_timestamp(),
    resolved_at timestamptz,
    resolved_by text
);
CREATE INDEX ON syncunit.conflict (conflict_id) WHERE outcome = 'held' AND key = '{}';
