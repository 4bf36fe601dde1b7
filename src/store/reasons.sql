-- One reason for each change that is not ready. The lower its rank, the nearer it is to the cause.
SELECT DISTINCT ON (c.id) c.id, c.unit, CASE WHEN b.id IS NULL THEN 'warning' ELSE 'blocked' END AS status,
       e.reason || CASE WHEN b.blocked_by IS NULL THEN ''
                        WHEN q.unit = c.unit THEN ', and the change that this requires is blocked'
                        ELSE ', and this requires a blocked change of unit ' || {first} + q.unit END AS reason,
       CASE WHEN b.id IS NULL THEN 3 WHEN b.blocked_by IS NULL THEN 0 WHEN q.unit <> c.unit THEN 1 ELSE 2 END AS rank
FROM {edges} e
LEFT JOIN {remarks} b ON b.id = e.id
JOIN {members} c ON c.id = e.id
LEFT JOIN {members} q ON q.id = b.blocked_by
WHERE CASE WHEN b.id IS NULL THEN e.kind = 'warns'
           WHEN b.blocked_by IS NULL THEN e.kind = 'blocks'
           ELSE e.kind = 'requires' AND e.needs = b.blocked_by END
ORDER BY c.id, e.constraint_name COLLATE "C", e.reason COLLATE "C"
