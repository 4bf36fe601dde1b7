-- The rows of syncunit.stored_unit.
SELECT c.unit AS unit_id, {run}::int8 AS run_id, h.entity, h.key, h.label, h.change,
       c.inserts, c.updates, c.deletes, coalesce(q.requires, '{}') AS requires,
       coalesce(r.status, 'ready') AS status, r.reason
FROM (SELECT unit,
             count(*) FILTER (WHERE op = 'insert') AS inserts,
             count(*) FILTER (WHERE op = 'update') AS updates,
             count(*) FILTER (WHERE op = 'delete') AS deletes
      FROM {all} GROUP BY unit) c
JOIN {heads} h ON {first} + h.unit = c.unit
LEFT JOIN (SELECT p.unit, array_agg(DISTINCT q.unit) AS requires
           FROM {edges} e JOIN {all} p ON p.id = e.id JOIN {all} q ON q.id = e.needs
           WHERE e.kind = 'requires' AND p.unit <> q.unit
           GROUP BY p.unit) q ON q.unit = c.unit
LEFT JOIN (SELECT DISTINCT ON (unit) unit, status, reason FROM {reasons} ORDER BY unit, rank, id) r ON r.unit = c.unit
