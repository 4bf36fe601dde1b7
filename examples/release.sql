-- Releases the forms with these ids, and whatever they require, or nothing at all:
--   CALL release_forms('{7, 12}');
CREATE PROCEDURE release_forms(form_ids int[], accept_warnings boolean DEFAULT false)
LANGUAGE plpgsql AS $$
DECLARE
    units bigint[];
    problem record;
    done record;
BEGIN
    SELECT array_agg(unit_id) INTO units
    FROM syncunit_compare('form', keys => (
        SELECT coalesce(jsonb_agg(jsonb_build_object('form_id', id)), '[]') FROM unnest(form_ids) id))
    WHERE entity = 'form' AND (key ->> 'form_id')::int = ANY (form_ids);

    FOR problem IN
        SELECT * FROM syncunit_plan(units)
        WHERE status = 'blocked' OR status = 'warning' AND NOT accept_warnings
    LOOP
        RAISE 'run % cannot be released: %', syncunit_last_run('form'), problem.why;
    END LOOP;

    RAISE NOTICE 'changing % values', (SELECT count(*) FROM syncunit_diff(units));
    FOR done IN SELECT * FROM syncunit_apply(units) LOOP
        RAISE NOTICE '% %: %', done.entity, done.key, done.outcome;
    END LOOP;
END
$$;
