-- A dictionary decides what an entity writes, so it is changed by those who may change the entity.
CREATE FUNCTION syncunit.guard_dictionaries() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM syncunit.require_dictionaries(ARRAY(SELECT DISTINCT dictionary FROM written));
    RETURN NULL;
END
$$;
CREATE TRIGGER guard_inserts AFTER INSERT ON syncunit.dictionary REFERENCING NEW TABLE AS written
    EXECUTE FUNCTION syncunit.guard_dictionaries();
CREATE TRIGGER guard_new_rows AFTER UPDATE ON syncunit.dictionary REFERENCING NEW TABLE AS written
    EXECUTE FUNCTION syncunit.guard_dictionaries();
CREATE TRIGGER guard_old_rows AFTER UPDATE ON syncunit.dictionary REFERENCING OLD TABLE AS written
    EXECUTE FUNCTION syncunit.guard_dictionaries();
CREATE TRIGGER guard_deletes AFTER DELETE ON syncunit.dictionary REFERENCING OLD TABLE AS written
    EXECUTE FUNCTION syncunit.guard_dictionaries();
