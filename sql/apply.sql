\set ECHO none
\i sql/include/forms.sql
SELECT count(*) FROM syncunit_add_entity('form', source_schema => 'draft', label => 'name');
SELECT count(*) FROM syncunit_add_entity('product', source_schema => 'draft', label => 'name');
SELECT syncunit_set_base('*', 'here');
CREATE TABLE rate (product_id int REFERENCES product, year int, PRIMARY KEY (product_id, year));
CREATE TABLE draft.rate (LIKE rate);
SELECT syncunit_set_entity('product', children => '{rate}');

UPDATE draft.question SET prompt = 'Who drove?', weight = 2 WHERE (form_id, question_id) = (7, 1);
DELETE FROM draft.question WHERE form_id = 9;
INSERT INTO draft.product VALUES (101, 'Drones', 49.90, '2026-06-01');
INSERT INTO draft.rate VALUES (101, 2026);
INSERT INTO draft.form VALUES (11, 101, 'Drone', '2026-06-01');
INSERT INTO draft.form_group VALUES (11, 1, 'Flight', '2026-06-01');
UPDATE draft.product SET premium = 99 WHERE product_id = 50;

-- The product that a form needs is listed, and the unrelated one is not.
SELECT unit_id, entity, label, change, inserts, updates, deletes, requires, status, reason FROM syncunit_compare('form');
SELECT * FROM syncunit_diff('{1}');
SELECT unit_id, table_name, column_name, old_value, new_value FROM syncunit_diff('{3}') WHERE table_name::text = 'product';

-- Of a required unit, the rows that are needed, or all of it.
SELECT step, unit_id, change_id, table_name, op, why FROM syncunit_plan('{3}');
SELECT step, table_name, why FROM syncunit_plan('{3}', pull => 'entities') WHERE unit_id = 4;
-- The blocks that check are left out here.
SELECT btrim(s, E'\n') AS statement FROM syncunit_script('{1, 3}') s WHERE s !~ 'DO \$\$';

-- A change is left out together with what requires it.
SELECT change_id AS form FROM syncunit.change WHERE unit_id = 3 AND table_name = 'form'::regclass \gset
SELECT unit_id, outcome, reason FROM syncunit_apply('{3}', except_changes => ARRAY[:form]);

-- A blocked unit stops all, is skipped, or gives up its blocked rows alone.
SELECT step, unit_id, op, key, status, why FROM syncunit_plan('{1, 2}');
SELECT * FROM syncunit_apply('{1, 2}');
BEGIN;
SELECT unit_id, outcome, updates, deletes, reason FROM syncunit_apply('{1, 2}', on_blocked => 'skip');
ROLLBACK;
SELECT unit_id, outcome, updates, deletes, reason FROM syncunit_apply('{1, 2}', on_blocked => 'partial');

-- An apply is harmless to repeat.
SELECT unit_id, entity, outcome, inserts, reason FROM syncunit_apply('{3}');
SELECT unit_id, status FROM syncunit.unit ORDER BY 1;
SELECT unit_id, entity, outcome, inserts, reason FROM syncunit_apply('{3}');
SELECT unit_id, entity, outcome, inserts, reason FROM syncunit_apply('{4}');
SELECT unit_id, status, count(*) FROM syncunit.change GROUP BY 1, 2 ORDER BY 1, 2;
SELECT run_id, units FROM syncunit.apply ORDER BY apply_id;

-- An edit made here after the compare is never overwritten.
UPDATE draft.form SET name = 'Theft' WHERE form_id = 1;
DELETE FROM draft.question WHERE (form_id, question_id) = (2, 1);
INSERT INTO draft.form VALUES (12, 60, 'Pet', '2026-06-01');
SELECT unit_id, label, change FROM syncunit_compare('form') WHERE status = 'ready';
UPDATE form SET name = 'Hotfix' WHERE form_id = 1;
SELECT * FROM syncunit_apply('{5}');
UPDATE question SET help = 'Hotfix' WHERE (form_id, question_id) = (2, 1);
SELECT * FROM syncunit_apply('{6}');
DELETE FROM product WHERE product_id = 60;
SELECT * FROM syncunit_apply('{8}');
INSERT INTO form VALUES (12, 1, 'Other', '2026-06-01');
SELECT * FROM syncunit_apply('{8}');
-- A row that has the wanted value already is not stale.
UPDATE form SET name = 'Theft' WHERE form_id = 1;
SELECT unit_id, outcome FROM syncunit_apply('{5}');
