//! Reads the text of a `pg_node_tree`, which is all that a client can see of a parsed expression.

/// One node, without the nodes inside it.
#[derive(Debug, PartialEq)]
pub struct TreeNode {
    pub tag: String,
    /// How many subqueries it stands in.
    pub depth: usize,
    /// The first word of each field.
    fields: Vec<(String, String)>,
}

impl TreeNode {
    pub fn number(&self, field: &str) -> Option<i64> {
        self.fields.iter().find(|it| it.0 == field)?.1.parse().ok()
    }

    /// The OIDs in the fields whose names are picked. 0 stands for none, and is left out.
    pub fn oids(&self, is_picked: impl Fn(&str) -> bool) -> impl Iterator<Item = u32> {
        self.fields
            .iter()
            .filter(move |it| is_picked(&it.0))
            .filter_map(|it| it.1.parse().ok())
            .filter(|&oid| oid != 0)
    }
}

/// The brackets and words of the text. A backslash keeps the next character from ending a word.
fn tokens(text: &str) -> Vec<String> {
    let (mut tokens, mut word, mut letters) = (Vec::new(), String::new(), text.chars());
    while let Some(letter) = letters.next() {
        if letter == '\\' {
            word.extend([letter].into_iter().chain(letters.next()));
        } else if letter.is_ascii_whitespace() || "(){}".contains(letter) {
            tokens.extend((!word.is_empty()).then(|| std::mem::take(&mut word)));
            tokens.extend((!letter.is_ascii_whitespace()).then(|| letter.to_string()));
        } else {
            word.push(letter);
        }
    }
    tokens
}

/// All nodes, each before those inside it.
pub fn nodes(text: &str) -> Vec<TreeNode> {
    let (mut nodes, mut open) = (Vec::<TreeNode>::new(), Vec::<usize>::new());
    let mut tokens = tokens(text).into_iter().peekable();
    while let Some(token) = tokens.next() {
        match (token.as_str(), token.strip_prefix(':'), open.last()) {
            ("{", ..) => {
                let depth = open.iter().filter(|&&node| nodes[node].tag == "QUERY").count();
                open.push(nodes.len());
                nodes.push(TreeNode { tag: tokens.next().unwrap_or_default(), depth, fields: Vec::new() });
            }
            ("}", ..) => drop(open.pop()),
            (_, Some(field), Some(&node)) => {
                let value = tokens.next_if(|value| !["{", "}", "("].contains(&value.as_str()));
                nodes[node].fields.extend(value.map(|value| (field.to_owned(), value)));
            }
            _ => {}
        }
    }
    nodes
}

#[cfg(test)]
mod tests {
    use super::nodes;

    #[test]
    fn a_name_with_brackets_is_no_node() {
        let found = nodes(
            r"{SUBLINK :testexpr {VAR :varattno 2} :subselect {QUERY :rtable ({RTE :aliasname \{VAR\ :x :relid 7}) :quals {VAR :varattno 3 :varlevelsup 1}} :location 5}",
        );
        let shown = found
            .iter()
            .map(|node| (node.tag.as_str(), node.depth, node.number("varattno"), node.number("relid")));
        let wanted = [
            ("SUBLINK", 0, None, None),
            ("VAR", 0, Some(2), None),
            ("QUERY", 0, None, None),
            ("RTE", 1, None, Some(7)),
            ("VAR", 1, Some(3), None),
        ];
        assert_eq!(shown.collect::<Vec<_>>(), wanted);
        assert_eq!(found[0].number("location"), Some(5));
    }
}
