//! The session cookie on later requests: whose it is, what may be done with it, and signing out.

use axum::{
    http::{
        HeaderMap, HeaderValue,
        header::{ORIGIN, SET_COOKIE},
        request::Parts,
    },
    response::Response,
};
use schemars::SchemaGenerator;
use serde_json::{Value, json};
use stateward_base::ErrorKind;
use stateward_engine::operations::sessions;
use url::Url;

use super::cookies::{Cookies, SESSION};
use crate::{
    Caller, Error, Result,
    http::{
        call::Call,
        reply::{Done, Reply},
        service::HttpService,
    },
};

/// An embedder that says who each request is from has sessions of its own.
fn cookies<'a>(service: &'a HttpService, request: &'a HeaderMap) -> Option<Cookies<'a>> {
    let base = service.host.engine.public_url()?;
    let has_sessions = service.authenticate.is_none();
    has_sessions.then_some(Cookies { base, request })
}

/// Who a request to the API is from, if it has a session cookie.
pub async fn by_cookie(service: &HttpService, request: &Parts) -> Result<Option<Caller>> {
    let Some(cookies) = cookies(service, &request.headers) else {
        return Ok(None);
    };
    let Some(text) = cookies.get(SESSION) else {
        return Ok(None);
    };
    refuse_foreign_change(request, cookies.base)?;
    sessions::resume(&service.host.engine, &text)
        .await
        .map(Some)
}

/// Who is signed in to `tenant`. A page that changes something must itself refuse other origins.
pub async fn signed_in(
    service: &HttpService,
    headers: &HeaderMap,
    tenant: &str,
) -> Result<Option<Caller>> {
    let Some(text) = cookies(service, headers).and_then(|it| it.get(SESSION)) else {
        return Ok(None);
    };
    match sessions::resume(&service.host.engine, &text).await {
        Ok(caller) => Ok(Some(caller).filter(|it| it.tenant() == Some(tenant))),
        Err(error) if error.kind() == ErrorKind::Unauthenticated => Ok(None),
        Err(error) => Err(error),
    }
}

/// `SameSite` is not enough, since a sibling domain or another port is the same site. No page can
/// set either header, and browsers send `Sec-Fetch-Site` only over HTTPS and to loopback.
fn refuse_foreign_change(request: &Parts, base: &Url) -> Result<()> {
    let headers = &request.headers;
    let is_own = match (headers.get("sec-fetch-site"), headers.get(ORIGIN)) {
        (Some(site), _) => site == "same-origin",
        (None, Some(origin)) => *origin == base.origin().ascii_serialization(),
        (None, None) => false,
    };
    if is_own || request.method.is_safe() {
        return Ok(());
    }
    Err(Error::new(
        ErrorKind::Forbidden,
        "a session changes something only from the host's own pages; a program needs a token",
    ))
}

/// With the header that removes the cookie, if there was one.
pub struct SignedOut(Option<HeaderValue>);

pub async fn sign_out(call: Call) -> Result<SignedOut> {
    let Some(cookies) = cookies(&call.service, &call.parts.headers) else {
        return Ok(SignedOut(None));
    };
    let Some(text) = cookies.get(SESSION) else {
        return Ok(SignedOut(None));
    };
    refuse_foreign_change(&call.parts, cookies.base)?;
    sessions::sign_out(&call.host.engine, &text).await?;
    Ok(SignedOut(Some(cookies.clear(SESSION))))
}

impl Reply for SignedOut {
    fn respond(self) -> Response {
        let mut response = Done.respond();
        (response.headers_mut()).extend(self.0.map(|cookie| (SET_COOKIE, cookie)));
        response
    }

    fn describe(schemas: &mut SchemaGenerator) -> Value {
        let mut responses = Done::describe(schemas);
        responses["403"] = json!({"$ref": "#/components/responses/Forbidden"});
        responses
    }
}
