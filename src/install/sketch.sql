-- What a compare calls for each row, here and at a source that has the extension.

CREATE FUNCTION syncunit.sketch_add(internal, bigint, int, int, int, VARIADIC "any") RETURNS internal
AS 'MODULE_PATHNAME', 'syncunit_sketch_add' LANGUAGE c IMMUTABLE PARALLEL SAFE;

CREATE FUNCTION syncunit.sketch_combine(internal, internal) RETURNS internal
AS 'MODULE_PATHNAME', 'syncunit_sketch_combine' LANGUAGE c IMMUTABLE PARALLEL SAFE;

CREATE FUNCTION syncunit.sketch_write(internal) RETURNS bytea
AS 'MODULE_PATHNAME', 'syncunit_sketch_write' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION syncunit.sketch_read(bytea, internal) RETURNS internal
AS 'MODULE_PATHNAME', 'syncunit_sketch_read' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;

-- The first key_columns values are the key, which the cells carry in key_words times eight bytes.
CREATE AGGREGATE syncunit.sketch(seed bigint, size int, key_columns int, key_words int, VARIADIC "any") (
    SFUNC = syncunit.sketch_add, STYPE = internal, FINALFUNC = syncunit.sketch_write,
    COMBINEFUNC = syncunit.sketch_combine, SERIALFUNC = syncunit.sketch_write, DESERIALFUNC = syncunit.sketch_read,
    PARALLEL = SAFE);

-- Both return the sketch folded to that size. It is kept until the transaction ends.
CREATE FUNCTION syncunit.keep_sketch(sketch bytea, size int) RETURNS bytea
AS 'MODULE_PATHNAME', 'syncunit_keep_sketch' LANGUAGE c PARALLEL RESTRICTED;

CREATE FUNCTION syncunit.kept_sketch(size int) RETURNS bytea
AS 'MODULE_PATHNAME', 'syncunit_kept_sketch' LANGUAGE c PARALLEL RESTRICTED;

CREATE FUNCTION syncunit.row_hash(seed bigint, VARIADIC "any") RETURNS bigint
AS 'MODULE_PATHNAME', 'syncunit_row_hash' LANGUAGE c IMMUTABLE PARALLEL SAFE;

CREATE FUNCTION syncunit.count_row() RETURNS boolean
AS 'MODULE_PATHNAME', 'syncunit_count_row' LANGUAGE c PARALLEL SAFE;
