DECLARE
    problem text;
BEGIN
    SELECT min({shown}) INTO problem FROM (VALUES
{values}
    ) p ({names})
    WHERE {is_wrong};
    IF problem IS NOT NULL THEN
        RAISE {condition} USING MESSAGE = 'the script is {state}', DETAIL = concat({start}, problem, {end}),
            HINT = 'Nothing was applied. Compare again, and make a new script.';
    END IF;
END
