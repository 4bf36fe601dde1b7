//! Random schemas, random edits on both sides and random selections.

mod model;
mod oracle;
mod rows;
mod schema;
mod three_way;

use fastrand::Rng;
use oracle::Change;
use rows::Rows;
use schema::Schema;
use syncunit_tests::{Sides, number};

/// `CASES` seeds from `FIRST_SEED` on. Both have a default, so a plain run is always the same.
pub fn seeds(cases: u64) -> std::ops::Range<u64> {
    let first = number("FIRST_SEED", 0);
    first..first + number("CASES", cases)
}

#[derive(Debug, Default)]
struct Tally {
    cases: usize,
    changes: usize,
    written: usize,
    blocked: usize,
    converged: usize,
    undone: usize,
    cascaded: usize,
}

/// Registering costs as much as the rest of a case, so this many share a schema.
const CASES_OF_A_SCHEMA: u64 = 5;

#[test]
fn random_schemas() {
    let mut tally = Tally::default();
    // Dropped tables bloat the catalogs, so each stretch gets new databases.
    for seeds in seeds(20).collect::<Vec<_>>().chunks(100) {
        let mut sides = Sides::new("CREATE TYPE mood AS ENUM ('sad', 'glad')");
        for seeds in seeds.chunk_by(|a, b| a / CASES_OF_A_SCHEMA == b / CASES_OF_A_SCHEMA) {
            let schema_seed = seeds[0] / CASES_OF_A_SCHEMA;
            let schema = Schema::random(&mut Rng::with_seed(!schema_seed));
            sides.here.run("SELECT syncunit_remove_entity(entity) FROM syncunit.entity");
            // Every other schema has its source in the same database.
            let (there, server) = if schema_seed.is_multiple_of(2) {
                (&sides.source, "'design'")
            } else {
                (&sides.here, "NULL")
            };
            let mut there = there.session_as(&there.role);
            there.run(&schema.create("s", false));
            let setup = schema.create("r", true) + &schema.register(server);
            sides.here.run(&setup);
            // Both kinds of entity take the source's rows here. `three_way` has the edits that stay.
            if schema_seed % 4 > 1 {
                sides.here.set_local_edits("ignore");
            }
            for &seed in seeds {
                let rng = &mut Rng::with_seed(seed);
                let base = Rows::random(rng, &schema);
                let [source, start] =
                    [25, 6].map(|most| rng.usize(..most)).map(|edits| base.edited(rng, &schema, edits));
                there.run(&source.replace(&schema, false));
                Case {
                    sides: &mut sides,
                    setup: &setup,
                    schema: &schema,
                    source: &source,
                    start: &start,
                    rng,
                    tally: &mut tally,
                    seed,
                }
                .run();
            }
        }
    }
    println!("{tally:?}");
    assert!(
        tally.cases < 20
            || (tally.blocked > 0
                && tally.undone > 0
                && tally.converged > 0
                && tally.written > tally.changes / 2),
        "too tame: {tally:?}"
    );
}

/// A `WITH` clause for the last run, whose `reached` has each unit as `start` with each change that it holds or pulls.
fn reached(pulls_entities: bool) -> String {
    format!(
        "WITH RECURSIVE changes AS (SELECT * FROM syncunit.change WHERE run_id = (SELECT syncunit_last_run())),
         pulls AS MATERIALIZED (
             SELECT p.change_id, c.change_id AS pulled
             FROM changes p JOIN syncunit.dependency d USING (run_id, change_id)
             JOIN changes n ON n.change_id = d.needs_change_id AND d.kind = 'requires'
             JOIN syncunit.unit u ON u.unit_id = n.unit_id
             JOIN changes c ON c.unit_id = n.unit_id AND (c.change_id = n.change_id
                 OR n.unit_id <> p.unit_id AND ({pulls_entities} OR u.change IN ('insert', 'delete')))),
         reached(start, change_id) AS (
             SELECT unit_id, change_id FROM changes UNION SELECT start, pulled FROM reached JOIN pulls USING (change_id))"
    )
}

