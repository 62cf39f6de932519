//! The sessions of people who have signed in.
