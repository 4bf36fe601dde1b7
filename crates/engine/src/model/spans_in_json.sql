-- A jsonpath returns values, and not where they stand. So the tokens that spell a changed id get numbered markers, and the
-- markers that the path then returns say which tokens it means. Only the tokens after one key are marked at a time, since
-- the path's filter may read the same number under another key.
(WITH changed(ids) AS MATERIALIZED (
     SELECT jsonb_object_agg(old, new) FROM (SELECT old, {new} AS new FROM ({ids}) i(old)) i WHERE new <> old
 ), token AS MATERIALIZED (
     SELECT n, gap, token, sum(octet_length(gap || token)) OVER so_far - octet_length(token) AS start,
            left(token, 1) = '"' AS is_string, '7046029254386353131' || n AS marker,
            coalesce((max(CASE right(token, 1) WHEN ':' THEN ARRAY[n, hashtext(token)] END) OVER so_far)[2], 0) AS key,
            CASE WHEN right(token, 1) <> ':' THEN (TABLE changed) ->> (token::jsonb #>> '{}') END AS new
     FROM ROWS FROM (regexp_split_to_table(({text}) COLLATE "C", {tokens}), regexp_matches(({text}) COLLATE "C", {tokens}, 'g'))
          WITH ORDINALITY u(gap, matched, n), LATERAL (SELECT matched[1] AS token) m
     WHERE (TABLE changed) IS NOT NULL WINDOW so_far AS (ORDER BY n)
 ), found(markers) AS MATERIALIZED (
     SELECT jsonb_object_agg(id, true)
     FROM (SELECT DISTINCT key FROM token WHERE new IS NOT NULL) k,
          LATERAL (SELECT string_agg(gap || CASE WHEN new IS NULL OR key <> k.key THEN coalesce(token, '')
                                                 WHEN is_string THEN '"' || marker || '"' ELSE marker END, '' ORDER BY n) AS marked
                   FROM token) d,
          LATERAL ({ids_if_marked}) i
 )
 SELECT start + is_string::int AS start, octet_length(token) - 2 * is_string::int AS size,
        CASE WHEN is_string THEN left(substr(to_json(new)::text, 2), -1) WHEN new ~ '^-?[0-9]+$' THEN new ELSE to_json(new)::text END
            COLLATE "default" AS new
 FROM token WHERE new IS NOT NULL AND (TABLE found) ? marker)
