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
