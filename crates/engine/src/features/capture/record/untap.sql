-- When a tap's last reader leaves, the tap is removed. When the last reader of all leaves, so is the log.
BEGIN
    IF to_regclass('syncunit_capture.reader') IS NULL THEN RETURN; END IF;
{trust};
    LOCK syncunit_capture.reader IN EXCLUSIVE MODE;
    DELETE FROM syncunit_capture.reader WHERE name = {text} AND tap = {tap};
    IF NOT EXISTS (SELECT FROM syncunit_capture.reader WHERE tap = {tap}) THEN
        DROP FUNCTION IF EXISTS syncunit_capture.{name}() CASCADE;
        DELETE FROM syncunit_capture.log WHERE tap = {tap};
    END IF;
    IF NOT EXISTS (SELECT FROM syncunit_capture.reader) THEN
        DROP SCHEMA syncunit_capture CASCADE;
    END IF;
END
