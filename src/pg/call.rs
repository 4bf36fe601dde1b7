//! The boundary of a SQL function: its arguments and its result.
//!
//! The functions are declared by hand in `src/install/`, and read their arguments here by name,
//! so that text works in any server encoding and `jsonb` keeps its numbers.

use std::ffi::CStr;

use engine::error::{Code, Error, Result};
use engine::seam::{RoleOid, TableOid};
use engine::session::Spool;
use pgrx::pg_sys;
use pgrx::pg_sys::SetFunctionReturnMode::{SFRM_Materialize, SFRM_Materialize_Random};
use pgrx::pg_sys::{Datum, FunctionCallInfo, Oid};

use super::guard::{raise, with_reserve};
use super::memo;
use super::memo::Moment;
use super::row::{Slot, attributes, payload, varlena};
use super::scopes::during_call;
use super::spool::TupleStore;
use super::text::{from_server, to_server};
use engine::api::{Arguments, Call, Output};

/// Exports a function of `fcinfo` as the C function `$symbol`.
#[macro_export]
macro_rules! v1_function {
    ($symbol:ident, |$call:ident| $body:block) => {
        #[allow(unsafe_code)]
        const _: () = {
            #[unsafe(export_name = concat!("pg_finfo_", stringify!($symbol)))]
            extern "C" fn info() -> &'static pgrx::pg_sys::Pg_finfo_record {
                &pgrx::pg_sys::Pg_finfo_record { api_version: 1 }
            }

            #[unsafe(export_name = stringify!($symbol))]
            extern "C-unwind" fn function($call: pgrx::pg_sys::FunctionCallInfo) -> pgrx::pg_sys::Datum $body
        };
    };
}

/// Exports `$function`, a `fn(&Call) -> Result<Output>`, as the C function `$symbol`, which starts in `$frame`.
#[macro_export]
macro_rules! export {
    ($frame:ident: $($symbol:ident => $function:path),* $(,)?) => {$(
        $crate::v1_function!($symbol, |call| {
            // SAFETY: PostgreSQL is the caller.
            unsafe { $crate::pg::entry(call, $crate::pg::Frame::$frame, $function) }
        });
    )*};
}

pub enum Frame {
    /// The function runs with the fixed settings and knows the keeper.
    Session,
    /// The function runs no SQL, and is called too often to pay for setting up a session.
    Bare,
}

struct FunctionCall {
    info: FunctionCallInfo,
    /// Each argument's name and type.
    arguments: Vec<(String, Oid)>,
}

/// # Safety
/// Called straight from a V1 function, with its `fcinfo`.
pub unsafe fn entry(info: FunctionCallInfo, frame: Frame, function: fn(&Call) -> Result<Output>) -> Datum {
    let result = with_reserve(|| {
        // SAFETY: guaranteed by the caller.
        let call = unsafe { FunctionCall::new(info) };
        match (frame, call.moment()?) {
            (Frame::Bare, _) => call.finish(function(&call)?),
            (_, Some(moment)) => call.finish(memo::once(moment, || during_call(|| function(&call)))?),
            (_, None) => during_call(|| call.finish(function(&call)?)),
        }
    });
    match result {
        Ok(datum) => datum,
        // SAFETY: everything of the call has been dropped.
        Err(error) => unsafe { raise(error) },
    }
}

impl Arguments for FunctionCall {
    fn text(&self, name: &str) -> Result<Option<String>> {
        // SAFETY: the datum is text.
        let text = |datum| from_server(unsafe { payload(datum) });
        self.datum(name, &[pg_sys::TEXTOID, pg_sys::VARCHAROID, pg_sys::BPCHAROID]).map(text).transpose()
    }

