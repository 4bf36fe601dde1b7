-- A dealer whose stock is in MariaDB, read through mysql_fdw. See docs/mapping.md.
-- A superuser runs it, with psql's variables host, port and password for MariaDB, and owner for the role that syncs.
CREATE EXTENSION mysql_fdw;
CREATE SERVER dealer FOREIGN DATA WRAPPER mysql_fdw OPTIONS (host :'host', port :'port', character_set 'utf8mb4');
CREATE USER MAPPING FOR :"owner" SERVER dealer OPTIONS (username 'reader', password :'password');
GRANT USAGE ON FOREIGN SERVER dealer TO :"owner";

SET ROLE :"owner";
CREATE SCHEMA dealer;
IMPORT FOREIGN SCHEMA shop FROM SERVER dealer INTO dealer OPTIONS (import_enum_as_text 'true');

CREATE TABLE car (
    id       serial PRIMARY KEY,
    dealer   text NOT NULL,
    stock_no text NOT NULL,
    model    text NOT NULL,
    power_kw numeric(4),
    colour   text,
    hits     int NOT NULL DEFAULT 0,
    UNIQUE (dealer, stock_no)
);
SELECT key FROM syncunit_add_entity('x3', main_table => 'car', source_schema => 'dealer', source_table => 'stock',
                                    scope => '{"dealer": "x3"}', ignore => '{hits}');
SELECT syncunit_map_value('colours', 'Light red', 'Red'), syncunit_map_value('colours', 'Navy', 'Blue');
SELECT syncunit_map_column('x3', 'car', 'stock_no', 'no'),
       syncunit_map_column('x3', 'car', 'power_kw', '0.736 * power_hp'),
       syncunit_map_column('x3', 'car', 'colour', 'paint', dictionary => 'colours');
