//! Says which of a source's columns are left out, and how either side's columns have changed since the set-up.

use itertools::{EitherOrBoth, Itertools};

use super::mapping::parts::Mapping;
use super::sources::Sources;
use crate::error::{Error, Result};
use crate::model::{Table, one_sided};
use crate::session::subtransaction;
use crate::session::types::can_cast;
use crate::sql::Sql;
use crate::words::likeliest;

impl Sources<'_> {
    pub fn column_problems(&self, table: &Table) -> Result<Vec<Error>> {
        let mut problems = Vec::new();
        let now = [table.relation.types(), self.relation(table)?.types()];
        for ((then, now), side) in
            table.config.findings.mapped_against.iter().flatten().zip(&now).zip(["here", "at the source"])
        {
            let changes =
                then.iter().merge_join_by(now, |a, b| a.0.cmp(b.0)).filter_map(|column| match column {
                    EitherOrBoth::Left((name, _)) => Some(format!("\"{name}\" has gone")),
                    EitherOrBoth::Right((name, _)) => Some(format!("\"{name}\" is new")),
                    EitherOrBoth::Both((name, a), (_, b)) => {
                        (a != b).then(|| format!("\"{name}\" was {a} and is {b}"))
                    }
                });
            let changes = changes.collect_vec();
            problems.extend((!changes.is_empty()).then(|| {
                Error::warning(format!("the columns {side} have changed since the mapping was set"))
                    .detail(changes.join(", "))
                    .hint(format!(
                        "Review the mapping. This ends the warning: {}",
                        call("syncunit_set_table", table, &Sql::default())
                    ))
            }));
        }
        // An invalid mapping is passed over here. It is reported when the mapping is tried.
        if !table.is_history()
            && let Ok(mapping) = subtransaction(|| self.mapping(table))?
        {
            let unmapped = mapping.unmapped();
            // The hint ignores all unmatched columns in one call, since each call replaces the `ignore` list.
            let strays = unmapped.iter().filter(|name| likely_column(&mapping, name).is_none());
            let ignored =
                Sql::list(table.config.options.ignore.iter().chain(strays).map(|name| Sql::text(name)));
            for name in unmapped.chunks(1) {
                let hint = match likely_column(&mapping, &name[0]) {
                    Some(column) => call(
                        "syncunit_map_column",
                        table,
                        &sql!(
                            ", {column}, expression => {name}",
                            column = Sql::text(column),
                            name = Sql::text(&name[0])
                        ),
                    ),
                    None => call("syncunit_set_table", table, &sql!(", ignore => ARRAY[{ignored}]", ignored)),
                };
                problems.extend(one_sided(table, "at the source", name).map(|problem| problem.hint(hint)));
            }
        }
        Ok(problems)
    }
}

fn call(function: &'static str, table: &Table, more: &Sql) -> String {
    sql!(
        "SELECT {function}({entity}, {table}{more});",
        function,
        entity = Sql::text(&table.config.entity),
        table = Sql::text(table.shown()),
        more
    )
    .as_str()
    .to_owned()
}

/// Of the columns that nothing fills, the one that a column of the source is most likely meant for.
fn likely_column<'a>(Mapping { table, source, values, .. }: &'a Mapping, name: &str) -> Option<&'a str> {
    let theirs = source.columns.iter().find(|column| column.name == name).expect("it is the source's");
    let free = table.columns().iter().enumerate().filter(|(place, column)| {
        values[*place].is_none()
            && !column.generated
            && !table.ignores(&column.name)
            && !table.taken.contains_key(place)
            && (!theirs.ty.portable || can_cast(theirs.ty.oid, column.ty.oid))
    });
    likeliest(name, free.map(|(_, column)| column.name.as_str()))
}
