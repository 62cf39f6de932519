//! What an erasure has done. It outlives the person, so it holds no key.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How many instances or deliveries are listed. The counts include the rest.
pub const MOST_LISTED: usize = 100;

/// What erasing a person has done so far.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "ErasureReport")]
#[non_exhaustive]
pub struct Report {
    /// How many instances were erased, with their history, effects and tasks.
    pub instances: u64,
    /// How many contacts were erased. Each spelling of an address can have one.
    pub contacts: u64,
    /// How many queued or kept deliveries with the value were erased.
    pub deliveries: u64,
    /// How many other records had the value taken out.
    pub redacted: u64,
    /// How many instances were left as they are, because an effect is in doubt.
    pub held: u64,
    /// The first 100 of those.
    pub held_back: Vec<HeldBack>,
    /// What else still has the value, and is not the host's to change.
    pub remaining: Vec<Remaining>,
}

/// An instance that an effect in doubt kept from being erased.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct HeldBack {
    /// The instance's workflow.
    pub workflow: String,
    /// The effect's id.
    pub effect: String,
}

/// Records of one kind that still mention the person.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Remaining {
    /// A word such as `instance`, `event`, `effect`, `task`, `contact`, `note` or `configuration`.
    pub what: String,
    /// Their workflow, if they belong to instances.
    pub workflow: Option<String>,
    /// How many there are.
    pub count: u64,
}

impl Report {
    pub(super) fn add_remaining(&mut self, what: &str, workflow: Option<String>) {
        let is_same = |it: &&mut Remaining| it.what == what && it.workflow == workflow;
        match self.remaining.iter_mut().find(is_same) {
            Some(same) => same.count += 1,
            None => self.remaining.push(Remaining {
                what: what.to_owned(),
                workflow,
                count: 1,
            }),
        }
    }
}
