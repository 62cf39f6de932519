//! Storing and removing people.
