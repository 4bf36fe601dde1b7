//! Whose a file is, when entities share a root or a set-up changes.

use std::os::unix::fs::{MetadataExt, chown, symlink};

use syncunit_tests::Sides;

use super::{NONE, Shop};

/// With a second entity, whose files lie in `folder` at the source and in the same root here.
fn with_brands(folder: &str) -> Shop {
    let mut shop = Shop::new();
    shop.there.write("brands/.keep", "");
    shop.sides.both("CREATE TABLE brand (id int PRIMARY KEY, logo text)");
    shop.sides.here.run(&format!(
        "SELECT syncunit_add_entity('brand', 'design'); SELECT syncunit_link_files('brand', 'brand', 'logo');
         SELECT syncunit_map_files('brand', '', '', '{}{folder}', '{}')",
        shop.there, shop.here
    ));
    shop.add(1, "1.png", "product");
    shop.sides.sync();
    shop.sides.source.run("INSERT INTO brand VALUES (1, '1.png')");
    shop
}

#[test]
fn a_file_of_the_same_name_from_another_folder_is_a_collision() {
    let mut shop = with_brands("/brands");
    shop.there.write("brands/1.png", "brand");
    assert!(shop.compare()[0].contains("would overwrite another file"));

    // The same file is none, nor is the same entity's from a server of another name.
    let mut shop = with_brands("/");
    shop.there.write("1.png", "shared");
    assert_eq!(shop.sides.here.value("SELECT inserts, skipped FROM syncunit_sync('brand')"), "1|0");
    shop.sides.here.superuser().run("ALTER SERVER design RENAME TO drafts");
    shop.there.write("1.png", "moved");
    shop.sides
        .here
        .run("SELECT syncunit_set_entity('brand', source => 'drafts'); SELECT syncunit_sync('brand')");
    assert_eq!(shop.here.files(), ["1.png=moved"]);
}

#[test]
fn a_purge_spares_the_files_of_a_table_that_has_left() {
    for leave in [
        "SELECT syncunit_remove_entity('brand')",
        "SELECT syncunit_unmap_files('brand'); SELECT syncunit_unlink_files('brand', 'brand', 'logo')",
        "ALTER TABLE brand RENAME logo TO mark; SELECT syncunit_remove_entity('brand')",
        r#"SELECT syncunit_import_config('{"version": 1, "entities": [{"entity": "brand", "source": "design", "tables": [{"table_name": "brand"}]}]}')"#,
    ] {
        let mut shop = with_brands("");
        shop.add(2, "2.png", "goes");
        shop.sides.sync();
        shop.sides.here.run(&format!("{leave}; DELETE FROM product; SELECT syncunit_purge(0, '0')"));
        assert_eq!(shop.here.files(), ["1.png=product"], "{leave}");
    }
}

#[test]
fn an_undo_outlasts_an_unlink_and_a_purge_a_new_type() {
    let mut shop = Shop::new();
    shop.add(1, "a", "old");
    shop.converge();
    shop.there.write("a", "new");
    shop.converge();
    shop.sides.here.run("BEGIN; SELECT syncunit_unlink_files('product', 'product', 'picture')");
    shop.undo();
    shop.sides.here.run("COMMIT; SELECT syncunit_link_files('product', 'product', 'picture')");
    assert_eq!(shop.here.files(), ["a=old"]);

    shop.add(2, "b", "b");
    shop.converge();
    shop.sides.here.run("ALTER TABLE product ALTER picture TYPE text; DELETE FROM product WHERE id = 2");
    shop.sides.here.run("SELECT syncunit_purge(0, '0')");
    assert_eq!(shop.here.files(), ["a=new"]);
}

#[test]
fn an_overwrite_brings_back_no_row_without_its_file() {
    let mut shop = Shop::new();
    shop.add(1, "a", "a");
    shop.sides.here.run("SELECT syncunit_sync('product', keep_undo => false)");
    shop.sides.source.run("UPDATE product SET name = 'new'");
    shop.compare();
    shop.sides.here.run("UPDATE product SET name = 'edited'; BEGIN");
    assert_eq!(shop.apply(", on_stale => 'overwrite'"), ["applied"]);
    shop.sides.here.run("ROLLBACK; DELETE FROM product; SELECT syncunit_purge()");
    assert_eq!(shop.here.files(), NONE);
    shop.sides.here.fails(
        &Shop::apply_call(", on_stale => 'overwrite'"),
        "55000",
        "\"a\" has lost its row here",
    );
}

#[test]
fn two_names_of_one_file_and_a_file_of_another_user_stop_nothing() {
    let mut shop = Shop::new();
    for root in [&shop.there, &shop.here] {
        root.write("v1/.keep", "");
        symlink("v1", root.0.join("now")).unwrap();
    }
    shop.add(1, "v1/a", "old");
    shop.add(2, "b", "old");
    shop.sides.source.run("INSERT INTO product VALUES (3, 'now/a')");
    shop.converge();
    let path = shop.here.0.join("b");
    if chown(&path, Some(path.metadata().unwrap().uid() + 1), None).is_err() {
        syncunit_tests::skip("a file of another user, which only root can make");
    }
    ["v1/a", "b"].into_iter().for_each(|path| shop.there.write(path, "new"));
    shop.converge();
    assert_eq!(shop.here.files(), ["b=new", "now=", "v1/.keep=", "v1/a=new"]);
    shop.undo();
    assert_eq!(shop.here.files(), ["b=old", "now=", "v1/.keep=", "v1/a=old"]);
}

#[test]
fn a_name_that_an_encoding_lacks_concerns_its_row_alone() {
    const LATIN: &str = "ENCODING LATIN1 LOCALE 'C'";
    for (here, blocked) in [("", 0), (LATIN, 1)] {
        let mut shop = Shop::of(Sides::with_options(LATIN, here));
        shop.there.write("€", "euro");
        shop.there.write("50%de", "half");
        shop.there.write("é", "e");
        shop.sides.source.run("INSERT INTO product VALUES (1, '%E2%82%AC'), (2, '50%de'), (3, 'é')");
        assert_eq!(shop.compare().iter().filter(|unit| unit.contains("encoding")).count(), blocked);
        shop.apply(", on_blocked => 'skip'");
        assert_eq!(shop.here.files(), ["50%de=half", "é=e", "€=euro"][..3 - blocked]);
    }
}
