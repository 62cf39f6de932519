//! Every HTTP request that leaves the host. It reaches only allowed addresses, follows no redirect, uses no
//! proxy, is never repeated behind our back, and its answer is bounded and scrubbed.

mod address;
mod endpoint;
mod oauth;

use std::{error::Error as _, sync::OnceLock, time::Duration};

pub use address::Policy;
pub(crate) use endpoint::{Endpoint, Filling, Unfilled, header_name};
pub use oauth::{Access, OAuth};
use opentelemetry::Context;
use reqwest::{
    Client, Request, StatusCode,
    header::{HeaderMap, HeaderValue},
};
use stateward_rules::{Json, Limits, Span, name::clip};

use crate::{observe::trace, vault::Scrubber};

/// A connection that is not made in time must fail as such, before the request's own timeout calls it
/// unknown. The limit belongs to the client, so there is a client for each of these.
const CONNECT_TIMEOUTS: [Duration; 4] =
    [Duration::from_millis(80), Duration::from_millis(800), Duration::from_secs(4), Duration::from_secs(8)];
/// Shorter than common servers keep a connection, since one that they close as we send is an unknown outcome.
const IDLE_TIMEOUT: Duration = Duration::from_millis(1800);

const MOST_ACCESS_TOKENS: u64 = 10_000;

pub struct Egress {
    pub policy: Policy,
    accesses: oauth::Accesses,
    clients: [OnceLock<Result<Client, String>>; CONNECT_TIMEOUTS.len()],
}

/// A request that got no status line.
pub enum NoAnswer {
    NeverSent(String),
    MaybeSent(String),
}

pub struct Answer {
    pub status: StatusCode,
    pub headers: HeaderMap,
    /// It refused an access token that we had kept, so the request may work with the next.
    pub token_was_stale: bool,
    /// The whole body, or why it could not be had.
    body: Result<Vec<u8>, String>,
    depth: usize,
    scrubber: Scrubber,
}

impl Egress {
    pub fn new(policy: Policy) -> Self {
        // Fails only if the embedding program has chosen a provider, which then serves us too.
        #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds without a large C library")]
        rustls::crypto::ring::default_provider().install_default().ok();
        Self { policy, accesses: oauth::Accesses::new(MOST_ACCESS_TOKENS), clients: Default::default() }
    }

    /// Sends `request` once. `timeout` covers everything up to the last byte of the answer.
    pub async fn send(
        &self,
        mut request: Request,
        timeout: Duration,
        limits: &Limits,
        scrubber: Scrubber,
    ) -> Result<Answer, NoAnswer> {
        self.policy.check_literal(request.url()).map_err(NoAnswer::NeverSent)?;
        *request.timeout_mut() = Some(timeout);
        if let Some(Ok(parent)) = trace::traceparent(&Context::current()).map(HeaderValue::try_from) {
            request.headers_mut().entry(trace::HEADER).or_insert(parent);
        }
        let mut response =
            self.client(timeout).map_err(NoAnswer::NeverSent)?.execute(request).await.map_err(|error| {
                let (never_sent, cause) = (error.is_connect() || error.is_builder(), scrubber.text(&cause(error)));
                if never_sent {
                    NoAnswer::NeverSent(format!("could not connect: {cause}"))
                } else {
                    NoAnswer::MaybeSent(format!("no answer: {cause}"))
                }
            })?;
        let body = read_body(&mut response, limits.answer_bytes).await.map_err(|cause| scrubber.text(&cause));
        Ok(Answer {
            status: response.status(),
            headers: std::mem::take(response.headers_mut()),
            token_was_stale: false,
            body,
            depth: limits.depth(),
            scrubber,
        })
    }

