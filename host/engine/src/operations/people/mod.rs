//! Changing a tenant's people, and bringing its tasks into line with them.

mod change;
mod given;
mod review;
mod warnings;

pub use change::{Changes, Stored, check, configure, put, remove};
pub use given::{GivenPerson, MOST_GROUPS, check_subject, email_address, group_name, spelling};
pub use review::{Reviewed, start};
