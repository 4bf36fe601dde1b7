-- A jsonpath returns values, and not where they stand. So each place that holds one of those values gets a marker in turn,
-- and is replaced if the path then returns the marker. A document in which nothing is replaced keeps its text.
(WITH RECURSIVE changed AS MATERIALIZED (
     SELECT * FROM (SELECT old, {new} AS new FROM ({ids}) i(old)) i WHERE new <> old
 ), node(place, value) AS (
     SELECT '{}'::text[], ({text})::jsonb WHERE EXISTS (TABLE changed)
     UNION ALL
     SELECT place || child.key, child.value FROM node, LATERAL (
         SELECT * FROM jsonb_each(CASE jsonb_typeof(node.value) WHEN 'object' THEN node.value END)
         UNION ALL
         SELECT (n - 1)::text, element
         FROM jsonb_array_elements(CASE jsonb_typeof(node.value) WHEN 'array' THEN node.value END) WITH ORDINALITY e(element, n)) child
 ), found AS MATERIALIZED (
     SELECT row_number() OVER () AS n, place, CASE WHEN is_number AND new ~ '^-?[0-9]+$' THEN new::jsonb ELSE to_jsonb(new) END AS new
     FROM (SELECT place, jsonb_typeof(value) = 'number' AS is_number, new FROM node JOIN changed
           ON old = CASE WHEN jsonb_typeof(value) IN ('number', 'string') THEN value #>> '{}' END OFFSET 0) candidate,
          jsonb_set(({text})::jsonb, place, CASE WHEN is_number THEN '7046029254386353131'::jsonb ELSE '"7046029254386353131"' END) marked
     WHERE place = '{}' OR '7046029254386353131' IN ({ids_if_marked})
 ), step(n, document) AS (
     SELECT 0::int8, ({text})::jsonb WHERE EXISTS (TABLE found)
     UNION ALL
     SELECT found.n, CASE place WHEN '{}' THEN new ELSE jsonb_set(document, place, new) END FROM step JOIN found ON found.n = step.n + 1
 )
 SELECT coalesce((SELECT document::text FROM step WHERE n = (SELECT max(n) FROM found)), {text}))
