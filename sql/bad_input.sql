\set ECHO none
\i sql/include/forms.sql

SELECT syncunit_compare();
SELECT syncunit_add_entity(NULL);
SELECT syncunit_add_entity('from', source_schema => 'draft'); \echo :SQLSTATE
SELECT syncunit_add_entity('form', source => 'nowhere'); \echo :SQLSTATE
SELECT syncunit_add_entity('form', source_schema => 'drafts'); \echo :SQLSTATE
BEGIN; SELECT FROM syncunit_add_entity('form'); SELECT syncunit_compare('form'); \echo :SQLSTATE
ROLLBACK;
SELECT syncunit_add_entity('form', source_schema => 'public'); \echo :SQLSTATE
SELECT syncunit_add_entity('form', source_schema => 'draft', label => 'title'); \echo :SQLSTATE
SELECT syncunit_add_entity('form', source_schema => 'draft', ignore => '{changed}'); \echo :SQLSTATE
SELECT syncunit_add_entity('form', source_schema => 'draft', children => '{product}'); \echo :SQLSTATE
SELECT syncunit_add_entity('form', source_schema => 'draft', children => '{1}'); \echo :SQLSTATE
SELECT syncunit_add_entity('pg_tables', source_schema => 'draft'); \echo :SQLSTATE
SELECT syncunit_add_schema('nothing', source_schema => 'draft'); \echo :SQLSTATE
SELECT count(*) FROM syncunit.entity;

SELECT count(*) FROM syncunit_add_entity('form', source_schema => 'draft');
SELECT syncunit_add_entity('form', source_schema => 'draft'); \echo :SQLSTATE
SELECT syncunit_add_entity('question', source_schema => 'draft'); \echo :SQLSTATE
SELECT syncunit_set_entity('form', warnings => 'loud'); \echo :SQLSTATE
SELECT syncunit_set_table('form', 'product', deletes => false); \echo :SQLSTATE
SELECT syncunit_remove_entity('f*'); \echo :SQLSTATE
SELECT syncunit_grant('postgres', 'all'); \echo :SQLSTATE

SELECT syncunit_compare('form, product'); \echo :SQLSTATE
SELECT syncunit_compare('p*');
SELECT syncunit_compare('form', method => 'magic'); \echo :SQLSTATE
SELECT syncunit_compare('form', keys => '[7]'); \echo :SQLSTATE
SELECT syncunit_compare('form', keys => '[{"id": 7}]');
SELECT syncunit_compare('form', keys => '[{"form_id": "seven"}]'); \echo :SQLSTATE
SELECT syncunit_verify(max_keys => -1);
SELECT count(*) FROM syncunit.run;

UPDATE draft.form SET name = 'Changed' WHERE form_id = 1;
SELECT unit_id, run_id FROM syncunit_compare('f*');
SELECT unit_id, run_id FROM syncunit_compare('form', keys => '{"form_id": "1"}');
SELECT syncunit_apply('{1, 99}'); \echo :SQLSTATE
SELECT syncunit_apply('{1, 2}'); \echo :SQLSTATE
SELECT syncunit_apply('{1, NULL}'); \echo :SQLSTATE
SELECT syncunit_apply('{1}', except_changes => '{2}'); \echo :SQLSTATE
SELECT syncunit_apply('{1}', on_blocked => 'force');
SELECT syncunit_apply('{1}', on_stale => 'maybe');
SELECT syncunit_plan('{1}', pull => 'all');
SELECT * FROM syncunit_apply(NULL) UNION ALL SELECT * FROM syncunit_apply('{}');
SELECT count(*) FROM syncunit.apply;
