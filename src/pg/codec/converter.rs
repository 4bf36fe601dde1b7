//! Converts single values, from text to text. A value that is refused then costs no query of its own.

use std::ffi::c_int;
use std::ptr::null_mut;

use engine::error::Result;
use engine::seam::{CollationOid, Converted, Converter, Field, TypeOid, Work};
use engine::sql::Sql;
use pgrx::pg_sys;
use pgrx::pg_sys::{Datum, ExprState};

use super::{FieldCodec, malformed};
use crate::pg::encoder::Encoder;
use crate::pg::guard::{attempt, catch};
use crate::pg::list::elements;
use crate::pg::memory::Memory;
use crate::pg::query::{hidden_types, statement_text};
use crate::pg::row::attributes;

pub struct DatumConverter {
    reader: FieldCodec,
    cast: Option<Cast>,
    scratch: Memory,
    _memory: Memory,
}

struct Cast {
    /// The context in which the cast runs. Its scan row holds the value that was read.
    context: *mut pg_sys::ExprContext,
    value: *mut ExprState,
    loses: *mut ExprState,
    printer: Encoder,
}

impl DatumConverter {
    pub fn new((from, typmod): (TypeOid, i32), named: &Sql, cast: Option<[&Sql; 2]>) -> Result<Self> {
        let memory = Memory::new();
        let field = Field {
            name: String::new(),
            column: 0,
            ty: from,
            typmod,
            collation: CollationOid::NONE,
            binary: false,
            verbatim: false,
            compared: false,
        };
        let query = cast.map(|[value, loses]| {
            sql!("SELECT {value}, ({loses}) IS TRUE FROM (SELECT NULL::{named} AS v) t", value, loses, named)
        });
        let (reader, cast) = memory.within(|| {
            catch(|| Ok((FieldCodec::new(field), query.map(|query| Cast::new(&query, from)).transpose()?)))
        })?;
        Ok(Self { reader, cast, scratch: Memory::new(), _memory: memory })
    }
}

impl Converter for DatumConverter {
    fn convert(&self, text: &[u8], around: &dyn Fn(Work) -> Result<()>) -> Result<Converted> {
        let mut converted = Converted { text: Vec::new(), has_lost: false };
        // SAFETY: each datum is of the type that its encoder or expression was made for.
        let convert = || unsafe {
            let mut datum = self.reader.input(text)?;
            if let Some(cast) = &self.cast {
                around(&mut || cast.run(datum).map(|result| (datum, converted.has_lost) = result))?;
            }
            let printer = self.cast.as_ref().map_or(&self.reader.encoder, |cast| &cast.printer);
            printer.encode(datum, &mut converted.text);
            Ok(())
        };
        self.scratch.briefly(|| catch(convert)).map(|()| converted)
    }
}

impl Cast {
    /// Prepares the cast in the current memory context, which must outlive it.
    fn new(query: &Sql, from: TypeOid) -> Result<Self> {
        let text = statement_text(query)?;
        // SAFETY: the text is one SELECT of two expressions, whose only variable is the first column of a row.
        unsafe {
            let nth = |list: *mut pg_sys::List, n: usize| elements(list)[n];
            let text = pg_sys::pstrdup(text.as_ptr());
            let statement = nth(pg_sys::pg_parse_query(text), 0).cast();
            let query = &*nth(hidden_types::analyze(statement, text, null_mut()), 0).cast::<pg_sys::Query>();
            assert!(!query.hasSubLinks, "a cast has no subquery");
            let expression = |n| (*nth(query.targetList, n).cast::<pg_sys::TargetEntry>()).expr;
            let compile = |n| pg_sys::ExecInitExpr(pg_sys::expression_planner(expression(n)), null_mut());
            let row = pg_sys::CreateTemplateTupleDesc(1);
            pg_sys::TupleDescInitEntry(row, 1, c"v".as_ptr(), from.0.into(), -1, 0);
            assert_eq!(attributes(row)[0].atttypid, from.0.into());
            let context = pg_sys::CreateStandaloneExprContext();
            (*context).ecxt_scantuple =
                pg_sys::MakeSingleTupleTableSlot(row, &raw const pg_sys::TTSOpsVirtual);
            let printer = Encoder::new(pg_sys::exprType(expression(0).cast()), false);
            Ok(Self { context, value: compile(0), loses: compile(1), printer })
        }
    }

    /// # Safety
    /// The datum is of the type that is cast. The current context is a short-lived one.
    unsafe fn run(&self, datum: Datum) -> Result<(Datum, bool)> {
        // SAFETY: as `ExecEvalExpr` does it, with a virtual row of one column.
        unsafe {
            let row = (*self.context).ecxt_scantuple;
            (*row).tts_flags |= pg_sys::TTS_FLAG_EMPTY as u16;
            (*(*row).tts_values, *(*row).tts_isnull) = (datum, false);
            pg_sys::ExecStoreVirtualTuple(row);
            let evaluate = |state: *mut ExprState| {
                let (function, mut is_null) = ((*state).evalfunc.ok_or_else(malformed)?, false);
                let result = attempt(|| function(state, self.context, &raw mut is_null))?;
                if is_null { Err(malformed()) } else { Ok(result) }
            };
            Ok((evaluate(self.value)?, evaluate(self.loses)?.value() != 0))
        }
    }
}

/// Converts text from the encoding with this number to the database's. After an error, a rollback must follow.
pub fn recoded(text: &[u8], encoding: i64) -> Result<Vec<u8>> {
    if !(0..pg_sys::pg_enc::_PG_LAST_ENCODING_.into()).contains(&encoding) {
        return Err(malformed());
    }
    let length = c_int::try_from(text.len()).map_err(|_| malformed())?;
    // SAFETY: the function reads `length` bytes, and returns them or a palloc'd C string.
    catch(|| unsafe {
        let recoded = pg_sys::pg_any_to_server(text.as_ptr().cast(), length, encoding as c_int);
        if std::ptr::eq(recoded.cast_const().cast(), text.as_ptr()) {
            return Ok(text.to_vec());
        }
        let copy = std::ffi::CStr::from_ptr(recoded).to_bytes().to_vec();
        pg_sys::pfree(recoded.cast());
        Ok(copy)
    })
}
