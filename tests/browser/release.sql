-- Run 1 is a small release, run 2 holds hostile text, and run 3 has 100,000 changes.
CREATE EXTENSION syncunit CASCADE;
\set forms 10
CREATE SCHEMA design;
SET search_path = design;
\ir ../../examples/forms/schema.sql
\ir ../../examples/forms/fill.sql
RESET search_path;
\ir ../../examples/forms/schema.sql
\ir ../../examples/forms/fill.sql
\ir ../../examples/forms/production.sql
INSERT INTO filled_form VALUES (1, 9);
INSERT INTO answer VALUES (1, 1, 9, 1, 4, 'yes');

UPDATE question SET prompt = 'Who was driving the car?' WHERE (form_id, group_id, question_id) = (7, 1, 1);
UPDATE form SET name = 'Car claim' WHERE form_id = 7;
SET search_path = design;
UPDATE form SET name = 'Car claim' WHERE form_id = 7;
UPDATE question SET prompt = 'Who was steering the car?', weight = 2 WHERE (form_id, group_id, question_id) = (7, 1, 1);
INSERT INTO product VALUES (101, 'Drones', 49.90, '2026-06-01');
INSERT INTO form VALUES (11, 101, 'Drone claim', '2026-06-01');
INSERT INTO form_group VALUES (11, 1, 'The flight', '2026-06-01');
INSERT INTO question VALUES (11, 1, 1, 'How high did it fly?', NULL, true, 1, '2026-06-01');
DELETE FROM question WHERE (form_id, group_id, question_id) = (9, 1, 4);
RESET search_path;
SELECT syncunit_add_schema('public', source_schema => 'design');
SELECT syncunit_set_entity(entity, label => 'name') FROM syncunit.entity;
SELECT count(*) FROM syncunit_compare();

\set table '<img src=x onerror=alert(1)>'
CREATE TABLE :"table" (id text PRIMARY KEY, "</td><script>" text, up text CONSTRAINT "<b>" REFERENCES :"table");
CREATE TABLE design.:"table" (LIKE :"table");
INSERT INTO :"table" VALUES ('spaced', 'a b', NULL), ('emptied', NULL, NULL);
INSERT INTO design.:"table" VALUES
    ('spaced', U&'a\00A0b', NULL), ('emptied', '', NULL),
    (:'hostile', :'hostile', 'ring'), ('ring', U&'\202Eturned', :'hostile');
SELECT syncunit_add_entity(:'table', source_schema => 'design', label => '</td><script>');
SELECT count(*) FROM syncunit_compare(:'table');

CREATE TABLE many (id int PRIMARY KEY, note text);
CREATE TABLE design.many AS SELECT n AS id, md5(n::text) AS note FROM generate_series(1, 100000) n;
SELECT syncunit_add_entity('many', source_schema => 'design');
SELECT count(*) FROM syncunit_compare('many');
