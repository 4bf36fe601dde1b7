DECLARE
    problem text;
    places text;{stand_ins}
BEGIN
    WITH reviewed (change, {state}, sets, {names}) AS (VALUES
{values}
    ), here AS (
        SELECT s.change, s.{state}, tableoid AS rel, ctid AS tid, {is_same} AS is_same
        FROM reviewed s, {rows} t WHERE {same_row}{lock}
    )
    SELECT min(key) FILTER (WHERE NOT is_fine), string_agg(place, '') INTO problem, places FROM (
        SELECT min({key}) AS key, {is_fine} AS is_fine,
               string_agg(json_build_array(rel, tid, sets)::text || ',', '') FILTER (WHERE {is_pending}) AS place
        FROM reviewed s FULL JOIN here USING (change, {state}) GROUP BY change) changes;
    IF problem IS NOT NULL THEN
        RAISE object_not_in_prerequisite_state USING MESSAGE = 'the script is stale',
            DETAIL = concat('Since it was made, ', {table}, ' ', problem, ' {what}.'),
            HINT = 'Nothing was applied. Compare again, and make a new script.';
    END IF;
    PERFORM set_config('syncunit_script.rows', concat(current_setting('syncunit_script.rows'), places), true);
END
