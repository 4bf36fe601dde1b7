//! Both sides of a random schema are edited between compares, settlements, partial applies and undos. No edit here may be
//! lost unasked, no change of the source missed, and nothing that was settled asked again.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use syncunit_tests::{Database, Sides};

use super::model::{Base, Id, View, Who, differing, view};
use super::rows::{Row, Rows};
use super::schema::Schema;
use super::{oracle, seeds};

const CASES_OF_A_SCHEMA: u64 = 10;

/// The words in the reason of a conflict.
const CONFLICT: &str =
    ", and (at the source|another under|changed at|deleted at|rows below)|shares the conflict|copies on both";

#[derive(Debug, Default)]
struct Tally {
    cases: usize,
    changes: usize,
    kept: usize,
    merged: usize,
    conflicts: usize,
    unknown: usize,
    settled: usize,
    written: usize,
    undone: usize,
    undos_refused: usize,
}

#[test]
fn three_way_against_a_model() {
    let mut tally = Tally::default();
    // Dropped tables bloat the catalogs, so each stretch gets new databases.
    for seeds in seeds(20).collect::<Vec<_>>().chunks(100) {
        let mut sides = Sides::new("CREATE TYPE mood AS ENUM ('sad', 'glad')");
        // They edit with the foreign keys off, so that no action changes a further row.
        let mut editors = [&sides.here, &sides.source].map(Database::superuser);
        editors[0].run("SET search_path = r, public; SET session_replication_role = replica");
        editors[1].run("SET search_path = s, public; SET session_replication_role = replica");
        for seeds in seeds.chunk_by(|a, b| a / CASES_OF_A_SCHEMA == b / CASES_OF_A_SCHEMA) {
            let schema_seed = seeds[0] / CASES_OF_A_SCHEMA;
            let (schema, is_captured) =
                (Schema::random(&mut Rng::with_seed(!schema_seed)), schema_seed % 4 == 3);
            sides.here.run("SELECT syncunit_remove_entity(entity) FROM syncunit.entity");
            sides.source.run(&schema.create("s", false));
            let set_up = schema.create("r", true) + &schema.register("'design'");
            sides.here.run(&set_up);
            if is_captured {
                sides.here.run("SELECT syncunit_capture()");
            }
            for &seed in seeds {
                let rng = &mut Rng::with_seed(seed);
                let (source, story) =
                    (Rows::random(rng, &schema), format!("FIRST_SEED={seed} CASES=1\n{set_up}"));
                let base = Base::of(&View::new());
                let (here, editors, schema, tally) = (&mut sides.here, &mut editors, &schema, &mut tally);
                Case { here, editors, schema, is_captured, source, base, rng, tally, story }.run();
            }
        }
    }
    println!("{tally:?}");
    let Tally { cases, kept, merged, conflicts, unknown, settled, written, undone, .. } = tally;
    assert!(
        cases < 40 || ![kept, merged, conflicts, unknown, settled, written, undone].contains(&0),
        "too tame"
    );
}

/// A change of the last run, as the model sees it.
#[derive(Debug)]
struct Listed {
    id: Id,
    unit: String,
    parts: Vec<(Option<usize>, Who)>,
    /// Whether syncunit has made it part of the conflict of its instance.
    is_joined: bool,
}

struct Case<'a> {
    here: &'a mut Database,
    /// Here and at the source.
    editors: &'a mut [Database; 2],
    schema: &'a Schema,
    is_captured: bool,
    source: Rows,
    base: Base,
    rng: &'a mut Rng,
    tally: &'a mut Tally,
    /// What has happened, for a failure to show.
    story: String,
}

impl Drop for Case<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            println!("{}\n{:?}", self.story, self.base);
        }
    }
}

impl Listed {
    fn has(&self, who: Who) -> bool {
        self.parts.iter().any(|part| part.1 == who)
    }

