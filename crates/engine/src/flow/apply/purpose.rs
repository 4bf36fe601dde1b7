//! Why changes are being prepared.

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// To show what an apply would do. It takes no lock, and shows what is blocked instead of failing.
    Plan,
    /// To write a script, which checks its rows again when it runs. It takes no lock.
    Script,
    Apply,
    /// To undo the apply with this id.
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
