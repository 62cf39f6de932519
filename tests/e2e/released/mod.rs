//! What a release left behind still works: its compiled guest, and its databases with work under
//! way. `tests/released/README.md` says what is kept, and how a release adds to it.

pub mod fixture;
mod make;
mod v0_1;
