-- A published table without a replica identity refuses updates and deletes, so it leaves the publication.
DECLARE
    helpless regclass;
BEGIN
    IF TG_TAG = 'ALTER PUBLICATION' THEN RETURN; END IF;
    FOR helpless IN
        WITH RECURSIVE tree(root, oid) AS (
            SELECT r.prrelid, r.prrelid FROM pg_publication_rel r JOIN pg_publication p ON p.oid = r.prpubid WHERE p.pubname = {text}
            UNION ALL
            SELECT root, inhrelid FROM tree JOIN pg_inherits ON inhparent = tree.oid JOIN pg_class c ON c.oid = inhrelid AND c.relispartition)
        SELECT DISTINCT root FROM tree JOIN pg_class c ON c.oid = tree.oid WHERE c.relkind = 'r' AND NOT {has_identity}
    LOOP
        EXECUTE format('ALTER PUBLICATION %I DROP TABLE ONLY %s', {text}, helpless);
    END LOOP;
END
