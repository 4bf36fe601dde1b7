//! What is copied, replaced, kept and removed.

use std::os::unix::fs::{MetadataExt, PermissionsExt};

use syncunit_tests::{Folder, Proxy, Server};

use super::{NONE, Shop, noise};

#[test]
fn the_chosen_rows_bring_their_files_under_the_mapped_names() {
    let mut shop = Shop::new();
    let (there, here) = (shop.there.to_string(), shop.here.to_string());
    [&shop.there, &shop.here].iter().for_each(|root| root.write("www/.keep", ""));
    shop.sides.here.run(&format!(
        "SELECT syncunit_map_files('product', 'https://test/', 'https://live/m/', '{there}/www', '{here}/www'),
                syncunit_map_files('product', 'https://', 'https://')"
    ));
    shop.add(1, "a b/Größe 100%.pdf", "one");
    shop.add(2, "later.txt", "two");
    shop.add(3, "empty", "");
    shop.there.write("www/日 本.jpg", "four");
    shop.sides.source.run("INSERT INTO product VALUES (4, 'https://test/日%20本.jpg?v=2'), (5, 'https://elsewhere/x'), (6, NULL), (7, '')");
    std::fs::set_permissions(shop.there.0.join("a b/Größe 100%.pdf"), PermissionsExt::from_mode(0o640))
        .unwrap();
    assert_eq!(shop.compare().len(), 7);
    assert_eq!(
        shop.sides.here.value("SELECT why FROM syncunit_plan('{1}')"),
        "selected; copies file \"a b/Größe 100%.pdf\" (3 bytes)"
    );
    assert!(
        shop.sides
            .here
            .value("SELECT new_value FROM syncunit_diff('{4}') WHERE column_name = 'picture (file)'")
            .starts_with("4 bytes, hash ")
    );
    assert!(shop.sides.here.value("SELECT syncunit_report(syncunit_last_run())").contains("4 bytes, hash "));
    shop.sides.here.fails("SELECT syncunit_script('{1}')", "0A000", "cannot bring files");

    shop.sides.here.run("SELECT syncunit_apply('{1,3,4,5,6,7}')");
    assert_eq!(shop.here.files(), ["a b/Größe 100%.pdf=one", "empty=", "www/.keep=", "www/日 本.jpg=four"]);
    assert_eq!(
        shop.sides.here.rows("SELECT picture FROM product WHERE id IN (4, 5) ORDER BY id"),
        ["https://live/m/日%20本.jpg?v=2", "https://elsewhere/x"]
    );
    let [theirs, ours] =
        [&shop.there, &shop.here].map(|root| root.0.join("a b/Größe 100%.pdf").metadata().unwrap());
    assert_eq!(
        (ours.mode(), ours.mtime(), ours.mtime_nsec() / 1000),
        (theirs.mode(), theirs.mtime(), theirs.mtime_nsec() / 1000)
    );
    assert_eq!(shop.here.0.join("a b").metadata().unwrap().mode(), shop.here.0.metadata().unwrap().mode());
    assert_eq!((shop.compare(), shop.here.stored()), (vec!["2 insert ready".to_owned()], vec![]));
    shop.converge();
    shop.sides.assert_methods_agree();
}

#[test]
fn new_content_under_an_old_name_takes_its_place_at_the_commit_and_can_be_undone() {
    let mut shop = Shop::new();
    shop.add(1, "a", "old");
    shop.add(2, "b", "same");
    shop.converge();
    shop.there.write("a", "new");
    shop.there.write("b", "same");
    assert_eq!(
        shop.sides.here.value("SELECT status, updates, keys FROM syncunit_verify()"),
        "different|1|[{\"id\": 1}]"
    );
    assert_eq!(shop.compare(), ["1 update ready"]);
    assert_eq!(
        shop.sides.here.value(
            "SELECT reference, action, size, old_size FROM syncunit.file WHERE run_id = syncunit_last_run()"
        ),
        "a|replace|3|3"
    );

    for end in ["ROLLBACK", "ROLLBACK TO s; COMMIT"] {
        shop.sides.here.run("BEGIN; SAVEPOINT s");
        assert_eq!([shop.apply(""), shop.apply("")], [["applied"], ["unchanged"]]);
        assert_eq!(shop.here.files(), ["a=old", "b=same"]);
        shop.sides.here.run(end);
        assert_eq!(shop.here.files(), ["a=old", "b=same"]);
    }
    assert_eq!(shop.apply(""), ["applied"]);
    assert_eq!(shop.here.files(), ["a=new", "b=same"]);
    shop.sides.here.run("SELECT syncunit_purge()");
    shop.sides.reach_source_at(Server::At(syncunit_tests::free_port()));
    for content in ["a=old", "a=new"] {
        shop.undo();
        assert_eq!(shop.here.files()[0], content);
    }
    shop.sides.reach_source_at(Server::Source);

    // A file that has gone here comes again.
    std::fs::remove_file(shop.here.0.join("b")).unwrap();
    shop.sides.sync();
    assert_eq!(shop.here.files(), ["a=new", "b=same"]);
}

