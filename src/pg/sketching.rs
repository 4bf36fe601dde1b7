//! The SQL functions that make a sketch, on either server. They run for each row and in parallel workers,
//! so they take their arguments straight from PostgreSQL and run no query.

use std::cell::RefCell;
use std::ffi::c_void;

use engine::error::{Error, Result};
use engine::session::progress;
use engine::sketch::{Element, Shape, Sketch};
use pgrx::pg_sys;
use pgrx::pg_sys::{Datum, FunctionCallInfo, NullableDatum, Oid};

use super::encoder::Encoder;
use super::guard::{catch, raise};
use super::row::payload;
use super::row_hash::RowHasher;

/// The aggregate's arguments before the row's values: state, seed, size, key columns, key words.
const LEADING: usize = 5;

/// Rows are reported as progress this many at a time.
const TICK: usize = 1 << 14;

const BATCH: usize = 128;

macro_rules! functions {
    ($($symbol:ident => $function:ident),* $(,)?) => {$(
        crate::v1_function!($symbol, |call| {
            // SAFETY: PostgreSQL is the caller, with the arguments that `install/sketch.sql` declares.
            match catch(|| unsafe { $function(call) }) {
                Ok(Some(datum)) => datum,
                // SAFETY: the call is still running.
                Ok(None) => unsafe { (*call).isnull = true; Datum::null() },
                // SAFETY: everything of the call has been dropped.
                Err(error) => unsafe { raise(error) },
            }
        });
    )*};
}

functions! {
    syncunit_sketch_add => add,
    syncunit_sketch_combine => combine,
    syncunit_sketch_write => write,
    syncunit_sketch_read => read,
    syncunit_keep_sketch => keep,
    syncunit_kept_sketch => kept,
    syncunit_row_hash => row_hash,
    syncunit_count_row => count_row,
}

type Answer = Result<Option<Datum>>;

#[repr(C, align(4096))]
struct Page([u8; 4096]);

struct State {
    sketch: Sketch,
    /// What hashes the rows. `None` in a state that only gathers the states of workers.
    rows: Option<Rows>,
}

struct Rows {
    hasher: RowHasher,
    /// An encoder for each column of the key.
    encoders: Vec<Encoder>,
    /// The width of each key column, if all are passed by value and fit.
    words: Option<Vec<usize>>,
    key: Vec<u8>,
    /// The last rows, which are not in the sketch yet.
    waiting: Vec<Element>,
}

thread_local! {
    /// The source's whole sketch, until its transaction ends.
    static KEPT: RefCell<Option<Sketch>> = const { RefCell::new(None) };
}

unsafe fn arguments<'a>(call: FunctionCallInfo) -> &'a [NullableDatum] {
    // SAFETY: there is a value for each argument.
    unsafe { (*call).args.as_slice((*call).nargs as usize) }
}

unsafe fn types(call: FunctionCallInfo, first: usize) -> Vec<Oid> {
    // SAFETY: the call comes from an expression.
    unsafe {
        (first as i32..(*call).nargs.into()).map(|n| pg_sys::get_fn_expr_argtype((*call).flinfo, n)).collect()
    }
}

/// Hands a value over to a memory context, which drops it when it is reset.
unsafe fn leave_to<T>(context: pg_sys::MemoryContext, value: T) -> *mut T {
    unsafe extern "C-unwind" fn free<T>(value: *mut c_void) {
        // SAFETY: it came from `Box::into_raw`, and a callback runs once.
        drop(unsafe { Box::from_raw(value.cast::<T>()) });
    }
    // SAFETY: the callback lives in the context that calls it.
    unsafe {
        let callback: *mut pg_sys::MemoryContextCallback =
            pg_sys::MemoryContextAllocZero(context, size_of::<pg_sys::MemoryContextCallback>()).cast();
        let value = Box::into_raw(Box::new(value));
        (*callback).func = Some(free::<T>);
        (*callback).arg = value.cast();
        pg_sys::MemoryContextRegisterResetCallback(context, callback);
        value
    }
}

unsafe fn aggregate_context(call: FunctionCallInfo) -> Result<pg_sys::MemoryContext> {
    let mut context = std::ptr::null_mut();
    // SAFETY: it only looks at the call.
    let is_aggregate = unsafe { pg_sys::AggCheckCallContext(call, &raw mut context) } != 0;
    is_aggregate.then_some(context).ok_or_else(|| Error::internal("a sketch is made by its aggregate"))
}

fn malformed() -> Error {
    Error::invalid("invalid arguments for a sketch").hint("syncunit_compare calls this function itself.")
}

