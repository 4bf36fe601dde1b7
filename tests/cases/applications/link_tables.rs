//! Tables that belong to an instance through a link table.

use syncunit_tests::Sides;

use super::{compared, release, units};

#[test]
fn their_rows_come_change_and_go_with_the_instance() {
    let mut sides = Sides::new(
        "CREATE TABLE host (id int PRIMARY KEY, name text); CREATE TABLE item (id int PRIMARY KEY, host int NOT NULL REFERENCES host);
         CREATE TABLE chart (id int PRIMARY KEY, name text, axis int REFERENCES item);
         CREATE TABLE line (id int PRIMARY KEY, chart int NOT NULL REFERENCES chart, item int NOT NULL REFERENCES item);
         CREATE TABLE chart_tag (chart int REFERENCES chart, tag text, PRIMARY KEY (chart, tag));
         INSERT INTO host VALUES (1, 'a'), (2, 'b'), (3, 'c'); INSERT INTO item VALUES (11, 1), (12, 1), (21, 2), (31, 3);
         INSERT INTO chart VALUES (1, 'of a'), (2, 'of b'), (3, 'of c'); INSERT INTO line VALUES (1, 1, 11), (2, 1, 12), (3, 2, 21), (4, 3, 31);
         INSERT INTO chart_tag VALUES (2, 'x')",
    );
    let parents = "SELECT table_name, parent FROM syncunit_add_entity('host', 'design', label => 'name', children => '{chart, chart_tag, line, item}')";
    assert_eq!(
        sides.here.rows(&format!("{parents} ORDER BY table_name::text")),
        ["chart|line", "chart_tag|chart", "host|", "item|host", "line|item"]
    );
    compared(&mut sides);
    sides.source.run(
        "UPDATE chart SET name = 'new name' WHERE id IN (1, 3);
         INSERT INTO chart VALUES (4, 'more'); INSERT INTO line VALUES (5, 4, 11), (6, 4, 12); INSERT INTO chart_tag VALUES (4, 'y');
         DELETE FROM chart_tag WHERE chart = 2; DELETE FROM line WHERE id = 3; DELETE FROM chart WHERE id = 2; DELETE FROM item WHERE id = 21; DELETE FROM host WHERE id = 2",
    );
    let counts = |keys: &str| {
        format!(
            "SELECT label, inserts, updates, deletes, status, requires FROM syncunit_compare('host', {keys}) ORDER BY 1"
        )
    };
    let all = ["a|4|1|0|ready|{}", "b|0|0|5|ready|{}", "c|0|1|0|ready|{}"];
    assert_eq!(sides.here.rows(&counts("NULL")), all);
    assert_eq!(sides.here.rows(&counts(r#"'[{"id": 1}, {"id": 2}]'"#)), all[..2]);
    let apply = sides.here.value(&format!("SELECT max(apply_id) FROM syncunit_apply({})", units("true")));
    assert_eq!(compared(&mut sides), ["c children ready"]);
    sides.here.run(&format!("SELECT syncunit_undo({apply})"));
    release(&mut sides);
    sides.assert_equal();
}
