//! Which columns can point to files.

use crate::error::{Error, Result};
use crate::model::Entity;
use crate::words::Target;

/// Fails if one of the entity's linked columns cannot point to files. For one thing, its table needs a key, so that a
/// changed file can be an update of its row.
pub fn files(entity: &Entity) -> Result<()> {
    for table in &entity.tables {
        for (place, _) in table.linked_columns() {
            let column = &table.columns()[place];
            let why = match () {
                () if column.ty.category != 'S' => "It holds no text.",
                () if column.generated
                    || table.ignores(&column.name)
                    || table.scope_value(place).is_some() =>
                {
                    "It is generated, ignored or in the scope."
                }
                () if table.holds_ids(place) => "It holds a local id.",
                () if table.key.is_empty() => "The table has no key.",
                () if table.config.options.target != Target::Copy || table.appends() => {
                    "The table is not a plain copy."
                }
                () => continue,
            };
            let message =
                format!("column \"{}\" of table {} cannot point to files", column.name, table.shown());
            return Err(Error::unsupported(message)
                .detail(why)
                .hint("Change that, or do without the link: see syncunit_unlink_files."));
        }
    }
    Ok(())
}
