//! Runs the SQL of the README and of `docs/` in psql. A `text` block right after it is what psql must print.

use std::path::{Path, PathBuf};
use std::process::Command;

use syncunit_tests::{Cluster, Server, scratch};

const MARK: &str = "-- next block --";
const TERMINAL: usize = 110;

/// SQL, and its output if the page shows that.
type Block = (String, Option<String>);

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

fn blocks(markdown: &str) -> Vec<Block> {
    let mut blocks = Vec::<Block>::new();
    for fenced in markdown.split("```").skip(1).step_by(2) {
        match fenced.split_once('\n').unwrap() {
            ("sql", sql) => blocks.push((sql.to_owned(), None)),
            ("text", output) => blocks.last_mut().unwrap().1 = Some(output.to_owned()),
            _ => {}
        }
    }
    blocks
}

fn tidy(output: &str) -> Vec<&str> {
    output.lines().map(str::trim_end).filter(|line| !line.is_empty()).collect()
}

/// In one session, whose folder it returns.
fn run(server: Server, page: &Path, blocks: &[Block]) -> PathBuf {
    let folder = scratch("manual");
    std::fs::create_dir(&folder).unwrap();
    let script: String = blocks.iter().map(|(sql, _)| format!("{sql}\\echo '{MARK}'\n")).collect();
    std::fs::write(folder.join("page.sql"), script).unwrap();
    let mut psql = Command::new("psql");
    psql.args(["-Xq", "-v", "ON_ERROR_STOP=1", "-f", "page.sql"]).env("PGPORT", server.port().to_string());
    let output = psql.current_dir(&folder).output().unwrap();
    assert!(output.status.success(), "{page:?}: {}", String::from_utf8_lossy(&output.stderr));
    for (printed, (sql, shown)) in String::from_utf8(output.stdout).unwrap().split(MARK).zip(blocks) {
        assert!(
            shown.as_ref().is_none_or(|shown| tidy(shown) == tidy(printed)),
            "{page:?}:\n{sql}prints\n{printed}"
        );
        assert!(
            tidy(printed).iter().all(|line| line.len() <= TERMINAL),
            "{page:?}:\n{sql}is too wide\n{printed}"
        );
    }
    folder
}

/// The other pages go on from where the tutorial is about to clean up.
#[test]
fn every_page_works_word_for_word() {
    let has_cron = Server::Destination.connect("postgres", "postgres").can_add("pg_cron");
    let cluster = Cluster::new(if has_cron {
        "shared_preload_libraries = pg_cron\ncron.database_name = live"
    } else {
        ""
    });
    let read = |page: &Path| blocks(&std::fs::read_to_string(page).unwrap());

    let (readme, tutorial) = (root().join("README.md"), root().join("docs/tutorial.md"));
    run(cluster.server, &readme, &read(&readme));
    let lesson = read(&tutorial);
    let report =
        std::fs::read_to_string(run(cluster.server, &tutorial, &lesson).join("release.html")).unwrap();
    assert!(report.starts_with("<!DOCTYPE html>") && report.ends_with("</html>\n"));

    let (clean_up, lesson) = lesson.split_last().unwrap();
    for page in std::fs::read_dir(root().join("docs")).unwrap().map(|entry| entry.unwrap().path()) {
        if page.extension().unwrap() == "md" && page != tutorial {
            let own: Vec<_> =
                read(&page).into_iter().filter(|(sql, _)| has_cron || !sql.contains("cron")).collect();
            if !own.is_empty() {
                run(cluster.server, &page, &[lesson, &own, std::slice::from_ref(clean_up)].concat());
            }
        }
    }
}

#[test]
fn the_version_for_pgxn_is_the_extension_s() {
    let meta = std::fs::read_to_string(root().join("META.json")).unwrap();
    let versions = format!(
        "SELECT m ->> 'version', m #>> '{{provides,syncunit,version}}' FROM CAST($${meta}$$ AS json) m"
    );
    assert_eq!(
        Server::Destination.connect("postgres", "postgres").value(&versions),
        [env!("CARGO_PKG_VERSION"); 2].join("|")
    );
}
