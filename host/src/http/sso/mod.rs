//! Single sign-on: a tenant's settings, the OpenID Connect code flow, and the session cookie.

mod channel;
mod claims;
mod cookies;
mod flow;
mod page;
mod provider;
mod session;
mod settings;

pub use flow::{can_sign_in, sign_in_url};
pub use session::{by_cookie, signed_in};

use super::operation::{
    Access::{Public, Roles},
    Operation, on,
};
use crate::Role;

pub fn operations() -> Vec<Operation> {
    let admin = Roles(&[Role::Admin]);
    vec![
        on("GET T/sso", "get_sso", admin, settings::get),
        on("PUT T/sso", "put_sso", admin, settings::put)
            .about("Any change ends every session of the tenant."),
        on("DELETE T/sso", "delete_sso", admin, settings::delete)
            .about("Ends every session, and withdraws the roles that the provider's groups gave."),
        on("POST T/sso/test", "test_sso", admin, settings::test)
            .about("Reads the provider's metadata and keys."),
        on("GET T/sso/status", "get_sso_status", Public, flow::status)
            .about("Where the tenant's people sign in, if they can."),
        on("GET T/sso/sign-in", "begin_sign_in", Public, flow::begin)
            .query(&[flow::RETURN_TO])
            .about("For a browser, which it sends to the provider."),
        on("GET T/sso/callback", "finish_sign_in", Public, flow::finish)
            .about("Where the provider sends the browser back to. It sets the session's cookie."),
        on("DELETE /v1/session", "sign_out", Public, session::sign_out)
            .about("Ends the session of the request's cookie, if it has one."),
    ]
}
