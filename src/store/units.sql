-- The rows of syncunit.stored_unit.
SELECT {first} + h.unit AS unit_id, {run}::int8 AS run_id, h.entity, h.key, h.label, h.change, h.inserts, h.updates, h.deletes,
       coalesce(q.requires, '{}') AS requires, coalesce(r.status, 'ready') AS status, r.reason
FROM {heads} h
LEFT JOIN (SELECT p.unit, array_agg(DISTINCT {first} + q.unit) AS requires
           FROM {edges} e JOIN {members} p ON p.id = e.id JOIN {members} q ON q.id = e.needs
           WHERE e.kind NOT IN ('warns', 'blocks', 'orders') AND p.unit <> q.unit GROUP BY p.unit) q ON q.unit = h.unit
LEFT JOIN (SELECT DISTINCT ON (unit) unit, status, reason FROM {reasons} ORDER BY unit, rank, id) r ON r.unit = h.unit
