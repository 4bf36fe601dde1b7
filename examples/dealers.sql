-- Two dealers keep their stock in schemas of their own, and one central table follows both.
CREATE SCHEMA x1;
CREATE TABLE x1.stock (no int PRIMARY KEY, model text, power_hp int, paint text);
INSERT INTO x1.stock VALUES (1, 'a', 100, 'Light red'), (3, 'c', 150, 'Navy'), (4, 'd', 75, 'Light red');

CREATE SCHEMA x2;
CREATE TABLE x2.car (stock_no int PRIMARY KEY, model text, power_kw numeric, colour text);
INSERT INTO x2.car VALUES (1, 'f', 90, 'Blue');

CREATE TABLE car (
    id       serial PRIMARY KEY,
    dealer   text NOT NULL,
    stock_no int NOT NULL,
    model    text NOT NULL,
    power_kw numeric(4),
    colour   text,
    hits     int NOT NULL DEFAULT 0,
    UNIQUE (dealer, stock_no)
);
INSERT INTO car (dealer, stock_no, model, power_kw, colour, hits)
VALUES ('x1', 1, 'a', 74, 'Red', 11), ('x1', 2, 'b', 60, 'Red', 12), ('x1', 3, 'e', 110, 'Blue', 13),
       ('x2', 1, 'f', 90, 'Blue', 21);

-- x2 has the central table's names. x1 has its own, horsepower, and fancy colours.
SELECT key FROM syncunit_add_entity('x2', main_table => 'car', source_schema => 'x2',
                                    scope => '{"dealer": "x2"}', ignore => '{hits}');
SELECT key FROM syncunit_add_entity('x1', main_table => 'car', source_schema => 'x1', source_table => 'stock',
                                    scope => '{"dealer": "x1"}', ignore => '{hits}');
SELECT syncunit_map_value('colours', 'Light red', 'Red'), syncunit_map_value('colours', 'Navy', 'Blue');
SELECT syncunit_map_column('x1', 'car', 'stock_no', 'no'),
       syncunit_map_column('x1', 'car', 'power_kw', '0.736 * power_hp'),
       syncunit_map_column('x1', 'car', 'colour', 'paint', dictionary => 'colours');

SELECT entity, inserts, updates, deletes, error FROM syncunit_sync('x*');
TABLE car ORDER BY dealer, stock_no;
