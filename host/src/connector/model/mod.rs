//! The connector that asks a language model. Its answer is only a proposal, so asking twice does no harm.

mod api;
mod echo;
mod failure;
mod prompt;
mod shape;

use std::collections::BTreeMap;

use async_trait::async_trait;
use reqwest::{
    Method,
    header::{CONTENT_TYPE, HeaderValue},
};
use serde::{Deserialize, de::IgnoredAny};
use stateward_rules::{
    ApprovalRule, Evidence, Finding, Json, Outcome, Profile, Span,
    json::{self, Tree},
};

use self::{
    api::{Api, Call},
    prompt::{Attachments, Question},
    shape::Format,
};
use super::{
    Courier, DEFAULT_CONCURRENCY, Errand, Prepared, WORDS, checked_concurrency, classify::Classifier, renewing_access,
};
use crate::{
    egress::{Answer, Endpoint, NoAnswer, OAuth},
    reach::{Reach, checked_timeout},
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
    approval: Option<ApprovalRule>,
    max_concurrent: Option<usize>,
}

pub struct ModelConnector {
    api: Api,
    endpoint: Endpoint,
    /// The members that every request has.
    template: Tree,
    structured_output: bool,
    classifier: Classifier,
    max_concurrent: usize,
    profile: Profile,
}

impl ModelConnector {
    pub fn parse(config: &Json) -> Result<Self, String> {
        let settings: Settings = json::read(config)?;
        settings.approval.iter().try_for_each(ApprovalRule::check)?;
        let (api, url) = (settings.api, Template::parse(&settings.api.full_url(&settings.url))?);
        Ok(Self {
            api,
            endpoint: Endpoint::new(url, settings.headers, &WORDS)?.with_oauth(settings.oauth)?,
            template: api.template(&settings.model, settings.max_tokens.map(u32::from), settings.parameters)?,
            structured_output: settings.structured_output.unwrap_or(true),
            classifier: settings.classify,
            max_concurrent: checked_concurrency(settings.max_concurrent.unwrap_or(DEFAULT_CONCURRENCY))?,
            profile: Profile {
                timeout: checked_timeout(settings.timeout.unwrap_or(Span::minutes(2)), Span::minutes(10))?,
                repeatable: true,
                metered: true,
                approval: settings.approval,
                ..Profile::default()
            },
        })
    }

    fn outcome(
        &self,
        sent: Result<Answer, NoAnswer>,
        errand: Errand<'_>,
        format: Option<&Format>,
        attachments: Attachments,
    ) -> Outcome {
        let answer = match sent {
            Ok(answer) => answer,
            Err(NoAnswer::NeverSent(detail)) => return Outcome::Retry { detail, after: None },
            Err(NoAnswer::MaybeSent(detail)) => return Outcome::Unknown { detail, after: None },
        };
        let detail = || echo::redacted(&api::complaint(&answer), &attachments.lines);
        if let Some(outcome) = failure::outcome(&self.classifier, &answer, detail) {
            return outcome;
        }
        match self.response(&answer, errand, format) {
            Ok(response) => Outcome::Applied {
                detail: "the model answered".into(),
                response: Some(answer.scrubber().json(response)),
                evidence: carried(&errand.brief.evidence, attachments.evidence),
            },
            Err(detail) => Outcome::Unusable { detail },
        }
    }

    /// Meters the answer, whatever it is worth. An error quotes none of it.
    fn response(&self, answer: &Answer, errand: Errand<'_>, format: Option<&Format>) -> Result<Json, String> {
        let body = answer.raw_json()?.ok_or("the answer is empty")?.tree();
        errand.brief.tokens.get_or_init(|| self.api.tokens(&body));
        let text = self.api.text(&body)?;
        format.map_or_else(|| Ok(Json::of(&text)), |format| format.read(&text, errand.config.limits.depth()))
    }
}

#[async_trait]
impl Courier for ModelConnector {
    fn profile(&self) -> &Profile {
        &self.profile
    }

    fn reach(&self) -> Reach {
        Reach::of([&self.endpoint])
    }

    fn max_concurrent(&self) -> usize {
        self.max_concurrent
    }

    fn takes_attachments(&self) -> bool {
        true
    }

    async fn prepare<'a>(&'a self, errand: Errand<'a>) -> Result<Prepared<'a>, Finding> {
        let question = Question::read(errand.payload).map_err(Finding::Unsendable)?;
        let (payload, mut keyring) = (errand.payload.tree(), errand.keyring());
        let mut request = match self.endpoint.request(Method::POST, errand.filling(&payload), &mut keyring).await {
            Ok(request) => request,
            Err(why) => return Prepared::unmade(why, keyring),
        };
        let attachments = Attachments::fetch(errand).await?;
        let format = errand.brief.output.as_ref().map(|schema| Format::new(schema, self.api, self.structured_output));
        let (system, user) = question.messages(&attachments, format.as_ref());
        let call = Call { system, user, schema: format.as_ref().and_then(Format::enforced) };
        let body = self.api.body(&self.template, call).map_err(Finding::Unsendable)?;
        *request.body_mut() = Some(body.to_string().into());
        request.headers_mut().entry(CONTENT_TYPE).or_insert(HeaderValue::from_static("application/json"));
        if self.api == Api::Anthropic {
            request.headers_mut().entry("anthropic-version").or_insert(HeaderValue::from_static("2023-06-01"));
        }
        let secrets = keyring.opened.clone();
        let send = move |timeout| async move {
            let outcome = self.outcome(keyring.send(request, timeout).await, errand, format.as_ref(), attachments);
            renewing_access(outcome, &keyring).await
        };
        Ok(Prepared { secrets, ..Prepared::new(send) })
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