    fn client(&self, timeout: Duration) -> Result<&Client, String> {
        let position = CONNECT_TIMEOUTS.iter().rposition(|connect| *connect < timeout).unwrap_or(0);
        let builder = || {
            Client::builder()
                .no_proxy()
                .redirect(reqwest::redirect::Policy::none())
                .retry(reqwest::retry::never())
                .dns_resolver(self.policy.clone())
                .connect_timeout(CONNECT_TIMEOUTS[position])
                .pool_idle_timeout(IDLE_TIMEOUT)
                .user_agent(concat!("stateward/", env!("CARGO_PKG_VERSION")))
        };
        // A machine without root certificates can still speak plain HTTP.
        let build = || builder().build().or_else(|_| builder().tls_certs_only([]).build()).map_err(cause);
        self.clients[position].get_or_init(build).as_ref().map_err(Clone::clone)
    }
}

impl NoAnswer {
    pub fn into_detail(self) -> String {
        let (Self::NeverSent(detail) | Self::MaybeSent(detail)) = self;
        detail
    }
}

impl Answer {
    /// The body, without any secret of the request's; `None` if it is empty. An error quotes none of it.
    pub fn json(&self) -> Result<Option<Json>, String> {
        self.raw_json().map(|json| json.map(|json| self.scrubber.json(json)))
    }

    /// The body as it came, for comparing with what we sent. It must not be stored or shown.
    pub fn raw_json(&self) -> Result<Option<Json>, String> {
        let text = std::str::from_utf8(self.body.as_ref()?).map_err(|_| "the answer is not UTF-8 text")?;
        let parse = || {
            Json::parse(text, self.depth)
                .map_err(|error| self.scrubber.text(&format!("the answer is not JSON: {error}")))
        };
        if text.trim().is_empty() { Ok(None) } else { parse().map(Some) }
    }

    /// Takes the request's secrets out of something that was decoded from the body.
    pub fn scrubber(&self) -> &Scrubber {
        &self.scrubber
    }

    pub fn size(&self) -> usize {
        self.body.as_ref().map_or(0, Vec::len)
    }

    /// The status and the start of the body, to tell a person why something failed.
    pub fn summary(&self) -> String {
        let text = match (self.json(), &self.body) {
            (Ok(Some(json)), _) => json.to_string(),
            (_, Ok(body)) => self.scrubber.text(&String::from_utf8_lossy(body)),
            (_, Err(why)) => why.clone(),
        };
        match clip(&text, 240).split_whitespace().collect::<Vec<_>>().join(" ") {
            nothing if nothing.is_empty() => format!("HTTP {}", self.status.as_u16()),
            start => format!("HTTP {}: {start}", self.status.as_u16()),
        }
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok().map(str::trim)
    }

    /// The wait that `Retry-After` asks for, in seconds or as a date. Nonsense asks for none.
    pub fn retry_after(&self) -> Option<Span> {
        let value = self.header("retry-after").filter(|value| !value.is_empty())?;
        if value.bytes().all(|byte| byte.is_ascii_digit()) {
            return Some(value.parse().map_or(Span::MAX, Span::seconds));
        }
        httpdate::parse_http_date(value).ok()?.duration_since(std::time::SystemTime::now()).ok().map(Span::from)
    }
}

async fn read_body(response: &mut reqwest::Response, most: u64) -> Result<Vec<u8>, String> {
    let too_large = || format!("the answer is larger than the limit of {most} bytes (`answer_bytes`)");
    if response.content_length().is_some_and(|length| length > most) {
        return Err(too_large());
    }
    let mut body = Vec::new();
    while let Some(chunk) =
        response.chunk().await.map_err(|error| format!("the answer was cut off: {}", cause(error)))?
    {
        if (body.len() + chunk.len()) as u64 > most {
            return Err(too_large());
        }
        body.extend(chunk);
    }
    Ok(body)
}

/// The innermost cause, without the URL, which may hold a secret or a guest's data.
fn cause(error: reqwest::Error) -> String {
    if error.is_timeout() {
        return "timed out".into();
    }
    let error = error.without_url();
    std::iter::successors(error.source(), |inner| (*inner).source())
        .last()
        .map_or_else(|| error.to_string(), ToString::to_string)
}
