-- What pg_dump takes along, and what a restore needs beyond that.

DO $$
DECLARE
    dumped regclass;
BEGIN
    FOR dumped IN
        SELECT oid FROM pg_class
        WHERE relnamespace = 'syncunit'::regnamespace AND relkind IN ('r', 'S') AND relname <> 'column_numbers'
    LOOP
        -- A dropped table is dumped as its bare OID, which a restore may give to another one.
        PERFORM pg_extension_config_dump(dumped, CASE WHEN dumped = 'syncunit.reference'::regclass
            THEN 'WHERE from_table IN (SELECT oid FROM pg_class) AND to_table IN (SELECT oid FROM pg_class)'
            ELSE '' END);
    END LOOP;
END
$$;

-- Gives a delta table to its entity's owner, so that no code on it ever runs as the extension's owner. Whatever
-- default privileges gave is taken back: readers select, and the owner's purge deletes. Row security is forced, so
-- the owner's own queries see what a reader's would, and delete nothing.
CREATE FUNCTION syncunit.hand_over(delta regclass, owner regrole) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    home      regnamespace;
    name      text;
    statement text;
BEGIN
    SELECT c.relnamespace, format('%s.%I', c.relnamespace::regnamespace, c.relname) INTO home, name
    FROM pg_class c, pg_roles r
    WHERE c.oid = delta AND c.relkind = 'r' AND r.oid = hand_over.owner
      AND c.relnamespace IN ('syncunit_delta'::regnamespace, 'syncunit_before'::regnamespace)
      -- A table that was dropped before a dump is restored as its bare OID, which may be another's by now.
      AND (c.relowner = r.oid OR NOT EXISTS (
           SELECT FROM syncunit.entity_table t JOIN syncunit.entity e USING (entity)
           WHERE delta IN (t.delta_table, t.before_table) AND e.owner <> r.oid));
    IF NOT FOUND THEN
        RETURN;
    END IF;
    EXECUTE format('ALTER TABLE %s OWNER TO %s, ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY', name, owner);
    EXECUTE format('REVOKE ALL ON %s FROM PUBLIC, %s CASCADE', name, concat_ws(', ', owner, (
        SELECT string_agg(DISTINCT a.grantee::regrole::text, ', ')
        FROM pg_class c, aclexplode(c.relacl) a WHERE c.oid = delta AND a.grantee <> 0)));
    EXECUTE format('GRANT SELECT, DELETE ON %s TO %s', name, owner);
    FOR statement IN
        SELECT format('DROP TRIGGER %I ON %s', tgname, name) FROM pg_trigger WHERE tgrelid = delta AND NOT tgisinternal
        UNION ALL
        SELECT format('GRANT SELECT ON %s TO %s', name, string_agg(DISTINCT a.grantee::regrole::text, ', '))
        FROM pg_default_acl d, aclexplode(d.defaclacl) a
        WHERE (d.defaclnamespace, d.defaclobjtype, a.privilege_type) = (home, 'r', 'SELECT') AND a.grantee <> 0
        HAVING count(*) > 0
        UNION ALL
        -- Others can still purge and run the entities of an owner whose access was taken away.
        SELECT format('GRANT USAGE ON SCHEMA %s TO %s', home, owner) WHERE NOT has_schema_privilege(owner, home, 'USAGE')
    LOOP
        EXECUTE statement;
    END LOOP;
    IF NOT EXISTS (SELECT FROM pg_depend WHERE (classid, objid, deptype) = ('pg_class'::regclass, delta, 'x')) THEN
        PERFORM syncunit.drop_with_extension(delta);
    END IF;
END
$$;

-- Delta tables go with the extension, and belong to their entity's owner. A dump cannot say the first, and one of
-- 0.1.0 or without owners does not say the second, but restoring it fires these triggers.
CREATE FUNCTION syncunit.tie_delta_tables() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    -- A parallel restore fills both tables at once, and the later one must see the other's rows. This table is in
    -- no dump, so its lock holds up nothing else.
    LOCK syncunit.column_numbers IN SHARE ROW EXCLUSIVE MODE;
    PERFORM syncunit.drop_with_extension(c.oid)
    FROM pg_class c
    WHERE c.oid IN (SELECT unnest(ARRAY[t.delta_table, t.before_table]::oid[]) FROM syncunit.entity_table t
                    WHERE t.entity IN (SELECT entity FROM added))
      AND c.relnamespace IN ('syncunit_delta'::regnamespace, 'syncunit_before'::regnamespace)
      AND NOT EXISTS (SELECT FROM pg_depend d WHERE (d.classid, d.objid, d.deptype) = (c.tableoid, c.oid, 'x'));
    PERFORM syncunit.hand_over(c.oid, e.owner)
    FROM syncunit.entity e JOIN syncunit.entity_table t USING (entity)
    JOIN pg_class c ON c.oid = ANY (ARRAY[t.delta_table, t.before_table]::oid[]) AND c.relowner <> e.owner
    WHERE e.entity IN (SELECT entity FROM added);
    RETURN NULL;
END
$$;

CREATE TRIGGER tie_delta_tables AFTER INSERT ON syncunit.entity_table
REFERENCING NEW TABLE AS added FOR EACH STATEMENT EXECUTE FUNCTION syncunit.tie_delta_tables();
CREATE TRIGGER tie_delta_tables AFTER INSERT ON syncunit.entity
REFERENCING NEW TABLE AS added FOR EACH STATEMENT EXECUTE FUNCTION syncunit.tie_delta_tables();

-- A dump of 0.1.0 copies its rows into syncunit.dependency, which was a table.
CREATE FUNCTION syncunit.restore_dependency() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    INSERT INTO syncunit.stored_dependency SELECT NEW.*;
    RETURN NEW;
END
$$;

CREATE TRIGGER restore INSTEAD OF INSERT ON syncunit.dependency FOR EACH ROW EXECUTE FUNCTION syncunit.restore_dependency();
