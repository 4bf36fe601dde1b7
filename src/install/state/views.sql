-- From here on, nothing that others have put into the extension's schema can stand in for a built-in.
SET LOCAL search_path = pg_catalog, pg_temp;

CREATE FUNCTION syncunit.can_select(table_name regclass) RETURNS boolean
LANGUAGE sql STABLE PARALLEL SAFE
RETURN EXISTS (
    SELECT FROM pg_class c
    WHERE c.oid = table_name
      AND has_table_privilege(c.oid, 'SELECT')
      AND has_schema_privilege(c.relnamespace, 'USAGE')
      AND NOT row_security_active(c.oid));

-- From PostgreSQL 16 on, a role can be a member in name only, as whoever created the other one is.
CREATE FUNCTION syncunit.is_member(role regrole) RETURNS boolean
LANGUAGE sql STABLE PARALLEL SAFE
RETURN pg_has_role(role, 'USAGE')
    OR pg_has_role(role, CASE WHEN current_setting('server_version_num')::int < 160000 THEN 'MEMBER' ELSE 'SET' END);

-- The last word on each change that was ever applied. It counts through a stretch with array_fill, since the planner
-- would expect 1000 rows of a generate_series, and have users' queries compiled for that.
CREATE VIEW syncunit.last_applied AS
SELECT DISTINCT ON (1, 2, 3) run_id, unit_id, change_id + place - 1 AS change_id, apply_id, written, rewritten, reverts
FROM syncunit.applied_change, unnest(array_fill(0, ARRAY[more + 1])) WITH ORDINALITY s(zero, place)
ORDER BY 1, 2, 3, apply_id DESC;

CREATE VIEW syncunit.each_change AS
SELECT c.change_id + k.place - 1 AS change_id, c.run_id, c.unit_id, c.table_name, c.op, coalesce(k.key::jsonb, c.key) AS key,
       c.status, c.reason, c.changed
FROM syncunit.stored_change c, unnest(NULL::json || c.more_keys) WITH ORDINALITY k(key, place);

-- A unit's label and reason can come from any table of its entity. Cascaded rows have negative ids.
CREATE VIEW syncunit.unit WITH (security_barrier) AS
SELECT u.unit_id, u.run_id, u.entity, u.key, u.label, u.change, u.inserts, u.updates, u.deletes, u.requires,
       (SELECT CASE count(*)
                   WHEN 0 THEN u.status
                   WHEN u.inserts + u.updates + u.deletes + u.settled THEN 'applied'
                   ELSE 'partial'
               END
        FROM syncunit.last_applied a
        WHERE (a.run_id, a.unit_id) = (u.run_id, u.unit_id) AND a.change_id > 0 AND NOT a.reverts) AS status,
       CASE WHEN u.plain_reason IS NULL THEN u.reason
            WHEN EXISTS (SELECT FROM unnest(u.reason_tables) t WHERE NOT syncunit.can_select(t)) THEN u.plain_reason
            ELSE u.reason END AS reason,
       u.changed
FROM syncunit.stored_unit u
WHERE NOT EXISTS (
    SELECT FROM syncunit.run_table t
    WHERE (t.run_id, t.entity) = (u.run_id, u.entity) AND NOT syncunit.can_select(t.table_name));

CREATE VIEW syncunit.change WITH (security_barrier) AS
SELECT c.change_id, c.run_id, c.unit_id, c.table_name, c.op, c.key,
       -- A stretch has at most 128 changes.
       CASE WHEN (SELECT NOT a.reverts FROM syncunit.applied_change a
                  WHERE (a.run_id, a.unit_id) = (c.run_id, c.unit_id) AND a.change_id BETWEEN c.change_id - 127 AND c.change_id
                    AND a.change_id + a.more >= c.change_id
                  ORDER BY a.apply_id DESC LIMIT 1)
            THEN 'applied' ELSE c.status END AS status,
       c.reason, c.changed
FROM syncunit.each_change c
WHERE c.table_name::oid = ANY (ARRAY(
    SELECT t.table_name::oid FROM syncunit.entity_table t WHERE syncunit.can_select(t.table_name)));

CREATE VIEW syncunit.dependency WITH (security_barrier) AS
SELECT d.run_id, e.change_id, e.needs_change_id, d.kind, d.constraint_name, e.reason, d.unit_id, d.table_name,
       d.production, d.local_edit, d.cause
FROM syncunit.stored_dependency d,
     unnest(d.change_id || d.more_changes, d.needs_change_id || d.more_needs, d.reason || d.more_reasons) e(change_id, needs_change_id, reason)
WHERE d.table_name::oid = ANY (ARRAY(
    SELECT t.table_name::oid FROM syncunit.entity_table t WHERE syncunit.can_select(t.table_name)));

-- A run's rows never change, so only a choice of syncunit_settle can make a unit write something else.
CREATE VIEW syncunit.unit_choices AS
SELECT run_id, unit_id,
       (SELECT sha256(convert_to(coalesce(string_agg(change_id || ' ' || account, ' ' ORDER BY change_id), ''), 'UTF8'))
        FROM syncunit.account a WHERE (a.run_id, a.unit_id) = (u.run_id, u.unit_id)) AS choices
FROM syncunit.stored_unit u;

CREATE VIEW syncunit.approval WITH (security_barrier) AS
SELECT run_id, unit_id, a.approved_by, a.approved_at, a.comment, a.changes,
       a.choices = c.choices AND EXISTS (SELECT FROM pg_catalog.pg_roles r WHERE r.oid = a.approved_by::oid) AS holds
FROM syncunit.stored_approval a
JOIN syncunit.unit_choices c USING (run_id, unit_id)
JOIN syncunit.unit USING (run_id, unit_id);

