//! The forms example with a drift at the source, and the FULL JOIN that every result is checked against.

use syncunit_tests::{Database, Sides};

use crate::measure::seconds;

/// A name, and the inserts, deletes and updates for each million questions.
pub type Drift = (&'static str, [u32; 3]);

pub const IN_SYNC: Drift = ("in sync", [0, 0, 0]);
pub const LIGHT: Drift = ("light", [100, 100, 100]);
pub const SOME: [Drift; 3] = [
    ("some inserts", [10_000, 100, 100]),
    ("some deletes", [100, 10_000, 100]),
    ("some updates", [100, 100, 10_000]),
];
pub const MANY: [Drift; 3] = [
    ("many inserts", [100_000, 100, 100]),
    ("many deletes", [100, 100_000, 100]),
    ("many updates", [100, 100, 100_000]),
];

/// Each with its key and its other columns.
pub const TABLES: [(&str, &str, &str); 4] = [
    ("product", "product_id", "name, premium, changed_at"),
    ("form", "form_id", "product_id, name, changed_at"),
    ("form_group", "form_id, group_id", "title, changed_at"),
    ("question", "form_id, group_id, question_id", "prompt, help, required, weight, changed_at"),
];

pub struct Forms {
    pub sides: Sides,
    pub admin: Database,
    /// Has the memory that a DBA would give a large join.
    pub baseline: Database,
}

pub fn drift(source: &Database, (_, [inserts, deletes, updates]): Drift) {
    source.psql(
        &[("inserts", inserts), ("deletes", deletes), ("updates", updates)],
        include_str!("../../examples/forms/drift.sql"),
    );
}

pub fn settle(side: &Database) {
    ["VACUUM (FREEZE, ANALYZE)", "CHECKPOINT"].into_iter().for_each(|sql| side.superuser().run(sql));
}

impl Forms {
    pub fn new(forms: u32) -> Self {
        Self::of(Sides::forms(forms))
    }

    pub fn of(mut sides: Sides) -> Self {
        sides.let_source_win();
        std::thread::scope(|scope| {
            [sides.source.superuser(), sides.here.superuser()]
                .map(|side| scope.spawn(move || settle(&side)))
                .into_iter()
                .for_each(drop)
        });
        let (mut admin, mut baseline) = (sides.here.superuser(), sides.here.session());
        admin.run("ALTER SERVER design OPTIONS (ADD fetch_size '10000', ADD use_remote_estimate 'true')");
        baseline.run("SET work_mem = '256MB'");
        Self { sides, admin, baseline }
    }

    /// Makes a drifted copy of the source the source, in place of the last one.
    pub fn drift(&mut self, wanted: Drift) {
        let (server, name) = (self.sides.source.server, self.sides.here.name.clone());
        let copy = format!("{name}_drifted");
        // A database with a session cannot be copied.
        self.sides.here.run("SELECT postgres_fdw_disconnect_all()");
        self.baseline.run("SELECT postgres_fdw_disconnect_all()");
        self.sides.source = server.connect("postgres", "postgres");
        self.sides.source.run(&format!("DROP DATABASE IF EXISTS {copy} WITH (FORCE)"));
        self.sides
            .source
            .run(&format!("CREATE DATABASE {copy} OWNER {name} TEMPLATE {name} STRATEGY file_copy"));
        self.sides.source = server.connect(&copy, &name);
        drift(&self.sides.source, wanted);
        settle(&self.sides.source);
        self.admin.run(&format!("ALTER SERVER design OPTIONS (SET dbname '{copy}')"));
        self.sides.here.run("SELECT syncunit_set_base('*', 'same')");
        self.forget_runs();
    }

    pub fn forget_runs(&mut self) {
        self.admin.run("SELECT syncunit_purge(0, '0')");
        self.admin.run("VACUUM syncunit.stored_change, syncunit.stored_unit, syncunit.dependency, syncunit_delta.question, syncunit_before.question");
    }

    /// Both servers read every column of the tables, at the same time.
    pub fn scan(&mut self) -> f64 {
        let scan = TABLES.map(|(table, ..)| format!("SELECT count(changed_at) FROM {table};")).concat();
        let Sides { source, here } = &mut self.sides;
        std::thread::scope(|scope| {
            let there = scope.spawn(|| seconds(source, &scan));
            seconds(here, &scan).max(there.join().unwrap())
        })
    }

    /// Stores the differences in `question_diff` and the like.
    pub fn full_join(&mut self) -> f64 {
        let statements = TABLES.map(|(table, key, values)| {
            let of = |side: &str| values.split(", ").map(|column| format!("{side}.{column}")).collect::<Vec<_>>().join(", ");
            format!(
                "CREATE TABLE {table}_diff AS
                 SELECT CASE WHEN d.changed_at IS NULL THEN 'insert' WHEN s.changed_at IS NULL THEN 'delete' ELSE 'update' END AS op, {key}, {}
                 FROM remote.{table} s FULL JOIN {table} d USING ({key}) WHERE ({0}) IS DISTINCT FROM ({});",
                of("s"),
                of("d")
            )
        });
        self.baseline.run("DROP TABLE IF EXISTS product_diff, form_diff, form_group_diff, question_diff");
        seconds(&mut self.baseline, &statements.concat())
    }

    /// The whole call. Its stored rows must be those of the last FULL JOIN.
    pub fn compare(&mut self, method: &str) -> f64 {
        let time = seconds(
            &mut self.sides.here,
            &format!("SELECT count(*) FROM syncunit_compare(method => '{method}')"),
        );
        for (table, key, values) in TABLES {
            let digest = |op: &str, from: String| {
                format!(
                    "SELECT count(*), sum(hashtextextended(ROW({op}, {key}, CASE WHEN {op} <> 'delete' THEN ROW({values}) END)::text, 0)) FROM {from}"
                )
            };
            let found = self.baseline.value(&digest(
                "_op",
                format!("syncunit_delta.{table} WHERE _run_id = (SELECT max(run_id) FROM syncunit.run)"),
            ));
            assert_eq!(
                found,
                self.baseline.value(&digest("op", format!("{table}_diff"))),
                "{method} differs on {table}"
            );
        }
        time
    }

    pub fn method(&mut self) -> String {
        self.sides.here.value("SELECT method FROM syncunit.run_table WHERE run_id = syncunit_last_run() AND table_name = 'question'::regclass")
    }

    pub fn changes(&mut self) -> String {
        self.baseline.value("SELECT count(*) FROM question_diff")
    }
}
