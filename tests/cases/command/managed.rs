//! A stand-in for a managed service: no superuser, no extension, TLS, row security, a statement timeout of two minutes, and
//! PgBouncer in transaction mode.

use std::process::Command;

use syncunit_tests::{Cli, Pooler, Server, Sides, program};

use super::{PRODUCTS, shop_at};

/// Makes `cli` reach the destination as a service's customer would.
fn put_behind_a_service(sides: &Sides, cli: &mut Cli) -> Pooler {
    let pooler;
    (pooler, cli.to) = Pooler::as_a_service(&sides.here);
    pooler
}

#[test]
fn a_hidden_reference_blocks_and_the_pooled_session_stays_as_it_was() {
    let (mut sides, mut cli) = shop_at(Server::Destination);
    let (pooler, role) = (put_behind_a_service(&sides, &mut cli), sides.here.role.clone());
    let mut neighbour = pooler.server.connect(&role, &role);
    let session = "SELECT pg_backend_pid(), current_user, string_agg(name || '=' || setting, ' ' ORDER BY name),
                          (SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()),
                          (SELECT count(*) FROM pg_class WHERE relpersistence = 't')
                   FROM pg_settings WHERE name <> 'application_name' AND source <> 'default'";
    let (before, mut admin) = (neighbour.value(session), sides.here.superuser());
    admin.run(
        "CREATE TABLE sale (product int REFERENCES product ON DELETE CASCADE); INSERT INTO sale VALUES (2)",
    );
    let cli = cli.with_entities(&["product"]);
    sides.source.run("UPDATE product SET price = 11 WHERE id = 1; DELETE FROM product WHERE id IN (2, 3)");

    for (step, right) in [
        ("", "GRANT SELECT ON public.sale"),
        ("GRANT ALL ON sale TO PUBLIC; ALTER TABLE sale ENABLE ROW LEVEL SECURITY", "GRANT postgres TO"),
    ] {
        admin.run(step);
        assert_eq!(cli.expect(1, "compare").output.matches(right).count(), 2);
        cli.expect(2, "apply product:2 --on-blocked cascade --yes");
    }
    cli.expect(0, "apply product:1 --yes");

    // The rows may be hidden only after the compare.
    admin.run("ALTER TABLE sale DISABLE ROW LEVEL SECURITY");
    cli.expect(1, "compare");
    admin.run("INSERT INTO sale VALUES (3); ALTER TABLE sale ENABLE ROW LEVEL SECURITY");
    cli.expect(2, "apply product:3 --yes");
    assert_eq!(admin.value("SELECT count(*) FROM sale"), "2");
    assert_eq!(sides.here.value(PRODUCTS), "1 Dune 11, 2 Emma 20, 3 Odes 30");
    assert_eq!(neighbour.value(session), before);
}

/// Each `console` block of a page has commands after `$ `, and what they print.
fn follow_page(page: &str) {
    let sides = Sides::without_extension(Server::Source, Server::Destination);
    let mut cli = Cli::between(&sides);
    let _pooler = put_behind_a_service(&sides, &mut cli);
    let path = format!("{}:{}", program().parent().unwrap().display(), std::env::var("PATH").unwrap());
    // A block that shows Markdown has a longer fence.
    let block = |(start, _)| {
        let fence = if page[..start].ends_with('`') { "````" } else { "```" };
        page[start + "```console".len()..].split(fence).next().unwrap()
    };
    let blocks = page.match_indices("```console\n").map(block);
    let steps: Vec<_> =
        blocks.flat_map(|block| block.split("\n$ ").skip(1).map(str::to_owned).collect::<Vec<_>>()).collect();
    assert!(!steps.is_empty());
    for step in steps {
        let end = step.find("\nSQL").map_or(step.find('\n').unwrap_or(step.len()), |end| end + 4);
        let (typed, shown) = step.split_at(end);
        let mut shell = Command::new("bash");
        shell.args(["-c", &format!("exec 2>&1; {typed}")]).current_dir(&cli.folder);
        let printed =
            shell.env("STAGING", &cli.from).env("PROD", &cli.to).env("PATH", &path).output().unwrap().stdout;
        let printed = String::from_utf8(printed).unwrap();
        let lines =
            |text: &str| text.trim().lines().map(|line| line.trim_end().to_owned()).collect::<Vec<_>>();
        assert!(lines(&printed) == lines(shown), "{typed}\nprints\n{printed}");
    }
}

#[test]
fn the_tutorial_works_word_for_word() {
    follow_page(include_str!("../../../docs/command.md"));
}

#[test]
fn the_page_on_git_works_word_for_word() {
    follow_page(include_str!("../../../docs/git.md"));
}
