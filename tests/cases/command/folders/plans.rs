//! The plan in a pull request, and the apply on its merge.

use syncunit_tests::{Server, Sides, is_command};

use super::{Checkout, FILLED, PRODUCTS, SET_UP};

impl Checkout {
    /// The comment, and the plan's id.
    #[track_caller]
    fn plan(&self, status: i32) -> (String, String) {
        let comment = self.cli.expect(status, "plan --format markdown").output;
        let id = comment.trim_end().trim_end_matches('`').rsplit(' ').next().unwrap().to_owned();
        (comment, id)
    }
}

fn only_what_was_planned_is_applied(mut checkout: Checkout) {
    checkout.write("category/new.yaml", "- name: Plays\n- name: Poems");
    checkout.write(
        "product/ion.yaml",
        "name: ion\ncategory_id: {parent_id: null, name: Plays}\nvariant: [{sku: a}]",
    );
    checkout.edit("product/dune.yaml", "10.00", "11.00");
    checkout.remove("product/odes.yaml");
    let (comment, id) = checkout.plan(0);
    assert!(comment.starts_with("### syncunit plan: 4 to insert, 1 to update, 1 to delete\n"), "{comment}");
    let apply = format!("apply --plan {id} --yes");

    for (file, old, new) in [
        ("product/dune.yaml", "11.00", "12.00"),
        ("product/ion.yaml", "Plays", "Poems"),
        ("product/emma.yaml", "paper", "cloth"),
    ] {
        checkout.edit(file, old, new);
        checkout.refuses(&apply, "no longer those that were planned");
        checkout.edit(file, new, old);
    }
    checkout.here().run("UPDATE product SET price = 9 WHERE name = 'dune'");
    checkout.refuses(&apply, "no longer those that were planned");
    checkout.here().run("UPDATE product SET price = 10 WHERE name = 'dune'");
    assert_eq!(checkout.here().rows(PRODUCTS), FILLED);

    // What production does to other rows and columns changes no plan, and neither do the ids that it takes.
    checkout.here().run("UPDATE product SET stock = 4 WHERE name = 'dune'; INSERT INTO product (name, updated_at) VALUES ('gift', now())");
    assert_eq!(checkout.plan(0).1, id);
    checkout.cli.expect(0, &apply);
    assert_eq!(
        checkout.here().rows(PRODUCTS),
        ["dune Books Novels 11.00 4 cloth+paper", FILLED[1], "gift 0", "ion Plays 0 a"]
    );
    checkout.refuses(&apply, "If the plan was applied already");
}

#[test]
fn a_merge_applies_only_what_was_planned() {
    only_what_was_planned_is_applied(Checkout::shop());
}

#[test]
fn a_merge_applies_only_what_was_planned_where_the_extension_is_installed() {
    if is_command() {
        return syncunit_tests::skip("the extension");
    }
    only_what_was_planned_is_applied(Checkout::shop_in(Sides::between(Server::Source, Server::Destination)));
}

#[test]
fn a_pull_request_that_is_never_merged_leaves_no_trace() {
    let mut checkout = Checkout::shop();
    checkout.here().run("UPDATE product SET price = 15 WHERE name = 'emma'");
    let stored = "SELECT (SELECT count(*) FROM syncunit.run), (SELECT string_agg(concat(entity, label), ',' ORDER BY entity) FROM syncunit.entity)";
    let before = checkout.here().value(stored);
    checkout.edit("product/emma.yaml", "20.00", "15.00");
    checkout.cli.write_set_up(&SET_UP.replace("label = 'name'", "label = 'price'"));
    checkout.plan(0);
    checkout.cli.expect(0, "plan");
    assert_eq!(checkout.here().value(stored), before);

    // Had the plan moved the base, the main branch would now seem to change the price back.
    checkout.edit("product/emma.yaml", "15.00", "20.00");
    checkout.cli.expect(0, "sync");
    assert_eq!(checkout.here().rows(PRODUCTS)[1], "emma Films Novels 15.00 0 paper");
}

#[test]
fn names_and_values_stay_inside_their_block() {
    let mut checkout = Checkout::shop();
    checkout.edit("product/dune.yaml", "name: dune", r#"name: "x\n```\n@all <b>[a](b)""#);
    checkout.remove("product/odes.yaml");
    checkout.here().run("INSERT INTO sale SELECT id FROM product WHERE name = 'odes'");
    let (comment, _) = checkout.plan(1);
    let (mut is_inside, mut outside) = (false, Vec::new());
    for line in comment.lines().filter(|line| !line.is_empty()) {
        match line.trim_start().starts_with("```") {
            true => is_inside = !is_inside,
            false => outside.extend((!is_inside).then_some(line)),
        }
    }
    let headings = [
        "### syncunit plan: 0 to insert, 1 to update, 0 to delete",
        "#### Left out: 1",
        "Where the destination is right, put its values into the source. Where the source is, run `syncunit compare` after the merge, and `syncunit settle` and `syncunit apply` with the units that it lists.",
        "#### Applied despite a warning: 1",
        "#### Changes",
    ];
    assert_eq!(outside[..outside.len() - 1], headings, "{comment}");
    assert!(
        comment.contains("sale references product")
            && comment.contains(r#"+ name: "x\n```\n@all <b>[a](b)""#),
        "{comment}"
    );
}

#[test]
fn new_rows_that_differ_only_in_a_reference_or_a_stamp_make_other_plans() {
    let checkout = Checkout::shop();
    let plan = |first: &str, second: &str, more: &str| {
        checkout.write("category/new.yaml", "- {name: New, parent_id: {name: Books, parent_id: }}\n- {name: New, parent_id: {name: Films, parent_id: }}");
        let product = |name, top| {
            format!("- name: {name}\n  category_id: {{name: New, parent_id: {{name: {top}, parent_id: }}}}\n")
        };
        checkout.write("product/new.yaml", product("a", first) + &product("b", second) + more);
        checkout.plan(0).1
    };
    let id = plan("Books", "Films", "");
    assert_eq!(plan("Books", "Films", ""), id);
    assert_ne!(plan("Films", "Books", ""), id);
    assert_ne!(plan("Books", "Films", "  updated_at: 2001-01-01 00:00Z"), id);
}

#[test]
fn a_plan_leaves_out_what_may_be_production_s_own_and_names_tables_without_a_file() {
    let mut checkout = Checkout::new(
        "CREATE TABLE a (k text PRIMARY KEY, v text); CREATE TABLE b (k text PRIMARY KEY); INSERT INTO b VALUES ('x')",
        "[[entities]]\nentity = 'a'\ntables = [{ table_name = 'a' }]\n[[entities]]\nentity = 'b'\ntables = [{ table_name = 'b' }]",
    );
    let long = "x".repeat(900);
    checkout.here().run(&format!("INSERT INTO a VALUES ('own', ''), ('same', '{long} pay 10')"));
    checkout.write("a.csv", format!("k,v\nsame,{long} pay 10\nnew,"));
    checkout.write("b.csv", "k\nx");
    checkout.cli.expect(1, &format!("apply --yes --plan {}", checkout.plan(1).1));
    assert_eq!(checkout.here().rows("SELECT k FROM a ORDER BY 1"), ["new", "own", "same"]);

    checkout.remove("b.csv");
    checkout.edit("a.csv", "pay 10", "pay 99");
    let comment = checkout.plan(1).0;
    assert!(
        comment.contains("x pay 99") && comment.contains("are not compared: 1\n\n```diff\n! b\n"),
        "{comment}"
    );
    assert!(checkout.cli.expect(1, "verify").messages.contains("table b has no file any more"));
}
