-- Stores one of everything in the database "kept". What check.sql needs beyond that goes into its schema "witness".

SET client_min_messages = warning;
CREATE ROLE kept LOGIN PASSWORD :'password';
CREATE DATABASE kept OWNER kept;
CREATE DATABASE hq OWNER kept;

-- The head office makes a release, and two bundles of a tree.
\connect hq
SET client_min_messages = warning;
CREATE EXTENSION syncunit CASCADE;
SELECT syncunit_grant('kept');
SET ROLE kept;
CREATE TABLE rule (id int PRIMARY KEY, text text);
CREATE TABLE customer (id bigserial PRIMARY KEY, name text);
CREATE SCHEMA design CREATE TABLE rule (id int PRIMARY KEY, text text);
INSERT INTO design.rule VALUES (1, 'no smoking');
SELECT syncunit_add_entity('rule', source_schema => 'design'), syncunit_add_entity('customer');
SELECT syncunit_export_units(ARRAY(SELECT unit_id FROM syncunit_compare('rule'))) AS release \gset
SELECT syncunit_add_node('hq'), syncunit_add_node('shop', 'hq'), syncunit_add_node('kiosk', 'shop');
SELECT syncunit_set_node('hq'), syncunit_route('customer', 'both');
INSERT INTO customer VALUES (1, 'Ann');
SELECT syncunit_export('shop') AS first_bundle \gset
INSERT INTO customer VALUES (2, 'Ben');
SELECT syncunit_export('shop') AS second_bundle \gset

\connect kept
SET client_min_messages = warning;
CREATE EXTENSION syncunit CASCADE;
SELECT syncunit_grant('kept');
SET syncunit.file_roots = :'files';
ALTER DATABASE kept SET syncunit.file_roots = :'files';
CREATE SERVER self FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host :'HOST', port :'PORT', dbname 'kept');
GRANT USAGE ON FOREIGN SERVER self TO kept;
CREATE USER MAPPING FOR kept SERVER self OPTIONS (user 'kept', password :'password');
CREATE PROCEDURE pg_temp.run(command text) LANGUAGE plpgsql SECURITY DEFINER AS $$
BEGIN
    EXECUTE format('COPY (SELECT WHERE false) TO PROGRAM %L',
                   format('mkdir -p %1$s && cd %1$s && %s', current_setting('syncunit.file_roots'), command));
END $$;
SET ROLE kept;

CREATE SCHEMA witness;
CREATE SCHEMA design;
CREATE TABLE product (id int PRIMARY KEY, name text, picture text, hits int DEFAULT 0);
CREATE TABLE price (id int REFERENCES product, region text, amount numeric, PRIMARY KEY (id, region));
CREATE TABLE sale (product_id int REFERENCES product, note text);
CREATE TABLE review (product_id int);
CREATE TABLE car (id serial PRIMARY KEY, dealer int NOT NULL, no int NOT NULL, colour text, twin int REFERENCES car, UNIQUE (dealer, no));
CREATE TABLE rate (code text PRIMARY KEY, value numeric);
CREATE TABLE tariff (code text PRIMARY KEY, value numeric);
CREATE TABLE rule (id int PRIMARY KEY, text text);
CREATE TABLE customer (id bigserial PRIMARY KEY, name text);
CREATE TABLE design.product (LIKE product INCLUDING INDEXES);
CREATE TABLE design.price (LIKE price INCLUDING INDEXES);
CREATE TABLE design.rate (LIKE rate INCLUDING INDEXES);
CREATE TABLE design.tariff (LIKE tariff INCLUDING INDEXES);
CREATE TABLE design.stock (id int PRIMARY KEY, no int, paint text, twin int);

-- An apply that cascades and replaces a file, and a later run that awaits its review.
CALL pg_temp.run('mkdir there here && printf first > there/car.txt');
INSERT INTO design.product VALUES (1, 'Car', 'car.txt'), (2, 'Boat', NULL), (3, 'Bike', NULL), (200, 'Draft', NULL);
INSERT INTO design.price VALUES (1, 'north', 1.0), (2, 'north', 2.00);
SELECT syncunit_add_entity('product', source_schema => 'design', label => 'name', ignore => '{hits}');
SELECT syncunit_set_table('product', 'product', filter => 'id < 100'), syncunit_add_reference('review', '{product_id}', 'product');
SELECT syncunit_link_files('product', 'product', 'picture');
SELECT syncunit_map_files('product', source_root => :'files' || '/there', root => :'files' || '/here');
SELECT syncunit_sync('product');
INSERT INTO sale VALUES (2, 'cascaded');
CREATE VIEW witness.rows AS
SELECT t::text FROM product t UNION ALL SELECT t::text FROM price t UNION ALL SELECT t::text FROM sale t;
CREATE TABLE witness.rows_before AS TABLE witness.rows;
CALL pg_temp.run('printf ''the second'' > there/car.txt');
DELETE FROM design.price WHERE id = 2;
DELETE FROM design.product WHERE id = 2;
UPDATE design.price SET amount = 1.50;
CREATE TABLE witness.apply AS
SELECT DISTINCT apply_id FROM syncunit_apply(ARRAY(SELECT unit_id FROM syncunit_compare('product')), on_blocked => 'cascade');
CALL pg_temp.run('printf drone > there/drone.txt');
INSERT INTO design.product VALUES (4, 'Drone', 'drone.txt');
UPDATE design.product SET name = 'Bicycle' WHERE id = 3;