#[test]
fn what_is_here_is_not_sent_and_what_packs_is_packed() {
    let (mut shop, proxy) = (Shop::new(), Proxy::new(Server::Source));
    shop.sides.reach_source_at(proxy.server);
    let sent = |shop: &mut Shop| {
        let before = proxy.bytes();
        shop.sides.sync();
        (proxy.bytes() - before) / 100_000
    };
    shop.add(1, "a.jpg", noise(1, 1_000_000));
    shop.add(2, "twin.jpg", noise(1, 1_000_000));
    shop.add(3, "text", "all work and no play ".repeat(100_000));
    shop.add(4, "there.jpg", noise(2, 1_000_000));
    shop.here.write("there.jpg", noise(2, 1_000_000));
    assert_eq!(sent(&mut shop), 10);
    shop.add(5, "third.jpg", noise(1, 1_000_000));
    assert_eq!(sent(&mut shop), 0);
    assert!(shop.here.files() == shop.there.files());
}

#[test]
fn a_file_that_changes_after_the_compare_is_stale() {
    let mut shop = Shop::new();
    ["changed", "grown", "gone", "taken", "touched"]
        .into_iter()
        .zip(1..)
        .for_each(|(path, id)| shop.add(id, path, path));
    shop.compare();
    shop.there.write("changed", "CHANGED");
    shop.there.write("grown", "grown up");
    std::fs::remove_file(shop.there.0.join("gone")).unwrap();
    shop.here.write("taken", "ours");
    shop.there.write("touched", "touched");
    shop.sides.here.fails(
        &Shop::apply_call(", on_stale => 'overwrite'"),
        "55000",
        "the file \"changed\" has changed at the source",
    );
    assert_eq!(shop.here.files(), ["taken=ours"]);
    assert_eq!(shop.apply(", on_stale => 'skip'"), ["skipped", "skipped", "skipped", "skipped", "applied"]);
    assert_eq!(shop.here.files(), ["taken=ours", "touched=touched"]);
}

#[test]
fn another_file_under_the_name_blocks_or_gives_way_to_a_new_name() {
    let mut shop = Shop::new();
    shop.add(1, "edited.txt", "first");
    shop.converge();
    shop.add(2, "theirs.txt", "source");
    shop.here.write("theirs.txt", "local");
    shop.here.write("edited.txt", "edited here");
    let units = shop.compare();
    assert!(
        units.len() == 2
            && units
                .iter()
                .all(|unit| unit.contains("blocked") && unit.contains("would overwrite another file")),
        "{units:?}"
    );

    shop.sides
        .here
        .run("SELECT syncunit_link_files('product', 'product', 'picture', on_collision => 'rename')");
    shop.converge();
    let names = shop.sides.here.rows("SELECT picture FROM product ORDER BY id");
    assert!(names[1].starts_with("theirs.") && names[1].ends_with(".txt"), "{names:?}");
    assert_eq!(
        names.iter().map(|name| shop.here.read(name).unwrap()).collect::<Vec<_>>(),
        [&b"first"[..], b"source"]
    );
    assert_eq!(
        [shop.here.read("edited.txt").unwrap(), shop.here.read("theirs.txt").unwrap()],
        [&b"edited here"[..], b"local"]
    );
}

#[test]
fn a_purge_removes_what_was_brought_once_neither_a_row_nor_an_undo_needs_it() {
    let mut shop = Shop::new();
    ["dropped", "found", "respelled", "replaced"]
        .into_iter()
        .zip(1..)
        .for_each(|(path, id)| shop.add(id, path, path));
    shop.here.write("found", "found");
    shop.converge();
    shop.sides
        .source
        .run("DELETE FROM product WHERE id <= 3; INSERT INTO product VALUES (9, './re%73pelled')");
    shop.there.write("replaced", "again");
    shop.converge();
    let all = ["dropped=dropped", "found=found", "replaced=again", "respelled=respelled"];
    shop.sides.here.run("SELECT syncunit_purge(keep_runs => 0)");
    assert_eq!((shop.here.files(), shop.here.stored().len()), (all.map(String::from).to_vec(), 1));

    shop.sides.here.run("BEGIN; SELECT syncunit_purge(0, '0'); ROLLBACK");
    assert_eq!(shop.here.files(), all);
    shop.sides.here.run("SELECT syncunit_purge(0, '0')");
    assert_eq!(shop.here.files(), all[1..]);
    assert_eq!(shop.here.stored(), NONE);
}

