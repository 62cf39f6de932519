//! Signed links that open one task for one person.
