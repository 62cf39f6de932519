//! Limits on rate and money: their settings, what a request asks of them, and the sliding windows
//! that say whether it may go.
//!
//! All instances share a limit, so it is no part of a snapshot. A driver asks a [`Ledger`] before
//! the gate's last pass, and tells the machine what it said.

mod account;
mod amount;
mod by;
mod claim;
mod ledger;
mod record;
mod settings;
mod spending;

pub use account::{Account, Moment};
pub use amount::Amount;
pub use by::Spender;
pub use claim::{Charge, Claim, Demands, Excess, Grant, LedgerId, Needs, Refusal, Turn};
pub use ledger::{Ledger, Waiter, WaiterId};
pub use record::{HeldSum, LimitNotice, LimitRecord, LimitWait, Spend};
pub use settings::{Measure, Over, RateLimit, RateLimits};
pub use spending::GrantUse;