#[test]
fn files_go_with_child_rows_a_local_source_capture_and_an_exported_set_up() {
    let mut shop = Shop::new();
    let drafts = Folder::create();
    let allow =
        format!("ALTER DATABASE {} SET syncunit.file_roots = '{drafts},{}'", shop.sides.here.name, shop.here);
    shop.sides.here.superuser().run(&allow);
    shop.sides.here = shop.sides.here.session();
    shop.sides.here.run(&format!(
        "CREATE TABLE form (id int PRIMARY KEY); CREATE TABLE page (id int REFERENCES form, n int, scan text, PRIMARY KEY (id, n));
         CREATE SCHEMA draft CREATE TABLE form (id int PRIMARY KEY) CREATE TABLE page (id int, n int, path text, PRIMARY KEY (id, n));
         SELECT syncunit_add_entity('form', source_schema => 'draft'); SELECT syncunit_map_column('form', 'page', 'scan', 'lower(path)');
         SELECT syncunit_link_files('form', 'page', 'scan'), syncunit_map_files('form', '/draft', '/live', '{drafts}', '{}');
         CREATE TEMP TABLE saved AS SELECT syncunit_export_config('form') AS config; SELECT syncunit_remove_entity('form');
         SELECT syncunit_import_config(config) FROM saved; SELECT syncunit_capture('form'); ALTER TABLE page RENAME scan TO image;
         SELECT syncunit_capture('form');
         INSERT INTO draft.form VALUES (1); INSERT INTO draft.page VALUES (1, 1, '/DRAFT/P1')",
        shop.here
    ));
    for content in ["one", "two", "three"] {
        drafts.write("p1", content);
        assert_eq!(shop.sides.here.value("SELECT skipped, error FROM syncunit_sync('form')"), "0|");
        assert_eq!(shop.here.files(), [format!("p1={content}")]);
    }
    assert_eq!(shop.sides.here.value("SELECT image FROM page"), "/live/p1");
    assert_eq!(
        shop.sides
            .here
            .rows("SELECT DISTINCT method FROM syncunit.run_table WHERE run_id = syncunit_last_run()"),
        ["log"]
    );
}

#[test]
fn a_purge_spares_what_is_reached_by_a_link_or_an_unlinked_column_or_a_later_apply() {
    let mut shop = Shop::new();
    shop.add(1, "real/a", "a");
    shop.add(2, "b", "b");
    shop.add(3, "c", "c");
    shop.sides.here.run("SELECT syncunit_link_files('product', 'product', 'name')");
    shop.converge();
    [&shop.there, &shop.here]
        .iter()
        .for_each(|root| std::os::unix::fs::symlink("real", root.0.join("now")).unwrap());
    shop.sides.source.run(
        "UPDATE product SET picture = 'now/a', name = 'b' WHERE id = 1; DELETE FROM product WHERE id > 1",
    );
    shop.converge();
    shop.sides.here.run("SELECT syncunit_unlink_files('product', 'product', 'name')");

    shop.sides.source.run("INSERT INTO product VALUES (4, 'c')");
    let both = format!("SELECT syncunit_purge(0, '0'); SELECT syncunit_compare(); {}", Shop::apply_call(""));
    shop.sides.here.fails(&both, "25001", "after a purge");
    shop.sides.here.run("SELECT syncunit_purge(0, '0')");
    assert_eq!(shop.here.files(), ["b=b", "now=", "real/a=a"]);
}

#[test]
fn a_new_query_is_the_same_reference_and_a_copy_here_hides_no_change_there() {
    let mut shop = Shop::new();
    shop.there.write("a", "one");
    shop.sides.source.run("INSERT INTO product VALUES (1, 'a?v=1')");
    shop.converge();
    shop.there.write("a", "two");
    shop.sides.source.run("UPDATE product SET picture = 'a?v=2'");
    shop.converge();
    assert_eq!(shop.here.files(), ["a=two"]);

    shop.add(2, "twin", "two");
    shop.compare();
    shop.there.write("twin", "owt");
    shop.sides.here.fails(&Shop::apply_call(""), "55000", "has changed at the source");
}
