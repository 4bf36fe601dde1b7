-- The parsed expression, and the functions that it calls in the order of its nodes.
SELECT json_build_object(
           'text', pg_get_expr(polqual, polrelid), 'tree', polqual::text, 'numbers', {numbers},
           'functions', ARRAY(
               SELECT json_build_object('name', proname, 'is_built_in', f.oid < 16384, 'volatility', provolatile)
               FROM regexp_matches(polqual::text, ' :(?:op)?funcid (\d+) ', 'g') WITH ORDINALITY m(found, turn)
               JOIN pg_proc f ON f.oid = found[1]::oid
               ORDER BY turn))::text
FROM pg_policy WHERE polrelid = 'pg_temp.t'::regclass AND polname = 'parsed'
