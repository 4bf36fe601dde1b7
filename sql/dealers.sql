\set ECHO none
\i sql/include/start.sql
\i examples/dealers.sql

-- Two rows were written, and one was deleted.
SELECT op, key FROM syncunit.change ORDER BY change_id;
SELECT dealer, stock_no FROM car WHERE xmin::text <> (SELECT xmin::text FROM car WHERE dealer = 'x2') ORDER BY 1, 2;
SELECT count(*) FROM syncunit_compare();
SELECT * FROM syncunit_check();

-- The dealer finds a new colour, a new column and a very strong car.
ALTER TABLE x1.stock ADD hit_count int, ADD seller text;
UPDATE x1.stock SET paint = 'Light-red' WHERE no IN (1, 4);
SELECT entity, key, change, status, reason FROM syncunit_compare('x1');
UPDATE x1.stock SET power_hp = 20000 WHERE no = 3;
\x on
SELECT severity, problem, hint FROM syncunit_check('x1');
\x off
SELECT count(*) FROM syncunit_compare('x1');

-- Bad input.
SELECT syncunit_map_column('x1', 'car', 'power_kw', '0.736 *');
SELECT syncunit_map_column('x1', 'car', 'power_kw', '0.736 * power_ph');
SELECT syncunit_map_column('x1', 'car', 'power_kw', 'upper(model)');
SELECT syncunit_map_column('x1', 'car', 'power_kw', 'model');
SELECT syncunit_map_column('x1', 'car', 'power_kw', 'power_hp * random()');
SELECT syncunit_map_column('x1', 'car', 'power_kw', '(SELECT 1)');
SELECT syncunit_map_column('x1', 'car', 'power_kw', 'max(power_hp)');
SELECT syncunit_map_column('x1', 'car', 'power_kw');
SELECT syncunit_map_column('x1', 'car', 'dealer', 'seller');
SELECT syncunit_map_column('x1', 'car', 'hits', 'hit_count');
SELECT syncunit_set_table('x1', 'car', source_filter => 'power_hp');
SELECT syncunit_add_entity('x3', main_table => 'car', source_schema => 'x2', scope => '{"dealer": "x2"}');
SELECT syncunit_add_entity('x3', main_table => 'car', source_schema => 'x2', scope => '{"dealer": null}');
SELECT syncunit_add_entity('x3', main_table => 'car', source_schema => 'x2', scope => '{"daeler": "x3"}');
SELECT syncunit_add_entity('x3', main_table => 'car', source_schema => 'x2', scope => '{"stock_no": "x3"}');
SELECT syncunit_add_entity('x3', main_table => 'car', source_schema => 'x2', scope => '["x3"]');

SELECT jsonb_pretty(syncunit_export_config('x1'));
SELECT * FROM syncunit_import_config(syncunit_export_config('x1'));
SELECT * FROM syncunit_import_config(syncunit_export_config('x1') || '{"version": 2}');
SELECT * FROM syncunit_import_config(jsonb_set(syncunit_export_config('x1'), '{entities,0,tables,0,filtre}', '"true"'));

SET client_min_messages = warning;
DROP SCHEMA x1, x2 CASCADE;