-- A mapping with a dictionary, a scope and a local id, and a view.
INSERT INTO design.stock VALUES (70, 1, 'Navy', 70);
SELECT syncunit_add_entity('dealer', main_table => 'car', scope => '{"dealer": 17}', source_schema => 'design', source_table => 'stock');
SELECT syncunit_map_value('colours', 'Navy', 'Blue'), syncunit_map_column('dealer', 'car', 'colour', 'paint', 'colours');
SELECT syncunit_set_table('dealer', 'car', ignore => '{}', local_id => 'id');
SELECT syncunit_add_view('totals', 'SELECT region, sum(amount) FROM design.price GROUP BY 1');
CREATE TABLE witness.unit AS SELECT unit_id, run_id FROM syncunit_compare('product, dealer, totals');
SELECT syncunit_pin(syncunit_last_run());

-- Capture of a schema, with a hotfix, and of a server.
INSERT INTO design.rate VALUES ('EUR', 1), ('NOK', 11);
SELECT syncunit_add_entity('rate', source_schema => 'design'), syncunit_add_entity('tariff', 'self', source_schema => 'design');
SELECT syncunit_capture('rate, tariff');
SELECT syncunit_sync('rate, tariff');
UPDATE rate SET value = 12 WHERE code = 'NOK';
SELECT syncunit_compare('rate');

-- Remembered ids, an id in JSON, a stamp and a fill. One apply is approved and has a comment, and a later run has a settled
-- and approved conflict and a block.
CREATE TABLE page (id serial PRIMARY KEY, title text, body jsonb, version int NOT NULL DEFAULT 1, path text);
CREATE TABLE visit (page_id int REFERENCES page);
INSERT INTO page (title) VALUES ('Home'), ('Old');
CREATE TABLE design.page AS TABLE page;
SELECT syncunit_add_entity('page', source_schema => 'design', label => 'title', children => '{}');
SELECT syncunit_set_table('page', 'page', local_id => 'id', stamps => '{version}', fill => $${"path": "'/' || id"}$$);
SELECT syncunit_add_reference('page', '{body}', 'page', path => '$.link'), syncunit_set_entity('page', approvals => 1);
SELECT syncunit_compare('page');
INSERT INTO page (title) VALUES ('Ours');
INSERT INTO design.page VALUES (3, 'Theirs', NULL, 1, NULL);
SELECT ARRAY(SELECT unit_id FROM syncunit_compare('page') WHERE status = 'ready') AS pages \gset
SELECT syncunit_approve(:'pages', 'Read');
\connect kept kept
SET client_min_messages = warning;
SELECT syncunit_apply(:'pages', comment => 'Launch');
\connect kept postgres
SET client_min_messages = warning;
SET ROLE kept;
UPDATE page SET title = 'Start' WHERE id = 1;
INSERT INTO visit VALUES (2), (2);
UPDATE design.page SET title = 'Welcome', body = '{"link": 3}' WHERE id = 1;
DELETE FROM design.page WHERE id = 2;
CREATE TABLE witness.page AS SELECT unit_id, run_id FROM syncunit_compare('page') WHERE key = '{"id": 1}';
SELECT syncunit_settle(ARRAY[unit_id], 'here'), syncunit_approve(ARRAY[unit_id]) FROM witness.page;

-- A node with rows that came, and rows that are still to go.
SELECT syncunit_add_entity('rule'), syncunit_add_entity('customer');
SELECT syncunit_add_node('hq'), syncunit_add_node('shop', 'hq'), syncunit_add_node('kiosk', 'shop');
SELECT syncunit_set_node('shop'), syncunit_route('customer', 'both');
SELECT syncunit_import(:'first_bundle');
INSERT INTO customer (name) VALUES ('Cleo');

CREATE TABLE witness.saved AS
SELECT syncunit_export_config('*') AS config, :'release'::bytea AS release, :'second_bundle'::bytea AS bundle;
RESET ROLE;
CREATE TABLE witness.file (path text, content bytea);
\set list 'cd ' :files ' && find * -type f | sort'
COPY witness.file (path) FROM PROGRAM :'list';
UPDATE witness.file SET content = pg_read_binary_file(:'files' || '/' || path);
DROP USER MAPPING FOR kept SERVER self;
ALTER SERVER self OPTIONS (DROP host, DROP port);
