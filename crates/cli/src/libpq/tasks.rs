//! Tasks that take turns on one thread, so that each can send a statement before another has its reply.
//!
//! The engine's code is not asynchronous, so each task has a stack of its own.

use std::cell::Cell;
use std::collections::VecDeque;
use std::ptr::NonNull;

use corosensei::{Coroutine, CoroutineResult, Yielder};

thread_local! {
    /// The way back to `run`, while a task runs that may be interrupted.
    static CURRENT: Cell<Option<NonNull<Yielder<(), ()>>>> = const { Cell::new(None) };
}

/// Clears `CURRENT` when its task ends, also by a panic.
struct Ending;

impl Drop for Ending {
    fn drop(&mut self) {
        CURRENT.set(None);
    }
}

/// Runs `count` tasks that each call `work`, until all have ended. They go on in the order in which they gave way.
pub fn run(count: usize, work: &dyn Fn()) {
    // SAFETY: each task has ended, or has been unwound by its drop, when this function returns.
    let work = unsafe { std::mem::transmute::<&dyn Fn(), &'static dyn Fn()>(work) };
    let task = |_| {
        Coroutine::new(move |yielder: &Yielder<(), ()>, ()| {
            CURRENT.set(Some(NonNull::from(yielder)));
            let _ending = Ending;
            work();
        })
    };
    let mut waiting: VecDeque<_> = (0..count).map(task).collect();
    while let Some(mut task) = waiting.pop_front() {
        if task.resume(()) == CoroutineResult::Yield(()) {
            waiting.push_back(task);
        }
    }
}

/// Whether `give_way` would let other tasks run.
pub fn can_give_way() -> bool {
    CURRENT.get().is_some()
}

/// Lets each other task run until it gives way too.
pub fn give_way() {
    if let Some(yielder) = CURRENT.take() {
        // SAFETY: it was set by the task that is running, and lives on that task's stack.
        unsafe { yielder.as_ref() }.suspend(());
        CURRENT.set(Some(yielder));
    }
}

/// Runs `work`, during which no other task runs.
pub fn uninterrupted<T>(work: impl FnOnce() -> T) -> T {
    let own = CURRENT.take();
    let result = work();
    CURRENT.set(own);
    result
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use super::*;

    #[test]
    fn tasks_go_on_in_the_order_in_which_they_gave_way() {
        let (next, steps) = (Cell::new(b'a'), RefCell::new(String::new()));
        run(2, &|| {
            let name = char::from(next.replace(next.get() + 1));
            let step = || {
                steps.borrow_mut().push(name);
                give_way();
            };
            step();
            uninterrupted(step);
            step();
        });
        assert_eq!((&*steps.take(), can_give_way()), ("abaabb", false));
    }
}
