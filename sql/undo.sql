\set ECHO none
\i sql/include/forms.sql
SELECT count(*) FROM syncunit_add_schema('public', source_schema => 'draft');
SELECT syncunit_set_base('*', 'here');

-- An answer blocks the delete of its form. A cascade deletes the answer too, and its plan says so.
DELETE FROM draft.question WHERE form_id = 9;
DELETE FROM draft.form_group WHERE form_id = 9;
DELETE FROM draft.form WHERE form_id = 9;
UPDATE draft.form SET name = 'Car claim' WHERE form_id = 1;
SELECT unit_id, key, change, status, reason FROM syncunit_compare('form');
SELECT step, table_name, op, key, status, why FROM syncunit_plan('{2}', on_blocked => 'cascade');

-- Meanwhile form 1 gets a hotfix here.
UPDATE form SET name = 'Hotfix' WHERE form_id = 1;
SELECT * FROM syncunit_apply('{1,2}', on_blocked => 'cascade');
SELECT * FROM syncunit_apply('{1,2}', on_blocked => 'cascade', on_stale => 'skip');
SELECT * FROM syncunit_apply('{1}', on_stale => 'overwrite');
TABLE answer;

-- Each apply can be taken back.
SELECT * FROM syncunit_undo(1);
SELECT * FROM syncunit_undo(2);
TABLE answer;
SELECT name FROM form WHERE form_id = 1;
SELECT apply_id, undoes, units, entities, on_blocked, on_stale, inserts, updates, deletes, cascaded, can_undo
FROM syncunit.apply ORDER BY 1;

-- The hotfix is back, and would be a conflict. This gives it up.
SELECT syncunit_set_base('form', 'here');

-- A sync applies what is not blocked, and does not follow a source that has been emptied.
SELECT * FROM syncunit_sync('form, product');
TRUNCATE draft.form, draft.form_group, draft.question;
CALL syncunit_sync_job('form');
SELECT entity, last_run_id, last_apply_id, units_waiting, units_blocked, last_error FROM syncunit.entity_status ORDER BY 1;

-- Purging ends the chance to undo, and leaves the audit trail.
SELECT syncunit_pin(3);
SELECT syncunit_purge(keep_runs => 0, keep_applied => '0');
SELECT run_id, pinned FROM syncunit.run;
SELECT * FROM syncunit_undo(5);
