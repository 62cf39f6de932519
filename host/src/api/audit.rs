pub use super::tenant::AuditQuery;
