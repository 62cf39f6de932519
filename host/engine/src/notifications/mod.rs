//! Tells people about tasks.
