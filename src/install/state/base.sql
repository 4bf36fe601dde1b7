-- The bases, and what a run keeps of who changed its rows.

CREATE SEQUENCE syncunit.base_id;

CREATE TABLE syncunit.base (
    base_id  bigint PRIMARY KEY,
    table_id int NOT NULL,
    entity   text NOT NULL,
    origin   text NOT NULL,
    -- A random number, by which a source that is a clone of this database shows itself.
    token    bigint NOT NULL,
    version  bigint NOT NULL,
    head     jsonb NOT NULL,
    UNIQUE (table_id, entity, origin)
);

-- Digests do not compress, and a page is read whole, so each stays in its row.
CREATE TABLE syncunit.base_page (
    base_id bigint,
    last    bytea,
    entries bytea NOT NULL,
    PRIMARY KEY (base_id, last)
) WITH (toast_tuple_target = 8160);

-- The entries of a page that have changed since it was written.
CREATE TABLE syncunit.base_patch (
    base_id bigint,
    last    bytea,
    entries bytea NOT NULL,
    PRIMARY KEY (base_id, last)
);

-- Of each change that the source has not made alone.
CREATE TABLE syncunit.account (
    run_id    bigint,
    unit_id   bigint,
    change_id bigint,
    account   text NOT NULL,
    theirs    text[],
    PRIMARY KEY (run_id, unit_id, change_id)
);
