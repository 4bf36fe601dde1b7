//! The report's limits and rights, and the graphs. `tests/browser` looks at the page itself.

use std::io::Write;
use std::process::{Command, Stdio};

use syncunit_tests::Sides;

const REPORT: &str = "SELECT syncunit_report(syncunit_last_run())";

/// A chain of rows that each require the one before.
fn chain(rows: u32) -> Sides {
    let mut sides = Sides::new(
        "CREATE TABLE t (id int PRIMARY KEY, name text, up int CONSTRAINT \"a\"\"\\N\" REFERENCES t)",
    );
    sides.source.run(&format!(
        "INSERT INTO t SELECT n, 'row ' || n, nullif(n - 1, 0) FROM generate_series(1, {rows}) n"
    ));
    sides.here.run("SELECT syncunit_add_entity('t', 'design', label => 'name')");
    sides
}

fn graphviz(dot: &str) -> String {
    let mut child = Command::new("dot")
        .arg("-Tsvg")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    child.stdin.take().unwrap().write_all(dot.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(
        output.status.success() && output.stderr.is_empty(),
        "{dot}\n{}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn graphviz_draws_what_units_require_and_labels_stay_text() {
    let mut sides = chain(4);
    sides.source.run(r#"UPDATE t SET name = E'"]; u1 -> x; \\G &lt; <b>é\n\\' WHERE id = 2"#);
    sides.compare();
    let svg = graphviz(&sides.here.value("SELECT syncunit_graph('{3}')"));
    let titles: Vec<_> = svg.split("<title>").skip(1).map(|rest| rest.split('<').next().unwrap()).collect();
    assert_eq!(titles, ["syncunit", "u1", "u2", "u2&#45;&gt;u1", "u3", "u3&#45;&gt;u2"]);
    assert!(svg.contains(r">2: t &quot;]; u1 &#45;&gt; x; \G &amp;lt; &lt;b&gt;é \</text>"), "{svg}");
    assert!(svg.contains(r">a&quot;\N</text>"), "{svg}");
    assert!(!graphviz(&sides.here.value("SELECT syncunit_graph(NULL)")).contains("node1"));

    let mermaid = sides.here.value("SELECT syncunit_graph('{2}', 'mermaid')");
    let expected = [
        "flowchart LR",
        r#"u1["1#58; t row 1<br>1 insert#59; ready"]:::ready"#,
        r#"u2["2#58; t #34;#93;#59; u1 #45;#62; x#59; #92;G #38;lt#59; #60;b#62;é #92;<br>1 insert#59; ready"]:::ready"#,
        r#"u2 -->|"a#34;#92;N"| u1"#,
        "classDef ready fill:#e3f4e6,color:#000",
    ];
    assert_eq!(mermaid.lines().map(str::trim).collect::<Vec<_>>(), expected);
}

#[test]
fn what_is_too_much_is_refused_or_said() {
    let mut sides = chain(6000);
    sides.compare();
    sides.here.fails("SELECT syncunit_graph('{6000}')", "54000", "too many units to draw");
    let page = sides.here.value("SELECT syncunit_report(1, units => '{6000}')");
    assert_eq!(page.matches("<article").count(), 1);
    assert!(
        page.contains("row 5997")
            && !page.contains("row 5996")
            && page.contains("It requires more than is drawn")
    );
    assert!(page.contains("This page leaves out 5,999 units and 5,999 changes"));
    sides.compare();
    sides.here.fails("SELECT syncunit_report(2, '{1}')", "22023", "belong to run 1");
    sides.here.fails("SELECT syncunit_report(3)", "42704", "run 3 does not exist");
    sides.here.fails("SELECT syncunit_report(NULL)", "22004", "run_id must not be NULL");
}

#[test]
fn a_large_unit_shows_its_blocked_row_and_leaves_room_for_the_others() {
    let mut sides = Sides::forms(2);
    sides.here.run(
        "INSERT INTO question SELECT 1, 1, n, repeat('long ', 300), NULL, true, 1, now() FROM generate_series(11, 9000) n;
         INSERT INTO filled_form VALUES (1, 1); INSERT INTO answer VALUES (1, 1, 1, 1, 9000)",
    );
    sides.source.run("UPDATE question SET help = 'in the second form' WHERE form_id = 2");
    sides.compare();
    let page = sides.here.value(REPORT);
    assert!(page.len() < 3 << 20, "{}", page.len());
    assert!(page.contains("This page leaves out 0 units and") && page.contains("more characters]"));
    assert!(page.contains("Change 8990: answer references question (1, 1, 9000)"));
    assert_eq!(page.matches("second").count(), 100);
}

#[test]
fn no_differences_is_only_said_of_what_was_compared() {
    let mut sides = Sides::forms(2);
    sides.compare();
    assert!(sides.here.value(REPORT).contains("<h1>Run 1: no differences</h1>"));
    sides.source.run("ALTER TABLE form ADD extra int");
    sides
        .here
        .run("SELECT syncunit_set_table('form', 'question', ignore => '{help}', filter => 'weight > 1')");
    sides.here.run(r#"SELECT syncunit_compare('form', '{"form_id": 1}')"#);
    let page = sides.here.value(REPORT);
    for text in [
        "no differences in what was compared",
        "only some instances of entity",
        "&quot;extra&quot;",
        "help&quot; was not compared in question",
        "question was compared only where (weight &gt;",
    ] {
        assert!(page.contains(text), "{text}");
    }
}

#[test]
fn a_reader_needs_every_table_that_the_run_read() {
    let mut sides = Sides::forms(1);
    sides.source.run("UPDATE question SET weight = 0");
    sides.compare();
    let mut reader = sides.new_role("reader");
    let mut admin = sides.here.superuser();
    admin.run(&format!(
        "SELECT syncunit_grant('{0}', 'read'); GRANT SELECT ON question, form_group, product TO {0}",
        reader.role
    ));
    for call in ["syncunit_report(1)", "syncunit_graph('{1}')"] {
        reader.fails(&format!("SELECT {call}"), "42501", "permission denied for run 1");
        let granted = format!(
            "BEGIN; GRANT SELECT ON form TO {0}; SET LOCAL ROLE {0}; SELECT {call}; ROLLBACK",
            reader.role
        );
        assert!(admin.value(&granted).contains("Form 1"));
    }
}

#[test]
fn the_page_is_ascii_in_any_encoding() {
    let mut sides = Sides::with_options("", "ENCODING LATIN1 LOCALE 'C'");
    sides.both("CREATE TABLE t (id int PRIMARY KEY, größe text)");
    sides.source.run("INSERT INTO t VALUES (1, 'é')");
    sides.register_all();
    sides.compare();
    let page = sides.here.value(REPORT);
    assert!(page.is_ascii() && page.contains("<th>gr&#246;&#223;e</th>") && page.contains(">&#233;</td>"));
}

#[test]
fn a_run_that_has_lost_a_table_is_refused() {
    for changed in ["UPDATE question SET weight = 0", "UPDATE form SET name = 'new'"] {
        let mut sides = Sides::forms(1);
        sides.source.run(changed);
        sides.compare();
        sides.here.run("DROP TABLE question CASCADE");
        for call in ["syncunit_report(1)", "syncunit_graph('{1}')"] {
            sides.here.fails(&format!("SELECT {call}"), "55000", "no longer fits its tables");
        }
    }
}

#[test]
fn a_rare_delete_is_listed_and_a_wide_row_goes_down_the_page() {
    let columns: String = (1..=20).map(|n| format!(", c{n} int")).collect();
    let mut sides = Sides::new(&format!(
        "CREATE TABLE t (id int PRIMARY KEY{columns}); INSERT INTO t SELECT generate_series(1, 900)"
    ));
    sides.source.run("UPDATE t SET c1 = 1; DELETE FROM t WHERE id = 800");
    sides.register_all();
    sides.compare();
    let page = sides.here.value(REPORT);
    assert_eq!(page.matches(r#"data-ops="delete""#).count(), 1);
    assert!(page.contains(r#"rowspan="21">id 800</th>"#));
}

#[test]
fn a_partly_applied_unit_stays_blocked_until_all_is_applied() {
    let mut sides = Sides::forms(1);
    sides.here.run("INSERT INTO filled_form VALUES (1, 1); INSERT INTO answer VALUES (1, 1, 1, 1, 1)");
    sides.source.run("DELETE FROM question WHERE group_id = 1");
    sides.compare();
    sides.here.run("SELECT syncunit_apply('{1}', on_blocked => 'partial')");
    assert!(sides.here.value(REPORT).contains("blocked: 1 unit"));
    sides.here.run("SELECT syncunit_apply('{1}', on_blocked => 'cascade')");
    assert!(sides.here.value(REPORT).contains("10 changes in 1 unit, all applied"));
}

#[test]
fn each_kind_of_block_and_warning_is_told_in_plain_words() {
    let mut sides = Sides::new(
        "CREATE TABLE artist (id int PRIMARY KEY, name text, fee int); INSERT INTO artist SELECT n, n, 1 FROM generate_series(1, 6) n",
    );
    sides.here.run(
        "ALTER TABLE artist ADD UNIQUE (name), ADD CHECK (fee < 100); CREATE TABLE booking (artist int REFERENCES artist);
         INSERT INTO booking VALUES (3), (4); SELECT syncunit_add_entity('artist', 'design'); SELECT syncunit_compare();
         DELETE FROM artist WHERE id = 5; UPDATE artist SET fee = 2 WHERE id = 6",
    );
    sides.source.run(
        "INSERT INTO artist VALUES (7, '1', 1); UPDATE artist SET fee = 100 WHERE id = 2; UPDATE artist SET fee = 3 WHERE id IN (3, 5);
         DELETE FROM artist WHERE id IN (4, 6)",
    );
    sides.here.run("SELECT syncunit_compare()");
    let page = sides.here.value(REPORT);
    let sentences: Vec<_> =
        page.split("<span class=\"reason\">").skip(1).map(|rest| rest.split('<').next().unwrap()).collect();
    let expected = [
        "Cannot be changed: a rule of this database does not allow that for this artist. Your administrator can tell which.",
        "Cannot be deleted: 1 row in booking still uses this artist.",
        "Conflict: it was deleted here, and changed at the source. Someone must choose whose values stand.",
        "Conflict: it was changed here, and deleted at the source. Someone must choose whose values stand.",
        "Cannot be added: no two rows in artist may have the same name, and another has or would get that of this artist.",
        "Warning: rows in booking point to this artist. It is safe to approve if they should point to the artist as it will be.",
    ];
    assert_eq!(sentences, expected);
    sides.here.run(
        "SELECT syncunit_settle(ARRAY(SELECT unit_id FROM syncunit.unit WHERE changed = 'both'), 'there')",
    );
    let page = sides.here.value(REPORT);
    assert!(
        page.contains("brings back something that was deleted here")
            && page.contains("added or changed here")
    );
}