    fn literal(&self, name: &str) -> Result<Option<String>> {
        let argument = self.arguments.iter().find(|argument| argument.0 == name);
        let datum = self.datum(name, &[pg_sys::JSONBOID, pg_sys::INTERVALOID]);
        // SAFETY: the datum is of the type whose output function is called.
        let text = |((_, ty), datum): (&(String, Oid), Datum)| unsafe {
            let (mut output, mut varlena) = Default::default();
            pg_sys::getTypeOutputInfo(*ty, &raw mut output, &raw mut varlena);
            from_server(CStr::from_ptr(pg_sys::OidOutputFunctionCall(output, datum)).to_bytes())
        };
        argument.zip(datum).map(text).transpose()
    }

    fn bytes(&self, name: &str) -> Result<Option<&[u8]>> {
        // SAFETY: the datum is a bytea, which lives as long as the call.
        Ok(self.datum(name, &[pg_sys::BYTEAOID]).map(|datum| unsafe { payload(datum) }))
    }

    fn boolean(&self, name: &str) -> Result<Option<bool>> {
        Ok(self.datum(name, &[pg_sys::BOOLOID]).map(|datum| datum.value() != 0))
    }

    fn int(&self, name: &str) -> Result<Option<i32>> {
        Ok(self.datum(name, &[pg_sys::INT4OID]).map(|datum| datum.value() as i32))
    }

    fn bigint(&self, name: &str) -> Result<Option<i64>> {
        Ok(self.datum(name, &[pg_sys::INT8OID]).map(|datum| datum.value() as i64))
    }

    fn table(&self, name: &str) -> Result<Option<TableOid>> {
        Ok(self.datum(name, &[pg_sys::REGCLASSOID]).map(|datum| TableOid(datum.value() as u32)))
    }

    fn role(&self, name: &str) -> Result<Option<RoleOid>> {
        Ok(self.datum(name, &[pg_sys::REGROLEOID]).map(|datum| RoleOid(datum.value() as u32)))
    }

    fn tables(&self, name: &str) -> Result<Option<Vec<TableOid>>> {
        self.array(name, pg_sys::REGCLASSARRAYOID, |datum| Ok(TableOid(datum.value() as u32)))
    }

    fn ids(&self, name: &str) -> Result<Option<Vec<i64>>> {
        self.array(name, pg_sys::INT8ARRAYOID, |datum| Ok(datum.value() as i64))
    }

    fn texts(&self, name: &str) -> Result<Option<Vec<String>>> {
        // SAFETY: the element is text.
        self.array(name, pg_sys::TEXTARRAYOID, |datum| from_server(unsafe { payload(datum) }))
    }
}

impl FunctionCall {
    unsafe fn new(info: FunctionCallInfo) -> Self {
        // SAFETY: the function exists, and its input arguments come first and have names.
        unsafe {
            let cache = pg_sys::SysCacheIdentifier::PROCOID as i32;
            let function = pg_sys::SearchSysCache1(cache, (*(*info).flinfo).fn_oid.into());
            let (mut types, mut names, mut modes) = Default::default();
            pg_sys::get_func_arg_info(function, &raw mut types, &raw mut names, &raw mut modes);
            pg_sys::ReleaseSysCache(function);
            let argument = |i| (CStr::from_ptr(*names.add(i)).to_string_lossy().into(), *types.add(i));
            Self { info, arguments: (0..(*info).nargs as usize).map(argument).collect() }
        }
    }

    /// What the call's result depends on, if the function is STABLE. Such a function has only text arguments.
    fn moment(&self) -> Result<Option<Moment>> {
        // SAFETY: the function exists.
        let (function, stable) = unsafe {
            let function = (*(*self.info).flinfo).fn_oid;
            (function, pg_sys::func_volatile(function) as u8 == pg_sys::PROVOLATILE_STABLE)
        };
        let arguments = || self.arguments.iter().map(|(name, _)| self.text(name)).collect::<Result<_>>();
        stable.then(|| Ok(Moment::now(function, arguments()?))).transpose()
    }

