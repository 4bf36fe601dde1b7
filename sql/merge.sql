\set ECHO none
\i sql/include/start.sql

CREATE TABLE t (id int PRIMARY KEY);
CREATE TABLE draft.t (id int PRIMARY KEY);
INSERT INTO draft.t VALUES (1), (3), (4), (6), (8), (9);
INSERT INTO t VALUES (1), (4), (5), (7), (8);
SELECT * FROM syncunit_add_entity('t', source_schema => 'draft');
SELECT syncunit_set_entity('t', local_edits => 'ignore');

SELECT * FROM syncunit_compare('t', method => 'merge');
SELECT * FROM syncunit_delta.t ORDER BY id;
SELECT run_id, table_name, method, inserts, updates, deletes FROM syncunit.run_table;
SELECT * FROM syncunit_verify(max_keys => 2);

-- Only these instances. Unit ids are never used again.
SELECT unit_id, run_id, key, change FROM syncunit_compare('t', keys => '[{"id": 1}, {"id": 5}, {"id": 9}]');
SELECT FROM syncunit_compare('t', keys => '[{"id": 99}]');
SELECT unit_id FROM syncunit_compare('t', keys => '[]');
SELECT syncunit_last_run('t');
