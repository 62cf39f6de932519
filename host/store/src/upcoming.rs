//! What a manual clock has to wait for, and where it stops next.
