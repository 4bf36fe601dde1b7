-- An owner's runs that may be purged. A run is kept by a pin, by a recent apply, by a review under way, or by an entity
-- that has too few newer runs.
WITH retention AS MATERIALIZED (
    SELECT clock_timestamp() AS now, coalesce({keep_applied}, current_setting('syncunit.keep_applied'))::interval AS span
), unkept AS MATERIALIZED (
    SELECT run_id, entities FROM syncunit.run r
    WHERE owner = {owner}::oid AND NOT pinned AND (entities && {entities}::text[]) IS NOT FALSE
      AND run_id IS DISTINCT FROM {spare}::int8
      AND NOT EXISTS (SELECT FROM syncunit.apply a, retention WHERE a.run_id = r.run_id AND a.can_undo AND now - a.applied_at < span)
      AND NOT EXISTS (SELECT FROM syncunit.shown_run s, retention WHERE s.run_id = r.run_id AND now - s.shown_at < span)
), newest_to_go AS MATERIALIZED (
    SELECT entity, (SELECT run_id FROM syncunit.run WHERE entity = ANY (entities) ORDER BY run_id DESC
                    OFFSET coalesce({keep_runs}, current_setting('syncunit.keep_runs')::int) LIMIT 1) AS run_id
    FROM (SELECT DISTINCT unnest(entities) FROM unkept) e(entity)
)
SELECT u.run_id
FROM unkept u, unnest(u.entities) e(entity) JOIN newest_to_go n USING (entity)
GROUP BY u.run_id
HAVING bool_and((u.run_id <= n.run_id) IS TRUE)
