#!/usr/bin/env bash
# Runs in an empty folder. The command stores a set-up, files, a base, an apply and a later run, for the database in SYNCUNIT_TO.
set -euo pipefail

psql -Xq "$SYNCUNIT_TO" -c "
    CREATE TABLE product (id serial PRIMARY KEY, name text NOT NULL UNIQUE, price int, stock int);
    INSERT INTO product (name, price, stock) VALUES ('dune', 10, 5), ('emma', 20, 5)"
cat >syncunit.toml <<TOML
version = 1
folder = "data"

[[entities]]
entity = "product"
label = "name"
tables = [{ table_name = "product", local_id = "id", key = ["name"] }]
TOML
syncunit dump --from "$SYNCUNIT_TO"
syncunit compare
psql -Xq "$SYNCUNIT_TO" -c "UPDATE product SET stock = 4"
sed -i 's/price: 10/price: 11/' data/product/dune.yaml
syncunit sync
sed -i 's/price: 20/price: 21/' data/product/emma.yaml
syncunit compare || (($? == 1))
