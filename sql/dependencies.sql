\set ECHO none
\i sql/include/start.sql

-- Each row of the dependency table, on its own. show() compares, and lists the edges.
CREATE TABLE parent (id int PRIMARY KEY, code text UNIQUE, note text);
CREATE TABLE child (id int PRIMARY KEY, code text CONSTRAINT uses REFERENCES parent (code));
CREATE TABLE live (parent int CONSTRAINT needs REFERENCES parent ON DELETE CASCADE);
INSERT INTO parent VALUES (1, 'a'), (2, 'b'), (3, 'c'), (4, 'd');
INSERT INTO child VALUES (10, 'a');
INSERT INTO live VALUES (4);
CREATE TABLE draft.parent AS TABLE parent;
CREATE TABLE draft.child AS TABLE child;
SET client_min_messages = warning;
SELECT entity FROM syncunit_add_schema('public', source_schema => 'draft');
CREATE FUNCTION show() RETURNS TABLE (change text, status text, kind text, needs text, reason text) LANGUAGE sql AS $$
    SELECT syncunit_set_base('*', 'here');
    SELECT syncunit_compare();
    SELECT concat_ws(' ', p.op, p.table_name, p.key -> 'id'), p.status, d.kind, concat_ws(' ', q.op, q.table_name, q.key -> 'id'), d.reason
    FROM syncunit.change p
    LEFT JOIN syncunit.dependency d USING (change_id)
    LEFT JOIN syncunit.change q ON q.change_id = d.needs_change_id
    WHERE p.run_id = syncunit_last_run() ORDER BY 1, 3, 4;
$$;

-- Sets a reference, and another change brings the value: requires.
BEGIN;
INSERT INTO draft.parent VALUES (5, 'e');
INSERT INTO draft.child VALUES (11, 'e'), (12, NULL);
SELECT * FROM show();
ROLLBACK;

-- The value is absent, or is given up: blocks.
BEGIN;
DELETE FROM draft.parent WHERE id = 2;
INSERT INTO draft.child VALUES (11, 'b'), (12, 'z');
SELECT * FROM show();
ROLLBACK;

-- Its row is otherwise updated, in another unit: warns. Enforced, it requires.
BEGIN;
UPDATE draft.parent SET note = 'new' WHERE id = 2;
INSERT INTO draft.child VALUES (11, 'b');
SELECT * FROM show();
SELECT syncunit_set_entity('child', warnings => 'enforce');
SELECT * FROM show();
SELECT syncunit_set_entity('child', warnings => 'ignore');
SELECT * FROM show();
ROLLBACK;

-- Brings a unique value that another change gives up: requires.
BEGIN;
UPDATE draft.parent SET code = 'x' WHERE id = 2;
INSERT INTO draft.parent VALUES (5, 'b');
SELECT * FROM show();
ROLLBACK;

-- A row keeps it, or another change brings it too: blocks. What requires a blocked change is blocked.
BEGIN;
INSERT INTO draft.parent VALUES (5, 'b'), (6, 'x'), (7, 'x');
INSERT INTO draft.child VALUES (11, 'b');
SELECT * FROM show();
SELECT unit_id, entity, status, reason FROM syncunit.unit WHERE entity = 'child';
ROLLBACK;

-- Gives up a value, and the referencing row is deleted or points elsewhere: requires.
BEGIN;
DELETE FROM draft.parent WHERE id = 1;
UPDATE draft.child SET code = 'b';
SELECT * FROM show();
DELETE FROM draft.child;
SELECT * FROM show();
ROLLBACK;

-- A synchronized row keeps referencing it, and another change brings it back: requires, under
-- NO ACTION alone.
BEGIN;
UPDATE draft.parent SET id = 5 WHERE id = 1;
SELECT * FROM show();
ALTER TABLE child DROP CONSTRAINT uses, ADD CONSTRAINT uses FOREIGN KEY (code) REFERENCES parent (code) ON DELETE CASCADE;
SELECT * FROM show();
ROLLBACK;

-- Any other row keeps referencing it: blocks. A production row,
BEGIN;
DELETE FROM draft.parent WHERE id = 4;
SELECT * FROM show();
ROLLBACK;
-- a row outside the filter, or one that deletes => false keeps, even if the value comes back.
BEGIN;
UPDATE draft.parent SET id = 5 WHERE id = 1;
DELETE FROM draft.child;
SELECT syncunit_set_table('child', 'child', filter => 'id > 10');
SELECT * FROM show();
SELECT syncunit_set_table('child', 'child', filter => '', deletes => false);
SELECT * FROM show();
ROLLBACK;

-- Updates a row that production references: warns. Enforced, it blocks.
BEGIN;
UPDATE draft.parent SET note = 'new' WHERE id >= 3;
SELECT * FROM show();
UPDATE draft.parent SET code = 'x' WHERE id = 4;
SELECT * FROM show();
SELECT syncunit_set_entity('parent', warnings => 'enforce');
SELECT * FROM show();
SELECT syncunit_set_entity('parent', warnings => 'ignore');
SELECT * FROM show();
ROLLBACK;
