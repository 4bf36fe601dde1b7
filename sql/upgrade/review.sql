-- A unit's reason can tell of other tables, which not every reader may see.
ALTER TABLE syncunit.stored_unit ADD plain_reason text, ADD reason_tables regclass[];
COMMENT ON COLUMN syncunit.stored_unit.plain_reason IS 'The reason without what it tells of other tables, if that differs';
COMMENT ON COLUMN syncunit.stored_unit.reason_tables IS 'The tables that a reader of the whole reason must be able to select';

CREATE OR REPLACE VIEW syncunit.unit WITH (security_barrier) AS
SELECT u.unit_id, u.run_id, u.entity, u.key, u.label, u.change, u.inserts, u.updates, u.deletes, u.requires,
       (SELECT CASE count(*)
                   WHEN 0 THEN u.status
                   WHEN u.inserts + u.updates + u.deletes THEN 'applied'
                   ELSE 'partial'
               END
        FROM syncunit.last_applied a
        WHERE (a.run_id, a.unit_id) = (u.run_id, u.unit_id) AND a.change_id > 0 AND NOT a.reverts) AS status,
       CASE WHEN u.plain_reason IS NULL THEN u.reason
            WHEN EXISTS (SELECT FROM unnest(u.reason_tables) t WHERE NOT syncunit.can_select(t)) THEN u.plain_reason
            ELSE u.reason END AS reason
FROM syncunit.stored_unit u
WHERE NOT EXISTS (
    SELECT FROM syncunit.run_table t
    WHERE (t.run_id, t.entity) = (u.run_id, u.entity) AND NOT syncunit.can_select(t.table_name));
