-- Run 1 is a small release, run 2 holds hostile text, and run 3 has 100,000 changes. Runs 4 and 5 are about pulls,
-- run 6 has edits on both sides, and run 7 has 500 new forms with a long value each.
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
INSERT INTO filled_form SELECT generate_series(1, 3), 9;
INSERT INTO answer SELECT n, n, 9, 1, 4, 'yes' FROM generate_series(1, 3) n;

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
SELECT syncunit_set_base('*', 'here');
SELECT count(*) FROM syncunit_compare();

\set table '<img src=x onerror=alert(1)>'
CREATE TABLE :"table" (id text PRIMARY KEY, "</td><script>" text, up text CONSTRAINT "<b>" REFERENCES :"table");
CREATE TABLE design.:"table" (LIKE :"table");
INSERT INTO :"table" VALUES ('spaced', 'a b', NULL), ('emptied', NULL, NULL);
INSERT INTO design.:"table" VALUES
    ('spaced', U&'a\00A0b', NULL), ('emptied', '', NULL),
    (:'hostile', :'hostile', 'ring'), ('ring', U&'\202Eturned', :'hostile');
SELECT syncunit_add_entity(:'table', source_schema => 'design', label => '</td><script>');
SELECT syncunit_set_base(:'table', 'here');
SELECT count(*) FROM syncunit_compare(:'table');

CREATE TABLE many (id int PRIMARY KEY, note text);
CREATE TABLE design.many AS SELECT n AS id, md5(n::text) AS note FROM generate_series(1, 100000) n;
SELECT syncunit_add_entity('many', source_schema => 'design');
SELECT count(*) FROM syncunit_compare('many');

-- Run 4 is a random web of topics that are new, changed, removed or blocked, and of which some are applied.
CREATE TABLE topic (id int PRIMARY KEY, title text, slug int UNIQUE);
CREATE TABLE link (topic int REFERENCES topic, id int, target int REFERENCES topic, PRIMARY KEY (topic, id));
CREATE TABLE design.topic (LIKE topic);
CREATE TABLE design.link (LIKE link);
CREATE FUNCTION pick(seed text, below int) RETURNS int RETURN ('x' || left(md5(seed), 7))::bit(28)::int % below;
INSERT INTO topic SELECT n, 'Topic ' || n, n FROM generate_series(1, 45) n;
INSERT INTO link SELECT id, n, 1 + pick(id || ' to ' || n, 45) FROM topic, generate_series(1, pick('links ' || id, 3)) n;
INSERT INTO design.topic SELECT * FROM topic WHERE id > 15;
INSERT INTO design.topic SELECT n, 'Topic ' || n, CASE WHEN n % 3 = 0 THEN n - 45 ELSE n END FROM generate_series(46, 60) n;
INSERT INTO design.link SELECT * FROM link WHERE topic > 15 AND target > 15 AND pick(link::text, 4) > 0;
INSERT INTO design.link SELECT id, 3, 46 + pick('new ' || id, 15) FROM design.topic WHERE pick('gains ' || id, 3) = 0;
SELECT syncunit_add_entity('topic', source_schema => 'design', label => 'title');
CREATE TABLE bookmark (topic int, link int, FOREIGN KEY (topic, link) REFERENCES link);
INSERT INTO bookmark SELECT topic, id FROM link WHERE pick('mark ' || link::text, 5) = 0;
SELECT syncunit_set_base('topic', 'here');
SELECT count(*) FROM syncunit_compare('topic');
SELECT count(*) FROM syncunit_apply(ARRAY(SELECT unit_id FROM syncunit.unit WHERE run_id = 4 AND status = 'ready' ORDER BY 1 DESC LIMIT 3));

-- In run 5 a new page takes the path of a live one, whose 1,100 subpages are more than a page can name.
CREATE TABLE page (id int PRIMARY KEY, title text, path text UNIQUE, up int REFERENCES page);
CREATE TABLE design.page AS SELECT 0 AS id, 'Team' AS title, '0001' AS path, NULL::int AS up;
INSERT INTO page VALUES (1, 'Outage notice', '0001', NULL);
INSERT INTO page SELECT n, 'Update ' || n, n, 1 FROM generate_series(2, 1101) n;
SELECT syncunit_add_entity('page', source_schema => 'design', label => 'title');
SELECT syncunit_set_base('page', 'here');
SELECT count(*) FROM syncunit_compare('page');

CREATE TABLE offer (id int PRIMARY KEY, name text, price int, is_public bool);
INSERT INTO offer VALUES (1, 'Merged', 10, true), (2, 'Disputed', 20, true), (3, 'Withdrawn', 30, true);
CREATE TABLE design.offer AS TABLE offer;
SELECT syncunit_add_entity('offer', source_schema => 'design', label => 'name');
SELECT syncunit_set_base('offer', 'here');
UPDATE offer SET is_public = false WHERE id IN (1, 3);
UPDATE offer SET price = 21 WHERE id = 2;
UPDATE design.offer SET price = price + 5 WHERE id < 3;
SELECT count(*) FROM syncunit_compare('offer');

CREATE TABLE sheet (id int PRIMARY KEY, name text, position int, is_public bool, body text);
CREATE TABLE design.sheet AS SELECT 5000 + n AS id, 'Form ' || 501 - n AS name, n AS position, true AS is_public,
                                    repeat('A long text about question 45. ', 30) AS body FROM generate_series(1, 500) n;
SELECT syncunit_add_entity('sheet', source_schema => 'design', label => 'name');
SELECT count(*) FROM syncunit_compare('sheet');
