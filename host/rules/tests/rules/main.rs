//! The state machine's tests, in one binary: its values, each kind of input, and the simulator.

mod children;
mod cron;
mod definitions;
mod dice;
mod effects;
mod evidence;
mod groups;
mod indexes;
mod json;
mod people;
mod proposals;
mod rate_limits;
mod rig;
mod runs;
mod schedules;
mod schemas;
mod steps;
mod summaries;
mod time;
mod windows;
mod world;
