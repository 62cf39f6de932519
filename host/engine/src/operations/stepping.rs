//! Moves a manual clock from one due time to the next.
