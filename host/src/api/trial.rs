//! Tests of a connector or a source: the request that would go out, and how an answer is read.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use stateward_base::Address;
use stateward_connect::{
    connector::{self, EffectDetails},
    destinations::Destinations,
    preview::{Outgoing, Preview, Sample, SampleEffect},
    source,
};
use stateward_engine::catalog::Config;
use stateward_rules::{
    CheckResult, Definition, EffectId, Fact, Json, Lookup, Outcome, Reason, Span,
    name::{self, quote},
};
use stateward_store::{Kind, decode};

use crate::{Error, Result, Tenant};

/// What stands for a key, a workflow or an effect's id that was not given.
const UNNAMED: &str = "test";

/// An effect to try a connector with. Every member is optional.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "an object with `payload`")]
#[non_exhaustive]
pub struct ConnectorTest {
    /// The effect's payload; `{}` by default.
    pub payload: Option<Json>,
    /// The workflow whose grants count; by default one that uses the connector.
    pub workflow: Option<String>,
    /// The instance's key.
    pub key: Option<String>,
    /// The effect's id.
    pub effect: Option<String>,
    /// Try the lookup instead of the attempt.
    pub lookup: bool,
    /// An answer to read as if the provider had given it.
    pub answer: Option<SampleAnswer>,
}

/// A read to try a source with.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "an object with `key`")]
#[non_exhaustive]
pub struct SourceTest {
    /// The key to read.
    pub key: String,
    /// The workflow whose grants count; by default one that uses the source.
    pub workflow: Option<String>,
    /// An answer to read. Without one, the source itself is asked.
    pub answer: Option<SampleAnswer>,
}

/// What a provider might answer.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "an object with `body`")]
#[non_exhaustive]
pub struct SampleAnswer {
    /// 200 by default.
    pub status: Option<u16>,
    /// Its headers, by name.
    pub headers: BTreeMap<String, String>,
    /// Its body, as text.
    pub body: String,
}

/// What a test showed.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct TestView {
    /// The request, and the one for the next page if the answer leads to one.
    pub requests: Vec<RequestView>,
    /// The status and the start of a source's own answer, if that was not a record.
    pub answer: Option<String>,
    /// How the answer was read, if there was one.
    pub reading: Option<ReadingView>,
    /// What would keep the request from being sent.
    pub warnings: Vec<String>,
}

/// A request as it would go out, with each secret's name in place of its value.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct RequestView {
    /// Such as `POST`, or `SMTP` for a mail.
    pub method: String,
    /// Where it goes.
    pub url: String,
    /// Its headers, by name.
    pub headers: BTreeMap<String, String>,
    /// Its body, or a whole mail.
    pub body: Option<String>,
}

/// What the host makes of an answer.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ReadingView {
    /// `applied`, `retry`, `failed`, `unauthorized`, `forbidden`, `unusable` or `unknown` for an
    /// attempt. `applied`, `failed`, `needs_human`, `absent` or `unknown` for a lookup. `record`,
    /// `absent` or `unknown` for a read.
    pub class: String,
    /// Why.
    pub detail: Option<String>,
    /// What the workflow would get: the effect's response, or the record.
    pub value: Option<Json>,
    /// The record's version.
    pub version: Option<String>,
    /// How long the answer asks the host to wait.
    pub wait: Option<Span>,
}

