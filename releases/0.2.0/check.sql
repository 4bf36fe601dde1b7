-- What must hold of dump.sql in this version and every later one.

DO $$
DECLARE
    saved    witness.saved := (SELECT s FROM witness.saved s);
    reviewed bigint[] := ARRAY(SELECT unit_id FROM witness.unit);
BEGIN
    ASSERT syncunit_export_config('*') @> saved.config, 'the set-up';

    ASSERT (SELECT count(*) FROM syncunit_undo((TABLE witness.apply)) WHERE outcome = 'applied') = 2, 'the undo';
    ASSERT ARRAY(TABLE witness.rows ORDER BY 1) = ARRAY(TABLE witness.rows_before ORDER BY 1), 'the undone rows';

    ASSERT syncunit_report((SELECT DISTINCT run_id FROM witness.unit)) ~ 'Bicycle', 'the report';
    ASSERT EXISTS (SELECT FROM syncunit_diff(reviewed) WHERE (old_value, new_value) = ('Bike', 'Bicycle')), 'the diff';
    ASSERT (SELECT count(*) FROM syncunit_apply(reviewed) WHERE outcome = 'applied') = 4, 'the stored run';
    ASSERT ARRAY(SELECT name FROM product ORDER BY id) = '{Car, Boat, Bicycle, Drone}', 'its rows';
    ASSERT ARRAY(SELECT t::text FROM car t UNION ALL SELECT t::text FROM totals t ORDER BY 1)
         = '{"(1,17,1,Blue,1)", "(north,1.50)"}', 'its mapping and its view';

    ASSERT ARRAY(SELECT status FROM syncunit_compare('rate')) = '{kept}', 'the hotfix';

    ASSERT EXISTS (SELECT FROM syncunit.apply WHERE (comment, approvals #>> '{0,comment}') = ('Launch', 'Read')), 'the audit trail';
    ASSERT syncunit_report((SELECT run_id FROM witness.page)) ~ '2 rows in visit still use this page', 'the plain words';
    PERFORM syncunit_apply(ARRAY(SELECT unit_id FROM witness.page));
    ASSERT (SELECT (title, body) = ('Start'::text, '{"link": 4}'::jsonb) FROM page WHERE id = 1), 'the approved choice';
    ASSERT ARRAY(SELECT label FROM syncunit_compare('page') WHERE status <> 'kept') = '{Old}', 'the base and the remembered ids';

    PERFORM syncunit_apply(ARRAY(SELECT unit_id FROM syncunit_import_units(saved.release)));
    ASSERT ARRAY(SELECT text FROM rule) = '{no smoking}', 'the release';

    PERFORM syncunit_set_node('shop');
    PERFORM syncunit_import(saved.bundle);
    ASSERT ARRAY(SELECT name FROM customer ORDER BY id) = '{Ann, Ben, Cleo}', 'the bundle of the tree';
    ASSERT ARRAY(SELECT waiting FROM syncunit.neighbour ORDER BY node) = '{1, 3}', 'the rows that are to go';

    PERFORM syncunit_import_config(jsonb_set(saved.config, '{entities}',
        jsonb_path_query_array(saved.config, '$.entities[*] ? (!exists(@.source ? (@ == "self")))')));
END
$$;
