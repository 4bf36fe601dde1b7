SELECT m.step,
       c.unit_id, c.change_id, c.table_name, c.op, c.key,
       CASE WHEN a.change_id IS NOT NULL THEN 'applied' WHEN m.is_blocked = 1 THEN 'blocked' ELSE c.status END AS status,
       concat_ws('; ',
           CASE WHEN d.reason IS NOT NULL THEN 'required by unit ' || m.pulling_unit || ': ' || d.reason
                WHEN m.pulled_by IS NOT NULL THEN 'its unit is required by unit ' || m.pulling_unit
                WHEN c.reason IS NULL THEN 'selected' END,
           c.reason, f.actions) AS why
FROM {members} m
JOIN (SELECT * FROM syncunit.each_change WHERE {concerned}) c ON c.change_id = m.id
LEFT JOIN (SELECT change_id FROM syncunit.last_applied WHERE {concerned} AND NOT reverts) a ON a.change_id = m.id
LEFT JOIN (SELECT change_id, needs_change_id, min(reason) AS reason
           FROM syncunit.dependency WHERE {concerned} AND kind = 'requires'
           GROUP BY 1, 2) d ON (d.change_id, d.needs_change_id) = (m.pulled_by, m.id)
LEFT JOIN (SELECT id, string_agg(action, '; ' ORDER BY name) AS actions FROM {attachments} GROUP BY 1) f ON f.id = m.id
ORDER BY m.step, c.change_id
