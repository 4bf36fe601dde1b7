//! Files that rows point to.

mod faults;
mod guards;
mod owners;
mod travel;

use syncunit_tests::{Folder, Server, Sides};

const NONE: [&str; 0] = [];

struct Shop {
    sides: Sides,
    there: Folder,
    here: Folder,
}

impl Shop {
    fn new() -> Self {
        Self::at(Server::Destination)
    }

    fn at(destination: Server) -> Self {
        let sides = Sides::between(Server::Source, destination);
        sides.install_at_source();
        Self::of(sides)
    }

    /// References are paths below the roots.
    fn of(mut sides: Sides) -> Self {
        let [there, here] = Folder::pair(&mut sides);
        sides.both("CREATE TABLE product (id int PRIMARY KEY, picture varchar(500), name text)");
        sides.register_all();
        sides.here.run(&format!(
            "SELECT syncunit_link_files('product', 'product', 'picture'), syncunit_map_files('product', '', '', '{there}', '{here}')"
        ));
        Self { sides, there, here }
    }

    /// At the source, with its file.
    fn add(&mut self, id: u32, path: &str, content: impl AsRef<[u8]>) {
        self.there.write(path, content);
        self.sides.source.run(&format!("INSERT INTO product VALUES ({id}, $${path}$$)"));
    }

    /// `id change status reason` of each unit.
    fn compare(&mut self) -> Vec<String> {
        self.sides
            .here
            .rows("SELECT concat_ws(' ', key ->> 'id', change, status, reason) FROM syncunit_compare()")
    }

    /// The call for the last run.
    fn apply_call(more: &str) -> String {
        format!(
            "SELECT outcome FROM syncunit_apply(ARRAY(SELECT unit_id FROM syncunit.unit WHERE run_id = syncunit_last_run()){more})"
        )
    }

    #[track_caller]
    fn apply(&mut self, more: &str) -> Vec<String> {
        self.sides.here.rows(&Self::apply_call(more))
    }

    #[track_caller]
    fn converge(&mut self) {
        self.compare();
        self.apply("");
        assert_eq!(self.compare(), NONE);
        assert_eq!(self.sides.here.value("SELECT status FROM syncunit_verify()"), "equal");
    }

    fn undo(&mut self) {
        self.sides.here.run("SELECT syncunit_undo(max(apply_id)) FROM syncunit.apply");
    }
}

/// Bytes that do not pack.
fn noise(seed: u64, size: usize) -> Vec<u8> {
    let mut bytes = vec![0; size];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}
