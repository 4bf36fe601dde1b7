//! A command that is killed, cancelled or cut off leaves all of an apply or none, and no lock.

use std::process::{Child, Command};

use syncunit_tests::{Cli, Database, Ended, Proxy, Sides, eventually, url};

use super::{PRODUCTS, shop};

const EDITS: &str = "UPDATE product SET price = 11 WHERE id = 1; DELETE FROM product WHERE id = 2; INSERT INTO product VALUES (4, 'Ion')";
const IS_THE_COMMAND: &str = "application_name = 'syncunit'";

/// Has each update of a product wait for the returned session, at once or at the commit.
pub fn pause_updates(sides: &mut Sides, when: &str, first: &str) -> Database {
    sides.here.run(&format!(
        "CREATE FUNCTION pause() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN {first} PERFORM pg_advisory_xact_lock(1); RETURN NULL; END$$;
         CREATE CONSTRAINT TRIGGER pause AFTER UPDATE ON product INITIALLY {when} FOR EACH ROW EXECUTE FUNCTION pause()"
    ));
    let mut holder = sides.here.superuser();
    holder.run("SELECT pg_advisory_lock(1)");
    holder
}

fn start_apply(cli: &Cli, holder: &mut Database) -> Child {
    cli.expect(1, "compare");
    let command = cli.start("apply --all --yes");
    holder.wait_for("wait_event = 'advisory'");
    command
}

fn signal(command: &Child, name: &str) {
    assert!(
        Command::new("sh")
            .args(["-c", &format!("kill -s {name} {}", command.id())])
            .status()
            .unwrap()
            .success()
    );
}

#[test]
fn a_killed_or_cancelled_apply_writes_nothing_and_leaves_no_session() {
    for (name, status) in [("KILL", -1), ("INT", 2)] {
        let (mut sides, cli) = shop();
        let before = sides.here.value(PRODUCTS);
        sides.source.run(EDITS);
        let mut holder = pause_updates(&mut sides, "IMMEDIATE", "");
        let command = start_apply(&cli, &mut holder);
        signal(&command, name);
        assert_eq!(Ended::of(command).status, status);
        eventually("its session is gone", || holder.others(IS_THE_COMMAND) == 0);
        assert_eq!(sides.here.value(PRODUCTS), before);
        assert_eq!(cli.expect(0, "log --json").output, "[]\n");
    }
}

#[test]
fn an_interrupt_cancels_at_the_source_too() {
    let (sides, cli) = shop();
    let (mut holder, mut watcher) = (sides.source.superuser(), sides.source.superuser());
    holder.run("BEGIN; LOCK product");
    let command = cli.start("compare");
    watcher.wait_for("wait_event = 'relation'");
    signal(&command, "INT");
    assert!(Ended::of(command).messages.contains("cancelled"));
    eventually("its session is gone", || watcher.others(IS_THE_COMMAND) == 0);
}

#[test]
fn after_a_lost_reply_to_the_commit_it_says_what_happened() {
    // The first server notices that its client is gone, and the second does not.
    for (first, commits) in [("", false), ("SET LOCAL client_connection_check_interval = 0;", true)] {
        let (mut sides, mut cli) = shop();
        let (before, proxy) = (sides.here.value(PRODUCTS), Proxy::new(sides.here.server));
        cli.to = url(&sides.here, proxy.server);
        sides.source.run(EDITS);
        let mut holder = pause_updates(&mut sides, "DEFERRED", first);
        let command = start_apply(&cli, &mut holder);
        proxy.cut();
        if commits {
            holder.run("SELECT pg_advisory_unlock(1)");
        }
        let ended = Ended::of(command);
        let wanted = if commits { (0, sides.source.value(PRODUCTS)) } else { (2, before) };
        assert_eq!((ended.status, sides.here.value(PRODUCTS)), wanted, "{ended:?}");
    }
}

