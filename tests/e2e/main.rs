//! End-to-end tests: the real binary, real Wasm, a real database and real HTTP on loopback.
//! Each module is one topic; `harness` is what they share.

mod cli;
mod effects;
pub mod harness;
mod people;
