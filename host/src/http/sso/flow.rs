//! A browser's way to the provider and back. Until it returns, all that is known of its sign-in is
//! in a sealed cookie. So any host can finish it, and beginning one stores nothing.

use std::{collections::BTreeMap, sync::Arc};

use axum::http::HeaderValue;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use schemars::JsonSchema;
use secrecy::ExposeSecret;
use serde::{Deserialize, Serialize};
use stateward_base::ErrorKind;
use stateward_engine::{
    access::{hash_token, same_hash},
    catalog::Config,
    operations::sessions::{self, SSO, SsoRecord},
};
use stateward_rules::{Span, Time, name::quote};
use stateward_store::{Kind, decode, encode};
use url::Url;

use super::{
    cookies::{Cookies, SESSION},
    page::Visit,
    provider::{Challenge, Provider},
};
use crate::{
    Error, Result,
    api::{CALLBACK, NO_PUBLIC_URL, sso_route},
    http::{body::malformed, call::Call, query::Parameter, service::HttpService},
};

pub const RETURN_TO: Parameter = Parameter::text(
    "return_to",
    "Where to go afterwards, relative to the host's public URL. By default, the console.",
);
const SIGN_IN: &str = "sign-in";
/// What a pending sign-in is sealed as. No secret can have this name.
const SEALED_AS: &str = ":sign-in";
/// Long enough for a second factor, or a new password.
const TIME_TO_SIGN_IN: Span = Span::minutes(15);
/// Each tab's sign-in has a cookie of its own, and the oldest give way.
const MOST_PENDING: usize = 4;
/// With the rest of a pending sign-in, it must fit in a cookie.
const LONGEST_RETURN: usize = 2000;

#[derive(Serialize, Deserialize)]
struct Pending {
    challenge: Challenge,
    /// The id of the settings that it began under.
    settings: u64,
    /// It may be a credential, so it does not go to the provider.
    return_to: String,
    /// In real time.
    expires_at: Time,
}

/// Whether a tenant's people can sign in.
#[derive(Serialize, JsonSchema)]
pub struct SsoStatus {
    /// Where a browser begins. Null if the tenant has no single sign-on, or does not exist.
    sign_in_url: Option<String>,
}

pub fn can_sign_in(service: &HttpService, config: &Config) -> bool {
    public_url(service).is_ok() && config.record(Kind::Setting, SSO).is_some()
}

/// Where a browser begins a sign-in that ends at `return_to`, which is relative to the public URL.
/// Empty unless the host has one.
pub fn sign_in_url(service: &HttpService, tenant: &str, return_to: &str) -> String {
    let Some(base) = service.host.engine.public_url() else {
        return String::new();
    };
    let mut url = sso_route(base, tenant, SIGN_IN);
    if !return_to.is_empty() {
        url.query_pairs_mut().append_pair(RETURN_TO.name, return_to);
    }
    url.into()
}

pub async fn status(call: Call) -> Result<SsoStatus> {
    let config = config(&call).await?;
    let config = config.filter(|config| can_sign_in(&call.service, config));
    Ok(SsoStatus {
        sign_in_url: config.map(|config| sign_in_url(&call.service, &config.tenant, "")),
    })
}

pub async fn begin(call: Call) -> Result<Visit> {
    let mut set = Vec::new();
    let next = to_provider(&call, &mut set).await;
    Ok(Visit::new(&call.parts, next, None, set))
}

pub async fn finish(call: Call) -> Result<Visit> {
    let mut set = Vec::new();
    let mut return_to = String::new();
    let next = from_provider(&call, &mut set, &mut return_to).await;
    let again = sign_in_url(&call.service, call.path("tenant"), &return_to);
    let again = Some(again).filter(|url| !url.is_empty());
    Ok(Visit::new(&call.parts, next, again, set))
}

async fn to_provider(call: &Call, set: &mut Vec<HeaderValue>) -> Result<Url> {
    let engine = &call.host.engine;
    let (config, sso, cookies) = setting(call).await?;
    let tenant = &*config.tenant;
    let return_to = return_address(cookies.base, tenant, query(call).get(RETURN_TO.name))?;
    let provider = Provider::discover(engine, &config, &sso).await?;
    let (url, challenge) = provider.authorize(sso_route(cookies.base, tenant, CALLBACK));

    let name = cookie_name(&challenge.state);
    let pending = Pending {
        challenge,
        settings: sso.id,
        return_to: return_to.into(),
        expires_at: engine.clock().real_now() + TIME_TO_SIGN_IN,
    };
    let sealed = (engine.vault().lasting()).seal(tenant, SEALED_AS, &encode(&pending));
    let earlier = cookies.all().into_iter().rev();
    let earlier = earlier.filter(|(name, _)| is_cookie_name(name));
    set.extend(
        earlier
            .skip(MOST_PENDING - 1)
            .map(|it| cookies.clear(&it.0)),
    );
    set.push(cookies.set(&name, &sealed, TIME_TO_SIGN_IN));
    Ok(url)
}

