//! From a name as it was typed to the one that is meant.

use itertools::Itertools;
use unicode_normalization::UnicodeNormalization;

/// No name is nearly this long, and measuring a distance takes the product of two lengths.
const MAX_COMPARED: usize = 256;
const MAX_LISTED: usize = 20;

/// Why a name means none of the known ones.
pub enum Miss<'a> {
    Ambiguous(Vec<&'a str>),
    /// With the nearest name, if any is near.
    Unknown(Option<&'a str>),
}

fn unquoted(name: &str) -> String {
    let name = name.trim();
    let inner = name.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    inner.map_or_else(|| name.to_owned(), |inner| inner.replace("\"\"", "\""))
}

fn folded(name: &str) -> String {
    name.trim().nfkc().flat_map(char::to_lowercase).take(MAX_COMPARED).collect()
}

/// The name itself; else the same without blanks and quotes round it; else the only one that differs from
/// that just in case, or in how its accents are composed.
pub fn meant<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Result<&'a str, Miss<'a>> {
    let (known, bare) = (known.into_iter().unique().collect_vec(), unquoted(typed));
    if let Some(exact) =
        [typed, &bare].into_iter().find_map(|name| known.iter().find(|known| **known == name))
    {
        return Ok(exact);
    }
    let wanted = folded(&bare);
    let alike = known.iter().copied().filter(|name| folded(name) == wanted).collect_vec();
    match alike[..] {
        [only] => Ok(only),
        [] => {
            let distances =
                known.into_iter().map(|name| (strsim::osa_distance(&folded(name), &wanted), name));
            let is_near = |(distance, name): &(usize, &str)| {
                2 * distance <= name.chars().count().max(wanted.chars().count())
            };
            Err(Miss::Unknown(distances.filter(is_near).min().map(|nearest| nearest.1)))
        }
        _ => Err(Miss::Ambiguous(alike)),
    }
}

/// The name that has most in common with another, if any has much. It is a suggestion, never a decision.
pub fn likeliest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let name = folded(name);
    let likeness = |other: &str| {
        let other = folded(other);
        // Shared pairs of letters find `power_hp` in `engine_power`, and edits find `color` in `colour`.
        strsim::sorensen_dice(&name, &other).max(strsim::normalized_damerau_levenshtein(&name, &other))
    };
    let scored = known.into_iter().map(|other| (likeness(other), other)).filter(|scored| scored.0 >= 0.3);
    scored.max_by(|a, b| a.0.total_cmp(&b.0).then(b.1.cmp(a.1))).map(|best| best.1)
}

impl Miss<'_> {
    /// `otherwise` is the hint where no name is near.
    pub fn hint(&self, otherwise: impl FnOnce() -> String) -> String {
        match self {
            Self::Ambiguous(names) => {
                format!("It could be \"{}\". Spell it exactly.", names.join("\" or \""))
            }
            Self::Unknown(Some(nearest)) => format!("Did you mean \"{nearest}\"?"),
            Self::Unknown(None) => otherwise(),
        }
    }
}

/// `a, b, c`, and `...` for those past a screenful.
pub fn listed<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    let shown = names.into_iter().take(MAX_LISTED + 1).enumerate();
    shown.map(|(place, name)| if place < MAX_LISTED { name } else { "..." }).join(", ")
}

/// The first `most` characters of a text, and `...` if it has more.
pub fn shortened(text: &str, most: usize) -> String {
    text.char_indices().nth(most).map_or_else(|| text.to_owned(), |(end, _)| format!("{}...", &text[..end]))
}
