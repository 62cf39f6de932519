//! End-to-end tests: the real binary, real Wasm, a real database and real HTTP on loopback.
//! Each module is one topic; `harness` is what they share.

pub mod harness;

mod agents;
mod api;
mod authoring;
mod bad_input;
mod blocking;
mod cli;
mod cluster;
mod conformance;
mod console;
mod deduplication;
mod deploying;
mod drafting;
mod dry_runs;
mod effects;
mod embedding;
mod hooks;
mod inbox;
mod invoice;
mod isolation;
mod memory;
mod observing;
mod operating;
mod outbox;
mod people;
mod proposals;
mod providers;
mod released;
mod restarts;
mod revisions;
mod timers;
mod upgrades;
mod uploads;
