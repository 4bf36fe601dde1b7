-- A shop as both sides start with it.
CREATE TABLE category (id serial PRIMARY KEY, name text NOT NULL UNIQUE);
CREATE TABLE product (
    id serial PRIMARY KEY, category_id int REFERENCES category, name text NOT NULL, price numeric(8, 2), blurb text,
    is_public bool NOT NULL DEFAULT true, updated_at timestamptz NOT NULL DEFAULT '2026-01-01');
CREATE TABLE sale (product_id int REFERENCES product ON DELETE CASCADE);
CREATE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.updated_at = clock_timestamp(); RETURN NEW; END $$;
CREATE TRIGGER touch BEFORE UPDATE ON product FOR EACH ROW EXECUTE FUNCTION touch();

INSERT INTO category (name) VALUES ('Novels');
INSERT INTO product (category_id, name, price, blurb)
VALUES (1, 'Dune', 10, 'A desert planet, and the spice that is found only there.'), (1, 'Emma', 20, 'A comedy of errors.'), (1, 'Odes', 30, NULL), (1, 'Ulysses', 40, NULL);
INSERT INTO product (category_id, name, price) SELECT 1, 'Volume ' || 121 - n, 5 FROM generate_series(1, 120) n;
