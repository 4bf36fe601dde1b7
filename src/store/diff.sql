-- A change's files follow its columns.
SELECT unit_id, change_id, table_name, op, key, column_name, old_value, new_value
FROM syncunit.stored_change
JOIN (TABLE {values}
      UNION ALL
      SELECT id, NULL, column_name || ' (file)', pg_size_pretty(old_size) || ', hash ' || left(old_hash, 12),
             pg_size_pretty(size) || ', hash ' || left(hash, 12)
      FROM syncunit.file JOIN {ids} ON id = change_id WHERE {concerned}) v ON id = change_id
WHERE {concerned}
ORDER BY unit_id, change_id, place, column_name
