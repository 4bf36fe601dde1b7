
-- It is STABLE although lo_get is not, so that a query computes it only for the rows that it returns.
CREATE FUNCTION syncunit.large_object(number oid) RETURNS text LANGUAGE plpgsql STABLE STRICT
SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN coalesce((SELECT E'\\x' || encode(lo_get(oid), 'hex') FROM pg_largeobject_metadata WHERE oid = number),
                    number::text);
END
$$;
COMMENT ON FUNCTION syncunit.large_object IS 'Internal: the content of a large object, or the number if there is none';

-- Those who may operate get it, and nobody keeps what PUBLIC or a default privilege gave them.
DO $$
DECLARE
    command text;
BEGIN
    FOR command IN
        SELECT format(template, CASE a.grantee WHEN 0 THEN 'PUBLIC' ELSE a.grantee::regrole::text END)
        FROM (VALUES (1, 'syncunit.large_object'::regproc, 'REVOKE ALL ON FUNCTION syncunit.large_object FROM %s'),
                     (2, 'syncunit.count_row'::regproc, 'GRANT EXECUTE ON FUNCTION syncunit.large_object TO %s'))
             v(turn, function, template)
        JOIN pg_proc p ON p.oid = v.function
        CROSS JOIN aclexplode(coalesce(p.proacl, acldefault('f', p.proowner))) a
        WHERE a.grantee <> p.proowner
        ORDER BY turn
    LOOP
        EXECUTE command;
    END LOOP;
END
$$;