impl Tenant {
    /// Shows what one of the tenant's own connectors would send. Nothing is sent.
    pub async fn test_connector(&self, name: &str, test: &ConnectorTest) -> Result<TestView> {
        let config = self.config().await?;
        let connector = &*own(&config, Kind::Connector, name, connector::parse)?;
        let kind_in = |definition: &Definition| {
            let mut kinds = definition.effects.values();
            kinds.find(|kind| kind.connector == name).cloned()
        };
        let destinations = connector.destinations();
        let workflow = acting_workflow(&config, &test.workflow, &destinations, |definition| {
            kind_in(definition).is_some()
        })?;
        let address = address(&config, &workflow, test.key.as_deref().unwrap_or(UNNAMED))?;
        let id = test.effect.as_deref().unwrap_or(UNNAMED);
        name::check_key("effect's id", id).map_err(Error::invalid)?;
        let deployed = config.workflows.get(&workflow);
        let kind = deployed.and_then(|deployed| kind_in(&deployed.active.definition));
        let payload = test.payload.as_ref().map_or("{}", Json::as_str);
        let payload = Json::parse(payload, config.limits.depth())
            .map_err(|error| Error::invalid(format!("the payload cannot be used: {error}")))?;
        let effect = SampleEffect {
            id: EffectId(id.to_owned()),
            payload: &payload,
            details: EffectDetails {
                output: kind.and_then(|kind| kind.output),
                ..EffectDetails::default()
            },
            now: self.engine.clock().real_now(),
        };

        let preview = self.preview(&config, &address, test.answer.as_ref())?;
        let reading = if !test.lookup {
            let outcome = preview.attempt(connector, &effect).await;
            outcome.map_err(unsendable)?.map(ReadingView::of_attempt)
        } else if connector.terms().settle.is_some() {
            let found = preview.look_up(connector, &effect).await;
            Some(ReadingView::of_lookup(found))
        } else {
            let lacks = format!("the connector {} has no `lookup`", quote(name));
            return Err(Error::invalid(lacks));
        };
        if test.answer.is_some() && reading.is_none() {
            return Err(Error::invalid(
                "only a connector that speaks HTTP can be given an answer; leave it out",
            ));
        }
        let requests = requests(preview);
        Ok(TestView {
            // Without a request, it says why none could be made.
            reading: reading.filter(|_| test.answer.is_some() || requests.is_empty()),
            requests,
            answer: None,
            warnings: missing_secrets(&config, &workflow, &destinations),
        })
    }

    /// Shows what one of the tenant's own sources asks for, and how it reads the answer.
    pub async fn test_source(&self, name: &str, test: &SourceTest) -> Result<TestView> {
        let config = self.config().await?;
        let source = &*own(&config, Kind::Source, name, source::parse)?;
        let destinations = source.destinations();
        let workflow = acting_workflow(&config, &test.workflow, &destinations, |definition| {
            definition.sources.iter().any(|declared| declared == name)
        })?;
        let address = address(&config, &workflow, &test.key)?;

        let preview = self.preview(&config, &address, test.answer.as_ref())?;
        let mut fact = preview.read(source).await;
        let egress = self.engine.egress().recording();
        if test.answer.is_none() {
            // It shows a record to a person, where a step shows it only to the guest.
            let entry = self.audit_entry("test", Kind::Source.path(name), String::new());
            let store = self.engine.store();
            store.record_audit(&config.tenant, &entry).await?;
            let sources = &self.engine.sources;
            fact = sources
                .test(&egress, &config, &workflow, name, &test.key)
                .await;
        }
        let is_record = fact.as_ref().is_ok_and(|fact| fact.record.is_some());
        Ok(TestView {
            requests: requests(preview),
            answer: egress.into_last_answer().filter(|_| !is_record),
            reading: Some(ReadingView::of_read(fact)),
            warnings: missing_secrets(&config, &workflow, &destinations),
        })
    }

    fn preview<'a>(
        &self,
        config: &'a Config,
        address: &'a Address,
        answer: Option<&SampleAnswer>,
    ) -> Result<Preview<'a>> {
        let sample = |answer: &SampleAnswer| {
            Sample::new(answer.status.unwrap_or(200), &answer.headers, &answer.body)
        };
        let answer = answer.map(sample).transpose().map_err(Error::invalid)?;
        let policy = &self.engine.egress().policy;
        Ok(Preview::new(address, &config.limits, policy, answer))
    }
}

/// A tenant must not see the requests of the operator's resources. The driver is a new one, since
/// one in use must not learn from a made-up answer.
fn own<T>(
    config: &Config,
    kind: Kind,
    name: &str,
    parse: fn(&Json) -> Result<T, String>,
) -> Result<T> {
    let record = config.record(kind, name);
    let record = record.ok_or_else(|| Error::not_found(kind.as_str(), name))?;
    // A resource of the operator's may have taken its place since.
    config.admit(kind, name)?;
    parse(&decode(record)?).map_err(Error::invalid)
}

