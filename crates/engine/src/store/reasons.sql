-- The status and the reasons of each change that is not ready, the worst first. Any reader of its table sees them.
SELECT id, min(status COLLATE "C") COLLATE "default" AS status,
       array_to_string((array_agg(reason || CASE WHEN units IS NULL THEN '' ELSE (
                                      SELECT string_agg('unit ' || {first} + u, ', ') FROM unnest(units) u) END
                                  ORDER BY rank, topic))[:50], '; ')
           || CASE WHEN count(*) > 50 THEN '; and ' || count(*) - 50 || ' more in syncunit.dependency' ELSE '' END AS reason
FROM {remarks}
GROUP BY id
