-- The rows of syncunit.stored_unit. A reason has each topic once, the worst first, with its count and with its first
-- change as the example. The plain reason lacks all that comes from tables outside the unit's entity. `remarks` has the first
-- topics as `Remark`s.
WITH topic AS (
    SELECT DISTINCT ON (unit, rank, topic) unit, rank, topic, id, unit_status, reason, named_reason, units, names, gist,
           tables || max(tables) OVER alike AS tables, count(*) OVER alike AS changes, sum(users) OVER alike AS users,
           max(users_of) OVER alike AS users_of, bool_or(has_more_users) OVER alike AS has_more_users
    FROM {remarks} WHERE unit_status IS NOT NULL
    WINDOW alike AS (PARTITION BY unit, rank, topic)
    ORDER BY unit, rank, topic, id
), numbered AS (
    SELECT *, row_number() OVER (PARTITION BY unit ORDER BY rank, id, topic) AS place,
           count(*) OVER (PARTITION BY unit) AS topics,
           CASE WHEN changes > 1 THEN changes || ' changes' END AS counted
    FROM topic
), worded AS (
    SELECT unit, place, topics, unit_status, tables, users,
           concat(coalesce(named_reason, reason),
                  CASE WHEN units IS NOT NULL THEN (
                      SELECT string_agg(concat('unit ', {first} + u, name), ', ') FROM unnest(units, names) n(u, name)) END,
                  ' (' || nullif(concat_ws(', ', counted, CASE WHEN users > 1 OR users = 1 AND topics > 1 THEN concat(
                      CASE WHEN has_more_users THEN 'at least ' END, users,
                      CASE users WHEN 1 THEN ' row of ' ELSE ' rows of ' END, users_of) END), '') || ')') AS reason,
           concat(reason,
                  CASE WHEN units IS NOT NULL THEN (SELECT string_agg('unit ' || {first} + u, ', ') FROM unnest(units) u) END,
                  ' (' || counted || ')') AS plain_reason,
           CASE WHEN topics > 50 THEN '; and ' || topics - 50 || ' more in syncunit.dependency' END AS rest,
           CASE WHEN place <= 10 THEN gist::jsonb || jsonb_strip_nulls(jsonb_build_object(
               'status', unit_status, 'changes', changes, 'users', users, 'has_more_users', has_more_users,
               'units', CASE WHEN units IS NOT NULL THEN ARRAY(SELECT {first} + u FROM unnest(units) u) END)) END AS remark
    FROM numbered WHERE place <= 50
), verdict AS (
    SELECT unit, min(unit_status COLLATE "C") COLLATE "default" AS status,
           concat(string_agg(reason, '; ' ORDER BY place), min(rest)) AS reason,
           concat(string_agg(plain_reason, '; ' ORDER BY place), min(rest)) AS plain_reason,
           string_to_array(string_agg(array_to_string(tables, ','), ','), ',') AS tables, bool_or(users > 0) AS has_users,
           json_agg(remark ORDER BY place) FILTER (WHERE remark IS NOT NULL)::text AS remarks
    FROM worded GROUP BY unit
), edited AS (
    SELECT unit, CASE WHEN bool_or(changed = 'both') THEN 'both' WHEN bool_or(changed = 'unknown') THEN 'unknown'
                      WHEN min(changed) = max(changed) THEN min(changed) ELSE 'both' END AS changed,
           count(*) FILTER (WHERE is_written = 0 AND status = 'ready') AS settled,
           count(*) FILTER (WHERE is_written = 0) AS unwritten, min(id) FILTER (WHERE is_written = 0) AS first_unwritten
    FROM {stretches} WHERE changed IS NOT NULL GROUP BY unit
)
SELECT {first} + h.unit AS unit_id, {run}::int8 AS run_id, h.entity, h.key, h.label, h.change, h.inserts, h.updates, h.deletes,
       coalesce(q.requires, '{}') AS requires,
       coalesce(v.status, CASE WHEN h.inserts + h.updates + h.deletes + e.settled = 0 THEN 'kept' END, 'ready') AS status,
       coalesce(v.reason, CASE WHEN h.inserts + h.updates + h.deletes = 0
                               THEN n.reason || CASE e.unwritten WHEN 1 THEN '' ELSE ' (' || e.unwritten || ' rows)' END END) AS reason,
       e.changed, coalesce(e.settled, 0) AS settled,
       nullif(v.plain_reason, v.reason) AS plain_reason,
       CASE WHEN v.plain_reason <> v.reason OR v.has_users THEN ARRAY(SELECT DISTINCT unnest(v.tables::oid[]) ORDER BY 1)::regclass[] END AS reason_tables,
       v.remarks
FROM {heads} h
LEFT JOIN (SELECT unit, array_agg({first} + needs ORDER BY needs) AS requires FROM {requirements} GROUP BY unit) q ON q.unit = h.unit
LEFT JOIN verdict v ON v.unit = h.unit
LEFT JOIN edited e ON e.unit = h.unit
LEFT JOIN (SELECT id, reason FROM {stretches} WHERE is_written = 0) n ON n.id = e.first_unwritten
