DECLARE
    publication name := (SELECT min(pubname::text) FROM pg_publication WHERE puballtables);
BEGIN
    IF publication IS NOT NULL THEN
        RAISE object_not_in_prerequisite_state USING MESSAGE = format({message}, publication), HINT = {hint};
    END IF;
END
