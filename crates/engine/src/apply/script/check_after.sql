DECLARE
    problem text;
    rewritten text;{stand_ins}
BEGIN
    WITH reviewed (change, copies, {names}) AS (VALUES
{values}
    ), here AS (
        SELECT s.change, {is_same} AS is_same, {may_stand} AS may_stand
        FROM reviewed s, {rows} t WHERE {same_row}
    )
    SELECT min(key) FILTER (WHERE NOT is_fine), min(key) FILTER (WHERE NOT is_same) INTO problem, rewritten FROM (
        SELECT min({key}) AS key, bool_and(is_same) AS is_same,
               count(is_same) = min(copies) AND bool_and(is_same OR may_stand) IS NOT FALSE AS is_fine
        FROM reviewed s FULL JOIN here USING (change) GROUP BY change) changes;
    IF problem IS NOT NULL THEN
        RAISE triggered_data_change_violation USING MESSAGE = concat({table}, ' ', problem, ' did not come out as it was written'),
            HINT = 'Nothing was applied. A trigger, a rule or another transaction may have changed or redirected the write.';
    ELSIF rewritten IS NOT NULL THEN
        RAISE WARNING 'rows of table % came out different than they were written, such as %', {table}, rewritten;
    END IF;
END
