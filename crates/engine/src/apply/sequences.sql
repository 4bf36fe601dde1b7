-- The sequences behind a table's identities and defaults, its domains' too, whoever owns them.
SELECT DISTINCT s.seqrelid::regclass::text AS name, s.seqrelid::int8 AS oid, a.attname AS column, s.seqstart AS start,
       s.seqincrement AS increment, s.seqmin AS min, s.seqmax AS max, s.seqcache AS cache,
       (SELECT typlen FROM pg_type WHERE oid = s.seqtypid) AS bytes
FROM (SELECT d.objid, d.refobjsubid FROM pg_depend d
      WHERE (d.classid, d.refclassid, d.refobjid, d.deptype) = ('pg_class'::regclass, 'pg_class'::regclass, {table}::oid, 'i')
      UNION
      SELECT d.refobjid, f.adnum FROM pg_attrdef f
      JOIN pg_depend d ON (d.classid, d.objid, d.refclassid) = (f.tableoid, f.oid, 'pg_class'::regclass)
      WHERE f.adrelid = {table}::oid
      UNION
      SELECT d.refobjid, a.attnum FROM pg_attribute a
      JOIN pg_depend d ON (d.classid, d.objid, d.refclassid) = ('pg_type'::regclass, a.atttypid, 'pg_class'::regclass)
      WHERE a.attrelid = {table}::oid AND NOT a.atthasdef) u(sequence, number)
JOIN pg_sequence s ON s.seqrelid = u.sequence
JOIN pg_attribute a ON (a.attrelid, a.attnum) = ({table}::oid, u.number)
