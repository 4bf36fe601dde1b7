//! Reads the messages of `pgoutput`, protocol 1. It knows nothing else of PostgreSQL.

use crate::seam::TableOid;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DecodedField<'a> {
    Null,
    /// A large value that the update left alone, and that is not sent.
    Unchanged,
    Text(&'a [u8]),
}

pub type Tuple<'a> = Vec<DecodedField<'a>>;

#[derive(Debug, PartialEq)]
pub enum Message<'a> {
    /// The start of a transaction, with where and when it committed.
    Begin {
        lsn: i64,
        time: i64,
        xid: u32,
    },
    /// Each column's name, and whether it is part of the replica identity.
    Relation {
        table: TableOid,
        columns: Vec<(&'a [u8], bool)>,
    },
    /// An update has no `old` row if its identity stayed the same.
    Write {
        table: TableOid,
        old: Option<Tuple<'a>>,
        new: Option<Tuple<'a>>,
    },
    Other,
}

struct MessageBytes<'a>(&'a [u8]);

impl<'a> MessageBytes<'a> {
    fn take(&mut self, count: usize) -> Option<&'a [u8]> {
        self.0.split_off(..count)
    }

    fn number(&mut self, bytes: usize) -> Option<u64> {
        Some(self.take(bytes)?.iter().fold(0, |all, &byte| all << 8 | u64::from(byte)))
    }

    fn name(&mut self) -> Option<&'a [u8]> {
        let name = self.take(self.0.iter().position(|&byte| byte == 0)?)?;
        self.take(1).and(Some(name))
    }

    fn each<T>(&mut self, read: impl Fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        (0..self.number(2)?).map(|_| read(self)).collect()
    }

    fn tuple(&mut self) -> Option<Tuple<'a>> {
        self.each(|bytes| match bytes.take(1)? {
            b"n" => Some(DecodedField::Null),
            b"u" => Some(DecodedField::Unchanged),
            b"t" => bytes.number(4).and_then(|length| bytes.take(length as usize)).map(DecodedField::Text),
            _ => None,
        })
    }
}

/// Parses one message, or returns `None` if it is malformed.
pub fn parse(message: &[u8]) -> Option<Message<'_>> {
    let mut bytes = MessageBytes(message);
    Some(match bytes.take(1)? {
        b"B" => Message::Begin {
            lsn: bytes.number(8)? as i64,
            time: bytes.number(8)? as i64,
            xid: bytes.number(4)? as u32,
        },
        b"R" => {
            let (table, _schema, _name, _identity) =
                (bytes.number(4)?, bytes.name()?, bytes.name()?, bytes.take(1)?);
            let columns = bytes.each(|bytes| {
                let (flags, name, _type) = (bytes.number(1)?, bytes.name()?, bytes.take(8)?);
                Some((name, flags & 1 == 1))
            });
            Message::Relation { table: TableOid(table as u32), columns: columns? }
        }
        b"I" | b"U" | b"D" => {
            let (table, mut old, mut new) = (TableOid(bytes.number(4)? as u32), None, None);
            while let Some(kind) = bytes.take(1) {
                *(if kind == b"N" { &mut new } else { &mut old }) = Some(bytes.tuple()?);
            }
            (old.is_some() || new.is_some()).then_some(Message::Write { table, old, new })?
        }
        _ => Message::Other,
    })
}

#[cfg(test)]
mod tests {
    use super::{DecodedField, Message, parse};

    const UPDATE: &[u8] = b"U\0\0\0\x07K\0\x02t\0\0\0\x011nN\0\x02t\0\0\0\x012u";

    #[test]
    fn an_update_has_both_keys() {
        let (old, new) = (
            vec![DecodedField::Text(b"1"), DecodedField::Null],
            vec![DecodedField::Text(b"2"), DecodedField::Unchanged],
        );
        assert_eq!(
            parse(UPDATE),
            Some(Message::Write { table: super::TableOid(7), old: Some(old), new: Some(new) })
        );
    }

    #[test]
    fn a_message_that_ends_within_a_row_is_refused() {
        let after_old_row = 15;
        assert!((0..UPDATE.len()).all(|end| end == after_old_row || parse(&UPDATE[..end]).is_none()));
    }
}
