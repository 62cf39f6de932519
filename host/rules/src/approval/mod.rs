//! Who must approve an effect, and whether those who have are enough.

mod demand;
mod given;
mod one_or_many;
mod request;
mod rule;

pub use demand::Demand;
pub use given::{Approval, Denial};
pub(crate) use one_or_many::{deserialize as read_approvals, serialize as write_approvals};
pub use request::ApprovalRequest;
pub use rule::{ApprovalRule, ApprovalRules};
