//! Links to tasks.
