//! `DO` blocks, and the lists of rows in them.

use super::text::{ScriptText, do_block};
use crate::error::Result;
use crate::model::{Type, to_text};
use crate::session::Spool;
use crate::sql::Sql;

/// A longer list is split among several blocks, since a server parses a block as a whole.
const MAX_ROWS: usize = 10_000;
const MAX_BYTES: usize = 8 << 20;

/// One column of a list.
pub struct ScriptField {
    /// An expression for the value's literal.
    pub literal: Sql,
    /// What comes before and after the literal in a list's first row, which gives the column its type.
    pub typed: (Sql, Sql),
}

impl ScriptField {
    pub fn new(value: &Sql, ty: &Type) -> Self {
        Self::of_text(&to_text(value, ty), &ty.bare)
    }

    pub fn of_text(text: &Sql, ty: &Sql) -> Self {
        Self { literal: sql!("quote_nullable({text})", text), typed: (Sql::default(), sql!("::{ty}", ty)) }
    }
}

/// Adds blocks for the rows `s` of `from`, each made by `code` from a list for `VALUES`. Rows in a run with the same
/// `id` stay in one block. In the code, a name that is both a column's and a variable's means the column.
pub fn for_rows(
    from: &Spool,
    fields: &[ScriptField],
    output: &mut ScriptText,
    code: impl Fn(&Sql) -> Sql,
) -> Result<()> {
    let mut add = |rows: &mut Vec<Sql>| {
        let code = code(&Sql::join(",\n", rows.drain(..)));
        output.add(&do_block(&sql!("#variable_conflict use_column\n{code}", code)))
    };
    let (mut rows, mut bytes, mut last) = (Vec::new(), 0, None);
    let literals = Sql::more(fields.iter().map(|field| &field.literal));
    sql!("SELECT id{literals} FROM {from} s", literals, from).each(|row| {
        if last.replace(row.id()) != Some(row.id()) && (rows.len() >= MAX_ROWS || bytes >= MAX_BYTES) {
            add(&mut rows)?;
            bytes = 0;
        }
        let value = |(field, n): (&ScriptField, usize)| {
            let (literal, (start, end)) = (Sql::from_server(row.field(n)?), &field.typed);
            Ok(if rows.is_empty() { sql!("{start}{literal}{end}", start, literal, end) } else { literal })
        };
        let values = Sql::list(fields.iter().zip(1..).map(value).collect::<Result<Vec<_>>>()?);
        bytes += values.as_str().len();
        rows.push(sql!("        ({values})", values));
        Ok(())
    })?;
    if rows.is_empty() { Ok(()) } else { add(&mut rows) }
}
