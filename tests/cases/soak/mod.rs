//! Long runs. `make test` runs them briefly, and `make soak` at full length.

mod faults;
mod leaks;
