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
    assert!(checkout.cli.expect(0, &apply).messages.contains("nothing to apply"));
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
        "#### Blocked, and left out: 1",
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
