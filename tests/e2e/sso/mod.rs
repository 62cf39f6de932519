//! Single sign-on, and HTTPS.
