//! Erasing a person: listing what is held about a value, and the batches of the job that removes it.

mod deliveries;
mod erasure;
mod inventory;
mod report;
mod stages;

pub use erasure::{Erasure, erase_batch};
pub use inventory::{HeldContact, HeldDelivery, HeldInstance, Inventory, inventory};
pub use report::{HeldBack, Remaining, Report};
pub use stages::Progress;