#[test]
fn a_lost_reply_is_also_looked_into_where_the_extension_has_applied() {
    if syncunit_tests::is_command() {
        return syncunit_tests::skip("the extension");
    }
    let mut sides = Sides::new(super::SHOP);
    sides.here.run("SELECT syncunit_add_entity('product', 'design'); SELECT syncunit_compare()");
    let proxy = Proxy::new(sides.here.server);
    let cli = Cli { to: url(&sides.here, proxy.server), ..Cli::between(&sides) };
    sides.source.run(EDITS);
    let mut holder = pause_updates(&mut sides, "DEFERRED", "SET LOCAL client_connection_check_interval = 0;");
    let command = start_apply(&cli, &mut holder);
    proxy.cut();
    holder.run("SELECT pg_advisory_unlock(1)");
    assert_eq!((Ended::of(command).status, sides.here.value(PRODUCTS)), (0, sides.source.value(PRODUCTS)));
}

#[test]
fn a_failed_set_base_leaves_the_base_and_the_pairs_of_ids() {
    let (mut sides, cli) = super::shop_at(syncunit_tests::Server::Destination);
    cli.write_set_up("[[entities]]\nentity = 'product'\nsource = 'design'\ntables = [{ table_name = 'product', local_id = 'id' }]");
    cli.expect(0, "set-base * clone --yes");
    sides.here.run("INSERT INTO product (name) VALUES ('Ours')");
    sides.source.run("INSERT INTO product (name) VALUES ('Theirs')");
    cli.expect(0, "sync");
    sides.source.run("ALTER TABLE product RENAME TO away");
    cli.expect(2, "set-base * clone --yes");
    sides.source.run("ALTER TABLE away RENAME TO product");
    cli.expect(0, "compare");
}

#[test]
fn wherever_the_connection_is_cut_the_status_tells_the_truth() {
    let (mut sides, mut cli) = shop();
    let (before, proxy) = (sides.here.value(PRODUCTS), Proxy::new(sides.here.server));
    cli.to = url(&sides.here, proxy.server);
    sides.source.run(EDITS);
    cli.expect(1, "compare");
    let mut cuts = (500..).step_by(2311).take_while(|&bytes| {
        proxy.cut_after(bytes);
        let ended = cli.run("apply --all --yes");
        let wanted = if ended.status == 0 { sides.source.value(PRODUCTS) } else { before.clone() };
        assert!(
            [0, 2].contains(&ended.status) && sides.here.value(PRODUCTS) == wanted,
            "after {bytes} bytes: {ended:?}"
        );
        ended.status != 0
    });
    assert!(cuts.by_ref().count() > 5);
}

#[test]
fn no_reference_gets_in_while_it_writes() {
    let (mut sides, cli) = shop();
    sides.here.run("CREATE TABLE sale (product int REFERENCES product ON DELETE CASCADE); CREATE TABLE wish (product int)");
    cli.expect(
        0,
        r#"call add_reference {"from_table":"wish","from_columns":["product"],"to_table":"product"}"#,
    );
    sides.source.run(EDITS);
    let mut holder = pause_updates(&mut sides, "IMMEDIATE", "");
    let command = start_apply(&cli, &mut holder);
    sides.here.run("SET lock_timeout = '50ms'; INSERT INTO sale VALUES (3)");
    for table in ["sale", "wish"] {
        assert_eq!(
            sides.here.try_table(&format!("INSERT INTO {table} VALUES (2)")).unwrap_err().code().code(),
            "55P03"
        );
    }
    holder.run("SELECT pg_advisory_unlock(1)");
    assert_eq!(Ended::of(command).status, 0);
}

#[test]
fn a_locked_table_and_a_refused_commit_say_what_to_do() {
    let (mut sides, cli) = shop();
    sides.source.run(EDITS);
    sides.here.run("ALTER ROLE CURRENT_USER SET lock_timeout = '100ms'");
    sides.here.run("BEGIN; LOCK product");
    assert!(cli.expect(2, "compare").messages.contains("has locked table public.product at the destination"));
    sides.here.run("COMMIT");
    pause_updates(&mut sides, "DEFERRED", "RAISE 'not today';");
    cli.expect(1, "compare");
    for verb in ["plan --all --rehearse", "apply --all --yes"] {
        let messages = cli.expect(2, verb).messages;
        assert!(messages.contains("not today") && messages.contains("Nothing was applied"), "{messages}");
    }
}
