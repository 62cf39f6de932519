//! etags
