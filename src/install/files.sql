-- Linked files. Each "file" column holds one of the types of src/model/files.rs.

CREATE TABLE syncunit.stored_file (
    run_id    bigint NOT NULL,
    unit_id   bigint NOT NULL,
    change_id bigint NOT NULL,
    file      jsonb NOT NULL
);
CREATE INDEX ON syncunit.stored_file (run_id, unit_id);

-- The files that an apply put in the place of others.
CREATE TABLE syncunit.applied_file (
    run_id    bigint NOT NULL,
    apply_id  bigint NOT NULL,
    change_id bigint NOT NULL,
    file      jsonb NOT NULL
);
CREATE INDEX ON syncunit.applied_file (apply_id);

CREATE TABLE syncunit.brought_file (
    location text PRIMARY KEY,
    hash     text NOT NULL,
    file     jsonb NOT NULL,
    -- A column that is no longer linked has named it.
    spared   boolean NOT NULL DEFAULT false
);
CREATE INDEX ON syncunit.brought_file (hash);

ALTER TABLE syncunit.stored_file REPLICA IDENTITY FULL;
ALTER TABLE syncunit.applied_file REPLICA IDENTITY FULL;

CREATE FUNCTION syncunit_link_files(
    entity text, table_name regclass, column_name text, on_collision text DEFAULT NULL)
RETURNS void
AS 'MODULE_PATHNAME' LANGUAGE c;

CREATE FUNCTION syncunit_unlink_files(entity text, table_name regclass, column_name text)
RETURNS void
AS 'MODULE_PATHNAME' LANGUAGE c;

CREATE FUNCTION syncunit_map_files(
    entity text, source_prefix text DEFAULT NULL, prefix text DEFAULT NULL,
    source_root text DEFAULT NULL, root text DEFAULT NULL)
RETURNS void
AS 'MODULE_PATHNAME' LANGUAGE c;

CREATE FUNCTION syncunit_unmap_files(entity text, source_prefix text DEFAULT NULL)
RETURNS void
AS 'MODULE_PATHNAME' LANGUAGE c;

-- The two that a destination calls at its source.
CREATE FUNCTION syncunit.file_stats(root text, paths text[], with_hashes boolean)
RETURNS jsonb
AS 'MODULE_PATHNAME', 'syncunit_file_stats' LANGUAGE c;

CREATE FUNCTION syncunit.file_chunk(root text, path text, start bigint)
RETURNS bytea
AS 'MODULE_PATHNAME', 'syncunit_file_chunk' LANGUAGE c;
