//! Who must approve, and what they are shown.
