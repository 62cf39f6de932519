//! People and their groups.
