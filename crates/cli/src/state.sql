-- What the command has beside the tables that it shares with the extension.

CREATE TABLE syncunit.command (
    version     text PRIMARY KEY,
    -- This table's OID as a bare number, by which a restored dump shows itself.
    own_oid     bigint NOT NULL
);

-- Each set-up file as it was last imported.
CREATE TABLE syncunit.imported (
    set_up    text NOT NULL,
    entities  text[] NOT NULL,
    -- The last run before that. NULL once something else has changed the set-up.
    after_run bigint
);
ALTER TABLE syncunit.imported REPLICA IDENTITY FULL;

-- The calls of syncunit.move_base that scripts have made. SQL cannot edit a base, so the command's next call makes these moves.
CREATE TABLE syncunit.base_move (
    turn      bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    arguments text[] NOT NULL
);

CREATE FUNCTION syncunit.move_base(entity text, table_name text, origin text, layout text, moves text) RETURNS void
BEGIN ATOMIC
    INSERT INTO syncunit.base_move (arguments) VALUES (ARRAY[entity, table_name, origin, layout, moves]);
END;

CREATE FUNCTION syncunit.sequence_state(sequence regclass, OUT last_value bigint, OUT is_called boolean)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF has_sequence_privilege(sequence, 'SELECT') THEN
        EXECUTE format('SELECT last_value, is_called FROM %s', sequence) INTO last_value, is_called;
    ELSIF has_sequence_privilege(sequence, 'USAGE') AND pg_sequence_last_value(sequence) IS NOT NULL THEN
        SELECT pg_sequence_last_value(sequence), true INTO last_value, is_called;
    ELSIF has_sequence_privilege(sequence, 'USAGE, UPDATE') THEN
        -- Nothing else tells this role where the sequence stands.
        SELECT nextval(sequence), true INTO last_value, is_called;
    ELSE
        RAISE insufficient_privilege USING
            MESSAGE = format('permission denied for sequence %s', sequence),
            HINT = format('GRANT SELECT, UPDATE ON SEQUENCE %s TO %I, or set sequences = false for its table.', sequence, current_user);
    END IF;
END
$$;

-- Default privileges may have opened the new schemas to other roles, such as a service's public API.
DO $revoke$
DECLARE
    statement text;
BEGIN
    FOR statement IN
        SELECT DISTINCT format('REVOKE ALL ON SCHEMA %I FROM %s', nspname, CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END)
        FROM pg_namespace, aclexplode(nspacl)
        WHERE nspname IN ('syncunit', 'syncunit_delta', 'syncunit_before', 'syncunit_tap') AND grantee <> nspowner
    LOOP
        EXECUTE statement;
    END LOOP;
END
$revoke$;

INSERT INTO syncunit.command VALUES ({version}, 'syncunit.command'::regclass::int8);
