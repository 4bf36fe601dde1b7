//! Approvals without the extension, where the approver is a member of the role that owns syncunit's tables.

use syncunit_tests::{Cli, Server, url};

use super::{PRODUCTS, shop_at};

#[test]
fn another_login_approves_and_the_log_says_so() {
    let (mut sides, cli) = shop_at(Server::Destination);
    cli.write_set_up("[[entities]]\nentity = 'product'\nsource = 'design'\napprovals = 1\ntables = [{ table_name = 'product' }]");
    cli.expect(0, "compare");
    sides.source.run("UPDATE product SET price = 11 WHERE id = 1");
    cli.expect(2, "sync");
    cli.expect(0, "approve --all --yes");
    assert!(
        cli.expect(2, "apply --all --yes").messages.contains("Have another role run syncunit approve 1.")
    );

    let other = sides.new_role("other");
    sides.here.superuser().run(&format!("GRANT {} TO {}", sides.here.role, other.role));
    let approver = Cli { folder: cli.folder.clone(), from: cli.from.clone(), to: url(&other, other.server) };
    approver.expect(0, "approve product:1 -m Checked --yes");
    cli.expect(0, "apply --all -m Friday --yes");
    assert_eq!(sides.here.value(PRODUCTS), "1 Dune 11, 2 Emma 20, 3 Odes 30");
    let log = cli.expect(0, "log").output;
    assert!([&other.role, "Checked", "Friday"].iter().all(|text| log.contains(text)), "{log}");
}
