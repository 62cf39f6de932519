//! Single sign-on, from the moment that a provider has said who somebody is: a tenant's settings,
//! the person behind an account, and their sessions. The protocol is the HTTP layer's.

mod accounts;
mod session;
mod settings;

pub use accounts::{Identity, remap};
pub use session::{check, resume, sign_in, sign_out};
pub use settings::{SSO, SsoRecord, SsoSettings, is_protected, secret_use};
