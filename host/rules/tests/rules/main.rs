//! The state machine's tests, in one binary: its values, and each kind of input.

mod definitions;
mod dice;
mod effects;
mod evidence;
mod json;
mod people;
mod proposals;
mod rig;
mod schemas;
mod steps;
mod time;
mod windows;