    /// The argument of this name. `None` if it is NULL, or if the function has no such argument.
    fn datum(&self, name: &str, types: &[Oid]) -> Option<Datum> {
        let position = self.arguments.iter().position(|argument| argument.0 == name)?;
        assert!(types.contains(&self.arguments[position].1), "argument {name} has another type");
        // SAFETY: there is a value for each argument.
        let argument = unsafe { (*self.info).args.as_slice(self.arguments.len())[position] };
        (!argument.isnull).then_some(argument.value)
    }

    fn array<T>(&self, name: &str, ty: Oid, read: impl Fn(Datum) -> Result<T>) -> Result<Option<Vec<T>>> {
        let Some(datum) = self.datum(name, &[ty]) else { return Ok(None) };
        let mut elements = Vec::new();
        // SAFETY: the datum is an array, and the iterator ends with the call's memory.
        unsafe {
            let array = pg_sys::pg_detoast_datum(datum.cast_mut_ptr()).cast();
            let iterator = pg_sys::array_create_iterator(array, 0, std::ptr::null_mut());
            let (mut element, mut null) = (Datum::null(), false);
            while pg_sys::array_iterate(iterator, &raw mut element, &raw mut null) {
                if null {
                    let message = format!("{name} must not contain NULL");
                    return Err(Error::new(Code::NullValueNotAllowed, message)
                        .hint(format!("Pass array_remove({name}, NULL).")));
                }
                elements.push(read(element)?);
            }
        }
        Ok(Some(elements))
    }

    fn finish(&self, output: Output) -> Result<Datum> {
        match output {
            Output::Nothing => {}
            Output::Bool(value) => return Ok(value.into()),
            Output::Int(Some(value)) => return Ok(value.into()),
            // SAFETY: the call is still running.
            Output::Int(None) => unsafe { (*self.info).isnull = true },
            Output::Text(text) => return varlena(to_server(&text)?.as_bytes()),
            Output::Bytes(bytes) => return varlena(&bytes),
            Output::Json(json) => {
                let text = to_server(&json.to_string())?;
                // SAFETY: the input function takes a C string.
                return Ok(unsafe {
                    pg_sys::OidInputFunctionCall(
                        pg_sys::F_JSONB_IN.into(),
                        text.as_ptr().cast_mut(),
                        pg_sys::InvalidOid,
                        -1,
                    )
                });
            }
            Output::Rows(spools) => self.return_rows(&spools)?,
        }
        Ok(Datum::null())
    }

    fn return_rows(&self, spools: &[Spool]) -> Result<()> {
        // SAFETY: the function is declared to return a set, so the executor passed a
        // ReturnSetInfo. Rows are copied only after their types matched the declared ones.
        unsafe {
            let result = (*self.info).resultinfo.cast::<pg_sys::ReturnSetInfo>();
            let modes = result.as_ref().map_or(0, |result| result.allowedModes as u32);
            let allows = |mode: u32| modes & mode != 0;
            if !allows(SFRM_Materialize) || (*result).expectedDesc.is_null() {
                return Err(Error::unsupported("a set of rows cannot be returned here")
                    .hint("Call the function in FROM."));
            }
            let memory = pg_sys::MemoryContextSwitchTo((*(*result).econtext).ecxt_per_query_memory);
            (*result).returnMode = SFRM_Materialize;
            (*result).setDesc = pg_sys::CreateTupleDescCopy((*result).expectedDesc);
            (*result).setResult =
                pg_sys::tuplestore_begin_heap(allows(SFRM_Materialize_Random), false, pg_sys::work_mem);
            pg_sys::CurrentMemoryContext = memory;
            let declared = attributes((*result).setDesc).iter().map(|column| column.atttypid);
            for spool in spools {
                if !TupleStore::of(spool.store())
                    .columns()
                    .iter()
                    .map(|column| column.atttypid)
                    .eq(declared.clone())
                {
                    return Err(Error::internal("the result differs from the function's declaration"));
                }
                spool.each(|row| {
                    pg_sys::tuplestore_puttupleslot((*result).setResult, Slot::of(row).0);
                    Ok(())
                })?;
            }
        }
        Ok(())
    }
}