    fn changed(&self) -> &'static str {
        match [Who::Conflict, Who::Unknown, Who::Here, Who::There].map(|who| self.has(who)) {
            [true, ..] | [_, false, true, true] => "both",
            [_, true, ..] => "unknown",
            [_, _, true, _] => "here",
            _ => "there",
        }
    }

    fn is_disputed(&self) -> bool {
        self.is_joined || self.has(Who::Conflict) || self.has(Who::Unknown)
    }
}

impl Case<'_> {
    fn run(&mut self) {
        self.tally.cases += 1;
        let start = self.source.replace(self.schema, true);
        self.story += &start;
        self.editors[0].run(&start);
        self.editors[1].run(&self.source.replace(self.schema, false));
        if self.rng.u32(..5) == 0 && !self.is_captured {
            ["ignore", "keep"].into_iter().for_each(|word| self.here.set_local_edits(word));
            self.edit();
            self.base = Base::unknown(&self.view(), &view(self.schema, &self.source));
            self.round();
        } else {
            self.call("SELECT syncunit_set_base('*', 'here')");
            self.base = Base::of(&self.view());
            self.edit();
            self.round();
        }
        self.edit();
        self.round();
        self.compare(None);
    }

    fn round(&mut self) {
        if self.rng.u32(..6) == 0 {
            let main = self.schema.main(self.rng.usize(..2));
            let listed = self.compare(Some(main));
            self.apply(&listed, false);
        }
        let listed = self.compare(None);
        self.apply(&listed, true);
    }

    fn call(&mut self, sql: &str) -> Vec<String> {
        self.story += &format!("\n{sql};");
        self.here.rows(sql)
    }

    fn rows(&mut self) -> Rows {
        Rows((0..self.schema.0.len()).map(|t| self.here.table(&format!("TABLE t{t}"))).collect())
    }

    fn view(&mut self) -> View {
        view(self.schema, &self.rows())
    }

    /// Rows that stay are not written, and now and then both sides make the same edits.
    fn edit(&mut self) {
        let same = (self.rng.u64(..), self.rng.usize(..6).saturating_sub(3));
        for (side, mut rows) in [self.rows(), self.source.clone()].into_iter().enumerate() {
            rows.0.iter_mut().for_each(|rows| rows.sort());
            let edits = self.rng.usize(..8);
            let edited = rows.edited(&mut Rng::with_seed(same.0), self.schema, same.1).edited(
                self.rng,
                self.schema,
                edits,
            );
            let statements = rows.turn_into(&edited, self.schema, side == 0);
            self.story += &format!("\n-- {}:\n{statements}", ["here", "at the source"][side]);
            self.editors[side].run(&statements);
            if side == 1 {
                self.source = edited;
            }
        }
    }

    /// Of everything, or of the entity with this main table. Each change must be judged as the model judges it.
    fn compare(&mut self, main: Option<usize>) -> Vec<Listed> {
        let rows = self.rows();
        let (here, there) = (view(self.schema, &rows), view(self.schema, &self.source));
        self.base.compare(&here, &there);
        let method =
            if self.is_captured { "auto" } else { ["merge", "checksum", "sketch"][self.rng.usize(..3)] };
        let entity = main.map_or("NULL".to_owned(), |main| format!("'t{main}'"));
        self.call(&format!("SELECT FROM syncunit_compare({entity}, method => '{method}')"));

        let query = |t: usize| {
            format!(
                "SELECT {t}, unit_id, changed, status, op, EXISTS (SELECT FROM syncunit.dependency d
                            WHERE (d.run_id, d.change_id) = (c.run_id, c.change_id) AND d.reason ~ '{CONFLICT}'), {}
                 FROM syncunit.change c JOIN syncunit_delta.t{t} ON _change_id = change_id WHERE run_id = (SELECT syncunit_last_run()) ORDER BY change_id;",
                self.schema.0[t].names(&oracle::key(self.schema, t))
            )
        };
        let synced = (0..self.schema.0.len()).filter(|&t| !self.schema.0[t].production);
        let found = self.here.table(&synced.map(query).collect::<String>());
        let (mut open, mut listed, mut two_way) = (differing(&here, &there), Vec::new(), Vec::new());
        for row in &found {
            let [t, unit, changed, status, op, is_conflict] =
                [0, 1, 2, 3, 4, 5].map(|c| row[c].as_deref().unwrap());
            let (t, key): (usize, Row) = (t.parse().unwrap(), row[6..].to_vec());
            let id = open
                .iter()
                .find(|id| (id.0, &id.1) == (t, &key))
                .unwrap_or_else(|| panic!("{row:?}"))
                .clone();
            open.remove(&id);
            two_way.push((t, op.to_owned(), key));
            let parts = self.base.judge(&id, &here, &there);
            let mut change = Listed { id, unit: unit.to_owned(), parts, is_joined: false };
            if is_conflict == "t" {
                assert_eq!((changed, status), ("both", "blocked"), "{row:?}");
                change.is_joined = !change.has(Who::Conflict) || change.parts.len() > 1;
            } else {
                assert!(!change.has(Who::Conflict), "{row:?} {change:?}");
                assert_eq!(changed, change.changed(), "{row:?} {change:?}");
                assert_eq!(status == "kept", changed == "here", "{row:?}");
                assert!(status != "ready" || changed != "unknown" || op == "insert", "{row:?}");
            }
            listed.push(change);
        }
        if main.is_none() {
            two_way.sort();
            assert_eq!(two_way, oracle::expected(self.schema, &rows, &self.source));
        }
        self.check_joined(&mut listed, &here, &there);
        let count = |wanted: &dyn Fn(&Listed) -> bool| listed.iter().filter(|change| wanted(change)).count();
        self.tally.changes += listed.len();
        self.tally.kept += count(&|change| change.changed() == "here");
        self.tally.merged += count(&|change| change.changed() == "both" && !change.is_disputed());
        self.tally.conflicts += count(&|change| change.has(Who::Conflict));
        self.tally.unknown += count(&|change| change.changed() == "unknown");
        listed
    }

    /// A row may only share a conflict where its entity has a row that one side lacks or both have inserted, and where
    /// both sides have made edits. Elsewhere a conflict is of its columns alone.
    fn check_joined(&self, listed: &mut [Listed], here: &View, there: &View) {
        for place in 0..listed.len() {
            let main = self.schema.main(listed[place].id.0);
            let entity = || listed.iter().filter(|change| self.schema.main(change.id.0) == main);
            let is_apart =
                |id: &Id| self.base.lacks(id) || !(here.contains_key(id) && there.contains_key(id));
            let may_join = entity().any(|change| is_apart(&change.id))
                && entity().any(|change| change.has(Who::Here) || change.has(Who::Conflict))
                && entity().any(|change| change.changed() != "here");
            let change = &mut listed[place];
            assert!(may_join || !change.is_joined || change.has(Who::Conflict), "{change:?}");
            change.is_joined &= may_join;
        }
    }

    /// Settles some units, and returns the side that each was given to.
    fn settle(&mut self, listed: &[Listed]) -> BTreeMap<String, Who> {
        let open = listed.iter().filter(|change| change.is_disputed() || change.has(Who::Here));
        // An unknown insert alone is an ordinary change.
        let here = self.view();
        let open = open.filter(|change| change.changed() != "unknown" || here.contains_key(&change.id));
        let mut settled = BTreeMap::new();
        for unit in open.map(|change| change.unit.clone()).collect::<BTreeSet<_>>() {
            settled.extend([Who::Here, Who::There].get(self.rng.usize(..4)).map(|&who| (unit, who)));
        }
        for (who, keep) in [(Who::Here, "here"), (Who::There, "there")] {
            let units: Vec<_> =
                settled.iter().filter(|unit| *unit.1 == who).map(|unit| unit.0.as_str()).collect();
            self.call(&format!("SELECT FROM syncunit_settle('{{{}}}', '{keep}')", units.join(",")));
        }
        self.tally.settled += settled.len();
        settled
    }

    /// Applies some units, or syncs. Each value must then be the one that the model expects.
    fn apply(&mut self, listed: &[Listed], is_whole: bool) {
        let (here, there, base) = (self.view(), view(self.schema, &self.source), self.base.clone());
        let (mut settled, mut picked, mut applied) = (BTreeMap::new(), BTreeSet::new(), Vec::new());
        let apply = if is_whole && self.rng.u32(..5) == 0 {
            self.call("SELECT max(apply_id) FROM syncunit_sync('*', 1000)").remove(0)
        } else {
            settled = self.settle(listed);
            picked.extend(listed.iter().map(|change| change.unit.as_str()));
            picked.retain(|_| self.rng.u32(..4) > 0);
            let units = Vec::from_iter(picked.iter().copied()).join(",");
            let outcomes = self.call(&format!(
                "SELECT unit_id, outcome, apply_id FROM syncunit_apply('{{{units}}}', on_blocked => 'skip')"
            ));
            let outcomes: Vec<Vec<_>> = outcomes.iter().map(|row| row.split('|').collect()).collect();
            applied.extend(
                outcomes
                    .iter()
                    .filter(|row| row[1] == "applied" && picked.contains(row[0]))
                    .map(|row| row[0].to_owned()),
            );
            outcomes.iter().map(|row| row[2]).max().unwrap_or_default().to_owned()
        };
        let after = self.view();
        let mut written = differing(&here, &after);
        self.tally.written += written.len();
        for change in listed {
            if !written.remove(&change.id) && !applied.contains(&change.unit) {
                continue;
            }
            let is_in_dispute = listed.iter().any(|other| other.unit == change.unit && other.is_disputed());
            let choice = settled.get(&change.unit).copied();
            for &(column, who) in &change.parts {
                let value = |view: &View| {
                    view.get(&change.id).map(|row| column.map_or(row.clone(), |c| vec![row[c].clone()]))
                };
                let stands = match (who, choice) {
                    (Who::Conflict, _) => {
                        choice.unwrap_or_else(|| panic!("a conflict was applied: {change:?}"))
                    }
                    // Beside a conflict of its own, the model cannot tell whether a column has joined another.
                    _ if change.is_joined && change.has(Who::Conflict) && choice != Some(who) => continue,
                    (_, Some(choice)) if change.is_joined => choice,
                    (Who::Unknown, Some(choice)) => choice,
                    (Who::Unknown, None) => {
                        assert!(
                            picked.contains(&*change.unit) || !here.contains_key(&change.id),
                            "pulled: {change:?}"
                        );
                        Who::There
                    }
                    (Who::Here, Some(choice)) if !is_in_dispute => choice,
                    (who, _) => who,
                };
                let expected = value(if stands == Who::Here { &here } else { &there });
                assert_eq!(value(&after), expected, "{change:?} {choice:?}");
            }
            self.base.apply(&change.id, &there);
        }
        assert_eq!(written, BTreeSet::new(), "written without a change");

        if !apply.is_empty() && self.rng.u32(..4) == 0 {
            if is_whole && self.rng.bool() {
                self.compare(None);
            }
            if self.undo(&apply) {
                assert_eq!(self.view(), here);
                self.base = base;
            } else {
                assert_eq!(self.view(), after);
            }
        }
    }

    /// A referenced value can pass to another row only under NO ACTION. So where an update has given it up and a delete
    /// would have to give it back, or the other way round, a foreign key with two different actions forbids the undo.
    fn undo(&mut self, apply: &str) -> bool {
        let undo = format!("SELECT FROM syncunit_undo({apply})");
        self.story += &format!("\n{undo};");
        let Err(error) = self.here.try_table(&undo) else {
            self.tally.undone += 1;
            return true;
        };
        let is_one_way = format!(
            "SELECT count(*) FROM pg_constraint WHERE contype = 'f' AND (confupdtype = 'a') <> (confdeltype = 'a')
               AND $${}$$ LIKE 'It cannot be undone because % references % by ' || conname || '.'",
            error.detail().unwrap_or_default()
        );
        assert_eq!(self.here.value(&is_one_way), "1", "{error}");
        self.tally.undos_refused += 1;
        false
    }
}
