//! What the name of a table or a column says. It knows nothing of PostgreSQL.

/// The words of a name, in lower case and in the singular. `BlogPosts` and `blog_posts` have the same two words.
pub fn words(name: &str) -> Vec<String> {
    let (mut words, mut last) = (vec![String::new()], ' ');
    for letter in name.chars() {
        if !letter.is_alphanumeric() || (letter.is_uppercase() && last.is_lowercase()) {
            words.push(String::new());
        }
        words
            .last_mut()
            .expect("it starts with one")
            .extend(letter.to_lowercase().filter(|it| it.is_alphanumeric()));
        last = letter;
    }
    words.into_iter().filter(|word| !word.is_empty()).map(singular).collect()
}

fn singular(word: String) -> String {
    let endings =
        [("ies", "y"), ("sses", "ss"), ("uses", "us"), ("xes", "x"), ("ss", "ss"), ("us", "us"), ("s", "")];
    let cut = |(plural, one): (&str, &str)| {
        Some(format!("{}{one}", word.strip_suffix(plural).filter(|stem| stem.len() > 1)?))
    };
    endings.into_iter().find_map(cut).unwrap_or(word)
}

/// The words of `author_id` or `hostid` without that ending. `None` if it has no such ending.
pub fn before_id(name: &str) -> Option<Vec<String>> {
    let mut words = words(name);
    let last = words.pop()?;
    let stem = last.strip_suffix("id").or(last.strip_suffix("pk"))?;
    words.extend((!stem.is_empty()).then(|| singular(stem.to_owned())));
    Some(words)
}

/// How many letters the end of these words has in common with the end of a table's name, in whole words. `live revision`
/// names `cms_revisions`, and `product class` names `shop_productclass`.
pub fn naming(said: &[String], table: &str) -> usize {
    let ends = |words: &[String]| (0..words.len()).map(|start| words[start..].concat()).collect::<Vec<_>>();
    let of_table = ends(&words(table));
    ends(said).iter().filter(|end| of_table.contains(end)).map(String::len).max().unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_column_names_its_table() {
        let names = |column, table| before_id(column).is_some_and(|said| naming(&said, table) > 0);
        for (column, table) in [
            ("live_revision_id", "cms_revisions"),
            ("product_class_id", "shop_productclass"),
            ("ymin_itemid", "items"),
            ("categoryIds", "Categories"),
            ("status_id", "statuses"),
        ] {
            assert!(names(column, table), "{column}");
        }
        for (column, table) in
            [("id", "items"), ("log_id", "catalog"), ("item", "items"), ("item_id", "item_tag")]
        {
            assert!(!names(column, table), "{column}");
        }
    }
}
