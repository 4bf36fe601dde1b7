-- Plain SQL reports on the last run of the forms example.

-- How much changes in each table?
SELECT table_name, inserts, updates, deletes
FROM syncunit.run_table
WHERE run_id = syncunit_last_run()
ORDER BY table_name::text;

-- Which premiums move, and by how much?
SELECT new.name, old.premium AS old_premium, new.premium AS new_premium,
       round(100 * (new.premium / old.premium - 1), 1) AS percent
FROM syncunit_delta.product new
JOIN syncunit_before.product old USING (_change_id)
WHERE new._run_id = syncunit_last_run() AND new.premium <> old.premium
ORDER BY new.name;

-- Which questions would go, and how many answers stand in the way?
SELECT u.label AS form, q.group_id, q.question_id, count(a.answer_id) AS answers
FROM syncunit_delta.question q
JOIN syncunit.unit u ON u.unit_id = q._unit_id
LEFT JOIN answer a USING (form_id, group_id, question_id)
WHERE q._run_id = syncunit_last_run() AND q._op = 'delete'
GROUP BY 1, 2, 3
ORDER BY 1, 2, 3;

-- What is blocked at the root, and by which constraint?
SELECT c.table_name, c.op, c.key, d.constraint_name
FROM syncunit.dependency d
JOIN syncunit.change c USING (change_id)
WHERE d.run_id = syncunit_last_run() AND d.kind = 'blocks'
ORDER BY c.change_id;
