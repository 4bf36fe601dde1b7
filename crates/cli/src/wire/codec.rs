//! Compares rows from a source with rows of the destination. Both are bytes here.
//!
//! Only the destination can turn a text into a value. So the fields that a source sends as text wait here until there
//! are enough of them for a statement.

use std::cell::RefCell;
use std::cmp::Ordering;
use std::ffi::CString;
use std::rc::Rc;

use engine::error::{Code, Error, Result};
use engine::seam::*;
use engine::session::Spool;
use engine::sql::Sql;
use itertools::Itertools;

use super::order::Order;
use super::row::{WireRow, is_same, utf8};
use super::store::{StoredRows, WireStore};
use super::types::{TypeFacts, printed};
use super::{Wire, converter, wire};

/// How many rows, and how many bytes, may wait for their texts to be read.
const MAX_WAITING: (usize, usize) = (5000, 4 << 20);

pub struct WireCodec {
    fields: Vec<(Field, Rc<TypeFacts>)>,
    key: Vec<(usize, Option<Order>)>,
    /// The rows whose texts are still to be read, and the store that they are for.
    waiting: RefCell<Option<Waiting>>,
}

struct Waiting {
    store: Rc<StoredRows>,
    /// The rows as they are to be stored, except that some values are still text.
    rows: Rc<StoredRows>,
    /// How many of the engine's own values each row starts with.
    head: usize,
}

impl WireCodec {
    fn is_same_in(&self, field: usize, source: SourceRow, row: &WireRow) -> bool {
        let (Field { column, .. }, ty) = &self.fields[field];
        is_same(source.field(field), row.value(*column), ty.is_array && ty.is_binary)
    }

    fn by_key<'a>(&self, source: SourceRow, other: impl Fn(usize) -> Option<&'a [u8]>) -> Ordering {
        let mut orders = self.key.iter().map(|&(field, order)| {
            order
                .expect("the engine ranks the keys whose order is not known")
                .compare(source.field(field), other(field))
        });
        orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
    }

    /// Fails now if a text would fail when it is sent, so that the engine can still block its row alone.
    fn require_latin1(&self, source: SourceRow) -> Result<()> {
        let mut texts = self.fields.iter().positions(|(field, ty)| !field.binary || ty.category == 'S');
        let is_beyond = |text: &[u8]| String::from_utf8_lossy(text).chars().any(|letter| letter > '\u{ff}');
        match texts.any(|field| source.field(field).is_some_and(is_beyond)) {
            true => Err(Error::new(Code::DataException, "a source value has a character that LATIN1 lacks")),
            false => Ok(()),
        }
    }

    /// The values that the texts in one column of the waiting rows stand for.
    fn read(&self, field: &Field, rows: &Rc<StoredRows>, column: usize) -> Result<Spool> {
        let (texts, mut reader) = (Spool::of(columns!(text: TEXT))?, rows.read());
        while let Some(row) = reader.next() {
            WireStore::of(texts.store()).add([row.value(column)])?;
        }
        let query = sql!(
            "SELECT v, ({is_verbatim} AND {printed} <> text COLLATE \"C\")::int FROM (SELECT text, {value} AS v FROM {texts} OFFSET 0) s",
            is_verbatim = field.verbatim,
            printed = Sql::from_server(wire().type_facts(field.ty)?.printed("v")),
            value = wire().read_as(&sql!("text"), field.ty, field.typmod)?,
            texts
        );
        let read = || {
            let values = wire().as_fixed(|| query.to_spool())?;
            let is_whole = |row: &Row| match row.int(1) {
                Some(1) => Err(Error::new(Code::DataException, "It would be cut or rounded.")),
                _ => Ok(()),
            };
            values.each(is_whole).map(|()| values)
        };
        read().map_err(|error| {
            error
                .during(format!("a source value does not fit {}", field.name))
                .or_hint("Change the value or the column's type, or leave the column out with ignore.")
        })
    }
}

impl Codec for WireCodec {
    fn knows_order(&self) -> bool {
        self.key.iter().all(|(_, order)| order.is_some())
    }

    /// The binary form of these types is their text.
    fn knows_values(&self) -> bool {
        self.fields.iter().all(|(field, ty)| {
            field.binary || ty.kind == 'e' || [oids::TEXT, oids::VARCHAR].contains(&ty.oid)
        })
    }

    fn finish(&self) -> Result<()> {
        let Some(Waiting { store, rows, head }) = self.waiting.take() else { return Ok(()) };
        let texts = self
            .fields
            .iter()
            .map(|it| &it.0)
            .filter(|field| !field.binary && head + field.column < rows.columns.len());
        let read = |field: &Field| {
            let column = head + field.column;
            Ok((column, WireStore::of(self.read(field, &rows, column)?.store()).read()))
        };
        let (mut values, mut rows) = (texts.map(read).collect::<Result<Vec<_>>>()?, rows.read());
        while let Some(row) = rows.next() {
            let mut whole = row.values().collect_vec();
            values
                .iter_mut()
                .for_each(|(column, read)| whole[*column] = read.next().and_then(|it| it.value(0)));
            store.add(whole)?;
        }
        Ok(())
    }

