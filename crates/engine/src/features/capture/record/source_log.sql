COMMENT ON SCHEMA syncunit_capture IS 'The keys of changed rows, for databases that follow this one by syncunit';

CREATE TABLE IF NOT EXISTS syncunit_capture.log (
    tap  bigint NOT NULL,
    txid bigint NOT NULL DEFAULT txid_current(),
    at   timestamptz NOT NULL DEFAULT clock_timestamp(),
    op   text NOT NULL,
    key  text[],
    old  jsonb,
    by   text
);

CREATE INDEX IF NOT EXISTS log_index ON syncunit_capture.log (tap, txid);

ALTER TABLE syncunit_capture.log REPLICA IDENTITY FULL;

-- A reader has all entries of the transactions before its horizon. Those before "pruned" are gone.
CREATE TABLE IF NOT EXISTS syncunit_capture.reader (
    name    text,
    tap     bigint,
    role    name NOT NULL,
    since   bigint NOT NULL DEFAULT txid_current(),
    horizon bigint NOT NULL DEFAULT txid_snapshot_xmin(txid_current_snapshot()),
    pruned  bigint NOT NULL DEFAULT 0,
    tokens  bigint[] NOT NULL DEFAULT '{}',
    read_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (name, tap)
);

CREATE OR REPLACE VIEW syncunit_capture.entry WITH (security_barrier) AS
SELECT * FROM syncunit_capture.log
WHERE tap = ANY (ARRAY(SELECT tap FROM syncunit_capture.reader WHERE role = current_user));

-- Keeps a token of this reading, and prunes the log behind its slowest reader.
CREATE OR REPLACE FUNCTION syncunit_capture.acknowledge(reader_name text, has bigint, wants bigint, old_token bigint, new_token bigint)
RETURNS void LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    slowest record;
BEGIN
    LOCK syncunit_capture.reader IN EXCLUSIVE MODE;
    -- A restored dump brings the transaction ids of another server.
    UPDATE syncunit_capture.reader
    SET horizon = least(coalesce(has, horizon), wants), read_at = now(),
        since = least(since, txid_current()), pruned = CASE WHEN pruned > txid_current() THEN 0 ELSE pruned END,
        tokens = (SELECT array_agg(t) FROM unnest(tokens) WITH ORDINALITY u(t, n) WHERE n > cardinality(tokens) - 100 OR t = old_token)
                 || new_token
    WHERE name = reader_name AND pg_has_role(session_user, role, 'MEMBER');
    FOR slowest IN
        SELECT tap, min(horizon) AS horizon FROM syncunit_capture.reader GROUP BY tap HAVING bool_or(name = reader_name)
    LOOP
        DELETE FROM syncunit_capture.log WHERE tap = slowest.tap AND txid < slowest.horizon;
        DELETE FROM syncunit_capture.log WHERE tap = slowest.tap AND txid >= txid_snapshot_xmax(txid_current_snapshot());
        UPDATE syncunit_capture.reader SET pruned = slowest.horizon WHERE tap = slowest.tap AND pruned < slowest.horizon;
    END LOOP;
END
$$;

REVOKE EXECUTE ON FUNCTION syncunit_capture.acknowledge FROM PUBLIC
