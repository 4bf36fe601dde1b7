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
