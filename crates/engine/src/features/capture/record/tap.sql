#variable_conflict use_column
DECLARE
    probe    record;
    old_key  text[];
    new_key  text[];
    kept     jsonb;
    applying text;
    editor   text;
BEGIN
    -- Whatever becomes of the table, the write goes through. An entry without a key asks for a full compare.
    IF TG_OP = 'TRUNCATE' THEN
        INSERT INTO {log} (tap, op) VALUES ({id}, 'truncate');
        RETURN NULL;
    END IF;{screen}
    BEGIN
        old_key := {old_key};
        new_key := {new_key};{keep}
    EXCEPTION WHEN OTHERS THEN NULL;
    END;
    IF TG_OP <> 'INSERT' THEN
        INSERT INTO {log} (tap, op, key, old, by)
        VALUES ({id}, coalesce(applying, CASE WHEN TG_OP = 'UPDATE' AND old_key = new_key THEN 'update' ELSE 'delete' END),
                old_key, kept, editor);
    END IF;
    IF TG_OP = 'INSERT' OR TG_OP = 'UPDATE' AND old_key <> new_key THEN
        INSERT INTO {log} (tap, op, key, by) VALUES ({id}, coalesce(applying, 'insert'), new_key, editor);
    END IF;
    RETURN NULL;
END
