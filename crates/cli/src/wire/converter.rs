//! Has the destination convert single values, from text to text.

use std::cell::RefCell;
use std::collections::HashMap;

use engine::error::Result;
use engine::seam::{Converted, Converter, Value, Work};
use engine::session::Spool;
use engine::sql::Sql;

use super::row::utf8;
use super::types::printed;

/// How many results are remembered, and the longest text that is.
const MAX_KNOWN: (usize, usize) = (100_000, 200);

pub struct WireConverter {
    /// The value that the column `text` stands for.
    pub read: Sql,
    /// What the value `t.v` becomes, and whether that loses something.
    pub cast: Option<[Sql; 2]>,
    pub known: RefCell<HashMap<Vec<u8>, (String, bool)>>,
}

impl WireConverter {
    fn ask(&self, text: &[u8], around: &dyn Fn(Work) -> Result<()>) -> Result<(String, bool)> {
        let given = Spool::of(columns!(text: TEXT))?;
        given.push(&[Value::Text(&utf8(text)?)])?;
        let mut value =
            sql!("(SELECT {read} AS v, false AS has_lost FROM {given} OFFSET 0)", read = self.read, given);
        if let Some([cast, loses]) = &self.cast {
            let read = sql!("SELECT v FROM {value} t", value).to_spool()?;
            let cast =
                sql!("SELECT {cast} AS v, ({loses}) IS TRUE AS has_lost FROM {read} t", cast, loses, read);
            around(&mut || cast.to_spool().map(|cast| value = sql!("{cast}", cast)))?;
        }
        let print =
            sql!("SELECT {text}, has_lost::int FROM {value} t", text = Sql::from_server(printed("v")), value);
        Ok(print.tuples::<_, Vec<_>>()?.remove(0))
    }
}

impl Converter for WireConverter {
    fn convert(&self, text: &[u8], around: &dyn Fn(Work) -> Result<()>) -> Result<Converted> {
        let known = self.known.borrow().get(text).cloned();
        let (converted, has_lost) = known.map_or_else(|| self.ask(text, around), Ok)?;
        let mut known = self.known.borrow_mut();
        if known.len() < MAX_KNOWN.0 && text.len() <= MAX_KNOWN.1 {
            known.insert(text.to_vec(), (converted.clone(), has_lost));
        }
        Ok(Converted { text: converted.into_bytes(), has_lost })
    }
}
