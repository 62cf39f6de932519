//! Who a request is from: by its bearer token, its session cookie, or the word of the embedding program.

use axum::http::{HeaderMap, Method, header::AUTHORIZATION, request::Parts};
use stateward_base::ErrorKind;

use super::{service::HttpService, sso};
use crate::{Caller, Error, Result};

impl HttpService {
    pub(super) async fn identify(&self, request: &Parts) -> Result<Caller> {
        let Some(authenticate) = &self.authenticate else {
            return self.by_own_credentials(request).await;
        };
        if is_another_sites_form(request) {
            let detail =
                "a POST from a page of another origin needs `Content-Type: application/json`";
            return Err(Error::new(ErrorKind::Forbidden, detail));
        }
        let caller = authenticate(request.clone()).await?;
        // An approval that is kept for `root` must not go to a user who chose that name.
        if caller.tenant().is_some() && caller.subject() == "root" {
            return Err(Error::new(
                ErrorKind::Forbidden,
                "the subject `root` is kept for the host's operator",
            ));
        }
        Ok(caller)
    }

    /// A token that is refused does not fall back on the cookie, whose holder may be someone else.
    async fn by_own_credentials(&self, request: &Parts) -> Result<Caller> {
        let token = bearer(&request.headers);
        if token.is_err()
            && let Some(caller) = sso::by_cookie(self, request).await?
        {
            return Ok(caller);
        }
        self.host.authenticate(token?).await
    }
}

/// A browser sends this with the embedder's cookies and asks nobody. Any other write takes a CORS
/// preflight.
fn is_another_sites_form(request: &Parts) -> bool {
    let header = |name| {
        request
            .headers
            .get(name)
            .map(|value| value.to_str().unwrap_or_default().to_ascii_lowercase())
    };
    let is_foreign = match (header("sec-fetch-site"), header("origin")) {
        (Some(site), _) => site != "same-origin",
        (None, Some(origin)) => origin
            .split_once("://")
            .is_none_or(|(_, host)| Some(host) != header("host").as_deref()),
        (None, None) => false,
    };
    let is_json = header("content-type").is_some_and(|given| given.starts_with("application/json"));
    request.method == Method::POST && is_foreign && !is_json
}

fn bearer(headers: &HeaderMap) -> Result<&str> {
    let credentials = headers
        .get(AUTHORIZATION)
        .and_then(|value| value.to_str().ok()?.trim().split_once(' '));
    let token = credentials
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
        .map(|(_, token)| token.trim());
    token.ok_or_else(|| {
        Error::unauthenticated("send a token in the header `Authorization: Bearer TOKEN`")
    })
}