-- Units are counted in the last run that read the whole entity: one of some keys proves nothing.
-- An error can quote a row of any table that a trigger writes.
CREATE VIEW syncunit.entity_status WITH (security_barrier) AS
SELECT e.entity, r.run_id AS last_run_id, r.started_at AS last_compare_at,
       a.apply_id AS last_apply_id, a.applied_at AS last_apply_at,
       CASE WHEN f.error IS NULL OR syncunit.is_member(e.owner) THEN f.error
            ELSE 'the sync failed; members of ' || e.owner::text || ' can see why' END AS last_error,
       f.failed_at AS last_error_at, u.units_waiting, u.units_blocked,
       r.units_kept, u.units_in_conflict, u.units_unknown
FROM syncunit.entity e
LEFT JOIN syncunit.failure f USING (entity)
LEFT JOIN LATERAL (
    SELECT r.run_id, r.started_at, t.units_kept FROM syncunit.run r JOIN syncunit.run_table t USING (run_id)
    WHERE t.entity = e.entity AND e.entity = ANY (r.entities) AND t.whole
      AND t.table_id = (SELECT min(table_id) FROM syncunit.entity_table WHERE table_name = e.main_table)
    ORDER BY r.run_id DESC LIMIT 1) r ON true
LEFT JOIN LATERAL (
    SELECT apply_id, applied_at FROM syncunit.apply WHERE e.entity = ANY (entities) AND owner = e.owner
    ORDER BY apply_id DESC LIMIT 1) a ON true
LEFT JOIN LATERAL (
    SELECT count(*) FILTER (WHERE u.status <> 'blocked') AS units_waiting,
           count(*) FILTER (WHERE u.status = 'blocked') AS units_blocked,
           count(*) FILTER (WHERE u.unit_id IN (
               SELECT unit_id FROM syncunit.stored_dependency d WHERE d.run_id = r.run_id AND d.local_edit)) AS units_in_conflict,
           count(*) FILTER (WHERE u.unit_id IN (
               SELECT unit_id FROM syncunit.stored_dependency d WHERE d.run_id = r.run_id AND d.cause = 'unknown')) AS units_unknown
    FROM syncunit.stored_unit u
    WHERE (u.run_id, u.entity) = (r.run_id, e.entity) AND u.inserts + u.updates + u.deletes + u.settled > (
        SELECT count(*) FROM syncunit.last_applied a
        WHERE (a.run_id, a.unit_id) = (u.run_id, u.unit_id) AND a.change_id > 0 AND NOT a.reverts)) u ON r.run_id IS NOT NULL
WHERE syncunit.is_member(e.owner) OR NOT EXISTS (
    SELECT FROM syncunit.entity_table t WHERE t.entity = e.entity AND NOT syncunit.can_select(t.table_name));

-- The capture's log is sorted by neighbour at each export and import. Until then, its keys count for all that
-- they may go to.
CREATE VIEW syncunit.neighbour AS
SELECT l.node, l.is_parent, n.server, l.sent, l.acknowledged,
       (SELECT count(*) FROM (
            SELECT o.table_id, o.key FROM syncunit.outgoing o WHERE o.link_id = l.link_id AND o.intent <> 'mute'
            UNION
            SELECT t.table_id, g.key::text
            FROM syncunit.route r JOIN syncunit.routed_table t USING (entity) JOIN syncunit.log g USING (tap)
            WHERE r.direction <> CASE WHEN l.is_parent THEN 'down' ELSE 'up' END) k) AS waiting,
       l.received,
       (SELECT count(*) FROM syncunit.incoming i WHERE i.link_id = l.link_id AND NOT i.is_held) AS waiting_here,
       (SELECT count(*) FROM syncunit.incoming i WHERE i.link_id = l.link_id AND i.is_held) AS held,
       l.last_export_at, l.last_import_at
FROM syncunit.link l JOIN syncunit.node n USING (node);

CREATE VIEW syncunit.waiting_here WITH (security_barrier) AS
SELECT l.node, t.entity, t.table_name, i.shown_key AS key, i.version AS there, i.arrived_at, i.reason
FROM syncunit.incoming i JOIN syncunit.link l USING (link_id)
JOIN syncunit.routed_table r USING (table_id) JOIN syncunit.entity_table t USING (table_id, entity)
WHERE NOT i.is_held AND syncunit.can_select(t.table_name);

CREATE VIEW syncunit.file WITH (security_barrier) AS
SELECT f.run_id, f.unit_id, f.change_id, c.table_name, f.file ->> 'column' AS column_name,
       f.file #>> '{place,reference}' AS reference,
       CASE WHEN f.file -> 'old' = 'null' THEN 'copy' WHEN f.file #> '{old,hash}' = f.file #> '{wanted,hash}' THEN 'keep'
            ELSE 'replace' END AS action,
       (f.file #> '{wanted,size}')::bigint AS size, f.file #>> '{wanted,hash}' AS hash,
       (f.file #>> '{old,size}')::bigint AS old_size, f.file #>> '{old,hash}' AS old_hash
FROM syncunit.stored_file f,
     LATERAL (SELECT * FROM syncunit.stored_change c WHERE c.change_id <= f.change_id ORDER BY c.change_id DESC LIMIT 1) c
WHERE f.change_id <= c.change_id + c.more AND syncunit.can_select(c.table_name);

-- What a database that has this one as its source reads, to find out whether this one is its clone.
CREATE VIEW syncunit.base_version WITH (security_barrier) AS
SELECT b.token, b.version
FROM syncunit.base b JOIN syncunit.entity_table t USING (table_id, entity)
WHERE syncunit.can_select(t.table_name);
