//! Finds the columns whose values at the source look like the ids of another table, though nothing declares that.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::in_text::{BARE_ID, Mention, in_json, in_text};
use super::names::{before_id, naming, words};
use super::{Survey, THERE, id_of};
use crate::catalog::ForeignKey;
use crate::error::Result;
use crate::model::{Column, ReferenceConfig, Relation};
use crate::seam::TableOid;
use crate::sql::Sql;

const SAMPLED_VALUES: usize = 500;
const SAMPLED_CHARACTERS: usize = 20_000;
/// The share of the sampled ids that the referenced table must have. Without a constraint, some ids have lost their
/// row.
const FIT: f64 = 0.8;
/// Where no name points to a table, a guess needs this many different ids, and nearly all of them must fit.
const MANY: usize = 20;
const CLOSE_FIT: f64 = 0.98;

/// A likely reference, as the arguments of `syncunit_add_reference`. An argument that is not set is empty.
#[derive(Clone, Default)]
pub struct Likely {
    pub table: TableOid,
    pub column: String,
    pub target: TableOid,
    pub target_column: String,
    pub condition: String,
    pub path: String,
    pub pattern: String,
    pub why: String,
    /// Whether nothing says which table the ids belong to. The guess is then only for a person to look at.
    pub is_doubtful: bool,
}

/// The tables that may be referenced.
struct Targets<'a> {
    survey: &'a Survey<'a>,
    /// The table that is searched.
    from: TableOid,
    /// Each table with its id table: the table itself, or the table that its key references.
    all: Vec<(TableOid, TableOid)>,
}

impl Targets<'_> {
    /// The table that these ids are of, and why.
    fn of(&self, said: &[String], ids: &BTreeSet<i64>) -> Result<Option<(TableOid, String)>> {
        let strength = |it: &(TableOid, TableOid)| naming(said, &self.survey.here(it.0).name.name);
        let candidates = match said.is_empty() {
            true => self.all.iter().filter(|it| it.0 == it.1 && ids.len() >= MANY).collect(),
            false => self.all.iter().filter(|it| strength(it) > 0).max_set_by_key(|it| strength(it)),
        };
        let count = |&&(_, table): &&(TableOid, TableOid)| {
            let (here, there) = (self.survey.here(table), &self.survey.tables[&table][THERE]);
            let id = Sql::name(id_of(here).map_or("", |id| &id.name));
            sql!(
                "(SELECT count(*) FROM {name} WHERE {id} = ANY ({ids}))",
                name = there.name.sql(),
                id,
                ids = Sql::ints(ids.iter().copied())
            )
        };
        if candidates.is_empty() || ids.is_empty() {
            return Ok(None);
        }
        let counts: Vec<usize> = self
            .survey
            .ask(THERE, &sql!("SELECT ARRAY[{counts}]", counts = Sql::list(candidates.iter().map(count))))?;
        let is_neighbour = |table: TableOid| {
            self.survey
                .keys
                .iter()
                .any(|key| [[table, self.from], [self.from, table]].contains(&[key.table, key.parent]))
        };
        let best = candidates.into_iter().zip(counts).max_set_by_key(|it| (it.1, is_neighbour(it.0.1)));
        let least = if said.is_empty() { CLOSE_FIT } else { FIT };
        let fits = |it: &&(&(TableOid, TableOid), usize)| {
            it.1 as f64 >= least * ids.len() as f64 && (best.len() == 1 || !said.is_empty())
        };
        Ok(best.iter().find(fits).map(|&(&(_, table), count)| {
            let named = if said.is_empty() { "" } else { ", and a name points there" };
            (
                table,
                format!(
                    "{count} of {} sampled ids are those of {}{named}",
                    ids.len(),
                    self.survey.here(table).shown
                ),
            )
        }))
    }
}

/// The ids of some of a table's rows, which a condition picks, and the words that say what they are of.
struct ReferenceKind {
    condition: String,
    said: Vec<String>,
    ids: BTreeSet<i64>,
}

fn ids_among<'a>(texts: impl IntoIterator<Item = &'a str>) -> BTreeSet<i64> {
    texts.into_iter().filter_map(|text| text.parse().ok()).filter(|&id| id > 0).collect()
}

