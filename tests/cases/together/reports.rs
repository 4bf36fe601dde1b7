//! Views and targets in the report.

use syncunit_tests::{Database, Sides};

use super::{bare, logical, sync};

const SALES: &str = "
    CREATE TABLE sale (id int PRIMARY KEY, shop text, amount int); ALTER TABLE sale REPLICA IDENTITY FULL;
    INSERT INTO sale VALUES (1, 'Oslo', 100), (2, 'Oslo', 200), (3, 'Rome', 400)";

/// The words of the newest run's page, without its markup, style and script.
fn page(reader: &mut Database) -> String {
    let page = reader.value("SELECT syncunit_report(max(run_id)) FROM syncunit.run");
    let body = page.split_once("</head>").unwrap().1.split("<script").next().unwrap();
    let body = body.replace("<mark>", "").replace("</mark>", "");
    let texts = body.split('<').filter_map(|part| Some(part.split_once('>')?.1));
    texts.flat_map(str::split_whitespace).collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn assert_shows(page: &str, texts: &[&str]) {
    texts.iter().for_each(|text| assert!(page.contains(text), "no {text:?} in {page}"));
}

fn view(query: &str, more: &str) -> Sides {
    let mut sides = bare();
    sides.source.run(SALES);
    sides.here.run(&format!("SELECT syncunit_add_view('v', $${query}$$, 'design'{more})"));
    sides
}

#[test]
fn a_report_shows_the_groups_of_a_view_that_is_refreshed_by_parts() {
    let mut sides = view("SELECT shop, sum(amount) AS \"<total>\" FROM sale GROUP BY shop", "");
    sides.here.run("SELECT syncunit_capture()");
    sync(&mut sides.here);
    sides
        .source
        .run("UPDATE sale SET amount = 150 WHERE id = 1; UPDATE sale SET shop = '<b>Bern' WHERE id = 3");
    let units = sides.compare();
    let shown = ["3 changes in 3 units", "&lt;total&gt; 300 350", "&lt;b&gt;Bern 400", "Rome 400"];
    assert_shows(&page(&mut sides.here), &shown);
    assert_eq!(sides.here.value(&format!("SELECT syncunit_graph({units})")).matches("label=").count(), 3);

    // A reader needs the view's table, and nothing at the source.
    let mut reader = sides.new_role("reader");
    sides.here.superuser().run(&format!("SELECT syncunit_grant('{}', 'read')", reader.role));
    assert!(reader.try_table("SELECT syncunit_report(2)").is_err());
    sides.here.run(&format!("GRANT SELECT ON v TO {}; SELECT syncunit_apply({units})", reader.role));
    assert_shows(&page(&mut reader), &[&shown[..], &["all applied"]].concat());
    sides.compare();
    assert_shows(&page(&mut reader), &["Run 3: no differences", "No changes in v"]);
}

#[test]
fn a_report_of_a_view_that_appends_has_only_the_new_result() {
    let mut sides = view("SELECT sum(amount) AS total FROM sale", ", append => true");
    sync(&mut sides.here);
    sides.source.run("UPDATE sale SET amount = 4444 WHERE id = 3");
    sides.compare();
    let page = page(&mut sides.here);
    assert_shows(&page, &["1 change in 1 unit", "4744", "refreshed_at"]);
    assert!(!page.contains("removed") && !page.contains("Not compared in full"), "{page}");
}

#[test]
fn a_report_shows_a_delete_as_each_kind_of_target_takes_it() {
    let mut sides = logical();
    sides.source.run(SALES);
    let kinds = [("point_in_time", "removed"), ("condensed", "sync_op insert delete"), ("history", "delete")];
    for (kind, _) in kinds {
        sides.here.run(&format!(
            "CREATE TABLE {kind} (id int PRIMARY KEY, shop text, amount int); SELECT syncunit_add_entity('{kind}', 'design', source_table => 'sale', label => 'shop');
             SELECT syncunit_set_table('{kind}', '{kind}', target => '{kind}')"
        ));
    }
    super::capture(&mut sides, "wal");
    sides.source.run("DELETE FROM sale WHERE id = 3");
    for (kind, shown) in kinds {
        sides.here.run(&format!("SELECT syncunit_compare('{kind}')"));
        let page = page(&mut sides.here);
        assert_shows(&page, &["1 change in 1 unit", "Rome", shown]);
        assert!(!page.contains("Oslo"), "{page}");
    }
}
