//! Crashes, broken links and a full disk.

use syncunit_tests::{Cluster, Proxy, Server, eventually};

use super::{NONE, Shop, noise};

const SIZE: usize = 3 << 20;

/// With a change that replaces the file `a`, and one that brings `b`.
fn with_run(destination: Server) -> Shop {
    let mut shop = Shop::at(destination);
    shop.add(1, "a", noise(1, SIZE));
    shop.converge();
    shop.there.write("a", noise(2, SIZE));
    shop.add(2, "new/b", noise(3, SIZE));
    shop.compare();
    shop
}

#[test]
fn after_a_crash_at_any_step_every_committed_reference_is_whole() {
    let hold = "CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(600); RETURN NEW; END';";
    let cluster = Cluster::new("");
    for (step, before, after, waits, has_committed) in [
        ("the transfer", String::new(), "", "", false),
        ("the locks", String::new(), "", "wait_event_type = 'Lock'", false),
        (
            "the write",
            format!(
                "{hold} CREATE TRIGGER hold BEFORE INSERT ON product FOR EACH ROW EXECUTE FUNCTION hold();"
            ),
            "",
            "wait_event = 'PgSleep'",
            false,
        ),
        ("before the commit", String::new(), "SELECT pg_sleep(600)", "wait_event = 'PgSleep'", false),
        ("after the commit", String::new(), "", "wait_event = 'SyncRep'", true),
    ] {
        println!("{step}");
        let (mut shop, proxy) = (with_run(cluster.server), Proxy::slow(Server::Source));
        let (mut admin, mut locker, mut applier) =
            (shop.sides.here.superuser(), shop.sides.here.session(), shop.sides.here.session());
        match step {
            "the transfer" => shop.sides.reach_source_at(proxy.server),
            "the locks" => locker.run("BEGIN; SELECT FROM product FOR UPDATE"),
            "after the commit" => {
                admin.run("ALTER SYSTEM SET synchronous_standby_names = 'nobody'");
                admin.run("SELECT pg_reload_conf(), pg_sleep(0.5)");
                admin.run("ALTER SYSTEM RESET synchronous_standby_names");
            }
            _ => {}
        }
        std::thread::scope(|scope| {
            scope.spawn(|| {
                assert!(
                    applier
                        .attempt(&format!("BEGIN; {before} {}; {after}; COMMIT", Shop::apply_call("")))
                        .is_err()
                )
            });
            match waits {
                "" => eventually("a part is there", || !shop.here.stored().is_empty()),
                waits => admin.wait_for(waits),
            }
            cluster.kill();
        });
        cluster.start();
        shop.sides.here = shop.sides.here.session();
        shop.sides.reach_source_at(Server::Source);
        assert_eq!(shop.sides.here.rows("TABLE product").len(), 1 + usize::from(has_committed));
        assert!(shop.here.read("a") == Some(noise(1, SIZE)));
        assert!(shop.here.read("new/b").map_or(!has_committed, |content| content == noise(3, SIZE)));

        assert_eq!(shop.compare().len(), if has_committed { 0 } else { 2 });
        shop.converge();
        assert!(shop.here.files() == shop.there.files());
        shop.sides.source.run("DELETE FROM product");
        shop.converge();
        shop.sides.here.run("SELECT syncunit_purge(0, '0')");
        assert_eq!([shop.here.files(), shop.here.stored()], [NONE; 2]);
    }
}

#[test]
fn a_broken_transfer_goes_on_where_it_was_unless_that_is_unsound() {
    for is_sound in [true, false] {
        let (mut shop, proxy) = (Shop::new(), Proxy::new(Server::Source));
        shop.add(1, "large", noise(1, 16 << 20));
        shop.compare();
        shop.sides.reach_source_at(proxy.server);
        proxy.cut_after(15 << 20);
        shop.sides.here.fails(&Shop::apply_call(""), "08006", "could not read the files");
        assert_eq!(shop.here.files(), NONE);
        if !is_sound {
            shop.here.write(&shop.here.stored()[0], "spoiled");
        }
        let before = proxy.bytes();
        assert_eq!(shop.apply(""), ["applied"]);
        let sent = proxy.bytes() - before;
        assert_eq!(sent < 8 << 20, is_sound, "{sent}");
        assert!(shop.here.read("large") == shop.there.read("large"));
    }
}

