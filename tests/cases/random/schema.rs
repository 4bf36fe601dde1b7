//! A random schema.

use fastrand::Rng;

#[derive(Clone, Copy, PartialEq)]
pub enum Use {
    Compared,
    Ignored,
    InsertOnly,
}

#[derive(Clone)]
pub struct Column {
    pub name: String,
    pub ty: &'static str,
    pub not_null: bool,
    pub usage: Use,
}

pub struct ForeignKey {
    pub columns: Vec<usize>,
    pub target: usize,
    pub target_columns: Vec<usize>,
    pub on_delete: &'static str,
    pub on_update: &'static str,
}

#[derive(Default)]
pub struct Table {
    pub columns: Vec<Column>,
    /// Empty for a table without one.
    pub key: Vec<usize>,
    /// Columns that hold each value once, with their constraint. `@` is the table.
    pub uniques: Vec<(usize, String)>,
    pub foreign_keys: Vec<ForeignKey>,
    /// The foreign key that makes it a child table.
    pub link: Option<usize>,
    /// Rows with a 0 in this column are filtered out.
    pub filter: Option<usize>,
    pub keeps_rows: bool,
    pub production: bool,
    /// A unique column that foreign keys may point to.
    code: Option<usize>,
}

pub struct Schema(pub Vec<Table>);

const KEY_TYPES: [&str; 6] = ["int", "bigint", "text", "numeric", "uuid", "date"];
const VALUE_TYPES: [&str; 8] = ["text", "numeric", "float8", "json", "int[]", "mood", "bytea", "interval"];
const ACTIONS: [&str; 6] = ["NO ACTION", "NO ACTION", "RESTRICT", "CASCADE", "SET NULL", "SET DEFAULT"];

fn pick<T: Copy, const N: usize>(rng: &mut Rng, values: [T; N]) -> T {
    values[rng.usize(..N)]
}

impl Table {
    fn add(&mut self, ty: &'static str, not_null: bool, usage: Use) -> usize {
        self.columns.push(Column { name: format!("c{}", self.columns.len()), ty, not_null, usage });
        self.columns.len() - 1
    }

    pub fn names(&self, columns: &[usize]) -> String {
        columns.iter().map(|&column| self.columns[column].name.as_str()).collect::<Vec<_>>().join(", ")
    }

    pub fn is_plain(&self) -> bool {
        let follows =
            |key: &ForeignKey| key.columns.iter().all(|&column| self.columns[column].usage == Use::Compared);
        !self.production && self.filter.is_none() && !self.keeps_rows && self.foreign_keys.iter().all(follows)
    }
}

impl Schema {
    pub fn random(rng: &mut Rng) -> Self {
        let mut schema = Self(Vec::new());
        let (synced, with_options) = (rng.usize(2..6), rng.bool());
        for _ in 0..synced {
            schema.add_table(rng, with_options);
        }
        let targets: Vec<_> = (0..synced).filter(|&table| !schema.0[table].key.is_empty()).collect();
        for table in 0..synced {
            for _ in 0..rng.usize(0..3) {
                let usage = if with_options {
                    pick(rng, [Use::Compared, Use::Compared, Use::Compared, Use::Ignored, Use::InsertOnly])
                } else {
                    Use::Compared
                };
                let (target, not_null) =
                    (targets[rng.usize(..targets.len())], usage != Use::Ignored && rng.bool());
                let key = schema.add_foreign_key(rng, table, target, not_null, usage, true);
                if schema.0[table].link.is_none() && target < table && usage == Use::Compared && rng.bool() {
                    schema.0[table].link = Some(key);
                }
            }
        }
        for _ in 0..if with_options { rng.usize(0..3) } else { 0 } {
            schema.0.push(Table { production: true, ..Table::default() });
            let (table, target) = (schema.0.len() - 1, targets[rng.usize(..targets.len())]);
            schema.0[table].key = vec![schema.0[table].add("int", true, Use::Compared)];
            schema.add_foreign_key(rng, table, target, false, Use::Compared, true);
        }
        schema
    }

    fn add_table(&mut self, rng: &mut Rng, with_options: bool) {
        let index = self.0.len();
        self.0.push(Table::default());
        let parent = (index > 0)
            .then(|| rng.usize(..index))
            .filter(|&parent| !self.0[parent].key.is_empty() && rng.u32(..3) == 0);
        if let Some(parent) = parent {
            let link = self.add_foreign_key(rng, index, parent, true, Use::Compared, false);
            self.0[index].key = self.0[index].foreign_keys[link].columns.clone();
            self.0[index].link = (rng.u32(..4) > 0).then_some(link);
        }
        let table = &mut self.0[index];
        if index == 0 || parent.is_some() || rng.u32(..8) > 0 {
            for _ in 0..rng.usize(1..3 - usize::from(parent.is_some())) {
                let column = table.add(pick(rng, KEY_TYPES), true, Use::Compared);
                table.key.push(column);
            }
        }
        for _ in 0..if table.key.is_empty() { 0 } else { rng.usize(0..3) } {
            let column = table.add(pick(rng, KEY_TYPES), true, Use::Compared);
            let kind = rng.u32(..6);
            table.code = table.code.or((kind < 3).then_some(column));
            table.columns[column].not_null = kind < 3 || rng.bool();
            table.uniques.push((
                column,
                match kind {
                    0..3 => format!("ALTER TABLE @ ADD UNIQUE (c{column})"),
                    3 => format!("ALTER TABLE @ ADD UNIQUE (c{column}) DEFERRABLE"),
                    4 => format!("CREATE UNIQUE INDEX ON @ (c{column}) WHERE c{column} IS NOT NULL"),
                    _ => format!("CREATE UNIQUE INDEX ON @ (coalesce(c{column}, NULL))"),
                },
            ));
        }
        table.add(pick(rng, VALUE_TYPES), false, Use::Compared);
        if with_options {
            table.add(
                pick(rng, VALUE_TYPES),
                false,
                pick(rng, [Use::Compared, Use::Ignored, Use::InsertOnly]),
            );
            table.filter = (rng.u32(..4) == 0).then(|| table.add("int", true, Use::Compared));
            table.keeps_rows = rng.u32(..8) == 0;
        }
    }

