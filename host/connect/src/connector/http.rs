//! The connector that makes one HTTP request an attempt, with the same key and body bytes each
//! time.

use std::collections::{BTreeMap, BTreeSet};

use async_trait::async_trait;
use reqwest::{
    Method, Request,
    header::{CACHE_CONTROL, CONTENT_TYPE, HeaderName, HeaderValue},
};
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, de::IgnoredAny};
use stateward_rules::{
    ApprovalRules, Cause, CheckResult, ConnectorTerms, EffectId, Json, Lookup, RateLimits, Span,
    Time,
    json::{self, Tree},
    name::{self, quote},
};

use super::{
    AttemptContext, ConnectorDriver, DEFAULT_CONCURRENCY, Prepared, SendOptions,
    checked_concurrency,
    classify::{Attempt, Classifier},
    context::PLACEHOLDERS,
    driver::{no_lookup, renewing_access},
    lookup::{HttpLookup, LookupSettings, Search},
    request_body::{self, Encoding, RequestBody},
    response_headers::ResponseHeaders,
};
use crate::{
    destinations::Destinations,
    egress::body::Payload,
    endpoint::{Basic, Endpoint, header_name},
    oauth::OAuth,
    secret_use::SecretUse,
    settings::checked_timeout,
    signature,
    template::Template,
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Settings {
    #[serde(rename = "kind")]
    _kind: IgnoredAny,
    method: Option<String>,
    url: Template,
    #[serde(default)]
    headers: BTreeMap<String, Template>,
    #[serde(default)]
    encoding: Encoding,
    #[serde(default)]
    inject: BTreeMap<String, Template>,
    #[serde(default)]
    omit: Vec<String>,
    query: Option<String>,
    #[serde(default)]
    response_headers: BTreeMap<String, String>,
    timeout: Option<Span>,
    idempotency: Option<Idempotency>,
    lookup: Option<LookupSettings>,
    #[serde(default)]
    classify: Classifier,
    #[serde(default)]
    approval: ApprovalRules,
    #[serde(default)]
    repeatable: bool,
    max_concurrent: Option<usize>,
    limits: Option<Json>,
    oauth: Option<OAuth>,
    basic: Option<Basic>,
    sign: Option<Sign>,
}

/// Signs each request as Standard Webhooks does, with the secret of this name.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Sign {
    secret: String,
}

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Idempotency {
    header: String,
    honoured_for: Span,
}

impl Default for Idempotency {
    fn default() -> Self {
        Self {
            header: "Idempotency-Key".into(),
            honoured_for: Span::hours(24),
        }
    }
}

pub struct HttpConnector {
    method: Method,
    endpoint: Endpoint,
    body: RequestBody,
    response_headers: ResponseHeaders,
    key_header: HeaderName,
    signing_secret: Option<SecretUse>,
    lookup: Option<HttpLookup>,
    classifier: Classifier,
    max_concurrent: usize,
    terms: ConnectorTerms,
}

impl HttpConnector {
    pub fn parse(config: &Json) -> Result<Self, String> {
        let settings: Settings = json::read(config)?;
        settings.approval.check()?;
        let method = method(settings.method.as_deref().unwrap_or("POST"))?;
        let body = RequestBody {
            encoding: settings.encoding,
            omitted: request_body::omitted(&settings.omit, &settings.url, &settings.headers)?,
            inject: settings.inject,
            query: settings.query,
        };
        body.check()?;
        if body.query.is_some() && method == Method::GET {
            return Err("a `GET` has no body for the GraphQL `query`; leave `method` out".into());
        }
        let honoured_for = settings
            .idempotency
            .as_ref()
            .map(|idempotency| idempotency.honoured_for);
        let header = settings.idempotency.unwrap_or_default().header;
        let key_header =
            header_name(&header).map_err(|error| format!("at `idempotency.header`: {error}"))?;
        let endpoint = Endpoint::new(
            settings.url.clone(),
            settings.headers.clone(),
            &PLACEHOLDERS,
        )?
        .with_oauth(settings.oauth)?
        .with_basic(settings.basic)?;
        let lookup = settings
            .lookup
            .map(|lookup| HttpLookup::new(lookup, &settings.url, &endpoint, settings.headers))
            .transpose()
            .map_err(|error| format!("at `lookup`: {error}"))?;
        let terms = ConnectorTerms {
            timeout: checked_timeout(
                settings.timeout.unwrap_or(Span::seconds(10)),
                Span::minutes(5),
            )?,
            repeatable: settings.repeatable,
            metered: false,
            honoured_for,
            settle: lookup.as_ref().map(|lookup| lookup.settle),
            approval: settings.approval,
            limits: RateLimits::of_connector(settings.limits.as_ref(), settings.max_concurrent)?,
            fingerprint: fingerprint(config, &body.omitted),
        };
        body.inject
            .keys()
            .try_for_each(|injected| terms.limits.check_injection(injected))?;
        settings
            .sign
            .iter()
            .try_for_each(|sign| name::check("secret", &sign.secret))?;
        Ok(Self {
            signing_secret: settings.sign.map(|sign| endpoint.secret(&sign.secret)),
            method,
            endpoint,
            body,
            response_headers: ResponseHeaders::parse(settings.response_headers)?,
            key_header,
            lookup,
            classifier: settings.classify,
            max_concurrent: checked_concurrency(
                settings.max_concurrent.unwrap_or(DEFAULT_CONCURRENCY),
            )?,
            terms,
        })
    }
}

