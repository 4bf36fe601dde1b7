-- Wagtail: releases pages with their revisions from a clone. Run it in production, as the application's role, right after
-- the clone was made. The foreign server "staging" leads there. See docs/applications.md.

-- The indexes of searches and references are derived: run update_index and rebuild_references_index after a release.
-- The suggestion finds the links in rich text and in revisions by those that there are. syncunit_check names later ones.
SELECT syncunit_import_config(syncunit_suggest('public', 'staging', tables => '{wagtailcore_page, wagtailcore_revision}'));

-- A page's place in the tree is its path, and both sides hand out the same next one. A new page therefore gets the next
-- free path under its parent here, which its URL names.
CREATE FUNCTION free_page_path(url text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    digits text := '0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ';
    parent text := (SELECT path FROM wagtailcore_page WHERE url_path = regexp_replace(url, '[^/]+/$', ''));
    last   int;
BEGIN
    IF parent IS NULL THEN
        RAISE 'the parent of page % is not here', url USING HINT = 'Pick its unit too.';
    ELSIF EXISTS (SELECT FROM wagtailcore_page WHERE url_path = url) THEN
        RAISE 'another page has the address %', url USING HINT = 'Give one of the two another slug.';
    END IF;
    SELECT coalesce(max((SELECT sum((strpos(digits, substr(path, length(path) - n, 1)) - 1) * 36 ^ n) FROM generate_series(0, 3) n)), 0)
    INTO last FROM wagtailcore_page WHERE path LIKE parent || '____';
    RETURN parent || string_agg(substr(digits, (last + 1) / (36 ^ n)::int % 36 + 1, 1), '' ORDER BY n DESC) FROM generate_series(0, 3) n;
END $$;

CREATE FUNCTION count_subpages(apply_id bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF EXISTS (SELECT FROM wagtailcore_page c LEFT JOIN wagtailcore_page p ON p.path = left(c.path, -4)
               WHERE c.depth > 1 AND p.url_path IS DISTINCT FROM regexp_replace(c.url_path, '[^/]+/$', '')) THEN
        RAISE 'a page would not be under the parent that its address names'
        USING HINT = 'Pick the units of its subpages too. If it was moved, move it here as well.';
    END IF;
    UPDATE wagtailcore_page c SET numchild = n
    FROM (SELECT p.id, count(c.id) AS n FROM wagtailcore_page p LEFT JOIN wagtailcore_page c ON left(c.path, -4) = p.path GROUP BY 1) p
    WHERE p.id = c.id AND numchild <> n;
END $$;

SELECT syncunit_set_table('wagtailcore_page', 'wagtailcore_page', fill => '{"path": "free_page_path(url_path)"}');
SELECT syncunit_set_entity('wagtailcore_page', after_apply => 'count_subpages');
SELECT syncunit_set_base('*', 'clone');
