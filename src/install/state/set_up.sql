-- The tables that hold the set-up.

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
    file_mappings jsonb NOT NULL,
    settings      jsonb NOT NULL DEFAULT '{}',
    label_settings jsonb,
    -- Version 0.1.0 has stored it, under which capture meant local_edits => 'warn'.
    predates_base boolean DEFAULT true,
    after_apply   text,
    approvals     int NOT NULL DEFAULT 0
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
    with_heirs     boolean NOT NULL DEFAULT false,
    filter_settings jsonb,
    source_filter_settings jsonb,
    compared       text[],
    stamps         text[] NOT NULL DEFAULT '{}',
    predates_base  boolean NOT NULL DEFAULT true,
    fill           jsonb NOT NULL DEFAULT '{}',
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
-- Only one index starts with table_id. Under outdated statistics, the planner might otherwise look for an id through the wrong one.
CREATE INDEX ON syncunit.reserved_id (entity, table_id);
CREATE INDEX ON syncunit.reserved_id (table_id, id);

-- Which id here stands for which id at a source.
CREATE TABLE syncunit.id_memory (
    table_id     int,
    entity       text,
    origin       text,
    version      bigint NOT NULL,
    epoch        bigint NOT NULL,
    stretches    bytea NOT NULL,
    issuer       text,
    shared_up_to bigint,
    PRIMARY KEY (table_id, entity, origin)
);

CREATE TABLE syncunit.reference (
    owner        regrole NOT NULL,
    from_table   regclass NOT NULL,
    from_columns text[] NOT NULL,
    to_table     regclass NOT NULL,
    to_columns   text[] NOT NULL,
    condition    text NOT NULL DEFAULT '',
    path         text NOT NULL DEFAULT '',
    pattern      text NOT NULL DEFAULT '',
    in_array     boolean NOT NULL DEFAULT false,
    is_translated boolean NOT NULL DEFAULT false,
    PRIMARY KEY (owner, from_table, from_columns, to_table, condition, path, pattern)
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

-- Under a publication FOR ALL TABLES, no row could be deleted from a table without a key.
ALTER TABLE syncunit.reserved_id REPLICA IDENTITY FULL;
