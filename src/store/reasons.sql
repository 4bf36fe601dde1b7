-- One reason for each change that is not ready. The lower its rank, the nearer it is to the cause.
SELECT DISTINCT ON (c.id) c.id, c.unit, c.status,
       e.reason || CASE WHEN c.blocked_by IS NULL THEN ''
                        WHEN c.blocking_unit = c.unit THEN ', and the change that this requires is blocked'
                        ELSE ', and this requires a blocked change of unit ' || c.blocking_unit END AS reason,
       CASE WHEN c.status = 'warning' THEN 3 WHEN c.blocked_by IS NULL THEN 0
            WHEN c.blocking_unit <> c.unit THEN 1 ELSE 2 END AS rank
FROM {all} c
JOIN {edges} e ON e.id = c.id
WHERE c.status <> 'ready'
  AND CASE WHEN c.status = 'warning' THEN e.kind = 'warns'
           WHEN c.blocked_by IS NULL THEN e.kind = 'blocks'
           ELSE e.kind = 'requires' AND e.needs = c.blocked_by END
ORDER BY c.id, e.constraint_name COLLATE "C", e.reason COLLATE "C"