struct Case<'a> {
    sides: &'a mut Sides,
    schema: &'a Schema,
    source: &'a Rows,
    rng: &'a mut Rng,
    tally: &'a mut Tally,
    seed: u64,
    setup: &'a str,
    start: &'a Rows,
}

impl Drop for Case<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let (start, source) =
                (self.start.replace(self.schema, true), self.source.replace(self.schema, false));
            let schema = self.setup;
            println!("FIRST_SEED={} CASES=1\n{schema}{start}\n-- at the source:\n{source}", self.seed);
        }
    }
}

impl Case<'_> {
    fn run(&mut self) {
        self.sides.here.run(&self.start.replace(self.schema, true));
        self.sides.let_source_win();
        self.tally.cases += 1;
        self.tally.changes += self.expected().len();

        if self.rng.u32(..3) == 0 {
            self.compare_a_part();
            self.apply_some();
        }

        self.compare_all();
        let blocked =
            self.changes("syncunit.change WHERE run_id = syncunit_last_run() AND status = 'blocked'");
        self.assert_blocks_have_cause();
        self.assert_statuses_are_true();
        if !blocked.is_empty() {
            self.cascade();
        }
        self.apply_some();
        let all = self.units("true");
        self.apply(&format!("'{{{}}}', on_blocked => 'partial'", all.join(",")), &all, false);
        self.tally.blocked += blocked.len();
        self.tally.converged += usize::from(blocked.is_empty());

        // What is left is what was blocked. Under a filter, rows may have come into sight or left it.
        self.compare_all();
        if self.schema.0.iter().all(|table| table.filter.is_none()) {
            assert_eq!(self.expected(), blocked);
        }
    }

    fn destination(&mut self) -> Rows {
        Rows((0..self.schema.0.len()).map(|t| self.sides.here.table(&format!("TABLE t{t}"))).collect())
    }

    fn expected(&mut self) -> Vec<Change> {
        oracle::expected(self.schema, &self.destination(), self.source)
    }

    /// The changes in a from-item with `table_name, op, key`. Their keys are read from the delta tables.
    fn changes(&mut self, from: &str) -> Vec<Change> {
        let ids = self.sides.here.rows(&format!("SELECT change_id FROM {from}")).join(",");
        let mut changes = Vec::new();
        for (t, table) in self.schema.0.iter().enumerate().filter(|(_, table)| !table.production) {
            let key = table.names(&oracle::key(self.schema, t));
            let rows = self.sides.here.table(&format!(
                "SELECT _op, {key} FROM syncunit_delta.t{t} WHERE _change_id = ANY ('{{{ids}}}')"
            ));
            changes.extend(rows.into_iter().map(|mut row| (t, row.remove(0).unwrap(), row)));
        }
        changes.sort();
        changes
    }

    fn units(&mut self, condition: &str) -> Vec<String> {
        self.sides.here.rows(&format!(
            "SELECT unit_id FROM syncunit.unit WHERE run_id = syncunit_last_run() AND {condition} ORDER BY 1"
        ))
    }

    fn compare_all(&mut self) {
        self.sides.let_source_win();
        let method = ["merge", "checksum", "sketch"][self.rng.usize(..3)];
        self.sides.here.run(&format!("SELECT syncunit_compare(method => '{method}')"));
        assert_eq!(self.changes("syncunit.change WHERE run_id = syncunit_last_run()"), self.expected());
    }

    /// Whatever a compare of one entity, or of some of its instances, says of a change or of a
    /// listed unit, a compare of everything says too.
    fn compare_a_part(&mut self) {
        let units =
            "SELECT entity, key, change, inserts, updates, deletes, status, cardinality(requires) FROM";
        let all = self.sides.here.rows(&format!("{units} syncunit_compare()"));
        let main = self.schema.main(self.rng.usize(..2));
        let mut wanted = format!("entity = 't{main}'");
        let mut arguments = format!("'t{main}'");
        if !self.schema.0[main].key.is_empty() && self.rng.bool() {
            let some =
                self.units(&wanted).into_iter().filter(|_| self.rng.bool()).collect::<Vec<_>>().join(",");
            wanted = format!("unit_id = ANY ('{{{some}}}')");
            arguments += &format!(
                ", keys => (SELECT coalesce(jsonb_agg(key), '[]') FROM syncunit.unit WHERE {wanted})"
            );
        }
        let asked = self
            .sides
            .here
            .rows(&format!("{units} syncunit.unit WHERE run_id = syncunit_last_run() AND {wanted}"));
        let listed = self.sides.here.rows(&format!("{units} syncunit_compare({arguments})"));
        assert!(
            asked.iter().all(|unit| listed.contains(unit)),
            "{arguments}\nasked {asked:#?}\nlisted {listed:#?}"
        );
        assert!(
            listed.iter().all(|unit| all.contains(unit)),
            "{arguments}\nlisted {listed:#?}\nall {all:#?}"
        );
    }

    /// Where every row follows a source that meets the same constraints, only an action other than
    /// NO ACTION can block.
    fn assert_blocks_have_cause(&mut self) {
        if self.schema.0.iter().all(|table| table.is_plain()) {
            let needless = self.sides.here.rows(
                "SELECT reason FROM syncunit.dependency d WHERE run_id = syncunit_last_run() AND kind = 'blocks'
                   AND reason NOT LIKE '%no order of writes%'
                   AND NOT EXISTS (SELECT FROM pg_constraint WHERE conname = constraint_name AND contype = 'f'
                                   AND confrelid = d.table_name AND (confdeltype, confupdtype) <> ('a', 'a'))",
            );
            assert_eq!(needless, [""; 0]);
        }
    }

    /// A unit is blocked just if it holds or pulls a blocked change, and tells of just the deletes that it pulls.
    fn assert_statuses_are_true(&mut self) {
        let untrue = self.sides.here.rows(&format!(
            "{} SELECT u.unit_id, u.status, u.reason, p.* FROM syncunit.unit u, LATERAL (
                 SELECT bool_or(c.status = 'blocked') AS is_blocked,
                        count(*) FILTER (WHERE c.op = 'delete' AND c.unit_id <> u.unit_id) AS deletes
                 FROM reached r JOIN changes c USING (change_id) WHERE r.start = u.unit_id) p
             WHERE u.run_id = syncunit_last_run() AND (
                 p.is_blocked <> (u.status = 'blocked') OR p.deletes > 0 AND u.status = 'ready'
                 OR p.deletes <> (SELECT coalesce(sum(n[1]::int), 0)
                                  FROM regexp_matches(substring(u.reason, 'it also deletes [^,]*'), '(\\d+) row', 'g') n))",
            reached(false)
        ));
        assert_eq!(untrue, [""; 0]);
    }

    fn apply_some(&mut self) {
        let (condition, options) = match self.rng.u32(..5) {
            0 => ("true", ", on_blocked => 'skip'"),
            1 => ("true", ", on_blocked => 'partial'"),
            2 => ("true", ", on_blocked => 'skip', pull => 'entities'"),
            _ => ("status <> 'blocked'", ""),
        };
        let units: Vec<_> = self.units(condition).into_iter().filter(|_| self.rng.u32(..3) == 0).collect();
        let by_script = self.rng.u32(..4) == 0;
        self.apply(&format!("'{{{}}}'{options}", units.join(",")), &units, by_script);
    }

    /// Exactly the planned rows change, and each of them is in a selected unit or reachable from one.
    fn apply(&mut self, arguments: &str, units: &[String], by_script: bool) {
        let plan = self.sides.here.value(&format!("SELECT coalesce(json_agg(p), '[]') FROM (SELECT change_id, status FROM syncunit_plan({arguments})) p"));
        let plan = format!("json_to_recordset('{plan}') p(change_id bigint, status text)");
        let planned = self.changes(&format!("{plan} WHERE status IN ('ready', 'warning')"));
        let needless = self.sides.here.rows(&format!(
            "{} SELECT change_id FROM {plan} WHERE status <> 'blocked'
             EXCEPT SELECT change_id FROM reached WHERE start = ANY ('{{{}}}')",
            reached(arguments.contains("entities")),
            units.join(",")
        ));
        assert_eq!(needless, [""; 0], "{arguments}");
        if !arguments.contains("partial") {
            // A new or removed instance is written whole, and so is a picked unit. Skip writes nothing of a blocked one.
            let split = self.sides.here.rows(&format!(
                "SELECT unit_id FROM {plan} JOIN syncunit.change USING (change_id) JOIN syncunit.unit u USING (unit_id)
                 WHERE p.status <> 'blocked' GROUP BY unit_id, u.change, u.status, u.inserts + u.updates + u.deletes
                 HAVING {} AND u.status = 'blocked' OR count(*) < u.inserts + u.updates + u.deletes
                        AND (u.change IN ('insert', 'delete') OR unit_id = ANY ('{{{}}}'))",
                arguments.contains("skip"),
                units.join(",")
            ));
            assert_eq!(split, [""; 0], "{arguments}");
        }

        let before = self.destination();
        let check = |case: &mut Self| {
            let after = case.destination();
            assert_eq!(oracle::written(case.schema, &before, &after), planned, "{arguments}");
            oracle::assert_values(case.schema, &planned, &before, case.source, &after);
        };
        if by_script
            && let Some((_commit, statements)) =
                self.sides.here.rows(&format!("SELECT syncunit_script({arguments})")).split_last()
        {
            self.sides.here.run(&statements.concat());
            check(self);
            self.sides.here.run("ROLLBACK");
        }
        let apply = self.sides.here.value(&format!("SELECT max(apply_id) FROM syncunit_apply({arguments})"));
        check(self);
        self.tally.written += planned.len();
        if !planned.is_empty() && self.rng.u32(..3) == 0 {
            let after = self.destination();
            let undo = self.undo(&apply, &before);
            self.undo(&undo, &after);
        }
    }

    /// Every table is then as in `earlier`, in all of its columns. Returns the undo's own id.
    fn undo(&mut self, apply: &str, earlier: &Rows) -> String {
        let undo = self.sides.here.value(&format!("SELECT max(apply_id) FROM syncunit_undo({apply})"));
        let sorted = |rows: &Rows| {
            rows.0
                .iter()
                .cloned()
                .map(|mut rows| {
                    rows.sort();
                    rows
                })
                .collect::<Vec<_>>()
        };
        assert_eq!(sorted(&self.destination()), sorted(earlier), "undo of {apply}");
        self.tally.undone += 1;
        undo
    }

    /// Of the units that a cascade can apply: production rows are only ever deleted, the plan counts them,
    /// and an undo brings them back.
    fn cascade(&mut self) {
        let before = self.destination();
        for unit in self.units("status = 'blocked'").into_iter().take(2) {
            let arguments = format!("'{{{unit}}}', on_blocked => 'cascade'");
            let plan = self.sides.here.value(&format!(
            "SELECT count(*) FILTER (WHERE change_id IS NULL), bool_or(status = 'blocked') FROM syncunit_plan({arguments})"
        ));
            self.sides.here.run("BEGIN");
            match self.sides.here.try_table(&format!("SELECT max(apply_id) FROM syncunit_apply({arguments})"))
            {
                Err(error) => {
                    assert!(error.code().code() == "23000" && plan.ends_with("|t"), "{plan} {error}")
                }
                Ok(apply) => {
                    let mut lost = oracle::written(self.schema, &before, &self.destination());
                    lost.retain(|change| self.schema.0[change.0].production);
                    assert!(lost.iter().all(|change| change.1 == "delete"), "{lost:?}");
                    assert_eq!(plan, format!("{}|f", lost.len()));
                    self.tally.cascaded += lost.len();
                    self.undo(apply[0][0].as_ref().unwrap(), &before);
                }
            }
            self.sides.here.run("ROLLBACK");
        }
    }
}