#[async_trait]
impl ConnectorDriver for HttpConnector {
    fn terms(&self) -> &ConnectorTerms {
        &self.terms
    }

    fn destinations(&self) -> Destinations {
        let mut destinations = Destinations::of(
            [&self.endpoint]
                .into_iter()
                .chain(self.lookup.as_ref().map(|lookup| &lookup.endpoint)),
        );
        destinations.secrets.extend(self.signing_secret.clone());
        destinations
    }

    fn max_concurrent(&self) -> usize {
        self.max_concurrent
    }

    async fn prepare<'a>(
        &'a self,
        context: AttemptContext<'a>,
    ) -> Result<Prepared<'a>, CheckResult> {
        let AttemptContext {
            id,
            payload,
            real_now,
            ..
        } = context;
        let tree = payload.tree();
        let values = context.values(&tree);
        let mut keyring = context.keyring();
        let (content_type, body) = self.body.write(payload, &tree, values)?;
        let mut request = self
            .endpoint
            .request(self.method.clone(), values, &mut keyring)
            .await?;
        // What could never be looked up must fail now, while it is certain that nothing was
        // applied.
        if let Some(lookup) = &self.lookup {
            lookup.check_request(context, values)?;
        }
        // Sent even where the provider is not known to honour it: it does no harm, and names the
        // effect.
        request.headers_mut().insert(
            &self.key_header,
            HeaderValue::try_from(&id.0)
                .map_err(|error| CheckResult::Unsendable(error.to_string()))?,
        );
        if self.method == Method::GET {
            request
                .headers_mut()
                .entry(CACHE_CONTROL)
                .or_insert(HeaderValue::from_static("no-cache"));
        } else {
            request
                .headers_mut()
                .entry(CONTENT_TYPE)
                .or_insert(HeaderValue::from_static(content_type));
            *request.body_mut() = Some(body.into());
        }
        if let Some(secret) = &self.signing_secret {
            sign(
                &mut request,
                &keyring.open(secret).map_err(CheckResult::Unavailable)?,
                id,
                real_now,
            )?;
        }
        let secrets = keyring.opened.clone();
        let send = move |SendOptions { timeout, .. }| async move {
            let is_keyed = self.terms.honoured_for.is_some();
            // With only a key, the doubt lasts through the resend, and the rules see to that.
            let is_resend = context.details.was_in_doubt && (!is_keyed || self.lookup.is_some());
            let sent = keyring.send(request, timeout).await;
            let outcome = self.classifier.outcome(
                sent,
                &Attempt {
                    payload: Payload::new(&tree),
                    is_keyed,
                    is_resend,
                    response_headers: &self.response_headers,
                },
            );
            renewing_access(outcome, &keyring).await
        };
        Ok(Prepared {
            secrets,
            ..Prepared::new(send)
        })
    }

    async fn look_up(&self, context: AttemptContext<'_>) -> Lookup {
        let Some(lookup) = &self.lookup else {
            return no_lookup();
        };
        let tree = context.payload.tree();
        let payload = &Payload::new(&tree);
        Search {
            lookup,
            classifier: &self.classifier,
            context,
            payload,
            timeout: self.terms.timeout,
        }
        .run()
        .await
    }
}

fn sign(
    request: &mut Request,
    secret: &SecretString,
    id: &EffectId,
    now: Time,
) -> Result<(), CheckResult> {
    let unusable = |why: String| CheckResult::Unavailable(Cause::NotConfigured.because(why));
    let timestamp = (now.millis() / 1000).to_string();
    let body = request
        .body()
        .and_then(|body| body.as_bytes())
        .unwrap_or_default();
    let signature =
        signature::sign(secret.expose_secret(), &id.0, &timestamp, body).map_err(unusable)?;
    for (name, value) in [
        ("webhook-id", id.to_string()),
        ("webhook-timestamp", timestamp),
        ("webhook-signature", signature),
    ] {
        request.headers_mut().insert(
            name,
            HeaderValue::try_from(value).map_err(|error| unusable(error.to_string()))?,
        );
    }
    Ok(())
}

fn method(name: &str) -> Result<Method, String> {
    let known = [
        Method::POST,
        Method::PUT,
        Method::PATCH,
        Method::DELETE,
        Method::GET,
    ];
    let unknown = || {
        format!(
            "at `method`: {} is none of POST, PUT, PATCH, DELETE and GET",
            quote(name)
        )
    };
    known
        .into_iter()
        .find(|method| method.as_str().eq_ignore_ascii_case(name))
        .ok_or_else(unknown)
}

/// Covers what decides the request's bytes and whether its key counts. Headers are left out, so
/// that credentials can be mended while an effect is in doubt.
fn fingerprint(config: &Json, omitted: &BTreeSet<String>) -> String {
    let tree = config.tree();
    let shape = [
        "/method",
        "/url",
        "/encoding",
        "/inject",
        "/idempotency/header",
    ]
    .map(|member| tree.at(member).map(Tree::canonical));
    let keyed = tree
        .at("/idempotency")
        .is_some_and(|idempotency| *idempotency != Tree::Null);
    let shape = Json::of(&(shape, keyed));
    // Only where they are used, since stored effects hold the fingerprints of connectors without.
    let query = tree.at("/query").and_then(Tree::scalar);
    let rewriting = (query.is_some() || !omitted.is_empty()).then(|| Json::of(&(query, omitted)));
    let parts = Vec::from_iter([&shape].into_iter().chain(&rewriting).map(Json::as_str));
    json::digest(&parts)[..16].to_owned()
}
