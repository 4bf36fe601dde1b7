//! References and roots that must not work.

use std::os::unix::fs::symlink;

use syncunit_tests::{Folder, as_server, succeed};

use super::{NONE, Shop};

#[test]
fn a_reference_that_leaves_its_root_or_has_no_file_blocks_its_unit_alone() {
    let (mut shop, outside) = (Shop::new(), Folder::create());
    outside.write("secret", "secret");
    shop.add(1, "good", "good");
    shop.add(2, "out/new", "new");
    symlink(&outside.0, shop.here.0.join("out")).unwrap();
    symlink(outside.0.join("secret"), shop.there.0.join("link")).unwrap();
    symlink("..", shop.there.0.join("up")).unwrap();
    symlink("good", shop.there.0.join("alias")).unwrap();
    succeed(as_server("mkfifo").arg(shop.there.0.join("pipe")));
    let name = outside.0.file_name().unwrap().to_str().unwrap();
    let cases = [
        (format!("../{name}/secret"), "leaves its root"),
        (format!("%2e%2e%2f{name}/secret"), "leaves its root"),
        (format!("{outside}/secret"), "leaves its root"),
        ("link".to_owned(), "at the source leaves its root by a symbolic link"),
        (format!("up/{name}/secret"), "at the source leaves its root by a symbolic link"),
        (".syncunit/x".to_owned(), "has a name that no file may have"),
        ("pipe".to_owned(), "at the source is not a regular file"),
        ("out".to_owned(), "at the source is not a regular file"),
        ("x".repeat(300), "cannot be opened"),
        ("missing".to_owned(), "is missing at the source"),
    ];
    for ((reference, _), id) in cases.iter().zip(4..) {
        shop.sides.source.run(&format!("INSERT INTO product VALUES ({id}, '{reference}')"));
    }
    shop.sides.source.run("INSERT INTO product VALUES (3, 'alias')");
    let units = shop.compare();
    assert_eq!(
        units[..3],
        [
            "1 insert ready",
            "2 insert blocked product (2) points to \"out/new\", which here leaves its root by a symbolic link",
            "3 insert ready"
        ]
    );
    for (unit, (_, why)) in units[3..].iter().zip(&cases) {
        assert!(unit.contains("insert blocked") && unit.contains(why), "{unit}");
    }
    shop.apply(", on_blocked => 'skip'");
    assert_eq!(shop.here.files(), ["alias=good", "good=good", "out="]);
    assert_eq!(outside.files(), ["secret=secret"]);
    for path in ["link".to_owned(), format!("../{name}/secret"), format!("{outside}/secret")] {
        assert_eq!(
            shop.sides
                .source
                .value(&format!("SELECT syncunit.file_chunk('{}', '{path}', 0) IS NULL", shop.there)),
            "t"
        );
    }
}

#[test]
fn only_a_superuser_says_where_roots_may_lie() {
    let (mut shop, outside) = (Shop::new(), Folder::create());
    let (there, here) = (shop.there.to_string(), shop.here.to_string());
    symlink(&outside.0, shop.here.0.join("out")).unwrap();
    for (source_root, root, state, text) in [
        (there.clone(), outside.to_string(), "42501", "is not within syncunit.file_roots"),
        (there.clone(), format!("{here}/.."), "42501", "is not within syncunit.file_roots"),
        (there.clone(), format!("{here}/out"), "42501", "is not within syncunit.file_roots"),
        (there.clone(), format!("{here}/none"), "58P01", "could not open directory"),
        (there.clone(), "files".to_owned(), "22023", "not an absolute path"),
        (there, String::new(), "22023", "only one of"),
        (outside.to_string(), here, "42501", "could not read the files of source \"design\""),
    ] {
        shop.sides.here.fails(
            &format!("SELECT syncunit_map_files('product', 'x/', 'y/', '{source_root}', '{root}')"),
            state,
            text,
        );
    }
    assert!(shop.sides.here.try_table("SET syncunit.file_roots = '/'").is_err());
    // Before the library is loaded, anyone can set a placeholder.
    let mut session = shop.sides.source.session();
    drop(session.try_table("SET syncunit.file_roots = '/'"));
    session.fails(
        &format!("SELECT syncunit.file_stats('{outside}', '{{}}', false)"),
        "42501",
        "is not within",
    );

    shop.add(1, "a", "a");
    shop.sides.source.superuser().run("DROP EXTENSION syncunit");
    shop.sides.here.fails("SELECT syncunit_compare()", "3F000", "could not read the files");
    assert!(
        shop.sides
            .here
            .value("SELECT hint FROM syncunit_check() WHERE severity = 'error'")
            .contains("needs the extension")
    );
}

