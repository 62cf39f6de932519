//! The names of the sources and connectors that are a part of the host.

/// The built-in connector that hands work to a person.
pub const HUMAN: &str = "host:human";

/// The built-in connector that sends an event to another instance.
pub const EVENTS: &str = "host:events";

/// The built-in connector that starts another instance, and waits until that is final.
pub const CHILD: &str = "host:child";

/// The event that tells a child that its parent's effect was cancelled.
pub const CANCELLED: &str = "host:cancelled";

/// The built-in source and connector of what is known about people.
pub const CONTACTS: &str = "host:contacts";

/// The built-in source of policy, which guests cannot write.
pub const NOTES: &str = "host:notes";

/// Whether a source or a connector of this name is a part of the host.
pub fn is_built_in(name: &str) -> bool {
    name.starts_with("host:")
}

/// Whether an effect on this connector sends an event to an instance.
pub fn sends_a_message(connector: &str) -> bool {
    matches!(connector, EVENTS | CHILD)
}
