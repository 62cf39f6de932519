//! doubts
