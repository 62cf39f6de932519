//! Storing notifications.
