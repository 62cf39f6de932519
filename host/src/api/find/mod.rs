//! Finding things across a tenant's instances.

mod effects;
mod search;

pub use effects::{EffectQuery, EffectSummary};
pub use search::{SearchHit, SearchQuery, SearchResult};
