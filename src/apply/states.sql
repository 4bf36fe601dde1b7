-- Each change against its row as it is now: pending, in place, or the way in which it is stale.
SELECT id,
       CASE WHEN c.copies > 1 THEN 'has got a twin with the same key'
            WHEN c.op IS NULL THEN
                CASE WHEN o.op IS NULL THEN 'pending' WHEN n.op IS NULL THEN 'in place' ELSE 'was deleted here' END
            WHEN n.op IS NOT NULL AND n.same THEN 'in place'
            WHEN r.id IS NOT NULL AND o.same IS NOT TRUE THEN 'in place'
            WHEN o.op IS NULL THEN 'was inserted here with other values'
            WHEN NOT o.same THEN 'was changed here'
            WHEN NOT c.inside THEN 'has left the filter'
            WHEN u.unlocked THEN 'was written by another transaction'
            ELSE 'pending'
       END AS state
FROM {old} o
FULL JOIN {new} n USING (id)
LEFT JOIN (SELECT id, op, inside, count(*) OVER (PARTITION BY id) AS copies FROM {current}) c USING (id)
LEFT JOIN (SELECT id, true AS unlocked FROM ({unlocked}) u) u USING (id)
LEFT JOIN {rewritten} r USING (id)
