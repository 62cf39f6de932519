//! Notifications about tasks.