    fn identical(&self, source: SourceRow, row: &Row) -> bool {
        let row = WireRow::of(row);
        let compared = self.fields.iter().positions(|(field, _)| field.compared);
        self.key.iter().map(|key| key.0).chain(compared).all(|field| self.is_same_in(field, source, row))
    }

    fn same(&self, source: SourceRow, row: &Row) -> Result<bool> {
        let mut compared = self.fields.iter().positions(|(field, _)| field.compared);
        Ok(compared.all(|field| self.is_same_in(field, source, WireRow::of(row))))
    }

    fn order(&self, source: SourceRow, row: &Row) -> Result<Ordering> {
        Ok(self.by_key(source, |field| WireRow::of(row).value(self.fields[field].0.column)))
    }

    fn order_at_source(&self, first: SourceRow, second: SourceRow) -> Result<Ordering> {
        Ok(self.by_key(first, |field| second.field(field)))
    }

    fn store(&self, most: usize, store: &dyn Store, values: &[Value], source: SourceRow) -> Result<()> {
        let store = WireStore::of(store);
        let mut row = vec![None; store.columns.len() - values.len()];
        for (place, (field, _)) in self.fields.iter().enumerate() {
            if let Some(value) = row.get_mut(field.column) {
                *value = source.field(place).filter(|bytes| bytes.len() <= most).or(*value);
            }
        }
        if wire().login.encoding == "LATIN1" {
            self.require_latin1(source)?;
        }
        if self.fields.iter().all(|(field, _)| field.binary) {
            return store.add_after(values, row.into_iter());
        }
        let is_due = |it: &Waiting| {
            !Rc::ptr_eq(&it.store, store)
                || it.rows.count.get() >= MAX_WAITING.0
                || it.rows.bytes.get() >= MAX_WAITING.1
        };
        if self.waiting.borrow().as_ref().is_some_and(is_due) {
            self.finish()?;
        }
        let new = || Waiting {
            store: store.clone(),
            rows: StoredRows::new(store.columns.clone()),
            head: values.len(),
        };
        self.waiting.borrow_mut().get_or_insert_with(new).rows.add_after(values, row.into_iter())
    }

    fn show_key(&self, source: SourceRow) -> Result<String> {
        let show = |&(place, _): &(usize, _)| {
            let Some(bytes) = source.field(place) else { return Ok("null".to_owned()) };
            let (field, _) = &self.fields[place];
            let value = Spool::with_columns(&[NewColumn::built_in("v", field.ty)])?;
            WireStore::of(value.store()).add([Some(bytes)])?;
            let text = sql!("SELECT {text} FROM {value}", text = Sql::from_server(printed("v")), value);
            // The rows of a spool are all binary, also in a field that the source had sent as text.
            match engine::session::subtransaction(|| text.first_text())? {
                Ok(text) => Ok(text.unwrap_or_default()),
                Err(_) => utf8(bytes),
            }
        };
        Ok(self.key.iter().map(show).collect::<Result<Vec<_>>>()?.join(", "))
    }
}

/// Both connections speak UTF-8, so to the engine that is the destination's encoding.
impl Encodings for Wire {
    fn to_server(&self, text: &str) -> Result<CString> {
        crate::libpq::c_string(text)
    }

    fn read_text(&self, bytes: &[u8]) -> Result<String> {
        utf8(bytes)
    }

    fn recoded(&self, text: &[u8], encoding: i64) -> Result<Vec<u8>> {
        if text.is_ascii() {
            return Ok(text.to_vec());
        }
        let given = Spool::of(columns!(bytes: BYTEA))?;
        given.push(&[Value::Bytes(text)])?;
        let query =
            sql!("SELECT convert_from(bytes, pg_encoding_to_char({encoding})) FROM {given}", encoding, given);
        Ok(query.first_text()?.unwrap_or_default().into_bytes())
    }

    fn codec(&self, fields: Vec<Field>, key: &[usize]) -> Result<Box<dyn Codec>> {
        let types = self.types(fields.iter().map(|field| field.ty))?;
        let key =
            key.iter().map(|&field| (field, Order::of(&fields[field], self.login.orders_by_bytes))).collect();
        Ok(Box::new(WireCodec {
            fields: fields.into_iter().zip(types).collect(),
            key,
            waiting: RefCell::default(),
        }))
    }

    fn converter(
        &self,
        from: (TypeOid, i32),
        _named: &Sql,
        cast: Option<[&Sql; 2]>,
    ) -> Result<Box<dyn Converter>> {
        let read = self.read_as(&sql!("text"), from.0, from.1)?;
        Ok(Box::new(converter::WireConverter {
            read,
            cast: cast.map(|cast| cast.map(Sql::clone)),
            known: RefCell::default(),
        }))
    }

    /// Only a sketch needs to know, and that takes the extension.
    fn sent_width(&self, _ty: TypeOid) -> Option<usize> {
        None
    }
}
