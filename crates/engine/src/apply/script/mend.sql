DECLARE
    statement text;{stand_ins}
BEGIN
    FOR statement IN WITH reviewed ({names}) AS (VALUES
{values}
    )
    SELECT {update}
    FROM reviewed s, {rows} t WHERE {same_row} AND {is_due}
    LOOP
        EXECUTE statement;
    END LOOP;
END
