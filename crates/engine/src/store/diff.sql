-- A change's attachments follow its columns. A value that only a trigger has rewritten is no difference.
SELECT unit_id, change_id, table_name, op, key, column_name, old_value, new_value,
       CASE WHEN coalesce(p.keep, r.keep) IS NOT NULL THEN 'settled: ' || coalesce(p.keep, r.keep)
            -- No call is suggested if the unit has other edits too. The call for a whole row settles its unit, and
            -- would do more than is shown here.
            WHEN r.changed = 'here' AND min(change_id) FILTER (WHERE c.changed <> 'there') OVER unit
                                     <> max(change_id) FILTER (WHERE c.changed <> 'there') OVER unit THEN NULL
            WHEN coalesce(p.changed, r.changed) IN ('both', 'here') OR coalesce(p.changed, r.changed) = 'unknown' AND op <> 'insert'
            THEN format('syncunit_settle(%L, ''there''%s)', ARRAY[unit_id],
                        CASE WHEN p.id IS NOT NULL THEN format(', %L', ARRAY[column_name]) END) END AS settle,
       l.old_label, l.new_label,
       coalesce(p.changed, r.changed, CASE WHEN c.changed IN ('here', 'both') THEN 'there' ELSE c.changed END) AS changed
FROM syncunit.each_change c
JOIN (TABLE {values}
      UNION ALL
      SELECT id, NULL, name, old_value, new_value FROM {attachments} JOIN {ids} USING (id)) v ON v.id = change_id
LEFT JOIN {parts} p ON (p.id, p.place) = (v.id, v.place)
LEFT JOIN {parts} r ON (r.id, r.place) = (v.id, -1)
LEFT JOIN (SELECT id, place, left(string_agg(DISTINCT label, ', ') FILTER (WHERE NOT is_new), 300) AS old_label,
                  left(string_agg(DISTINCT label, ', ') FILTER (WHERE is_new), 300) AS new_label
           FROM {labels} GROUP BY id, place) l ON (l.id, l.place) = (v.id, v.place)
WHERE {concerned} AND (p.id IS NULL OR p.changed IS NOT NULL)
WINDOW unit AS (PARTITION BY unit_id)
ORDER BY unit_id, change_id, v.place, column_name
