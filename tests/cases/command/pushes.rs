//! Sources that push their own rows to a centre, each with a set-up file of its own.

use syncunit_tests::{Cli, Server, Sides};

const AT_A_SHOP: &str = "CREATE TABLE sale (id serial PRIMARY KEY, amount int);
                         CREATE TABLE line (sale_id int REFERENCES sale, n int, item text, PRIMARY KEY (sale_id, n))";
const AT_THE_CENTRE: &str = "CREATE TABLE sale (shop int, id int, amount int, PRIMARY KEY (shop, id));
    CREATE TABLE line (shop int, sale_id int, n int, item text, PRIMARY KEY (shop, sale_id, n), FOREIGN KEY (shop, sale_id) REFERENCES sale)";
const SALES: &str = "SELECT string_agg(concat_ws(' ', s.shop, id, amount, item), ', ' ORDER BY s.shop, id)
                     FROM sale s LEFT JOIN line l ON (l.shop, sale_id) = (s.shop, id)";

#[test]
fn each_shop_pushes_its_own_rows_and_touches_no_other_s() {
    let mut shops = [1, 2].map(|_| Sides::without_extension(Server::Source, Server::Destination));
    let mut centre = shops[0].here.session();
    centre.run(AT_THE_CENTRE);
    let to = Cli::between(&shops[0]).to;
    let [first, second] = [1, 2].map(|number| {
        let shop = &mut shops[number - 1];
        shop.source.run(AT_A_SHOP);
        shop.source.run(&format!(
            "INSERT INTO sale (amount) VALUES ({number}0), ({number}5); INSERT INTO line VALUES (1, 1, 'pen'), (2, 1, 'ink')"
        ));
        let cli = Cli { to: to.clone(), ..Cli::between(shop) };
        cli.write_set_up(&format!(
            "[[entities]]\nentity = 'sale_{number}'\nsource = 'shop_{number}'\nscope = {{ shop = {number} }}\n
             [[entities.tables]]\ntable_name = 'sale'\n[[entities.tables]]\ntable_name = 'line'\n"
        ));
        cli.expect(0, "sync");
        cli
    });
    assert_eq!(centre.value(SALES), "1 1 10 pen, 1 2 15 ink, 2 1 20 pen, 2 2 25 ink");

    shops[0].source.run("DELETE FROM line WHERE sale_id = 2; DELETE FROM sale WHERE id = 2");
    shops[1].source.run("UPDATE sale SET amount = 21 WHERE id = 1");
    first.expect(0, "sync");
    assert_eq!(centre.value(SALES), "1 1 10 pen, 2 1 20 pen, 2 2 25 ink");
    first.expect(0, "verify");
    second.expect(1, "verify");
    second.expect(0, "sync");
    assert_eq!(centre.value(SALES), "1 1 10 pen, 2 1 21 pen, 2 2 25 ink");
}
