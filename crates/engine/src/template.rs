//! Checks a template of `sql!` against its arguments while the crate is compiled.

/// Returns the template, or panics, which in a constant is an error of the compiler.
pub const fn checked(template: &'static str, names: &[&str]) -> &'static str {
    let (mut rest, mut used) = (template.as_bytes(), 0_u128);
    while let [first, after @ ..] = rest {
        rest = after;
        if *first == b'{'
            && let Some(placeholder) = placeholder(rest)
        {
            let mut index = 0;
            while index < names.len() && !is_same(names[index].as_bytes(), placeholder) {
                index += 1;
            }
            assert!(index < names.len(), "the template has a placeholder without an argument");
            used |= 1 << index;
        }
    }
    assert!(used.count_ones() as usize == names.len(), "the template does not use one of its arguments");
    template
}

/// The name that the text starts with, if a closing brace follows it. `'{}'` and `'{1}'` are arrays, and have none.
const fn placeholder(text: &[u8]) -> Option<&[u8]> {
    let mut end = 0;
    while end < text.len() && (text[end].is_ascii_alphanumeric() || text[end] == b'_') {
        end += 1;
    }
    match text.split_at(end) {
        (name @ [first, ..], [b'}', ..]) if !first.is_ascii_digit() => Some(name),
        _ => None,
    }
}

/// `==` on slices cannot be used in a constant.
const fn is_same(mut one: &[u8], mut other: &[u8]) -> bool {
    while let ([a, one_rest @ ..], [b, other_rest @ ..]) = (one, other)
        && *a == *b
    {
        (one, other) = (one_rest, other_rest);
    }
    one.is_empty() && other.is_empty()
}

#[cfg(test)]
mod tests {
    use super::checked;

    #[test]
    fn arrays_are_no_placeholders() {
        let template = "SELECT '{}', '{1}', '{a,b}', {n}, {n2}, {n}";
        assert_eq!(checked(template, &["n2", "n"]), template);
    }

    #[test]
    #[should_panic(expected = "without an argument")]
    fn a_misspelt_placeholder_is_refused() {
        checked("TABLE {row}", &["rows"]);
    }

    #[test]
    #[should_panic(expected = "does not use")]
    fn an_unused_argument_is_refused() {
        checked("TABLE {rows}", &["rows", "limit"]);
    }
}
