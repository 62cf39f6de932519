//! A tenant's people.
