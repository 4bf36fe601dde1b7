
ALTER TABLE syncunit.entity ADD settings jsonb NOT NULL DEFAULT '{}', ADD label_settings jsonb;
ALTER TABLE syncunit.entity_table ADD filter_settings jsonb, ADD source_filter_settings jsonb, ADD compared text[];
COMMENT ON COLUMN syncunit.entity.settings IS
    'The time zone, date order and locale of the session that registered it, for its conversions and expressions';
COMMENT ON COLUMN syncunit.entity.label_settings IS 'The settings of the label, if they are not the entity''s';
COMMENT ON COLUMN syncunit.entity_table.filter_settings IS 'The settings of the filter, if they are not the entity''s';
COMMENT ON COLUMN syncunit.entity_table.source_filter_settings IS
    'The settings of the source filter, if they are not the entity''s';
COMMENT ON COLUMN syncunit.entity_table.compared IS 'The columns that the source has been seen to fill';

CREATE FUNCTION @extschema@.syncunit_import_config(config text)
RETURNS TABLE (entity text, outcome text)
AS 'MODULE_PATHNAME', 'syncunit_import_config_text' LANGUAGE c;
COMMENT ON FUNCTION @extschema@.syncunit_import_config(text) IS 'Registers or changes entities from such JSON';

-- Those may call it who may call the one for jsonb.
DO $$
DECLARE
    added regprocedure := '@extschema@.syncunit_import_config(text)';
    known regprocedure := '@extschema@.syncunit_import_config(jsonb)';
    statement text;
BEGIN
    FOR statement IN
        SELECT format(CASE p.oid WHEN added THEN 'REVOKE ALL ON FUNCTION %s FROM %s' ELSE 'GRANT ALL ON FUNCTION %s TO %s' END,
                      added, CASE a.grantee WHEN 0 THEN 'PUBLIC' ELSE a.grantee::regrole::text END)
        FROM pg_proc p, aclexplode(coalesce(p.proacl, acldefault('f', p.proowner))) a
        WHERE p.oid IN (added, known) AND a.grantee <> p.proowner ORDER BY p.oid = known
    LOOP
        EXECUTE statement;
    END LOOP;
END
$$;
