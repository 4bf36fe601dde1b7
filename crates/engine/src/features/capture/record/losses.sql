-- These triggers note losses. When entries are deleted before all of their readers have them, an entry without a key is
-- left behind, which asks for a full compare.
DECLARE
    event text;
BEGIN
    IF EXISTS (SELECT FROM pg_class l WHERE l.oid = 'syncunit_capture.log'::regclass AND {notes_losses}) THEN RETURN; END IF;
    CREATE OR REPLACE FUNCTION syncunit_capture.note_loss() RETURNS trigger
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $note$
    BEGIN
        IF TG_OP = 'TRUNCATE' THEN
            INSERT INTO syncunit_capture.log (tap, op) SELECT DISTINCT tap, 'lost' FROM syncunit_capture.reader;
        ELSE
            -- Transaction ids that lie ahead are those of a restored dump, which is a gap by itself.
            INSERT INTO syncunit_capture.log (tap, op)
            SELECT DISTINCT g.tap, 'lost'
            FROM gone g JOIN (SELECT tap, min(horizon) AS horizon FROM syncunit_capture.reader GROUP BY tap) r USING (tap)
            WHERE g.txid >= r.horizon AND (g.txid < txid_snapshot_xmax(txid_current_snapshot()) OR g.txid = txid_current());
        END IF;
        RETURN NULL;
    END
    $note$;
    FOREACH event IN ARRAY '{update, delete, truncate}'::text[] LOOP
        IF NOT EXISTS (SELECT FROM pg_trigger WHERE tgrelid = 'syncunit_capture.log'::regclass AND tgname = 'note_' || event) THEN
            EXECUTE format('CREATE TRIGGER note_%s AFTER %1$s ON syncunit_capture.log %s EXECUTE FUNCTION syncunit_capture.note_loss()',
                           event, CASE WHEN event <> 'truncate' THEN 'REFERENCING OLD TABLE AS gone' END);
        END IF;
        EXECUTE format('ALTER TABLE syncunit_capture.log ENABLE ALWAYS TRIGGER note_%s', event);
    END LOOP;
END
