-- Each change against its row as it is now: pending, in place, or the way in which it is stale.
SELECT id,
       CASE WHEN c.copies > 1 THEN 'has got a twin with the same key'
            WHEN c.op IS NULL THEN CASE WHEN n.op IS NULL THEN 'in place'
                                        WHEN o.op IS NULL OR {overwrite} THEN 'pending'
                                        ELSE 'was deleted here' END
            WHEN n.op IS NOT NULL AND n.same THEN 'in place'
            WHEN NOT {overwrite} AND o.same IS NOT TRUE THEN
                CASE WHEN r.id IS NOT NULL THEN 'in place'
                     WHEN o.op IS NULL THEN 'was inserted here with other values'
                     ELSE 'was changed here' END
            WHEN NOT c.inside THEN 'has left the filter'
            ELSE 'pending'
       END AS state,
       CASE WHEN n.op IS NULL THEN 'delete' WHEN c.op IS NULL THEN 'insert' ELSE 'update' END AS op,
       CASE WHEN c.op IS NULL THEN o.op IS NULL ELSE (o.same AND o.same_otherwise) IS TRUE END AS foreseen
FROM {old} o
FULL JOIN {new} n USING (id)
LEFT JOIN (SELECT id, op, inside, count(*) OVER (PARTITION BY id) AS copies FROM {current}) c USING (id)
LEFT JOIN {rewritten} r USING (id)
