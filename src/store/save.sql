INSERT INTO syncunit.stored_unit SELECT * FROM {units};

INSERT INTO syncunit.stored_change
SELECT {first} + c.id, {run}, c.unit, c.table_name::oid, c.op, k.key, c.status, r.reason, c.step, k.nth
FROM {all} c JOIN {keys} k USING (id) LEFT JOIN {reasons} r USING (id);

INSERT INTO syncunit.dependency
SELECT {run}, {first} + e.id, {first} + e.needs, e.kind, e.constraint_name, e.reason, c.unit, c.table_name::oid,
       e.cause = {production}
FROM {edges} e JOIN {all} c USING (id)
WHERE e.kind <> 'orders'
