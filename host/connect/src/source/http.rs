//! A source that is a GET: 200 is the record, and 204 or the API's own 404 or 410 means that there
//! is none.

use std::{collections::BTreeMap, time::Duration};

use async_trait::async_trait;
use reqwest::{
    StatusCode,
    header::{ACCEPT, HeaderValue},
};
use serde::{Deserialize, de::IgnoredAny};
use stateward_rules::{
    Cause, Fact, Json, RateLimits, Reason, Span,
    json::{self, Tree},
    name::quote,
};
use url::Url;

use super::{ReadContext, SourceDriver, short_version};
use crate::{
    destinations::Destinations,
    egress::{Answer, Paging, ReadClass, ReadClassifier, Reading, Rules, check_age, is_partial},
    endpoint::{Basic, Endpoint, TemplateValues},
    keyring::Keyring,
    oauth::OAuth,
    settings::checked_timeout,
    template::{PlaceholderKind, Template},
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Settings {
    #[serde(rename = "kind")]
    _kind: IgnoredAny,
    url: Template,
    /// See [`crate::spelling::check_source`].
    #[serde(rename = "constant")]
    _constant: Option<bool>,
    #[serde(default)]
    headers: BTreeMap<String, Template>,
    timeout: Option<Span>,
    version: Option<String>,
    oauth: Option<OAuth>,
    basic: Option<Basic>,
    max_age: Option<Span>,
    #[serde(default)]
    classify: Rules<ReadClass>,
    paging: Option<Json>,
    limits: Option<Json>,
}

/// How much of a list a source reads.
#[derive(Clone, Copy, PartialEq)]
pub enum Pages {
    One,
    All,
}

pub struct HttpSource {
    endpoint: Endpoint,
    pub(super) timeout: Span,
    version: Option<String>,
    max_age: Span,
    classifier: ReadClassifier,
    pub(super) paging: Paging,
    limits: RateLimits,
}

impl HttpSource {
    pub fn parse(config: &Json, pages: Pages) -> Result<Self, String> {
        let settings: Settings = json::read(config)?;
        settings
            .version
            .iter()
            .try_for_each(|pointer| json::check_pointer(pointer))?;
        let paging = Paging::parse(settings.paging.as_ref())?;
        if pages == Pages::One && settings.paging.is_some() && !matches!(paging, Paging::None) {
            return Err(
                "an `http` source reads one page, so its `paging` can only be `none`".into(),
            );
        }
        Ok(Self {
            endpoint: Endpoint::new(
                settings.url,
                settings.headers,
                &[
                    PlaceholderKind::Key,
                    PlaceholderKind::Secret,
                    PlaceholderKind::Workflow,
                    PlaceholderKind::Tenant,
                ],
            )?
            .with_oauth(settings.oauth)?
            .with_basic(settings.basic)?,
            timeout: checked_timeout(
                settings.timeout.unwrap_or(Span::seconds(5)),
                Span::minutes(1),
            )?,
            version: settings.version,
            max_age: settings.max_age.unwrap_or_default(),
            classifier: ReadClassifier {
                rules: settings.classify,
                absent: &[204, 404, 410],
            },
            paging,
            limits: RateLimits::of_source(settings.limits.as_ref())?,
        })
    }

    /// Asks for the record, or for a later `page` of it. Returns the URL that was asked, and an
    /// answer that is fresh.
    pub(super) async fn get(
        &self,
        context: ReadContext<'_>,
        page: Option<Url>,
        timeout: Duration,
    ) -> Result<(Url, Answer), Reason> {
        let ReadContext {
            tenant,
            workflow,
            key,
            limits,
            egress,
            secrets,
        } = context;
        let values = TemplateValues {
            tenant,
            workflow,
            key,
            effect: None,
        };
        let mut keyring = Keyring::new(secrets, egress, limits);
        let request = self.endpoint.read_request(page, values, &mut keyring).await;
        let mut request = request.map_err(|why| why.into_reason(Cause::SourceUnavailable))?;
        request
            .headers_mut()
            .entry(ACCEPT)
            .or_insert(HeaderValue::from_static("application/json"));
        let url = request.url().clone();
        let answer = keyring
            .send(request, timeout)
            .await
            .map_err(|lost| unavailable(lost.into_detail()))?;
        check_age(&answer, self.max_age)
            .map_err(|why| unavailable(format!("{why}, or raise the source's `max_age`")))?;
        self.check_wait(&answer)?;
        Ok((url, answer))
    }

    /// Fails if the answer asks for a wait instead of giving the record.
    fn check_wait(&self, answer: &Answer) -> Result<(), Reason> {
        let Some(wait) = answer.retry_after() else {
            return Ok(());
        };
        self.record(answer).map(drop).map_err(|why| {
            let reason = unavailable(why).after(Some(wait));
            // Any other wait, as with a 202, is for this record alone.
            if answer.is_rate_limited() || answer.status == StatusCode::SERVICE_UNAVAILABLE {
                reason.paused()
            } else {
                reason
            }
        })
    }

    /// The record in an answer, not yet scrubbed; `None` if there is no such record.
    pub(super) fn record(&self, answer: &Answer) -> Result<Option<Tree>, String> {
        match self.classifier.read(answer)? {
            // Some APIs say "yes" with a 204, and `classify` has said so.
            Reading::Record { .. } if answer.status == StatusCode::NO_CONTENT => {
                Ok(Some(Tree::Object(BTreeMap::new())))
            }
            Reading::Record { body, .. } => {
                body.map(Some).ok_or_else(|| "the answer is empty".into())
            }
            Reading::Absent => Ok(None),
        }
    }

    pub(super) fn version(&self, record: &Tree) -> Result<Option<String>, String> {
        let version = |pointer: &String| {
            let version = record.at(pointer).and_then(Tree::scalar).map(short_version);
            version.ok_or_else(|| format!("the record has no version at {}", quote(pointer)))
        };
        self.version.as_ref().map(version).transpose()
    }
}

#[async_trait]
impl SourceDriver for HttpSource {
    fn destinations(&self) -> Destinations {
        Destinations::of([&self.endpoint])
    }

    fn limits(&self) -> Option<&RateLimits> {
        Some(&self.limits)
    }

    fn timeout(&self) -> Span {
        self.timeout
    }

    async fn read(&self, context: ReadContext<'_>) -> Result<Fact, Reason> {
        let (_, answer) = self.get(context, None, self.timeout.into()).await?;
        let Some(record) = self.record(&answer).map_err(unavailable)? else {
            return Ok(Fact::default());
        };
        if !matches!(self.paging, Paging::None) && is_partial(&answer, &record) {
            return Err(unavailable(
                "the answer is one page of several; narrow the `url`, or set `paging` to `none` \
                 if that page is enough",
            ));
        }
        let record = answer.scrubber().tree(&record);
        Ok(Fact {
            version: self.version(&record).map_err(unavailable)?,
            record: Some(record),
        })
    }
}

pub(super) fn unavailable(why: impl AsRef<str>) -> Reason {
    Cause::SourceUnavailable.because(why)
}
