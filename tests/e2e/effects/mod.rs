//! Effects, judged by what the provider received and applied.

mod answers;
mod bad_input;
mod budgets;
mod doubt;
mod endings;
mod evidence;
mod identity;
mod localstripe;
mod lookups;
mod refund;
mod requests;
mod rig;
