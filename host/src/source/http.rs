//! A source that is a GET: 200 is the record, 404 and 410 mean that there is none.

use std::collections::BTreeMap;

use async_trait::async_trait;
use reqwest::{
    Method, StatusCode,
    header::{ACCEPT, CACHE_CONTROL, HeaderValue},
};
use serde::{Deserialize, de::IgnoredAny};
use stateward_rules::{
    Cause, Fact, Json, Reason, Span,
    json::{self, Tree},
    name::quote,
};

use super::{Inquiry, Reader, short_version};
use crate::{
    egress::{Answer, Endpoint, Filling, OAuth},
    reach::{Reach, checked_timeout},
    template::Template,
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Settings {
    #[serde(rename = "kind")]
    _kind: IgnoredAny,
    url: Template,
    #[serde(default)]
    headers: BTreeMap<String, Template>,
    timeout: Option<Span>,
    version: Option<String>,
    oauth: Option<OAuth>,
}

pub struct HttpSource {
    endpoint: Endpoint,
    timeout: Span,
    version: Option<String>,
}

impl HttpSource {
    pub fn parse(config: &Json) -> Result<Self, String> {
        let settings: Settings = json::read(config)?;
        settings.version.iter().try_for_each(|pointer| json::check_pointer(pointer))?;
        Ok(Self {
            endpoint: Endpoint::new(settings.url, settings.headers, &["key", "secret", "workflow", "tenant"])?
                .with_oauth(settings.oauth)?,
            timeout: checked_timeout(settings.timeout.unwrap_or(Span::seconds(5)), Span::minutes(1))?,
            version: settings.version,
        })
    }

    /// `None` if there is no such record.
    pub(super) async fn get(&self, inquiry: Inquiry<'_>) -> Result<Option<Answer>, Reason> {
        let (Inquiry { config, workflow, key, .. }, mut keyring) = (inquiry, inquiry.keyring());
        let filling = Filling { tenant: &config.tenant, workflow, key, effect: None };
        let mut request = self
            .endpoint
            .request(Method::GET, filling, &mut keyring)
            .await
            .map_err(|why| why.into_reason(Cause::SourceUnavailable))?;
        request.headers_mut().entry(ACCEPT).or_insert(HeaderValue::from_static("application/json"));
        // A cache on the way would vouch for facts that have changed.
        request.headers_mut().entry(CACHE_CONTROL).or_insert(HeaderValue::from_static("no-cache"));
        let answer = keyring.send(request, self.timeout.into()).await;
        let answer = answer.map_err(|lost| Cause::SourceUnavailable.because(lost.into_detail()))?;
        match answer.status {
            StatusCode::NOT_FOUND | StatusCode::GONE => Ok(None),
            status if status.is_success() => Ok(Some(answer)),
            // Without the body: it may hold the record.
            status => Err(Cause::SourceUnavailable.because(format!("HTTP {}", status.as_u16()))),
        }
    }

    /// The record in an answer's body, and its version.
    pub(super) fn record(&self, body: Result<Option<Json>, String>) -> Result<(Tree, Option<String>), String> {
        let record = body?.ok_or("the answer is empty")?.tree();
        let version = |pointer: &String| {
            let version = record.at(pointer).and_then(Tree::scalar).map(short_version);
            version.ok_or_else(|| format!("the record has no version at {}", quote(pointer)))
        };
        let version = self.version.as_ref().map(version).transpose()?;
        Ok((record, version))
    }
}

#[async_trait]
impl Reader for HttpSource {
    fn reach(&self) -> Reach {
        Reach::of([&self.endpoint])
    }

    async fn read(&self, inquiry: Inquiry<'_>) -> Result<Fact, Reason> {
        let Some(answer) = self.get(inquiry).await? else { return Ok(Fact::default()) };
        let (record, version) = self.record(answer.json()).map_err(|why| Cause::SourceUnavailable.because(why))?;
        Ok(Fact { record: Some(record), version })
    }
}
