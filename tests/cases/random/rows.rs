//! Random rows that meet a schema's constraints, and random edits of them.

use std::collections::HashSet;

use fastrand::Rng;

use super::schema::{Schema, Table};

/// Values as PostgreSQL prints them.
pub type Row = Vec<Option<String>>;

#[derive(Clone, Debug, PartialEq)]
pub struct Rows(pub Vec<Vec<Row>>);

/// Few enough that rows often take each other's keys and unique values.
const VALUES: u32 = 9;

pub fn project(row: &Row, columns: &[usize]) -> Row {
    columns.iter().map(|&column| row[column].clone()).collect()
}

fn value(ty: &str, n: u32) -> String {
    match ty {
        "text" => ["", "a", "B", "NULL", "it's", "a b", "é", "\\", "z"][n as usize].to_owned(),
        "numeric" => format!("{n}.50"),
        "uuid" => format!("00000000-0000-0000-0000-00000000000{n}"),
        "date" => format!("2026-01-1{n}"),
        "float8" => ["0", "-0", "NaN", "0.1", "1e+100"][n as usize % 5].to_owned(),
        "json" => ["null", "{}", "{ }", "[1]"][n as usize % 4].to_owned(),
        "int[]" => ["{}", "{NULL}", "{1,2}", "[0:1]={1,2}"][n as usize % 4].to_owned(),
        "mood" => ["sad", "glad"][n as usize % 2].to_owned(),
        "bytea" => format!("\\x0{n}"),
        "interval" => ["1 day", "24:00:00"][n as usize % 2].to_owned(),
        _ => n.to_string(),
    }
}

fn random_value(rng: &mut Rng, table: &Table, column: usize) -> Option<String> {
    let range = if table.filter == Some(column) { 3 } else { VALUES };
    (table.columns[column].not_null || rng.u32(..4) > 0)
        .then(|| value(table.columns[column].ty, rng.u32(..range)))
}

fn random_row(rng: &mut Rng, table: &Table) -> Row {
    (0..table.columns.len()).map(|column| random_value(rng, table, column)).collect()
}

fn literal(row: &Row) -> String {
    let value = |value: &Option<String>| {
        value.as_ref().map_or("NULL".to_owned(), |value| format!("'{}'", value.replace('\'', "''")))
    };
    format!("({})", row.iter().map(value).collect::<Vec<_>>().join(", "))
}

impl Rows {
    pub fn random(rng: &mut Rng, schema: &Schema) -> Self {
        let rows =
            schema.0.iter().map(|table| (0..rng.usize(1..7)).map(|_| random_row(rng, table)).collect());
        Self(rows.collect()).repaired(rng, schema)
    }

    pub fn edited(&self, rng: &mut Rng, schema: &Schema, edits: usize) -> Self {
        let mut edited = self.clone();
        for (table, rows) in schema.0.iter().zip(&mut edited.0).filter(|(_, rows)| rows.is_empty()) {
            rows.push(random_row(rng, table));
        }
        for _ in 0..edits {
            let t = rng.usize(..schema.0.len());
            let (table, rows) = (&schema.0[t], &mut edited.0[t]);
            let (a, b, column) =
                (rng.usize(..rows.len()), rng.usize(..rows.len()), rng.usize(..table.columns.len()));
            match rng.u32(..7) {
                0 if rows.len() < 7 => rows.push(random_row(rng, table)),
                1 if rows.len() < 7 && table.key.is_empty() => rows.push(rows[a].clone()),
                2 if rows.len() > 1 => drop(rows.remove(a)),
                3 | 4 => {
                    (rows[a][column], rows[b][column]) = (rows[b][column].clone(), rows[a][column].clone())
                }
                _ => rows[a][column] = random_value(rng, table, column),
            }
        }
        edited.repaired(rng, schema)
    }

    /// Keys first, parents before children, and then all other references.
    fn repaired(mut self, rng: &mut Rng, schema: &Schema) -> Self {
        for (t, table) in schema.0.iter().enumerate() {
            self.repoint(rng, schema, t, |columns| table.key.contains(&columns[0]));
            let mut keys = HashSet::new();
            self.0[t].retain(|row| table.key.is_empty() || keys.insert(project(row, &table.key)));
            for &(column, _) in &table.uniques {
                let mut seen = HashSet::new();
                for row in &mut self.0[t] {
                    while row[column].is_some() && !seen.insert(row[column].clone()) {
                        row[column] = random_value(rng, table, column);
                    }
                }
            }
        }
        (0..schema.0.len()).for_each(|t| self.repoint(rng, schema, t, |_| true));
        self
    }

    fn repoint(&mut self, rng: &mut Rng, schema: &Schema, t: usize, wanted: impl Fn(&[usize]) -> bool) {
        for key in schema.0[t].foreign_keys.iter().filter(|key| wanted(&key.columns)) {
            let targets: Vec<_> =
                self.0[key.target].iter().map(|row| project(row, &key.target_columns)).collect();
            for row in &mut self.0[t] {
                let values = project(row, &key.columns);
                if !values.contains(&None) && !targets.contains(&values) {
                    let target = &targets[rng.usize(..targets.len())];
                    key.columns.iter().zip(target).for_each(|(&column, value)| row[column] = value.clone());
                }
            }
        }
    }

    /// Deletes and inserts the rows that differ. The session must have its foreign keys off.
    pub fn turn_into(&self, new: &Self, schema: &Schema, with_production: bool) -> String {
        let mut statements = String::new();
        for (t, table) in
            schema.0.iter().enumerate().filter(|(_, table)| with_production || !table.production)
        {
            let mut inserts = new.0[t].clone();
            let texts = table
                .columns
                .iter()
                .map(|column| format!("{}::text", column.name))
                .collect::<Vec<_>>()
                .join(", ");
            for row in &self.0[t] {
                match inserts.iter().position(|other| other == row) {
                    Some(place) => drop(inserts.remove(place)),
                    None => {
                        statements += &format!(
                            "DELETE FROM t{t} WHERE ctid = (SELECT min(ctid) FROM t{t} WHERE ({texts}) IS NOT DISTINCT FROM {});\n",
                            literal(row)
                        )
                    }
                }
            }
            statements
                .extend(inserts.iter().map(|row| format!("INSERT INTO t{t} VALUES {};\n", literal(row))));
        }
        statements
    }

    /// Makes these the only rows. Tables that reference each other need one statement.
    pub fn replace(&self, schema: &Schema, with_production: bool) -> String {
        let tables = self.0.iter().enumerate().filter(|(t, _)| with_production || !schema.0[*t].production);
        let (deletes, inserts): (Vec<_>, Vec<_>) = tables
            .map(|(t, rows)| {
                let rows = rows.iter().map(literal).collect::<Vec<_>>().join(", ");
                (format!("w{t} AS (DELETE FROM t{t})"), format!("w{t} AS (INSERT INTO t{t} VALUES {rows})"))
            })
            .unzip();
        format!("WITH {} SELECT; WITH {} SELECT;", deletes.join(", "), inserts.join(",\n"))
    }
}