/// `return_to` is set as soon as it is known, so that another try can lead there too.
async fn from_provider(
    call: &Call,
    set: &mut Vec<HeaderValue>,
    return_to: &mut String,
) -> Result<Url> {
    let engine = &call.host.engine;
    let (config, sso, cookies) = setting(call).await?;
    let tenant = &*config.tenant;
    let answer = query(call);
    let state = answer.get("state").map_or("", String::as_str);
    let pending = pending(call, &cookies, state).ok_or_else(|| {
        refusal(
            "this sign-in was not begun in this browser, or is over already; begin it again, \
             with cookies allowed",
        )
    })?;
    set.push(cookies.clear(&cookie_name(state)));
    return_to.clone_from(&pending.return_to);
    if pending.expires_at <= engine.clock().real_now() {
        return Err(refusal("this sign-in took too long; begin it again"));
    } else if pending.settings != sso.id {
        return Err(refusal(
            "the sign-in settings have changed meanwhile; begin again",
        ));
    }

    let code = code(&answer, &sso)?;
    let provider = Provider::discover(engine, &config, &sso).await?;
    let callback = sso_route(cookies.base, tenant, CALLBACK);
    let identity = provider.redeem(callback, code, &pending.challenge).await?;
    let text = sessions::sign_in(engine, tenant, &sso, &identity).await?;
    // Nobody could sign out of the one that this takes the place of.
    if let Some(earlier) = cookies.get(SESSION) {
        sessions::sign_out(engine, &earlier).await?;
    }
    set.push(cookies.set(SESSION, &text, sso.settings.session_lifetime));
    Url::parse(return_to).map_err(Error::internal)
}

fn code<'a>(answer: &'a BTreeMap<String, String>, sso: &SsoRecord) -> Result<&'a str> {
    if (answer.get("iss")).is_some_and(|issuer| *issuer != sso.settings.issuer) {
        return Err(refusal("the answer is from another provider"));
    }
    if let Some(error) = answer.get("error") {
        let why = answer.get("error_description");
        let why = why.map(|it| format!(": {}", quote(it))).unwrap_or_default();
        let detail = format!("the provider has refused with {}{why}", quote(error));
        return Err(refusal(&detail));
    }
    let code = answer.get("code").map(String::as_str);
    code.ok_or_else(|| malformed("the provider has sent no `code`".into()))
}

fn pending(call: &Call, cookies: &Cookies<'_>, state: &str) -> Option<Pending> {
    let sealed = cookies.get(&cookie_name(state))?;
    let key = call.host.engine.vault().lasting();
    let opened = key.open(call.path("tenant"), SEALED_AS, &sealed)?;
    let pending: Pending = decode(opened.expose_secret()).ok()?;
    same_hash(&pending.challenge.state, state).then_some(pending)
}

fn cookie_name(state: &str) -> String {
    format!("{SIGN_IN}-{}", &hash_token(state)[..12])
}

fn is_cookie_name(name: &str) -> bool {
    name.starts_with(SIGN_IN) && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
}

/// It is resolved first and compared afterwards, so no spelling of another host gets through.
fn return_address(base: &Url, tenant: &str, given: Option<&String>) -> Result<Url> {
    let console = format!("console#/{}", utf8_percent_encode(tenant, NON_ALPHANUMERIC));
    let is_own = |url: &Url| {
        url.as_str().starts_with(base.as_str())
            && encode(&url.as_str()).len() <= LONGEST_RETURN
            // Another tenant's would lead on to whatever it calls its provider.
            && !url.path().ends_with(&format!("/{SSO}/{SIGN_IN}"))
    };
    let url = base.join(given.unwrap_or(&console)).ok().filter(is_own);
    url.ok_or_else(|| {
        malformed(format!(
            "`return_to` must be a page under {base}, of at most {LONGEST_RETURN} bytes"
        ))
    })
}

/// Providers add parameters of their own, so any is taken.
fn query(call: &Call) -> BTreeMap<String, String> {
    let text = call.parts.uri.query().unwrap_or_default();
    let pairs = form_urlencoded::parse(text.as_bytes()).into_owned();
    pairs.filter(|(_, value)| !value.is_empty()).collect()
}

async fn setting(call: &Call) -> Result<(Arc<Config>, SsoRecord, Cookies<'_>)> {
    let missing = || {
        let tenant = quote(call.path("tenant"));
        let detail = format!("there is no single sign-on for a tenant {tenant}; check its name");
        Error::new(ErrorKind::NotFound, detail)
    };
    let config = config(call).await?.ok_or_else(missing)?;
    let sso = SsoRecord::of(&config)?.ok_or_else(missing)?;
    let cookies = Cookies {
        base: public_url(&call.service)?,
        request: &call.parts.headers,
    };
    Ok((config, sso, cookies))
}

/// Anyone may ask, so a tenant that does not exist looks like one without single sign-on.
async fn config(call: &Call) -> Result<Option<Arc<Config>>> {
    match call.tenant().config().await {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        config => config.map(Some),
    }
}

fn public_url(service: &HttpService) -> Result<&Url> {
    if service.authenticate.is_some() {
        return Err(Error::conflict(
            "this host is part of an application that signs people in itself; sign in there",
        ));
    }
    let url = service.host.engine.public_url();
    url.ok_or_else(|| Error::conflict(NO_PUBLIC_URL))
}

fn refusal(detail: &str) -> Error {
    Error::new(ErrorKind::Forbidden, detail)
}
