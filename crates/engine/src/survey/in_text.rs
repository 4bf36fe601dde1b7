//! Finds the numbers in a text or a JSON document that are set off like ids. It knows nothing of PostgreSQL.

use serde_json::Value;

use super::names::{before_id, words};

/// How far from a number the word that names its table may stand.
const REACH: usize = 40;

/// What is said of a number that is only called an id.
pub const BARE_ID: &str = "id";

/// A number, with what would find it again.
pub struct Mention {
    /// A jsonpath or a regular expression.
    pub locator: String,
    pub id: i64,
    /// The words that may name its table. There are none for a number that only stands in braces, or under `id`.
    pub said: Vec<String>,
}

/// Adds the numbers, and the digits in a string whose key ends in `id`.
pub fn in_json(value: &Value, path: &str, key: &str, found: &mut Vec<Mention>) {
    match value {
        Value::Object(fields) => {
            for (name, value) in fields {
                // In {"tag": {"id": 7}}, the outer key says what the id is of.
                let is_bare = before_id(name).is_some_and(|said| said.is_empty());
                let said = if is_bare { format!("{key} {name}") } else { name.clone() };
                in_json(value, &format!("{path}.{}", Value::from(name.as_str())), &said, found);
            }
        }
        Value::Array(all) => all.iter().for_each(|value| in_json(value, &format!("{path}[*]"), key, found)),
        _ => {
            let id = value.as_i64().or_else(|| before_id(key).and(value.as_str()?.parse().ok()));
            let said = before_id(key).unwrap_or_else(|| words(key));
            found.extend(id.map(|id| Mention { locator: path.to_owned(), id, said }));
        }
    }
}

fn escaped(text: &[char]) -> String {
    text.iter()
        .flat_map(|&it| r"\^$.|?*+()[]{}".contains(it).then_some('\\').into_iter().chain([it]))
        .collect()
}

/// The start and the end of each word in a stretch of the text.
fn words_in(text: &[char], range: std::ops::Range<usize>) -> Vec<(usize, usize)> {
    let is_letter =
        |place: usize| range.contains(&place) && (text[place].is_alphabetic() || text[place] == '_');
    let starts = range.clone().filter(|&place| is_letter(place) && !(place > 0 && is_letter(place - 1)));
    starts
        .map(|start| (start, (start..range.end).find(|&place| !is_letter(place)).unwrap_or(range.end)))
        .collect()
}

/// Finds numbers that are set off like ids, as in `{12}`, `/pages/12`, `kind="page" id="12"` and `id="12" kind="page"`.
/// A number in prose follows a blank, and does not count.
pub fn in_text(text: &str) -> Vec<Mention> {
    let (text, mut found) = (text.chars().collect::<Vec<_>>(), Vec::new());
    let ends_context = |place: &usize| text[*place].is_ascii_digit() || "<>\n".contains(text[*place]);
    for start in (1..text.len()).filter(|&it| text[it].is_ascii_digit() && "=\"'/:#{[".contains(text[it - 1]))
    {
        let end = (start..text.len()).find(|&it| !text[it].is_ascii_digit()).unwrap_or(text.len());
        let next = text.get(end).copied().unwrap_or(' ');
        let number = text[start..end].iter().collect::<String>().parse().ok();
        let Some(id) = number.filter(|_| !next.is_alphanumeric() && !".-:".contains(next)) else { continue };
        let mut add = |from: usize, to: usize, said: Vec<String>| {
            // Without these bounds, `book/(\d+)` would find `notebook/7` too.
            let is_word = |place: Option<usize>| {
                place.and_then(|it| text.get(it)).is_some_and(|&it| it.is_ascii_alphanumeric() || it == '_')
            };
            let first = if is_word(Some(from)) && !is_word(from.checked_sub(1)) { r"\m" } else { "" };
            let last = if to > end && is_word(Some(to - 1)) && !is_word(Some(to)) { r"\M" } else { "" };
            let (before, after) = (escaped(&text[from..start]), escaped(&text[end..to]));
            found.push(Mention { locator: format!(r"{first}{before}(\d+){after}{last}"), id, said });
        };
        if matches!((text[start - 1], next), ('{', '}')) {
            add(start - 1, end + 1, Vec::new());
            continue;
        }
        let reach = start.saturating_sub(REACH);
        let before = words_in(&text, (reach..start).rfind(ends_context).map_or(reach, |it| it + 1)..start);
        let word = |(from, to): (usize, usize)| text[from..to].iter().collect::<String>();
        let Some(&last) = before.last().filter(|last| !text[last.1..start].contains(&' ')) else { continue };
        match before_id(&word(last)) {
            Some(said) if said.is_empty() => {
                add(last.0, end, vec![BARE_ID.to_owned()]);
                before.iter().rev().nth(1).into_iter().for_each(|&it| add(it.0, end, words(&word(it))));
                let reach = text.len().min(end + REACH);
                let after = words_in(&text, end..(end..reach).find(ends_context).unwrap_or(reach));
                after.into_iter().take(2).for_each(|it| add(last.0, it.1, words(&word(it))));
            }
            said => add(last.0, end, said.unwrap_or_else(|| words(&word(last)))),
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_are_told_from_other_numbers() {
        let found = |text| {
            in_text(text)
                .into_iter()
                .map(|it| format!("{} {} {}", it.locator, it.id, it.said.concat()))
                .collect::<Vec<_>>()
        };
        assert_eq!(found("last({12})>5"), [r"\{(\d+)\} 12 "]);
        assert_eq!(found("see /pages/7 and page 8 at 10:30, v=1.5"), [r"\mpages/(\d+) 7 page"]);
        assert!(
            found(r#"<a id="5" linktype="page">"#)
                .contains(&r#"\mid="(\d+)" linktype="page\M 5 page"#.to_owned())
        );
        assert!(found(r#"<a linktype="page" id="5">"#).contains(&r#"\mpage" id="(\d+) 5 page"#.to_owned()));
    }
}
