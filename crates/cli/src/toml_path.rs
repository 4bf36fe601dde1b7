//! Finds the line of a field that an error names by its path, such as `entities[3].tables[0].key`.

use toml::de::{DeTable, DeValue};

/// The line of the last part of the path that the text has. `None` if it lacks even the first.
pub fn line_of(text: &str, path: &str) -> Option<usize> {
    let file = DeValue::Table(DeTable::parse(text).ok()?.into_inner());
    let (mut value, mut start) = (&file, None);
    for part in path.split(['.', '[', ']']).filter(|part| !part.is_empty()) {
        let found = part.parse::<usize>().map_or_else(|_| value.get(part), |place| value.get(place));
        let Some(found) = found else { break };
        (value, start) = (found.get_ref(), Some(found.span().start));
    }
    start.map(|start| line_at(text, start))
}

pub fn line_at(text: &str, byte: usize) -> usize {
    text[..byte].matches('\n').count() + 1
}

#[cfg(test)]
mod tests {
    use super::line_of;

    #[test]
    fn a_path_leads_to_its_line() {
        let text = "[[entities]]\nentity = 'a'\n[[entities]]\ntables = [\n{ key = 1 },\n{ key = 2 }]";
        let paths = ["entities[0].entity", "entities[1].tables[1].key", "entities[1].label", "It"];
        assert_eq!(paths.map(|path| line_of(text, path)), [Some(2), Some(6), Some(3), None]);
    }
}