impl Survey<'_> {
    /// Finds the likely references. `id_tables` are the tables whose ids matter, and `is_open` says which of a table's
    /// columns to look at.
    pub fn likely_references(
        &self,
        table: TableOid,
        id_tables: &[TableOid],
        is_open: impl Fn(&Column) -> bool,
    ) -> Result<Vec<Likely>> {
        let is_own_key = |key: &&ForeignKey| {
            self.tables
                .get(&key.table)
                .and_then(|it| id_of(&it[0]))
                .is_some_and(|id| key.columns == [id.name.clone()])
        };
        let heirs = self
            .keys
            .iter()
            .filter(|key| id_tables.contains(&key.parent))
            .filter(is_own_key)
            .map(|key| (key.table, key.parent));
        let targets = Targets {
            survey: self,
            from: table,
            all: id_tables.iter().map(|&it| (it, it)).chain(heirs).collect(),
        };
        let [here, there] = &self.tables[&table];
        if id_tables.is_empty() || self.has_rows(table)?[THERE] != Some(true) {
            return Ok(Vec::new());
        }
        let constrained = sql!(
            "SELECT attname::text FROM pg_constraint JOIN pg_attribute ON attrelid = conrelid AND attnum = ANY (conkey)
             WHERE conrelid = {table}::oid AND contype = 'f'",
            table
        )
        .column_of_texts()?;
        let is_own_id = |column: &Column| {
            id_tables.contains(&table) && id_of(here).is_some_and(|id| id.name == column.name)
        };
        let is_free = |column: &&Column| {
            !(column.generated || constrained.contains(&column.name) || is_own_id(column))
                && there.position(&column.name).is_some()
        };
        let mut found = Vec::new();
        for column in here.columns.iter().filter(is_free) {
            found.extend(self.in_whole_values(&targets, here, column)?);
        }
        let whole = found.clone();
        for column in here
            .columns
            .iter()
            .filter(is_free)
            .filter(|it| is_open(it) && whole.iter().all(|other| other.column != it.name))
        {
            found.extend(self.in_parts(&targets, here, column, &whole)?);
        }
        found.retain(|it| here.position(&it.column).is_some_and(|place| is_open(&here.columns[place])));
        Ok(found)
    }

    fn likely(&self, table: &Relation, column: &Column, (target, why): (TableOid, String)) -> Likely {
        let target_column = id_of(self.here(target)).map(|id| id.name.clone()).unwrap_or_default();
        Likely {
            table: table.oid,
            column: column.name.clone(),
            target,
            target_column,
            why,
            ..Likely::default()
        }
    }

    /// The values that may hold an id, each with `more` about its row `t`.
    fn sample(&self, table: &Relation, column: &Column, more: &Sql) -> Result<Vec<(String, Option<String>)>> {
        let query = sql!(
            "SELECT coalesce(json_agg(json_build_array(value, more)), '[]') FROM (
                 SELECT left({name}::text, {SAMPLED_CHARACTERS}) AS value, ({more})::text AS more FROM {rows} t
                 WHERE {name}::text COLLATE \"C\" ~ {wanted} LIMIT {SAMPLED_VALUES}) s",
            name = sql!("t.{name}", name = Sql::name(&column.name)),
            wanted = Sql::text(if column.ty.category == 'S' { "^[0-9]|[=\"'/:#{[] ?[0-9]" } else { "[1-9]" }),
            rows = self.newest(table.oid, THERE),
            more,
            SAMPLED_CHARACTERS,
            SAMPLED_VALUES
        );
        self.ask(THERE, &query)
    }

    /// Finds references in a column whose whole value is an id, an array of ids, or an id whose table another column
    /// tells.
    fn in_whole_values(&self, targets: &Targets, table: &Relation, column: &Column) -> Result<Vec<Likely>> {
        let is_array = column.ty.category == 'A'
            && ["smallint[]", "integer[]", "bigint[]"].contains(&column.ty.bare.as_str());
        if !(is_array
            || column.ty.is_integer()
            || (column.ty.category == 'S' && before_id(&column.name).is_some()))
        {
            return Ok(Vec::new());
        }
        let said =
            before_id(&column.name).or_else(|| is_array.then(|| words(&column.name))).unwrap_or_default();
        if targets.all.iter().any(|it| naming(&said, &self.here(it.0).name.name) > 0) {
            let sample = self.sample(table, column, &sql!("NULL"))?;
            let ids = ids_among(sample.iter().flat_map(|it| it.0.split(['{', ',', '}'])));
            if let Some(target) = targets.of(&said, &ids)? {
                return Ok(vec![self.likely(table, column, target)]);
            }
        }
        let is_kind = |other: &&Column| {
            let words = before_id(&other.name).unwrap_or_else(|| words(&other.name));
            other.name != column.name
                && words
                    .last()
                    .is_some_and(|word| ["type", "kind", "class", "model", "table"].contains(&word.as_str()))
        };
        let may_vary = !is_array
            && (!said.is_empty() || ["target", "object", "subject", "owner", "ref"].contains(&&*column.name));
        let mut ways = Vec::new();
        for kind in table.columns.iter().filter(is_kind).filter(|_| may_vary) {
            let mut found = Vec::new();
            for ReferenceKind { condition, said, ids } in
                self.kinds(table, column, kind)?.into_iter().filter(|it| !it.said.is_empty())
            {
                found.extend(
                    targets
                        .of(&said, &ids)?
                        .map(|target| Likely { condition, ..self.likely(table, column, target) }),
                );
            }
            ways.push((before_id(&kind.name).unwrap_or_else(|| words(&kind.name)), found));
        }
        // `to_id` goes with `to_type`. Otherwise the column with the fewest kinds is the likelier to hold for rows to come.
        let rank = |(kind, found): &(Vec<String>, Vec<Likely>)| {
            (
                (kind.len() > 1 && kind[0] == "to") != (said.len() > 1 && said[0] == "to"),
                kind.first() != said.first(),
                found.len(),
                kind[0] != "base",
            )
        };
        Ok(ways
            .into_iter()
            .filter(|way| !way.1.is_empty())
            .min_by_key(rank)
            .map(|way| way.1)
            .unwrap_or_default())
    }

    /// The kinds of row that `column` may reference, where the column `kind` has a table's name or references a row
    /// that has one.
    fn kinds(&self, table: &Relation, column: &Column, kind: &Column) -> Result<Vec<ReferenceKind>> {
        let key = self.keys.iter().find(|key| key.table == table.oid && key.columns == [kind.name.clone()]);
        let key = key.and_then(|key| Some((&key.parent_columns[0], self.tables.get(&key.parent)?)));
        let name = |name: &str| Sql::name(name);
        let texts = key
            .iter()
            .flat_map(|(_, [here, _])| &here.columns)
            .filter(|it| it.ty.category == 'S')
            .collect_vec();
        let told = match key {
            Some((id, [_, there])) => sql!(
                "SELECT to_json(ARRAY[{texts}]::text[]) FROM {kinds} k WHERE k.{id} = t.{kind}",
                texts = Sql::list(texts.iter().map(|it| sql!("k.{name}", name = name(&it.name)))),
                kinds = there.name.sql(),
                id = name(id),
                kind = name(&kind.name)
            ),
            None => sql!("to_json(ARRAY[t.{kind}::text])", kind = name(&kind.name)),
        };
        let mut by_kind = BTreeMap::<Vec<String>, Vec<String>>::new();
        for (id, told) in self.sample(table, column, &told)? {
            if let Some(told) = told.and_then(|told| serde_json::from_str(&told).ok()) {
                by_kind.entry(told).or_default().push(id);
            }
        }
        let of = |(told, ids): (Vec<String>, Vec<String>)| {
            let condition = match key {
                Some((id, [here, _])) => sql!(
                    "{kind} IN (SELECT k.{id} FROM {kinds} k WHERE {same})",
                    kind = name(&kind.name),
                    id = name(id),
                    kinds = here.name.sql(),
                    same = Sql::join(
                        " AND ",
                        texts.iter().zip(&told).map(|(it, text)| sql!(
                            "k.{name} = {text}",
                            name = name(&it.name),
                            text = Sql::text(text)
                        ))
                    )
                ),
                None => sql!("{kind} = {text}", kind = name(&kind.name), text = Sql::text(&told.concat())),
            };
            ReferenceKind {
                condition: condition.as_str().to_owned(),
                said: words(&told.join(" ")),
                ids: ids_among(ids.iter().map(String::as_str)),
            }
        };
        Ok(by_kind.into_iter().map(of).collect())
    }

    /// Finds references inside JSON or text. `whole` are the table's references that have been found so far, since a
    /// document may repeat the id of the row that it is about.
    fn in_parts(
        &self,
        targets: &Targets,
        table: &Relation,
        column: &Column,
        whole: &[Likely],
    ) -> Result<Vec<Likely>> {
        if column.ty.category != 'S' && !column.ty.short_name.starts_with("json") {
            return Ok(Vec::new());
        }
        let about = whole.iter().find(|it| !it.condition.is_empty()).map(|it| &it.column);
        let (mut by_locator, mut repeats) = (BTreeMap::<_, BTreeSet<i64>>::new(), BTreeMap::new());
        for (text, id) in self.sample(
            table,
            column,
            &about.map_or(sql!("NULL"), |name| sql!("t.{name}", name = Sql::name(name))),
        )? {
            let mut paths = Vec::new();
            serde_json::from_str(&text).into_iter().for_each(|json| in_json(&json, "$", "", &mut paths));
            for it in paths.iter().filter(|it| it.said.is_empty() && it.locator != "$") {
                *repeats.entry(it.locator.clone()).or_insert(true) &= id == Some(it.id.to_string());
            }
            let mentions = paths
                .into_iter()
                .filter(|it| !it.said.is_empty())
                .map(|it| (true, it))
                .chain(in_text(&text).into_iter().map(|it| (false, it)));
            for (is_path, Mention { locator, id, said }) in mentions.filter(|it| it.1.id > 0) {
                by_locator.entry((is_path, locator, said)).or_default().insert(id);
            }
        }
        let (mut found, mut bare) = (Vec::new(), None);
        for ((is_path, locator, said), ids) in by_locator {
            if !is_path && said == [BARE_ID] {
                bare = Some((locator, ids));
                continue;
            }
            let (path, pattern) = if is_path { (locator, String::new()) } else { (String::new(), locator) };
            found.extend(targets.of(&said, &ids)?.map(|target| Likely {
                path,
                pattern,
                ..self.likely(table, column, target)
            }));
        }
        if let Some((pattern, ids)) = bare.filter(|_| found.is_empty()) {
            // A text most often refers to rows of its own table, or of the only table that can be referenced.
            let own =
                targets.all.iter().find(|it| it.0 == table.oid).or(targets.all.iter().exactly_one().ok());
            if let Some((target, _)) =
                own.map(|it| targets.of(&words(&self.here(it.0).name.name), &ids)).transpose()?.flatten()
            {
                let why = format!(
                    "it has numbers that are called id, and {} has such ids",
                    self.here(target).shown
                );
                found.push(Likely {
                    pattern,
                    is_doubtful: true,
                    ..self.likely(table, column, (target, why))
                });
            }
        }
        for path in repeats.into_iter().filter(|it| it.1).map(|it| it.0) {
            found.extend(whole.iter().filter(|it| Some(&it.column) == about).map(|it| Likely {
                column: column.name.clone(),
                path: path.clone(),
                why: format!("it repeats \"{}\" in every sampled row", it.column),
                ..it.clone()
            }));
        }
        Ok(found)
    }
}

