//! Merges two versions of a row that have crossed on a link, column by column. It knows nothing of PostgreSQL.

use crate::model::ThreeWay;
use crate::words::Changed;

#[derive(Debug, PartialEq)]
pub struct MergedUpdate {
    /// The columns that keep this node's value, as places among the compared columns.
    pub stays: Vec<usize>,
    /// Whether both nodes have changed the same column. The parent's value stands in such a column.
    pub has_conflict: bool,
}

/// Merges two versions against their base, each given as `Routed::cells` makes it. Returns `None` if the base is not
/// known, or is of other columns.
pub fn merge(base: &[u8], ours: &[u8], theirs: &[u8], from_parent: bool) -> Option<MergedUpdate> {
    let [base, ours, theirs] = [base, ours, theirs].map(|cells| cells.as_chunks::<8>().0);
    let (shape, base) = base.split_first()?;
    let (ours, theirs) = (ours.strip_prefix(&[*shape])?, theirs.strip_prefix(&[*shape])?);
    let mut merge = MergedUpdate { stays: Vec::new(), has_conflict: false };
    for (column, (base, ours, theirs)) in itertools::izip!(base, ours, theirs).enumerate() {
        let changed = ThreeWay {
            sides_differ: ours != theirs,
            is_changed_here: ours != base,
            is_changed_there: theirs != base,
        }
        .who_changed();
        merge.has_conflict |= changed == Some(Changed::Both);
        let stays = changed == Some(Changed::Here) || (changed == Some(Changed::Both) && !from_parent);
        merge.stays.extend(stays.then_some(column));
    }
    Some(merge)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cells(digests: [i64; 4]) -> Vec<u8> {
        digests.into_iter().flat_map(i64::to_be_bytes).collect()
    }

    #[test]
    fn both_ends_come_to_the_same_row() {
        let [base, parent, child] = [[7, 0, 0, 0], [7, 1, 0, 1], [7, 0, 2, 2]].map(cells);
        assert_eq!(
            merge(&base, &parent, &child, false),
            Some(MergedUpdate { stays: vec![0, 2], has_conflict: true })
        );
        assert_eq!(
            merge(&base, &child, &parent, true),
            Some(MergedUpdate { stays: vec![1], has_conflict: true })
        );
        assert_eq!(merge(&cells([8, 0, 0, 0]), &parent, &child, false), None);
        assert_eq!(merge(&[], &parent, &child, false), None);
    }
}
