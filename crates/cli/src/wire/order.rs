//! Orders keys as the destination does, for the types whose binary form makes that plain.

use std::cmp::Ordering;

use engine::seam::{Field, oids};

#[derive(Clone, Copy)]
pub enum Order {
    /// As the bytes are ordered.
    Bytes,
    /// As a signed integer, highest byte first.
    Signed,
}

impl Order {
    /// `None` if only the destination can order the field.
    pub fn of(field: &Field, default_is_by_bytes: bool) -> Option<Self> {
        let is_by_bytes = match field.collation {
            oids::DEFAULT_COLLATION => default_is_by_bytes,
            collation => [oids::C_COLLATION, oids::POSIX_COLLATION].contains(&collation),
        };
        match field.ty {
            oids::TEXT | oids::VARCHAR if is_by_bytes => Some(Self::Bytes),
            _ if !field.binary => None,
            oids::INT2
            | oids::INT4
            | oids::INT8
            | oids::DATE
            | oids::TIME
            | oids::TIMESTAMP
            | oids::TIMESTAMPTZ => Some(Self::Signed),
            oids::BOOL | oids::BYTEA | oids::UUID | oids::OID => Some(Self::Bytes),
            _ => None,
        }
    }

    /// NULLs come last.
    #[inline]
    pub fn compare(self, one: Option<&[u8]>, other: Option<&[u8]>) -> Ordering {
        let is_positive = |value: &[u8]| value.first().is_some_and(|&byte| byte < 0x80);
        match (one, other, self) {
            (Some(one), Some(other), Self::Bytes) => one.cmp(other),
            (Some(one), Some(other), Self::Signed) => {
                (is_positive(one), one).cmp(&(is_positive(other), other))
            }
            _ => one.is_none().cmp(&other.is_none()),
        }
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::Order;

    #[test]
    fn signed_integers_keep_their_order_with_nulls_last() {
        let values =
            [i32::MIN, -257, -256, -1, 0, 1, 255, 256, i32::MAX].map(|value| Some(value.to_be_bytes()));
        let values =
            values.iter().chain([&None]).map(|value| value.as_ref().map(|bytes| &bytes[..])).enumerate();
        for ((i, one), (j, other)) in values.clone().cartesian_product(values) {
            assert_eq!(Order::Signed.compare(one, other), i.cmp(&j));
        }
    }
}
