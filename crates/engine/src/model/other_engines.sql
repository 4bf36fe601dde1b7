-- Those of the relations that are a foreign table of another wrapper than postgres_fdw, or read one as a view or a parent.
WITH RECURSIVE reads(root, oid) AS (
    SELECT oid, oid FROM unnest({relations}::oid[]) oid
    UNION
    SELECT root, below FROM reads, LATERAL (
        SELECT inhrelid FROM pg_inherits WHERE inhparent = reads.oid
        UNION ALL
        SELECT refobjid FROM pg_rewrite r JOIN pg_depend d ON (d.classid, d.objid) = (r.tableoid, r.oid)
        WHERE (ev_class, ev_type, refclassid) = (reads.oid, '1', 'pg_class'::regclass)) b(below))
SELECT DISTINCT root::int8 AS oid
FROM reads
JOIN pg_foreign_table ON ftrelid = reads.oid
JOIN pg_foreign_server s ON s.oid = ftserver
JOIN pg_foreign_data_wrapper w ON w.oid = srvfdw AND fdwname <> 'postgres_fdw'
