//! What a job is asked to do, as the API takes it.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de};
use stateward_rules::{
    Json,
    json::{self, Tree},
};

/// A selection and one action on it, or else `erase_subject`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "an object")]
#[non_exhaustive]
pub struct JobRequest {
    /// The job's id, which makes the request safe to repeat. By default the host makes one.
    pub id: Option<String>,
    /// What to act on.
    pub select: Option<JobSelection>,
    /// Sends this event to each instance.
    pub send: Option<JobEvent>,
    /// Erases each instance.
    #[serde(deserialize_with = "switch")]
    #[schemars(with = "Switch<NoOptions>")]
    pub erase: bool,
    /// Retries each exception that can be retried.
    #[serde(deserialize_with = "switch")]
    #[schemars(with = "Switch<NoOptions>")]
    pub retry: bool,
    /// Does this to each unfinished task that it fits.
    pub settle: Option<Settlement>,
    /// Sends each failed effect again, through the gate.
    #[serde(deserialize_with = "switch")]
    #[schemars(with = "Switch<NoOptions>")]
    pub resend: bool,
    /// Terminates each instance that is not final.
    #[serde(deserialize_with = "switch_with")]
    #[schemars(with = "Option<Switch<JobTermination>>")]
    pub terminate: Option<JobTermination>,
    /// Erases all that is held about the person whom this names, in every workflow.
    #[serde(deserialize_with = "text_or_number")]
    pub erase_subject: Option<String>,
    /// Has an erasure go ahead even if an effect may have been applied.
    pub force: bool,
}

/// Which instances a job acts on, or whose tasks or failed effects.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "an object")]
#[non_exhaustive]
pub struct JobSelection {
    /// The workflow. Only a job on tasks or effects can do without one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workflow: Option<String>,
    /// Only instances in this state.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state: Option<String>,
    /// Only instances that are `active`, `blocked` or `final`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<String>,
    /// Only instances with these indexed values, such as `email` or `total.gte`.
    #[serde(rename = "where", skip_serializing_if = "BTreeMap::is_empty")]
    pub conditions: BTreeMap<String, Json>,
    /// Only tasks of this type: `approval`, `handoff` or `exception`.
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    pub task_type: Option<String>,
    /// Only exceptions, or effects, with this reason.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// Only effects on this connector, or tasks about them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub connector: Option<String>,
    /// Only effects of this kind, or tasks about them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<String>,
}

/// The event that a job sends.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "an object with a `type`")]
#[non_exhaustive]
pub struct JobEvent {
    /// Its type.
    #[serde(rename = "type")]
    pub event_type: String,
    /// Its data.
    #[serde(default)]
    pub data: Json,
    /// Its id, which is by default `job:` and the job's. An instance that has had it is skipped.
    pub id: Option<String>,
}

/// What a job does to each task.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "an object with an `action`")]
#[non_exhaustive]
pub struct Settlement {
    /// `assign`, `complete`, `deny`, `resolve`, `retry` or `skip`.
    pub action: String,
    /// For `assign`, who gets the tasks.
    pub owner: Option<String>,
    /// For `resolve`, whether the effects were applied.
    pub applied: Option<bool>,
    /// For `complete`, the answer.
    pub answer: Option<Json>,
}

/// How a job terminates each instance.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "`true` or an object")]
#[non_exhaustive]
pub struct JobTermination {
    /// Why, for the instances' histories.
    pub reason: Option<String>,
}

impl JobRequest {
    /// A request that only lacks its action.
    pub fn on(select: JobSelection) -> Self {
        Self {
            select: Some(select),
            ..Self::default()
        }
    }

    /// A request to erase a person.
    pub fn erase_subject(value: impl Into<String>, force: bool) -> Self {
        Self {
            erase_subject: Some(value.into()),
            force,
            ..Self::default()
        }
    }
}

impl JobSelection {
    /// All of a workflow's instances.
    pub fn workflow(name: impl Into<String>) -> Self {
        Self {
            workflow: Some(name.into()),
            ..Self::default()
        }
    }
}

impl JobEvent {
    /// An event under the job's own id.
    pub fn new(event_type: impl Into<String>, data: Json) -> Self {
        Self {
            event_type: event_type.into(),
            data,
            id: None,
        }
    }
}

impl Settlement {
    /// An action that has no arguments yet.
    pub fn new(action: impl Into<String>) -> Self {
        Self {
            action: action.into(),
            ..Self::default()
        }
    }
}

/// `true`, or an object with the action's options.
#[derive(JsonSchema)]
#[schemars(untagged, inline)]
#[expect(dead_code, reason = "it only describes what `switch_with` reads")]
enum Switch<T> {
    Plain(bool),
    With(T),
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "`true`")]
#[schemars(inline)]
struct NoOptions {}

fn switch_with<'de, D, T>(from: D) -> Result<Option<T>, D::Error>
where
    D: Deserializer<'de>,
    T: Default + de::DeserializeOwned,
{
    let given = Json::deserialize(from)?;
    match given.tree() {
        Tree::Null | Tree::Bool(false) => Ok(None),
        Tree::Bool(true) => Ok(Some(T::default())),
        Tree::Object(_) => json::read(&given).map(Some).map_err(de::Error::custom),
        _ => Err(de::Error::custom("write `true` to choose this action")),
    }
}

fn switch<'de, D: Deserializer<'de>>(from: D) -> Result<bool, D::Error> {
    Ok(switch_with::<D, NoOptions>(from)?.is_some())
}

fn text_or_number<'de, D: Deserializer<'de>>(from: D) -> Result<Option<String>, D::Error> {
    match Json::deserialize(from)?.tree() {
        Tree::Null => Ok(None),
        Tree::String(text) | Tree::Number(text) => Ok(Some(text)),
        _ => Err(de::Error::custom("a person is named by text or a number")),
    }
}
