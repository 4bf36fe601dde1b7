//! Every version in `releases/` updates to this one, and what was stored with it opens.

use std::fs::{read_dir, read_to_string, write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use syncunit_tests::{Cli, Cluster, Database, Folder, Server, url};

use crate::backups::{add_role, tool};

const VERSION: &str = env!("CARGO_PKG_VERSION");

struct Release {
    folder: PathBuf,
    /// Under this one its install script is known to the server, so that it is never taken for today's.
    version: String,
}

static RELEASES: LazyLock<Vec<Release>> = LazyLock::new(|| {
    let mut pg_config = Command::new(std::env::var("PGRX_PG_CONFIG_PATH").unwrap());
    let shared = String::from_utf8(pg_config.arg("--sharedir").output().unwrap().stdout).unwrap();
    let scripts = Path::new(shared.trim()).join("extension");
    let install = |folder: PathBuf| {
        let name = folder.file_name().unwrap().to_str().unwrap();
        let version = format!("{name}.kept");
        std::fs::copy(folder.join("install.sql"), scripts.join(format!("syncunit--{version}.sql"))).unwrap();
        write(scripts.join(format!("syncunit--{version}--{name}.sql")), "").unwrap();
        Release { folder, version }
    };
    let folders = read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../releases")).unwrap();
    let releases: Vec<_> = folders.map(|entry| install(entry.unwrap().path())).collect();
    assert!(!releases.is_empty());
    releases
});

/// A superuser's session in a new database `kept`.
fn database(cluster: &Cluster, version: &str) -> Database {
    let mut admin = cluster.server.connect("postgres", "postgres");
    admin.run("DROP DATABASE IF EXISTS kept WITH (FORCE)");
    admin.run("CREATE DATABASE kept OWNER kept");
    let mut admin = cluster.server.connect("kept", "postgres");
    admin.run(&format!("CREATE EXTENSION syncunit VERSION '{version}' CASCADE"));
    admin
}

fn cluster() -> Cluster {
    let cluster = Cluster::new("");
    ["kept", "reader", "source"].into_iter().for_each(|role| add_role(cluster.server, role));
    cluster
}

/// The extension's members as `pg_dump` sees them once they are members no more, with the rights of each access.
fn installed(cluster: &Cluster, version: &str) -> Vec<String> {
    let mut admin = database(cluster, version);
    // An update has to grant what it adds, so the grants are made as that version would.
    admin.run(&format!(
        "UPDATE pg_extension SET extversion = '{VERSION}' WHERE extname = 'syncunit';
         SELECT syncunit_grant('kept'), syncunit_grant('reader', 'read'), syncunit_grant('source', 'source');
         UPDATE pg_extension SET extversion = '{version}' WHERE extname = 'syncunit';
         ALTER EXTENSION syncunit UPDATE"
    ));
    let mut lines = admin.rows(
        "SELECT dumped::regclass::text, condition FROM pg_extension, unnest(extconfig, extcondition) c(dumped, condition) ORDER BY 1;
         WITH member AS (DELETE FROM pg_depend WHERE deptype = 'e' AND refobjid = (SELECT oid FROM pg_extension WHERE extname = 'syncunit')
                         RETURNING pg_describe_object(classid, objid, 0))
         SELECT * FROM member ORDER BY 1;
         DELETE FROM pg_init_privs WHERE privtype = 'e'",
    );
    let dump = tool("pg_dump", cluster.server, "kept").arg("-s").stdout(Stdio::piped()).output().unwrap();
    let dump = String::from_utf8(dump.stdout).unwrap();
    lines.extend(dump.lines().filter(|line| !line.starts_with('\\')).map(str::to_owned));
    lines
}

#[test]
fn an_updated_extension_equals_a_fresh_one() {
    let cluster = cluster();
    let fresh = installed(&cluster, VERSION);
    assert!(fresh.iter().any(|line| line == "CREATE TABLE syncunit.entity ("));
    for Release { version, .. } in RELEASES.iter() {
        let updated = installed(&cluster, version);
        let first = updated.iter().zip(&fresh).find(|(updated, fresh)| updated != fresh);
        assert!(updated == fresh, "from {version}, an update script must bring this about: {first:#?}");
    }
}

/// Entities that were being synced need no call to get a base, and a hotfix is still known for one. The check
/// has imported the set-up anew, which has given them the default `local_edits`.
fn assert_goes_on(kept: &mut Database) {
    kept.run("UPDATE design.rate SET value = 2 WHERE code = 'EUR'");
    let compare = "SELECT key ->> 'code', status, changed FROM syncunit_compare('rate')";
    assert_eq!(kept.rows(compare), ["EUR|ready|there", "NOK|kept|here"]);
    assert_eq!(kept.value("SELECT updates, skipped FROM syncunit_sync('rate')"), "1|0");
    kept.run("UPDATE design.rate SET value = 13 WHERE code = 'NOK'");
    assert_eq!(kept.rows(compare), ["NOK|blocked|both"]);
    kept.run(
        "SELECT syncunit_compare('product');
         UPDATE design.product SET name = 'Kite' WHERE id = 4; UPDATE product SET name = 'ours' WHERE id = 3",
    );
    let compare =
        "SELECT key ->> 'id', changed FROM syncunit_compare('product') WHERE key ->> 'id' IN ('3', '4')";
    assert_eq!(kept.rows(compare), ["3|here", "4|there"]);
}

#[test]
fn what_a_release_has_stored_opens_after_an_update_and_after_a_restore() {
    let cluster = cluster();
    for release in RELEASES.iter() {
        for version in [&release.version, VERSION] {
            let (mut admin, files) = (database(&cluster, version), Folder::create());
            let script = |name: &str| read_to_string(release.folder.join(name)).unwrap();
            // Our triggers call the library, which refuses an earlier version's tables.
            let start = if version == VERSION { "" } else { "SET session_replication_role = replica;" };
            admin.psql(
                &[],
                &(start.to_owned() + &script("dump.sql").replace("/srv/kept", &files.to_string())),
            );
            for file in admin.table("SELECT path, convert_from(content, 'UTF8') FROM witness.file") {
                files.write(file[0].as_ref().unwrap(), file[1].as_ref().unwrap());
            }
            admin.run(&format!(
                "ALTER EXTENSION syncunit UPDATE; ALTER DATABASE kept SET syncunit.file_roots = '{files}'"
            ));
            admin.session_as("kept").psql(&[], &script("check.sql"));
            assert_goes_on(&mut admin.session_as("kept"));
            let here = ["here/car.txt", "here/drone.txt"].map(|path| files.read(path).unwrap());
            assert_eq!(here, [b"first", b"drone"], "{version}");
        }
    }
}

#[test]
fn what_the_command_of_a_release_has_stored_opens() {
    let cluster = cluster();
    let folders: Vec<_> =
        RELEASES.iter().map(|it| it.folder.join("command")).filter(|it| it.exists()).collect();
    assert!(!folders.is_empty());
    for (n, folder) in folders.into_iter().enumerate() {
        cluster.server.connect("postgres", "postgres").run(&format!("CREATE DATABASE managed{n} OWNER kept"));
        let mut kept = cluster.server.connect(&format!("managed{n}"), "kept");
        kept.superuser().psql(&[], &read_to_string(folder.join("dump.sql")).unwrap());
        let cli = Cli { folder, from: "data".to_owned(), to: url(&kept, cluster.server) };
        let products = "SELECT concat_ws(' ', name, price, stock) FROM product ORDER BY id";
        cli.expect(0, "undo 1 --yes");
        cli.expect(0, "apply --all --yes");
        assert_eq!(kept.rows(products), ["dune 10 4", "emma 21 4"]);
        cli.expect(0, "sync");
        assert_eq!(kept.rows(products), ["dune 11 4", "emma 21 4"]);
    }
}

#[test]
fn a_database_of_another_version_is_told_to_update() {
    let mut admin = Server::Destination.connect("postgres", "postgres");
    admin.run("CREATE DATABASE outdated");
    let mut admin = Server::Destination.connect("outdated", "postgres");
    admin.run(&format!("CREATE EXTENSION syncunit VERSION '{}' CASCADE", RELEASES[0].version));
    for call in ["compare()", "last_run()", "apply('{1}')", "grant('postgres')"] {
        let error =
            admin.fails(&format!("SELECT syncunit_{call}"), "55000", "ALTER EXTENSION syncunit UPDATE");
        assert!(error.message().contains(VERSION) && error.message().contains(&RELEASES[0].version));
    }
    assert_eq!(admin.value("ALTER EXTENSION syncunit UPDATE; SELECT syncunit_last_run()"), "");
}