fn acting_workflow(
    config: &Config,
    given: &Option<String>,
    destinations: &Destinations,
    uses: impl Fn(&Definition) -> bool,
) -> Result<String> {
    let mut workflows = config.workflows.iter();
    let user = workflows.find(|(_, deployed)| uses(&deployed.active.definition));
    // A resource is often set up before its workflow is deployed.
    let grantee = destinations
        .secrets
        .iter()
        .filter_map(|used| config.secrets.get(&used.name))
        .flat_map(|secret| &secret.workflows)
        .find(|workflow| *workflow != "*");
    let chosen = given.as_ref().or(user.map(|(name, _)| name)).or(grantee);
    let chosen = chosen.map_or(UNNAMED, String::as_str);
    name::check("workflow", chosen).map_err(Error::invalid)?;
    Ok(chosen.to_owned())
}

fn address(config: &Config, workflow: &str, key: &str) -> Result<Address> {
    name::check_key("key", key).map_err(Error::invalid)?;
    Ok(Address::new(config.tenant.clone(), workflow, key))
}

fn missing_secrets(config: &Config, workflow: &str, destinations: &Destinations) -> Vec<String> {
    let secrets = destinations.secrets.iter();
    let missing = secrets.filter_map(|used| config.granted(workflow, used).err());
    let mut warnings: Vec<_> = missing
        .map(|reason| format!("as the workflow {}: {}", quote(workflow), reason.detail))
        .collect();
    warnings.sort();
    warnings.dedup();
    warnings
}

fn unsendable(why: CheckResult) -> Error {
    let detail = match why {
        CheckResult::Unavailable(reason) => reason.detail,
        CheckResult::Unsendable(detail)
        | CheckResult::CalledOff(detail)
        | CheckResult::OverLimit(detail) => detail,
        CheckResult::Excess(excess) => excess.detail,
        CheckResult::Holds | CheckResult::Changed(_) => "its evidence has changed".into(),
    };
    Error::invalid(format!("no request can be made of this effect: {detail}"))
}

fn requests(preview: Preview<'_>) -> Vec<RequestView> {
    let view = |request: Outgoing| RequestView {
        method: request.method,
        url: request.url,
        headers: request.headers,
        body: request.body,
    };
    preview.into_requests().into_iter().map(view).collect()
}

impl ReadingView {
    fn new(class: &str, detail: Option<String>, value: Option<Json>) -> Self {
        Self {
            class: class.into(),
            detail,
            value,
            ..Self::default()
        }
    }

    fn waiting(class: &str, detail: String, wait: Option<Span>) -> Self {
        Self {
            wait,
            ..Self::new(class, Some(detail), None)
        }
    }

    fn of_attempt(outcome: Outcome) -> Self {
        match outcome {
            Outcome::Applied {
                detail, response, ..
            } => Self::new("applied", Some(detail), response),
            Outcome::Failed { detail, response } => Self::new("failed", Some(detail), response),
            Outcome::Forbidden { detail, response } => {
                Self::new("forbidden", Some(detail), response)
            }
            Outcome::Retry { detail, after } => Self::waiting("retry", detail, after),
            Outcome::Unknown { detail, after } => Self::waiting("unknown", detail, after),
            Outcome::Unsettled { detail } => Self::waiting("unknown", detail, None),
            Outcome::Unauthorized { detail } => Self::waiting("unauthorized", detail, None),
            Outcome::Unusable { detail } => Self::waiting("unusable", detail, None),
        }
    }

    fn of_lookup(lookup: Lookup) -> Self {
        match lookup {
            Lookup::Found(response) => Self::new("applied", None, response),
            Lookup::Rejected { detail, response } => Self::new("failed", Some(detail), response),
            Lookup::Unclear(detail) => Self::new("needs_human", Some(detail), None),
            Lookup::Absent => Self::new("absent", None, None),
            Lookup::Unavailable(reason) => {
                Self::waiting("unknown", reason.detail, reason.retry_after)
            }
        }
    }

    fn of_read(fact: Result<Fact, Reason>) -> Self {
        match fact {
            Ok(Fact {
                record: Some(record),
                version,
            }) => Self {
                version,
                ..Self::new("record", None, Some(record.json()))
            },
            Ok(_) => Self::new("absent", None, None),
            Err(reason) => Self::waiting("unknown", reason.detail, reason.retry_after),
        }
    }
}
