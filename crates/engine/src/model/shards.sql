-- Those of the relations that Citus manages. Their own files are empty, and the rows lie in shards.
SELECT logicalrelid::int8 AS oid,
       CASE WHEN partmethod <> 'n' THEN 'distributed' WHEN repmodel = 't' THEN 'reference'
            WHEN colocationid = 0 THEN 'local' ELSE 'distributed' END AS kind,
       coalesce(bytes, 0)::int8 AS bytes
FROM pg_dist_partition
LEFT JOIN (SELECT table_name, sum(bytes) AS bytes
           FROM (SELECT table_name, max(shard_size) AS bytes FROM citus_shards GROUP BY table_name, shardid) s
           GROUP BY 1) s ON table_name = logicalrelid
WHERE logicalrelid = ANY ({relations}::oid[])
