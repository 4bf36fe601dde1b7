-- Whoever owns a part of this schema could have code run with the rights of the role that uses it.
DECLARE
    stranger record;
BEGIN
    PERFORM {schema}::regnamespace;
    {strangers} INTO stranger;
    IF FOUND THEN
        RAISE insufficient_privilege USING
            MESSAGE = format('%s belongs to role %I, which would gain the rights of %I', stranger.object, stranger.owner, current_user),
            HINT = format({hint}, quote_ident(stranger.owner));
    END IF;
END