    fn add_foreign_key(
        &mut self,
        rng: &mut Rng,
        table: usize,
        target: usize,
        not_null: bool,
        usage: Use,
        any_target: bool,
    ) -> usize {
        let code = self.0[target].code.filter(|_| any_target && rng.bool());
        let mut target_columns = code.map_or(self.0[target].key.clone(), |code| vec![code]);
        rng.shuffle(&mut target_columns);
        let types: Vec<_> = target_columns.iter().map(|&column| self.0[target].columns[column].ty).collect();
        let table = &mut self.0[table];
        let columns = types.into_iter().map(|ty| table.add(ty, not_null, usage)).collect();
        let (on_delete, on_update) = (pick(rng, ACTIONS), pick(rng, ACTIONS));
        table.foreign_keys.push(ForeignKey { columns, target, target_columns, on_delete, on_update });
        table.foreign_keys.len() - 1
    }

    pub fn parent(&self, table: usize) -> Option<usize> {
        self.0[table].link.map(|link| self.0[table].foreign_keys[link].target)
    }

    pub fn main(&self, table: usize) -> usize {
        self.parent(table).map_or(table, |parent| self.main(parent))
    }

    /// The tables, with their unique constraints and links.
    pub fn create(&self, name: &str, with_production: bool) -> String {
        let (mut tables, mut uniques, mut foreign_keys) = (Vec::new(), Vec::new(), Vec::new());
        for (t, table) in self.0.iter().enumerate().filter(|(_, table)| with_production || !table.production)
        {
            let columns = table
                .columns
                .iter()
                .map(|c| format!("{} {}{}", c.name, c.ty, if c.not_null { " NOT NULL" } else { "" }));
            let key = (!table.key.is_empty()).then(|| format!("PRIMARY KEY ({})", table.names(&table.key)));
            tables.push(format!(
                "CREATE TABLE t{t} ({});\n",
                columns.chain(key).collect::<Vec<_>>().join(", ")
            ));
            uniques.extend(
                table
                    .uniques
                    .iter()
                    .map(|(_, unique)| format!("{};\n", unique.replace('@', &format!("t{t}")))),
            );
            // The link first, and the others after registering, so that it is the link that is taken.
            foreign_keys.extend(table.link.map(|link| self.foreign_key(t, link)));
        }
        let start = format!(
            "DROP SCHEMA IF EXISTS {name} CASCADE; CREATE SCHEMA {name}; SET search_path = {name}, public;\n"
        );
        [start, tables.concat(), uniques.concat(), foreign_keys.concat()].concat()
    }

    fn foreign_key(&self, t: usize, k: usize) -> String {
        let ForeignKey { columns, target, target_columns, on_delete, on_update } = &self.0[t].foreign_keys[k];
        format!(
            "ALTER TABLE t{t} ADD CONSTRAINT fk_{t}_{k} FOREIGN KEY ({}) REFERENCES t{target} ({}) ON DELETE {on_delete} ON UPDATE {on_update};\n",
            self.0[t].names(columns),
            self.0[*target].names(target_columns)
        )
    }

    /// The calls that register it, and then its remaining foreign keys.
    pub fn register(&self, source: &str) -> String {
        let mut calls = Vec::new();
        let synced = || self.0.iter().enumerate().filter(|(_, table)| !table.production);
        for (main, _) in synced().filter(|(_, table)| table.link.is_none()) {
            let children =
                synced().filter(|&(t, _)| t != main && self.main(t) == main).map(|(t, _)| format!("t{t}"));
            calls.push(format!(
                "SELECT syncunit_add_entity('t{main}', source => {source}, source_schema => 's', children => '{{{}}}');\n",
                children.collect::<Vec<_>>().join(",")
            ));
        }
        for (t, table) in synced() {
            let used = |usage| {
                table.names(
                    &(0..table.columns.len())
                        .filter(|&c| table.columns[c].usage == usage)
                        .collect::<Vec<_>>(),
                )
            };
            let (ignore, insert_only) = (used(Use::Ignored), used(Use::InsertOnly));
            let filter = table.filter.map(|column| format!("c{column} <> 0")).unwrap_or_default();
            if table.keeps_rows || [&ignore, &insert_only, &filter].iter().any(|option| !option.is_empty()) {
                calls.push(format!(
                    "SELECT syncunit_set_table('t{}', 't{t}', ignore => '{{{ignore}}}', insert_only => '{{{insert_only}}}', filter => '{filter}', deletes => {});\n",
                    self.main(t),
                    !table.keeps_rows
                ));
            }
        }
        for (t, table) in self.0.iter().enumerate() {
            calls.extend(
                (0..table.foreign_keys.len())
                    .filter(|&k| table.link != Some(k))
                    .map(|k| self.foreign_key(t, k)),
            );
        }
        calls.concat()
    }
}
