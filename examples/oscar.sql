-- django-oscar: releases the catalogue from a clone. Run it in production, as the application's role, right after the
-- clone was made. The foreign server "staging" leads there. See docs/applications.md.

SELECT syncunit_import_config(syncunit_suggest('public', 'staging'));

-- A category's place in the tree is its path, and both sides hand out the same next one. A new category therefore gets
-- the next free path under its parent here. Nothing but the path says which that is, so this table remembers it.
CREATE TABLE staging_category (path text PRIMARY KEY, id bigint NOT NULL);
INSERT INTO staging_category SELECT path, id FROM catalogue_category;

CREATE FUNCTION free_category_path(new_id bigint, staging_path text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    digits text := '0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ';
    parent text := '';
    last   int;
BEGIN
    IF length(staging_path) > 4 THEN
        SELECT c.path INTO parent FROM staging_category s JOIN catalogue_category c USING (id) WHERE s.path = left(staging_path, -4);
        IF NOT FOUND THEN
            RAISE 'the parent of category % is not here', new_id USING HINT = 'Pick its unit too.';
        END IF;
    END IF;
    INSERT INTO staging_category VALUES (staging_path, new_id) ON CONFLICT (path) DO UPDATE SET id = new_id;
    SELECT coalesce(max((SELECT sum((strpos(digits, substr(path, length(path) - n, 1)) - 1) * 36 ^ n) FROM generate_series(0, 3) n)), 0)
    INTO last FROM catalogue_category WHERE path LIKE parent || '____';
    RETURN parent || string_agg(substr(digits, (last + 1) / (36 ^ n)::int % 36 + 1, 1), '' ORDER BY n DESC) FROM generate_series(0, 3) n;
END $$;

CREATE FUNCTION count_subcategories(apply_id bigint) RETURNS void LANGUAGE sql AS $$
    UPDATE catalogue_category c SET numchild = n
    FROM (SELECT p.id, count(c.id) AS n FROM catalogue_category p LEFT JOIN catalogue_category c ON left(c.path, -4) = p.path GROUP BY 1) p
    WHERE p.id = c.id AND numchild <> n
$$;

-- A category that staging moves to another parent stays where it is here.
SELECT syncunit_set_table('catalogue_category', 'catalogue_category', insert_only => '{depth, numchild}',
                          fill => '{"path": "free_category_path(id, path)"}');
SELECT syncunit_set_entity('catalogue_category', after_apply => 'count_subcategories');
SELECT syncunit_set_base('*', 'clone');
