//! `syncunit.toml` decides what is compared and written, whatever the destination has stored.

use syncunit_tests::Server;

use super::{PRODUCTS, shop, shop_at};

fn entity(name: &str, options: &str) -> String {
    format!(
        "[[entities]]\nentity = '{name}'\nsource = 'design'\ntables = [{{ table_name = '{name}' {options} }}]\n"
    )
}

#[test]
fn units_of_an_earlier_set_up_are_not_applied() {
    let (mut sides, cli) = shop();
    let before = sides.here.value(PRODUCTS);
    sides.source.run("DELETE FROM product WHERE id = 2");
    cli.expect(1, "compare");
    cli.write_set_up(&entity("product", ", deletes = false"));
    for imports in ["log", "check"] {
        cli.expect(0, imports);
        assert!(cli.expect(2, "apply --all --yes").messages.contains("the set-up has changed"));
    }
    assert_eq!(sides.here.value(PRODUCTS), before);
}

#[test]
fn it_replaces_what_a_call_has_set() {
    let (mut sides, cli) = shop();
    sides.source.run("UPDATE product SET price = 11 WHERE id = 1");
    cli.expect(0, r#"call set_table {"entity":"product","table_name":"product","ignore":["price"]}"#);
    cli.expect(1, "verify");
}

#[test]
fn it_leaves_the_entities_of_another_file_alone() {
    let (mut sides, cli) = shop_at(Server::Destination);
    sides.both("CREATE TABLE tag (id int PRIMARY KEY); INSERT INTO tag VALUES (1)");
    let cli = cli.with_entities(&["product", "tag"]);
    cli.write_set_up(&entity("tag", ""));
    std::fs::rename(cli.folder.join("syncunit.toml"), cli.folder.join("tag.toml")).unwrap();
    cli.write_set_up(&entity("product", ""));
    sides.source.run("UPDATE product SET price = 11 WHERE id = 1; DELETE FROM tag");
    cli.expect(1, "compare");
    cli.expect(1, "compare --config tag.toml");
    cli.expect(0, "apply --all --yes");
    assert_eq!(sides.here.value(PRODUCTS), sides.source.value(PRODUCTS));
    assert!(cli.expect(2, "sync tag").messages.contains("is not in the set-up file"));
    cli.expect(2, "sync t*");
    assert_eq!(sides.here.value("TABLE tag"), "1");
}

#[test]
fn slips_with_connections_are_refused_and_show_no_password() {
    let (_sides, mut cli) = shop();
    assert!(cli.expect(2, "verify --source desing").messages.contains("one of: design"));
    cli.expect(2, &format!("verify {}", cli.to));
    cli.write_set_up(&format!("from = '{}'", cli.from));
    assert!(cli.expect(2, "verify").messages.contains("under [from]"));

    let without_password = cli.from.replace(&format!(":{}", Server::password()), "");
    cli.write_set_up(&format!("from.design = '{without_password}'\n{}", entity("product", "")));
    std::mem::swap(&mut cli.from, &mut cli.to);
    assert!(cli.expect(2, "compare").messages.contains("--to names the set-up's source"));
}

#[test]
fn a_wrong_field_is_named_with_its_line() {
    let (_sides, cli) = shop();
    cli.write_set_up(
        "\n[[entities]]\nentity = 'product'\n\n[[entities.tables]]\ntable_name = 'product'\ndeletes = 'no'\n",
    );
    let messages = cli.expect(2, "compare").messages;
    assert!(messages.contains("in line 8 of the set-up file"), "{messages}");
}
