//! Finding things without knowing their instance: instances by their indexed values and subjects,
//! effects by how they stand, and events by their ids.

mod candidates;
mod effects;
mod events;
mod instances;
mod selection;
mod sizes;
mod subjects;

pub use effects::{EffectFilter, EffectPage, EffectPosition};
pub use instances::{InstancePage, Keys, Listed};
pub use selection::{Position, Selection};
