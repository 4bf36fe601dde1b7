\set ECHO none
\i sql/include/forms.sql

-- Children are discovered by their primary keys, if the source has them too.
CREATE TABLE form_hits (form_id int PRIMARY KEY REFERENCES form);
CREATE TABLE form_note (id int PRIMARY KEY, form_id int NOT NULL REFERENCES form);
CREATE TABLE draft.form_note (LIKE form_note);
SELECT * FROM syncunit_add_entity('form', source_schema => 'draft', label => 'name');
SELECT * FROM syncunit_add_entity('note', main_table => 'form_note', source_schema => 'draft');

-- Listing a table moves it from its entity, and the list is all that the entity has.
SELECT syncunit_set_entity('form', children => '{form_group, form_note}', warnings => 'enforce');
SELECT entity, main_table, source_schema, label, warnings FROM syncunit.entity;
SELECT table_name, parent, link, delta_table FROM syncunit.entity_table ORDER BY table_id;
\d syncunit_delta.form

SELECT syncunit_remove_entity('form');
SELECT count(*) FROM pg_tables WHERE schemaname IN ('syncunit_delta', 'syncunit_before');

-- A whole schema.
SELECT * FROM syncunit_add_schema('public', source_schema => 'draft', exclude => '{form_note}');
SELECT * FROM syncunit_add_schema('public', source_schema => 'draft', tables => '{form_note, product}') WHERE why <> 'left out: not listed';

-- What would stop, limit or slow a run.
ALTER TABLE draft.product ALTER premium TYPE numeric, ADD color text;
ALTER TABLE form ADD owner text NOT NULL DEFAULT '';
ALTER TABLE form ALTER owner DROP DEFAULT;
DROP TABLE draft.form_note;
\x
SELECT * FROM syncunit_check();
