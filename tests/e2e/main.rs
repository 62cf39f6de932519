//! End-to-end tests: the real binary, real Wasm, a real database and real HTTP on loopback.
//! Each module is one topic; `harness` is what they share.

pub mod harness;

mod agents;
mod api;
mod authoring;
mod bad_input;
mod blocking;
mod chains;
mod children;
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
mod groups;
mod hooks;
mod inbox;
mod invoice;
mod isolation;
mod memory;
mod observing;
mod operating;
mod order;
mod outages;
mod outbox;
mod people;
mod presets;
mod proposals;
mod providers;
mod public_names;
mod quotas;
mod races;
mod released;
mod restarts;
mod restores;
mod revisions;
mod runs;
mod timers;
mod unreadable;
mod upgrades;
mod uploads;