#[cold]
unsafe fn start(call: FunctionCallInfo) -> Result<*mut State> {
    // SAFETY: the leading arguments are integers. The encoders live as long as the state.
    unsafe {
        let (context, types) = (aggregate_context(call)?, types(call, LEADING));
        let number = |n: usize| {
            Some(arguments(call)[n]).filter(|a| !a.isnull).map(|a| a.value.value()).ok_or_else(malformed)
        };
        let shape = Shape { size: number(2)?, key_words: number(4)? };
        let key = types.get(..number(3)?).filter(|_| shape.is_valid()).ok_or_else(malformed)?;
        let outer = pg_sys::MemoryContextSwitchTo(context);
        let encoders: Vec<_> = key.iter().map(|&ty| Encoder::new(ty, true)).collect();
        pg_sys::MemoryContextSwitchTo(outer);
        let words = encoders
            .iter()
            .map(|encoder| encoder.width().filter(|&width| width <= 8))
            .collect::<Option<Vec<_>>>();
        let words = words.filter(|widths| widths.iter().sum::<usize>() <= 16.min(8 * shape.key_words));
        let rows = Rows {
            hasher: RowHasher::new(number(1)? as u64, &types)?,
            encoders,
            words,
            key: Vec::new(),
            waiting: Vec::new(),
        };
        let sketch = Sketch::new(shape);
        ask_for_huge_pages(sketch.words());
        Ok(leave_to(context, State { sketch, rows: Some(rows) }))
    }
}

#[inline]
unsafe fn add(call: FunctionCallInfo) -> Answer {
    // SAFETY: the state is NULL or ours, and the values have the types that `start` saw.
    unsafe {
        let arguments = arguments(call);
        let state = if arguments[0].isnull { start(call)? } else { arguments[0].value.cast_mut_ptr() };
        let State { sketch, rows: Some(rows) } = &mut *state else { return Err(malformed()) };
        let values = &arguments[LEADING..];
        let mut element = Element { hash: rows.hasher.hash(values), ..Element::default() };
        element.has_key = rows.key(values, &mut element.key[..sketch.shape().key_words]);
        rows.waiting.push(element);
        if rows.waiting.len() == BATCH {
            rows.flush(sketch);
        }
        Ok(Some(state.into()))
    }
}

impl Rows {
    /// Writes the binary form of each key column, after its length if that varies. Returns false if the key has a NULL
    /// or does not fit.
    #[inline]
    unsafe fn key(&mut self, values: &[NullableDatum], words: &mut [u64]) -> bool {
        if values[..self.encoders.len()].iter().any(|value| value.isnull) {
            return false;
        }
        // The usual key of a few integers, in a register.
        if let Some(widths) = &self.words {
            let (mut key, mut free) = (0_u128, 128);
            for (width, value) in widths.iter().zip(values) {
                free -= 8 * width;
                key |= u128::from(value.value.value() as u64 & u64::MAX >> (64 - 8 * width)) << free;
            }
            words
                .iter_mut()
                .zip([(key >> 64) as u64, key as u64])
                .for_each(|(word, half)| *word = half.to_be());
            return true;
        }
        self.key.clear();
        for (encoder, value) in self.encoders.iter().zip(values) {
            let (start, varies) = (self.key.len(), encoder.width().is_none());
            self.key.extend(varies.then_some(0));
            // SAFETY: the encoder was made for this argument.
            unsafe { encoder.encode(value.value, &mut self.key) };
            if varies {
                // A key too long for this byte is too long for a cell.
                self.key[start] = (self.key.len() - start - 1) as u8;
            }
        }
        bytemuck::cast_slice_mut(words)
            .get_mut(..self.key.len())
            .map(|room| room.copy_from_slice(&self.key))
            .is_some()
    }

    fn flush(&mut self, sketch: &mut Sketch) {
        sketch.add(&self.waiting);
        progress::advance(self.waiting.len() as i64);
        self.waiting.clear();
    }
}

/// Asks for huge pages for a sketch. Each row touches three cells at random, and with small pages most of its time
/// would go to finding them.
fn ask_for_huge_pages(words: &[u64]) {
    #[cfg(target_os = "linux")]
    // SAFETY: the advice covers whole pages within the slice, and changes no content.
    unsafe {
        let (_, pages, _) = words.align_to::<Page>();
        libc::madvise(pages.as_ptr().cast_mut().cast(), size_of_val(pages), libc::MADV_HUGEPAGE);
    }
}

/// The sketch of a state argument, with its last row in.
unsafe fn sketch_of<'a>(argument: NullableDatum) -> Option<&'a mut Sketch> {
    // SAFETY: the state is NULL or ours.
    let State { sketch, rows } =
        (!argument.isnull).then(|| unsafe { &mut *argument.value.cast_mut_ptr::<State>() })?;
    rows.iter_mut().for_each(|rows| rows.flush(sketch));
    Some(sketch)
}

