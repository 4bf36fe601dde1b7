-- The objects outside syncunit's schemas that dropping those would take along.
WITH own AS (
    SELECT c.tableoid AS class, c.oid, c.reltype FROM pg_class c
    WHERE c.relnamespace::regnamespace::text IN ('syncunit', 'syncunit_delta', 'syncunit_before', 'syncunit_tap')
    UNION ALL
    SELECT p.tableoid, p.oid, 0 FROM pg_proc p WHERE p.pronamespace = 'syncunit'::regnamespace
)
SELECT pg_describe_object(d.classid, d.objid, d.objsubid)
FROM own JOIN pg_depend d ON (d.refclassid, d.refobjid) IN ((own.class, own.oid), ('pg_type'::regclass, own.reltype))
WHERE d.deptype = 'n'
  AND (pg_identify_object_as_address(d.classid, d.objid, d.objsubid)).object_names[1]
      NOT IN ('syncunit', 'syncunit_delta', 'syncunit_before', 'syncunit_tap')
