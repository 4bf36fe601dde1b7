DECLARE
    unused regclass;
BEGIN
    FOR unused IN
        WITH RECURSIVE wanted(oid) AS (
            SELECT to_regclass(name)::oid FROM unnest({tables}) name
            UNION
            SELECT inhrelid FROM wanted JOIN pg_inherits ON inhparent = wanted.oid)
        SELECT r.prrelid FROM pg_publication_rel r JOIN pg_publication p ON p.oid = r.prpubid WHERE p.pubname = {text}
        EXCEPT TABLE wanted
    LOOP
        EXECUTE format('ALTER PUBLICATION %I DROP TABLE ONLY %s', {text}, unused);
    END LOOP;
END
