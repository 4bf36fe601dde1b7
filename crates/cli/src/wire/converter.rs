//! Has the destination convert values from text to text, many in one statement.

use std::cell::RefCell;
use std::collections::HashMap;

use engine::error::Result;
use engine::seam::{Converted, Converter, Texts, Value, Work};
use engine::session::{Spool, subtransaction};
use engine::sql::Sql;
use itertools::Itertools;

use super::row::utf8;
use super::types::printed;

type Around<'a> = &'a dyn Fn(Work) -> Result<()>;

pub struct WireConverter {
    /// The value that the column `text` stands for.
    pub read: Sql,
    /// What the value `t.v` becomes, and whether that loses something.
    pub cast: Option<[Sql; 2]>,
    /// What has become of each text that was last foreseen.
    pub known: RefCell<HashMap<Vec<u8>, Result<Converted>>>,
}

impl WireConverter {
    /// Fails if any of the texts is refused.
    fn ask(&self, texts: &[Vec<u8>], around: Around) -> Result<Vec<Converted>> {
        let given = Spool::of(columns!(id: INT8, text: TEXT))?;
        (0..)
            .zip(texts)
            .try_for_each(|(id, text)| given.push(&[Value::Int(id), Value::Text(&utf8(text)?)]))?;
        let mut values = sql!(
            "(SELECT id, {read} AS v, false AS has_lost FROM {given} OFFSET 0)",
            read = self.read,
            given
        );
        if let Some([cast, loses]) = &self.cast {
            let read = sql!("SELECT id, v FROM {values} t", values).to_spool()?;
            let cast = sql!(
                "SELECT id, {cast} AS v, ({loses}) IS TRUE AS has_lost FROM {read} t",
                cast,
                loses,
                read
            );
            around(&mut || cast.to_spool().map(|cast| values = sql!("{cast}", cast)))?;
        }
        let print = sql!(
            "SELECT {text}, has_lost::int FROM {values} t ORDER BY id",
            text = Sql::from_server(printed("v")),
            values
        );
        let printed: Vec<(String, bool)> = print.tuples()?;
        Ok(printed
            .into_iter()
            .map(|(text, has_lost)| Converted { text: text.into_bytes(), has_lost })
            .collect())
    }

    /// Halves the texts until each that is refused stands alone.
    fn learn(&self, texts: &[Vec<u8>], around: Around) -> Result<()> {
        match (subtransaction(|| self.ask(texts, around))?, texts) {
            (Ok(converted), _) => {
                self.known.borrow_mut().extend(texts.iter().cloned().zip(converted.into_iter().map(Ok)))
            }
            (Err(error), _) if !error.may_be_of_a_value() => return Err(error),
            (Err(error), [text]) => drop(self.known.borrow_mut().insert(text.clone(), Err(error))),
            (Err(_), _) => {
                texts.chunks(texts.len().div_ceil(2)).try_for_each(|half| self.learn(half, around))?
            }
        }
        Ok(())
    }
}

impl Converter for WireConverter {
    fn convert(&self, text: &[u8], around: Around) -> Result<Converted> {
        let known = self.known.borrow().get(text).cloned();
        known.unwrap_or_else(|| Ok(self.ask(&[text.to_vec()], around)?.remove(0)))
    }

    fn foresee(&self, texts: Texts, around: Around) -> Result<()> {
        self.known.take();
        let texts = texts()?.into_iter().unique().collect_vec();
        if texts.is_empty() { Ok(()) } else { self.learn(&texts, around) }
    }
}
