//! Why changes are being prepared.

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// Takes no lock, and shows what is blocked instead of failing.
    Plan,
    /// Takes no lock.
    Script,
    Apply,
    /// Of that apply.
    Undo(i64),
}

impl Purpose {
    pub fn undoes(self) -> Option<i64> {
        if let Self::Undo(apply) = self { Some(apply) } else { None }
    }

    pub fn last_look(self) -> &'static str {
        self.undoes().map_or("the compare", |_| "the apply")
    }
}
