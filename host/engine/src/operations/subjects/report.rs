//! What an erasure has done. It outlives the person, so it never names them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use stateward_store::subjects::Mention;

/// How many instances or deliveries are listed. The counts include the rest.
pub const MOST_LISTED: usize = 100;
const MOST_EXAMPLES: usize = 10;

/// What erasing a person has done so far.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "ErasureReport")]
#[non_exhaustive]
pub struct Report {
    /// How many instances were erased, with their history, effects and tasks.
    pub instances: u64,
    /// How many contacts were erased. Each spelling of an address can have one.
    pub contacts: u64,
    /// How many people were removed from the tenant's directory.
    #[serde(default)]
    pub people: u64,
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
    /// Up to 10 of their instances' keys, or else of their names, with `[erased]` for the value.
    pub examples: Vec<String>,
}

impl Report {
    pub(super) fn add_remaining(
        &mut self,
        Mention {
            noun,
            workflow,
            name,
        }: Mention,
    ) {
        let is_same = |it: &Remaining| it.what == noun && it.workflow == workflow;
        let at = self.remaining.iter().position(is_same).unwrap_or_else(|| {
            self.remaining.push(Remaining {
                what: noun.to_owned(),
                workflow: workflow.clone(),
                count: 0,
                examples: Vec::new(),
            });
            self.remaining.len() - 1
        });
        let Remaining {
            count, examples, ..
        } = &mut self.remaining[at];
        *count += 1;
        if examples.len() < MOST_EXAMPLES && !name.is_empty() && !examples.contains(&name) {
            examples.push(name);
        }
    }
}
