//! Takes the text of an array, a composite or a range apart, and puts it together again. It works on bytes, since
//! every encoding that a database can have contains ASCII.

/// One field or bound. `None` is a NULL, or a bound that is left out.
pub type TextPart = Option<Vec<u8>>;

/// The fields of a composite or the bounds of a range, which lie between one opening and one closing bracket.
/// `None` if the text is malformed.
pub fn split(text: &[u8]) -> Option<Vec<TextPart>> {
    let [_, inside @ .., _] = text else { return None };
    let (mut parts, mut is_quoted, mut bytes) = (vec![None], false, inside.iter().copied().peekable());
    while let Some(byte) = bytes.next() {
        if byte == b',' && !is_quoted {
            parts.push(None);
            continue;
        }
        let part = parts.last_mut()?.get_or_insert_with(Vec::new);
        match byte {
            b'\\' => part.push(bytes.next()?),
            b'"' if is_quoted && bytes.next_if_eq(&b'"').is_some() => part.push(b'"'),
            b'"' => is_quoted = !is_quoted,
            _ => part.push(byte),
        }
    }
    (!is_quoted).then_some(parts)
}

/// Puts the parts that `split` has made together again.
pub fn join([open, close]: [u8; 2], parts: &[TextPart]) -> Vec<u8> {
    let mut text = vec![open];
    for (n, part) in parts.iter().enumerate() {
        text.extend((n > 0).then_some(b','));
        part.iter().for_each(|part| quote(part, &mut text));
    }
    text.push(close);
    text
}

/// Replaces each element that is not NULL, in an array as PostgreSQL prints it. The dimensions stay.
pub fn map_elements<E>(text: &[u8], mut map: impl FnMut(&[u8]) -> Result<Vec<u8>, E>) -> Result<Vec<u8>, E> {
    let (bounds, elements) = text.split_at(text.iter().position(|&byte| byte == b'{').unwrap_or(text.len()));
    let (mut mapped, mut bytes) = (bounds.to_vec(), elements.iter().copied().peekable());
    let is_punctuation = |byte: &u8| b"{},".contains(byte);
    while let Some(first) = bytes.next() {
        let mut element = Vec::new();
        if first == b'"' {
            while let Some(byte) = bytes.next().filter(|&byte| byte != b'"') {
                element.extend(if byte == b'\\' { bytes.next() } else { Some(byte) });
            }
        } else {
            element.push(first);
            element.extend(std::iter::from_fn(|| {
                bytes.next_if(|byte| !is_punctuation(&first) && !is_punctuation(byte))
            }));
            if is_punctuation(&first) || element == b"NULL" {
                mapped.extend(element);
                continue;
            }
        }
        quote(&map(&element)?, &mut mapped);
    }
    Ok(mapped)
}

fn quote(part: &[u8], text: &mut Vec<u8>) {
    text.push(b'"');
    for &byte in part {
        text.extend(b"\"\\".contains(&byte).then_some(b'\\'));
        text.push(byte);
    }
    text.push(b'"');
}