unsafe fn combine(call: FunctionCallInfo) -> Answer {
    // SAFETY: both arguments are states. The second may be short-lived, so it is copied.
    unsafe {
        let (context, [ours, theirs]) = (aggregate_context(call)?, [0, 1].map(|n| arguments(call)[n]));
        match (sketch_of(ours), sketch_of(theirs)) {
            (None, Some(theirs)) => {
                Ok(Some(leave_to(context, State { sketch: theirs.clone(), rows: None }).into()))
            }
            (Some(sum), Some(theirs)) => {
                sum.combine(theirs, 1).then_some(Some(ours.value)).ok_or_else(malformed)
            }
            (sum, None) => Ok(sum.map(|_| ours.value)),
        }
    }
}

fn to_bytea(sketch: &Sketch) -> Datum {
    let header = sketch.header();
    let parts: [&[u8]; 2] = [bytemuck::cast_slice(&header), bytemuck::cast_slice(sketch.words())];
    let size = pg_sys::VARHDRSZ + parts[0].len() + parts[1].len();
    // SAFETY: the allocation has room for the length and both parts.
    unsafe {
        let bytea = pg_sys::palloc(size).cast::<u8>();
        pgrx::set_varsize_4b(bytea.cast(), size as i32);
        bytea.add(pg_sys::VARHDRSZ).copy_from_nonoverlapping(parts[0].as_ptr(), parts[0].len());
        bytea.add(size - parts[1].len()).copy_from_nonoverlapping(parts[1].as_ptr(), parts[1].len());
        bytea.into()
    }
}

unsafe fn write(call: FunctionCallInfo) -> Answer {
    // SAFETY: the argument is a state.
    Ok(unsafe { sketch_of(arguments(call)[0]) }.map(|sketch| to_bytea(sketch)))
}

unsafe fn parse(argument: NullableDatum) -> Result<Option<Sketch>> {
    // SAFETY: the argument is a bytea.
    (!argument.isnull)
        .then(|| Sketch::from_bytes(unsafe { payload(argument.value) }).ok_or_else(malformed))
        .transpose()
}

unsafe fn read(call: FunctionCallInfo) -> Answer {
    // SAFETY: the argument is a bytea, and the current context lasts until the state is combined.
    unsafe {
        Ok(parse(arguments(call)[0])?
            .map(|sketch| leave_to(pg_sys::CurrentMemoryContext, State { sketch, rows: None }).into()))
    }
}

/// Keeps a sketch until the transaction ends, for later calls to fetch more of it. A cursor could hold the sketch too,
/// but would get no parallel workers.
unsafe fn keep(call: FunctionCallInfo) -> Answer {
    struct Forget;
    impl Drop for Forget {
        fn drop(&mut self) {
            KEPT.take();
        }
    }
    // SAFETY: the arguments are a bytea and an integer, and there is a transaction.
    unsafe {
        leave_to(pg_sys::TopTransactionContext, Forget);
        KEPT.set(parse(arguments(call)[0])?);
        Ok(folded(arguments(call)[1]))
    }
}

unsafe fn kept(call: FunctionCallInfo) -> Answer {
    // SAFETY: there is the one argument.
    Ok(folded(unsafe { arguments(call) }[0]))
}

fn folded(size: NullableDatum) -> Option<Datum> {
    let sketch =
        KEPT.with_borrow(|kept| Some(kept.as_ref().filter(|_| !size.isnull)?.fold(size.value.value())));
    sketch.as_ref().map(to_bytea)
}

/// The half of a row's hash by which a sketch knows it.
unsafe fn row_hash(call: FunctionCallInfo) -> Answer {
    // SAFETY: `fn_extra` is null or ours, and the values have the types that the first call saw.
    unsafe {
        let (function, arguments) = (&mut *(*call).flinfo, arguments(call));
        if function.fn_extra.is_null() {
            function.fn_extra = leave_to(
                function.fn_mcxt,
                RowHasher::new(arguments[0].value.value() as u64, &types(call, 1))?,
            )
            .cast();
        }
        let hasher = &mut *function.fn_extra.cast::<RowHasher>();
        hasher.seed = arguments[0].value.value() as u64;
        Ok((!arguments[0].isnull).then(|| (hasher.hash(&arguments[1..]) as i64).into()))
    }
}

/// Counts a row and returns true, so that a plain SQL scan can report its progress.
unsafe fn count_row(call: FunctionCallInfo) -> Answer {
    // SAFETY: `fn_extra` is ours, and holds a count here.
    let count = unsafe { &mut (*(*call).flinfo).fn_extra };
    *count = count.wrapping_byte_add(1);
    if count.addr().is_multiple_of(TICK) {
        progress::advance(TICK as i64);
    }
    Ok(Some(true.into()))
}
