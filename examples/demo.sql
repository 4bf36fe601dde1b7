-- What `make demo` runs: a release of forms from a design database to production.
\set ON_ERROR_STOP on
\set source_port `echo "$SOURCE_PORT"`
\set password `echo "$PGPASSWORD"`
\set destination_port :PORT
\set forms 10

\echo '== Two servers with the same ten forms. In production, customers have answered form 9.'
\connect - - - :source_port
\ir forms/schema.sql
\ir forms/fill.sql
\connect - - - :destination_port
\ir forms/schema.sql
\ir forms/fill.sql
\ir forms/production.sql
INSERT INTO filled_form VALUES (1, 9);
INSERT INTO answer VALUES (1, 1, 9, 1, 4, 'yes');

\echo '== At the source, a designer rewords a question, adds a form with a new product, and drops a question.'
\connect - - - :source_port
UPDATE form SET name = 'Car claim' WHERE form_id = 7;
UPDATE question SET prompt = 'Who was driving?' WHERE (form_id, group_id, question_id) = (7, 1, 1);
INSERT INTO product VALUES (101, 'Drones', 49.90, now());
INSERT INTO form VALUES (11, 101, 'Drone', now());
INSERT INTO form_group VALUES (11, 1, 'The flight', now());
INSERT INTO question VALUES (11, 1, 1, 'How high did it fly?', NULL, true, 1, now());
DELETE FROM question WHERE (form_id, group_id, question_id) = (9, 1, 4);

\echo '== Set-up in production.'
\connect - - - :destination_port
CREATE EXTENSION postgres_fdw;
CREATE SERVER design FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host :'HOST', port :'source_port', dbname :'DBNAME');
CREATE USER MAPPING FOR CURRENT_USER SERVER design OPTIONS (user :'USER', password :'password');
\pset pager off
\set ECHO queries
CREATE EXTENSION syncunit;
SELECT * FROM syncunit_add_entity('form', source => 'design', label => 'name');
SELECT * FROM syncunit_add_entity('product', source => 'design', label => 'name');
SELECT syncunit_set_base('*', 'here');

\echo '== What differs? Form 11 requires its product, and the answer blocks form 9.'
SELECT unit_id, entity, label, change, requires, status, reason FROM syncunit_compare('form');
SELECT table_name, key, column_name, old_value, new_value FROM syncunit_diff('{1}');

\echo '== What would be written, in which order, and why?'
SELECT step, unit_id, table_name, op, status, why FROM syncunit_plan('{1,2,3}');

\echo '== The same as a page for a browser: open target/demo.html.'
SELECT syncunit_report(syncunit_last_run()) \g (format=unaligned tuples_only) target/demo.html

\echo '== Apply all that is not blocked. The product comes along, and the answer stays.'
SELECT unit_id, entity, key, outcome, inserts, updates, deletes FROM syncunit_apply('{1,2,3}', on_blocked => 'skip');
SELECT entity, label, status, reason FROM syncunit_compare();
