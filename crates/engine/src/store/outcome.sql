-- Production rows, whose ids are negative, are in a unit's reason and not in its counts. Of `written` and `taken` it only
-- matters whether there are any.
SELECT {apply}::int8 AS apply_id, u.unit_id, u.entity, u.key,
       CASE WHEN c.taken = 0 THEN 'skipped'
            WHEN c.written = 0 THEN 'unchanged'
            WHEN c.missing > 0 THEN 'partial'
            ELSE 'applied' END AS outcome,
       c.inserts, c.updates, c.deletes,
       nullif(concat_ws('; ',
           CASE WHEN c.setback IS NOT NULL THEN c.setback
                WHEN c.blocked AND u.status = 'blocked' AND NOT {reverts} THEN u.reason
                WHEN c.blocked THEN 'it requires a change that has become blocked, or an unknown one whose unit is not picked'
                WHEN c.taken = 0 AND n.note IS NOT NULL THEN NULL
                WHEN c.taken = 0 THEN 'its changes are excepted, or a unit that it requires is blocked'
                WHEN c.missing > 0 THEN c.missing || ' of its changes ' || CASE c.missing WHEN 1 THEN 'was' ELSE 'were' END || ' not selected'
           END, n.note), '') AS reason
FROM (SELECT c.unit,
             coalesce(sum(c.more::int + 1) FILTER (WHERE fate = 'written' AND c.id > 0 AND op = 'insert'), 0) AS inserts,
             coalesce(sum(c.more::int + 1) FILTER (WHERE fate = 'written' AND c.id > 0 AND op = 'update'), 0) AS updates,
             coalesce(sum(c.more::int + 1) FILTER (WHERE fate = 'written' AND c.id > 0 AND op = 'delete'), 0) AS deletes,
             count(*) FILTER (WHERE fate IN ('written', 'settled')) AS written,
             count(*) FILTER (WHERE fate IN ('written', 'already done', 'settled')) AS taken,
             count(*) FILTER (WHERE fate IN ('blocked', 'left out') AND a.change_id IS NULL) AS missing,
             bool_or(fate = 'blocked') AS blocked,
             min(s.reason) AS setback
      FROM {changes} c
      LEFT JOIN (SELECT change_id FROM syncunit.last_applied WHERE {concerned} AND reverts = {reverts}) a ON a.change_id = c.id
      LEFT JOIN (SELECT id, min(reason) AS reason FROM {setbacks} GROUP BY id) s ON s.id = c.id
      GROUP BY c.unit) c
JOIN syncunit.stored_unit u ON u.unit_id = c.unit
LEFT JOIN (SELECT unit, string_agg(DISTINCT note COLLATE "C", ', ') COLLATE "default" AS note FROM {notes} GROUP BY unit) n ON n.unit = c.unit
WHERE {concerned}
UNION ALL
SELECT {apply}::int8, unit_id, entity, key, 'unchanged', 0, 0, 0, 'it is kept: ' || reason
FROM syncunit.stored_unit WHERE {concerned} AND status = 'kept' AND unit_id IN (TABLE {picked})
ORDER BY 2
