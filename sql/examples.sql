\set ECHO none
\i sql/include/forms.sql
SELECT count(*) FROM syncunit_add_entity('form', source_schema => 'draft', label => 'name');
SELECT count(*) FROM syncunit_add_entity('product', source_schema => 'draft', label => 'name');
SELECT syncunit_set_base('*', 'here');
UPDATE draft.product SET premium = 15 WHERE product_id = 2;
INSERT INTO draft.product VALUES (101, 'Drones', 49.90, '2026-06-01');
UPDATE draft.form SET product_id = 101 WHERE form_id IN (3, 4);
DELETE FROM draft.question WHERE form_id = 9;

SELECT count(*) FROM syncunit_compare();
\set ECHO none
\i examples/reports.sql
\i examples/release.sql
\set ECHO all

CALL release_forms('{3, 9}');
CALL release_forms('{3}');
CALL release_forms('{3}');
SELECT form_id, product_id FROM form WHERE form_id IN (3, 4) ORDER BY 1;
