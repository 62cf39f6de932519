//! The connector that asks a language model. Its answer is only a proposal, so asking twice does no
//! harm.

mod api;
mod echo;
mod failure;
mod fallback;
mod format;
mod ordered;
mod prompt;
mod shape;
mod strict;

use std::{collections::BTreeMap, time::Duration};

use async_trait::async_trait;
use reqwest::{
    Method, Request,
    header::{CONTENT_TYPE, HeaderValue},
};
use serde::{Deserialize, de::IgnoredAny};
use stateward_rules::{
    ApprovalRules, CheckResult, ConnectorTerms, Evidence, Json, Outcome, RateLimits, Span,
    json::{self, Tree},
};
use tokio::time::Instant;

use self::{
    api::{Api, CAP, Call, RENAMED_CAP},
    fallback::{Fallbacks, Variant},
    format::Format,
    prompt::{Attachments, Question},
};
use super::{
    AttemptContext, AttemptResult, ConnectorDriver, DEFAULT_CONCURRENCY, Prepared, SendOptions,
    checked_concurrency, classify::Classifier, context::PLACEHOLDERS, driver::renewing_access,
};
use crate::{
    destinations::Destinations,
    egress::{Answer, NoAnswer},
    endpoint::Endpoint,
    keyring::Keyring,
    oauth::OAuth,
    settings::checked_timeout,
    template::Template,
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Settings {
    #[serde(rename = "kind")]
    _kind: IgnoredAny,
    api: Api,
    url: String,
    model: String,
    #[serde(default)]
    headers: BTreeMap<String, Template>,
    oauth: Option<OAuth>,
    max_tokens: Option<std::num::NonZeroU32>,
    #[serde(default)]
    parameters: BTreeMap<String, Json>,
    structured_output: Option<bool>,
    timeout: Option<Span>,
    #[serde(default)]
    classify: Classifier,
    #[serde(default)]
    approval: ApprovalRules,
    max_concurrent: Option<usize>,
    limits: Option<Json>,
}

pub struct ModelConnector {
    api: Api,
    endpoint: Endpoint,
    /// The members that every request has.
    template: Tree,
    structured_output: bool,
    fallbacks: Fallbacks,
    classifier: Classifier,
    max_concurrent: usize,
    terms: ConnectorTerms,
}

/// What is asked in one attempt, in whichever form.
struct Prompt {
    system: String,
    user: String,
    format: Option<Format>,
}

impl Prompt {
    /// The `output` schema, if the provider is to enforce its shape.
    fn enforced_schema(&self) -> Option<&Json> {
        self.format.as_ref()?.schema_if_enforced()
    }
}

impl ModelConnector {
    pub fn parse(config: &Json) -> Result<Self, String> {
        let settings: Settings = json::read(config)?;
        settings.approval.check()?;
        let api = settings.api;
        let url = Template::parse(&settings.api.full_url(&settings.url))?;
        let endpoint =
            Endpoint::new(url, settings.headers, &PLACEHOLDERS)?.with_oauth(settings.oauth)?;
        let names_cap = |name: &String| name == CAP || name == RENAMED_CAP;
        let may_rename_cap = api == Api::OpenAi
            && settings.max_tokens.is_some()
            && !settings.parameters.keys().any(names_cap);
        Ok(Self {
            api,
            fallbacks: Fallbacks::new(may_rename_cap, endpoint.base.host_str()),
            endpoint,
            template: api.template(
                &settings.model,
                settings.max_tokens.map(u32::from),
                settings.parameters,
            )?,
            structured_output: settings.structured_output.unwrap_or(true),
            classifier: settings.classify,
            max_concurrent: checked_concurrency(
                settings.max_concurrent.unwrap_or(DEFAULT_CONCURRENCY),
            )?,
            terms: ConnectorTerms {
                timeout: checked_timeout(
                    settings.timeout.unwrap_or(Span::minutes(2)),
                    Span::minutes(10),
                )?,
                repeatable: true,
                metered: true,
                approval: settings.approval,
                limits: RateLimits::of_connector(
                    settings.limits.as_ref(),
                    settings.max_concurrent,
                )?,
                ..ConnectorTerms::default()
            },
        })
    }

    fn body(&self, prompt: &Prompt, variant: Variant) -> Result<String, String> {
        let format = prompt.format.as_ref().filter(|_| variant.has_schema);
        let call = Call {
            system: &prompt.system,
            user: &prompt.user,
            schema: format.and_then(Format::enforced),
            renames_cap: variant.renames_cap,
        };
        Ok(self.api.body(&self.template, call)?.to_string())
    }

    /// Sends `request`, which has the form `variant`, and then each fallback that a refusal calls
    /// for. There are at most two.
    async fn exchange(
        &self,
        mut request: Request,
        mut variant: Variant,
        prompt: &Prompt,
        keyring: &Keyring<'_>,
        timeout: Duration,
    ) -> Result<Answer, NoAnswer> {
        let deadline = Instant::now() + timeout;
        loop {
            let copy = request.try_clone();
            let left = deadline.saturating_duration_since(Instant::now());
            let answer = keyring.send(request, left).await?;
            if answer.status.is_success() {
                self.fallbacks.keep(variant, prompt.enforced_schema());
            }
            let (Some(next), Some(copy)) = (self.fallbacks.next(variant, &answer), copy) else {
                return Ok(answer);
            };
            variant = next;
            request = copy;
            let body = self.body(prompt, variant).map_err(NoAnswer::NeverSent)?;
            *request.body_mut() = Some(body.into());
        }
    }

    fn result(
        &self,
        sent: Result<Answer, NoAnswer>,
        context: AttemptContext<'_>,
        format: Option<&Format>,
        attachments: Attachments,
    ) -> AttemptResult {
        let answer = match sent {
            Ok(answer) => answer,
            Err(NoAnswer::NeverSent(detail)) => {
                return Outcome::Retry {
                    detail,
                    after: None,
                }
                .into();
            }
            Err(NoAnswer::MaybeSent(detail)) => {
                return Outcome::Unknown {
                    detail,
                    after: None,
                }
                .into();
            }
        };
        let body = answer
            .raw_json()
            .and_then(|body| Ok(body.ok_or("the answer is empty")?.tree()));
        // The answer is metered whatever it is worth.
        let tokens = body
            .as_ref()
            .map(|body| self.api.tokens(body))
            .unwrap_or_default();
        let detail = || echo::redacted(&api::error_message(&answer), &attachments.lines);
        if let Some(outcome) = failure::outcome(self.api, &self.classifier, &answer, detail) {
            return AttemptResult { outcome, tokens };
        }
        let outcome = match body.and_then(|body| self.response(&body, context, format)) {
            Ok(response) => Outcome::Applied {
                detail: "the model answered".into(),
                response: Some(answer.scrubber().json(response)),
                evidence: carried(&context.details.evidence, attachments.evidence),
            },
            Err(detail) => Outcome::Unusable { detail },
        };
        AttemptResult { outcome, tokens }
    }

    /// An error quotes none of the answer.
    fn response(
        &self,
        body: &Tree,
        context: AttemptContext<'_>,
        format: Option<&Format>,
    ) -> Result<Json, String> {
        let text = self.api.text(body)?;
        format.map_or_else(
            || Ok(Json::of(&text)),
            |format| format.read(&text, context.limits.depth()),
        )
    }
}

#[async_trait]
impl ConnectorDriver for ModelConnector {
    fn terms(&self) -> &ConnectorTerms {
        &self.terms
    }

    fn destinations(&self) -> Destinations {
        Destinations::of([&self.endpoint])
    }

    fn max_concurrent(&self) -> usize {
        self.max_concurrent
    }

    fn takes_attachments(&self) -> bool {
        true
    }

    async fn prepare<'a>(
        &'a self,
        context: AttemptContext<'a>,
    ) -> Result<Prepared<'a>, CheckResult> {
        let question = Question::read(context.payload).map_err(CheckResult::Unsendable)?;
        let payload = context.payload.tree();
        let mut keyring = context.keyring();
        let mut request = self
            .endpoint
            .request(Method::POST, context.values(&payload), &mut keyring)
            .await?;
        let attachments = Attachments::fetch(context).await?;
        let format = context
            .details
            .output
            .as_ref()
            .map(|schema| Format::new(schema, self.api, self.structured_output));
        let (system, user) = question.messages(&attachments, format.as_ref());
        let prompt = Prompt {
            system,
            user,
            format,
        };
        let variant = self.fallbacks.first(prompt.enforced_schema());
        let body = self
            .body(&prompt, variant)
            .map_err(CheckResult::Unsendable)?;
        *request.body_mut() = Some(body.into());
        request
            .headers_mut()
            .entry(CONTENT_TYPE)
            .or_insert(HeaderValue::from_static("application/json"));
        if self.api == Api::Anthropic {
            request
                .headers_mut()
                .entry("anthropic-version")
                .or_insert(HeaderValue::from_static("2023-06-01"));
        }
        let secrets = keyring.opened.clone();
        let send = move |SendOptions { timeout, .. }| async move {
            let sent = self
                .exchange(request, variant, &prompt, &keyring, timeout)
                .await;
            let AttemptResult { outcome, tokens } =
                self.result(sent, context, prompt.format.as_ref(), attachments);
            AttemptResult {
                outcome: renewing_access(outcome, &keyring).await,
                tokens,
            }
        };
        Ok(Prepared {
            secrets,
            ..Prepared::new(send)
        })
    }
}

/// An answer rests on what its step read, and on what the model was shown.
fn carried(bound_to: &[Evidence], attached: Vec<Evidence>) -> Vec<Evidence> {
    let mut all = bound_to.to_vec();
    for piece in attached {
        if !all.contains(&piece) {
            all.push(piece);
        }
    }
    all
}
