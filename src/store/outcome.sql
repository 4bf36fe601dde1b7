SELECT {apply}::int8, u.unit_id, u.entity, u.key,
       CASE WHEN c.taken = 0 THEN 'skipped'
            WHEN c.inserts + c.updates + c.deletes = 0 THEN 'unchanged'
            WHEN c.missing > 0 THEN 'partial'
            ELSE 'applied' END,
       c.inserts, c.updates, c.deletes,
       CASE WHEN c.fresh IS NOT NULL THEN c.fresh
            WHEN c.blocked AND u.status = 'blocked' THEN u.reason
            WHEN c.blocked THEN 'it requires a change that has become blocked'
            WHEN c.taken = 0 THEN 'its changes are excepted, or a unit that it requires is blocked'
            WHEN c.missing > 0 THEN c.missing || ' of its changes ' || CASE c.missing WHEN 1 THEN 'was' ELSE 'were' END || ' not selected'
       END
FROM (SELECT c.unit,
             count(*) FILTER (WHERE fate = 'written' AND op = 'insert') AS inserts,
             count(*) FILTER (WHERE fate = 'written' AND op = 'update') AS updates,
             count(*) FILTER (WHERE fate = 'written' AND op = 'delete') AS deletes,
             count(*) FILTER (WHERE fate IN ('written', 'in place')) AS taken,
             count(*) FILTER (WHERE fate IN ('blocked', 'left out') AND a.change_id IS NULL) AS missing,
             bool_or(fate = 'blocked') AS blocked,
             min(f.reason) AS fresh
      FROM {changes} c
      LEFT JOIN (SELECT DISTINCT change_id FROM syncunit.applied_change WHERE {concerned}) a ON a.change_id = c.id
      LEFT JOIN (SELECT id, min(reason) AS reason FROM {fresh} GROUP BY id) f ON f.id = c.id
      GROUP BY c.unit) c
JOIN syncunit.stored_unit u ON u.unit_id = c.unit
WHERE {concerned}
ORDER BY u.unit_id