#[test]
fn the_file_of_an_apply_that_was_rolled_back_is_purged() {
    let mut shop = Shop::new();
    shop.add(1, "a", "a");
    shop.compare();
    shop.sides.here.run(&format!("BEGIN; {}; ROLLBACK", Shop::apply_call("")));
    shop.sides.here.run("SELECT syncunit_purge()");
    assert_eq!([shop.here.files(), shop.here.stored()], [NONE; 2]);
    assert_eq!(shop.apply(""), ["applied"]);
    assert_eq!(shop.here.files(), ["a=a"]);
}

/// Takes the right to mount a small file system.
#[test]
fn a_full_disk_leaves_all_as_it_was() {
    let mut shop = Shop::new();
    let run = |program: &str, arguments: &[&str]| {
        std::process::Command::new(program)
            .args(arguments)
            .arg(&shop.here.0)
            .output()
            .is_ok_and(|done| done.status.success())
    };
    if !run("mount", &["-t", "tmpfs", "-o", "size=2m,mode=777", "tmpfs"]) {
        syncunit_tests::skip("a full disk, since nothing can be mounted");
        return;
    }
    shop.there.write("small", "small");
    shop.there.write("large", noise(1, SIZE));
    shop.sides.source.run("INSERT INTO product VALUES (1, 'small'), (2, 'large')");
    let error = shop.sides.here.value("SELECT error FROM syncunit_sync('product')");
    let left = [shop.here.files(), shop.here.stored(), shop.sides.here.rows("TABLE product")];
    assert!(run("umount", &[]));
    assert!(error.contains("No space left on device"), "{error}");
    assert_eq!(left, [NONE; 3]);
}

#[test]
fn a_replacement_that_fails_after_the_commit_shows_until_it_is_made() {
    let mut shop = Shop::new();
    shop.add(1, "x/a", "old");
    shop.converge();
    shop.there.write("x/a", "new");
    shop.compare();
    let folder = shop.here.0.join("x");
    let chmod =
        |mode: &str| syncunit_tests::succeed(syncunit_tests::as_server("chmod").arg(mode).arg(&folder));
    chmod("555");
    shop.apply("");
    assert!(shop.sides.here.heard().contains("could not replace"));
    assert_eq!(shop.sides.here.value("SELECT status FROM syncunit_verify()"), "different");
    assert!(shop.compare()[0].contains("blocked"));
    shop.sides.here.run("SELECT syncunit_purge()");
    chmod("755");
    assert_eq!(shop.compare(), NONE);
    assert_eq!(shop.here.files(), ["x/a=new"]);
}

#[test]
fn a_warning_after_the_commit_harms_nothing_whatever_its_letters() {
    let mut shop = Shop::new();
    (1..=20).for_each(|id| shop.add(id, &format!("{id}"), "goes"));
    shop.add(0, "x/Łódź", "stays");
    shop.converge();
    let folder = shop.here.0.join("x");
    syncunit_tests::succeed(syncunit_tests::as_server("chmod").arg("555").arg(&folder));
    shop.sides
        .here
        .run("DELETE FROM product; SET client_encoding = 'WIN1252'; SELECT syncunit_purge(0, '0')");
    syncunit_tests::succeed(syncunit_tests::as_server("chmod").arg("755").arg(&folder));
    assert!(shop.sides.here.heard().contains(r"x/\u{141}\u{f3}d\u{17a}"));
    assert_eq!(shop.here.files(), ["x/Łódź=stays"]);
    let slept = shop.sides.here.try_table("SET statement_timeout = 50; SELECT pg_sleep(30)");
    assert_eq!(slept.unwrap_err().code().code(), "57014");
}

#[test]
fn a_file_stays_ours_through_a_rollback_and_a_prepared_transaction() {
    let cluster = Cluster::new("max_prepared_transactions = 1");
    let mut shop = Shop::at(cluster.server);
    shop.add(1, "a", "1");
    shop.converge();
    std::fs::remove_file(shop.here.0.join("a")).unwrap();
    shop.there.write("a", "2");
    shop.sides.here.run("BEGIN; SELECT syncunit_sync('*'); ROLLBACK");
    shop.sides.here.run("BEGIN");
    for content in ["3", "4", "5"] {
        shop.there.write("a", content);
        shop.sides.sync();
    }
    shop.sides.here.run("PREPARE TRANSACTION 'files'");
    shop.sides.here.run("COMMIT PREPARED 'files'");
    assert_eq!(shop.here.files(), ["a=2"]);
    assert_eq!(shop.compare(), NONE);
    assert_eq!(shop.here.files(), ["a=5"]);
}