impl Survey<'_> {
    /// Whether the `declared` references find all ids that the likely one does in the sample. Two conditions or patterns
    /// may mean the same in other words, so only the rows can tell.
    pub fn is_covered(&self, likely: &Likely, declared: &[&ReferenceConfig]) -> Result<bool> {
        let Some(&first) = declared.first() else { return Ok(false) };
        let Likely { condition, path, pattern, .. } = likely.clone();
        let table = self.here(likely.table);
        let in_array = table.position(&likely.column).is_some_and(|it| table.columns[it].ty.category == 'A');
        let ids = |reference: &ReferenceConfig| {
            let holds = Some(reference.condition.clone()).filter(|it| !it.is_empty()).map(Sql::from_server);
            let text = sql!(
                "CASE WHEN {holds} THEN t.{name}::text END",
                holds = Sql::all(holds),
                name = Sql::name(&likely.column)
            );
            Ok(sql!("({ids})", ids = reference.embedding()?.ids_in(&text)))
        };
        let query = sql!(
            "SELECT EXISTS (SELECT FROM {rows} t, LATERAL ({found} EXCEPT {known}) i WHERE i.id IS NOT NULL)",
            rows = self.newest(likely.table, THERE),
            found = ids(&ReferenceConfig { condition, path, pattern, in_array, ..first.clone() })?,
            known = Sql::join(" EXCEPT ", declared.iter().map(|it| ids(it)).collect::<Result<Vec<_>>>()?)
        );
        Ok(!self.ask::<bool>(THERE, &query)?)
    }
}

impl Likely {
    /// The call of `syncunit_add_reference` that declares this reference.
    pub fn call(&self, survey: &Survey) -> String {
        let details = [("condition", &self.condition), ("path", &self.path), ("pattern", &self.pattern)];
        let details = details
            .into_iter()
            .filter(|it| !it.1.is_empty())
            .map(|(name, text)| sql!("{name} => {text}", name, text = Sql::text(text)));
        let [from, to] = [self.table, self.target].map(|table| Sql::text(&survey.here(table).shown));
        let [column, id] = [&self.column, &self.target_column].map(|name| Sql::text(name));
        let call = sql!(
            "SELECT syncunit_add_reference({from}, ARRAY[{column}], {to}, ARRAY[{id}]{details});",
            from,
            column,
            to,
            id,
            details = Sql::more(details)
        );
        call.as_str().to_owned()
    }
}
