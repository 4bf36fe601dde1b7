DO $$
DECLARE
    writers text[];
    give_up timestamptz := clock_timestamp() + nullif(current_setting('lock_timeout')::interval, '0');
BEGIN
    LOOP
        -- Only the transactions that the first look finds are waited for.
        SELECT coalesce(array_agg(virtualtransaction), '{}') INTO writers FROM pg_locks
        WHERE relation = {table}::oid AND granted AND pid IS DISTINCT FROM pg_backend_pid()
          AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
          AND mode NOT IN ('AccessShareLock', 'RowShareLock', 'ShareLock', 'SIReadLock')
          AND (writers IS NULL OR virtualtransaction = ANY (writers));
        EXIT WHEN writers = '{}';
        IF clock_timestamp() > give_up THEN
            RAISE lock_not_available USING MESSAGE = 'canceling statement due to lock timeout';
        END IF;
        PERFORM pg_sleep(0.02);
    END LOOP;
END
$$
