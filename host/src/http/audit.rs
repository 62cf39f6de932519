pub use super::config::{audit_trail as list, common_audit_trail as list_common};
pub const FILTERS: &[super::query::Parameter] = &[super::config::RESOURCE, super::query::ORDER];
