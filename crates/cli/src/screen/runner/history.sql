SELECT apply_id AS id, run_id AS run, applied_by AS by, to_char(applied_at, {TIME_FORMAT}) AS at, entities,
       ARRAY[inserts, updates, deletes] AS counts, cascaded, undoes, can_undo, comment,
       (SELECT max(apply_id) FROM syncunit.apply u WHERE (u.run_id, u.undoes) = (a.run_id, a.apply_id)) AS undone_by,
       ARRAY(SELECT given || jsonb_build_object('at', to_char((given ->> 'at')::timestamptz, {TIME_FORMAT}), 'units', jsonb_array_length(given -> 'units'))
             FROM jsonb_array_elements(approvals) given) AS approvals,
       ARRAY(SELECT written ->> 'table_name' FROM jsonb_array_elements(side_writes) written) AS side_tables
FROM syncunit.apply a
WHERE {wanted}
ORDER BY apply_id DESC
LIMIT {limit}