#[test]
fn what_cannot_carry_files_is_refused() {
    let mut shop = Shop::new();
    shop.add(1, "a", "a");
    shop.sides.here.run("SELECT syncunit_unmap_files('product', '')");
    assert!(shop.compare()[0].contains("has no prefix that syncunit_map_files was given"));
    for (call, state, text) in [
        ("link_files('product', 'product', 'id')", "0A000", "holds no text"),
        ("link_files('product', 'product', 'photo')", "42703", "column \"photo\""),
        ("link_files('product', 'product', 'name', 'overwrite')", "22023", "on_collision"),
        ("unmap_files('product', 'x')", "42704", "does not map"),
        ("set_table('product', 'product', ignore => '{picture}')", "0A000", "ignored"),
        ("route('product', 'down')", "0A000", "points to files"),
    ] {
        shop.sides.here.fails(&format!("SELECT syncunit_{call}"), state, text);
    }
    shop.sides.here.run("SELECT syncunit_unlink_files('product', 'product', 'picture')");
    shop.sides.converge();
    assert_eq!(shop.here.files(), NONE);
}

#[test]
fn a_name_that_cannot_be_had_here_blocks_its_unit_alone() {
    let mut shop = Shop::new();
    let (there, here) = (shop.there.to_string(), shop.here.to_string());
    shop.sides
        .here
        .run(&format!("SELECT syncunit_map_files('product', '', 'https://live/', '{there}', '{here}')"));
    ["good", "gone/a", "shut/a", "a#1"].into_iter().zip(1..).for_each(|(path, id)| shop.add(id, path, path));
    symlink("nowhere", shop.here.0.join("gone")).unwrap();
    shop.here.write("shut/.keep", "");
    succeed(as_server("chmod").arg("555").arg(shop.here.0.join("shut")));
    let units = shop.compare();
    for (unit, why) in units.iter().zip([
        "ready",
        "no folder that can be written",
        "no folder that can be written",
        "would mean another file",
    ]) {
        assert!(unit.contains(why), "{unit}");
    }
    assert_eq!(shop.apply(", on_blocked => 'skip'"), ["applied", "skipped", "skipped", "skipped"]);
    succeed(as_server("chmod").arg("755").arg(shop.here.0.join("shut")));
}

#[test]
fn a_reader_of_reports_gets_no_file() {
    let mut shop = Shop::new();
    shop.add(1, "a", "a");
    let grant = format!("SELECT tools.syncunit_grant('{}', 'read')", shop.sides.source.role);
    shop.sides.source.superuser().run(&grant);
    shop.sides.here.fails("SELECT syncunit_compare()", "42501", "syncunit_grant(role, 'source')");
    let chunk = shop.sides.source.try_table(&format!("SELECT syncunit.file_chunk('{}', 'a', 0)", shop.there));
    assert_eq!(chunk.unwrap_err().code().code(), "42501");
}

#[test]
fn linking_again_keeps_the_option_and_only_a_link_can_be_taken_away() {
    let here = &mut Shop::new().sides.here;
    for option in ["'rename'", "NULL"] {
        here.run(&format!("SELECT syncunit_link_files('product', 'product', 'picture', {option})"));
        assert_eq!(here.value("SELECT files ->> 'picture' FROM syncunit.entity_table"), "rename");
    }
    here.fails("SELECT syncunit_unlink_files('product', 'product', 'name')", "42704", "is not linked");
}
