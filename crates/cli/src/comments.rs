//! Turns the reasons of a suggested set-up into comments.
//!
//! As a table of its own, a `why` would silently take in every line that someone adds below it.

use toml_edit::{DocumentMut, Item, Table};

fn as_comment(why: Table) -> String {
    DocumentMut::from(why)
        .to_string()
        .lines()
        .filter(|line| !line.is_empty())
        .map(|line| format!("# {line}\n"))
        .collect()
}

/// Takes the `why` out of the table, and moves that of each table below it to a comment above its heading.
fn take_why(table: &mut Table) -> Option<String> {
    let why = table.get("why").and_then(Item::as_table).cloned();
    let why = why.inspect(|_| drop(table.remove("why")));
    for below in
        table.iter_mut().filter_map(|(_, item)| item.as_array_of_tables_mut()).flat_map(|all| all.iter_mut())
    {
        if let Some(comment) = take_why(below) {
            below.decor_mut().set_prefix(format!("\n{comment}"));
        }
    }
    why.map(as_comment)
}

/// `set_up` must be valid TOML.
pub fn with_reasons_as_comments(set_up: &str) -> String {
    let mut file: DocumentMut = set_up.parse().expect("it is valid TOML");
    let own = take_why(&mut file).map(|comment| format!("\n{comment}"));
    file.to_string() + &own.unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::with_reasons_as_comments;

    #[test]
    fn no_line_of_a_reason_is_left_as_toml() {
        let set_up = "[[entities]]\n[[entities.tables]]\nkey = 1\n[entities.tables.why]\nkey = '''a\n[from]'''\n[why.left_out]\nt = 'b'\n";
        let commented = "[[entities]]\n\n# key = '''a\n# [from]'''\n[[entities.tables]]\nkey = 1\n\n# [left_out]\n# t = 'b'\n";
        assert_eq!(with_reasons_as_comments(set_up), commented);
    }
}
