//! What a workflow's shadow has made of the live events.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use stateward_engine::operations::deploy::shadow_of;
use stateward_rules::{
    Json, Time,
    shadow::{Aspect, Difference, Side},
};

use super::workflow::tag_in;
use crate::{Result, Role, Tagged, Workflow};

/// A shadow, and how its decisions compare with those of the active version.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ShadowView {
    /// The number of its version.
    pub version: u32,
    /// That version's SHA-256.
    pub digest: String,
    /// The part of the events that it decides.
    pub share: f64,
    /// When it became the shadow.
    pub since: Time,
    /// How many events both versions have decided.
    pub steps: u64,
    /// How many of those they decided differently.
    pub differing: u64,
    /// How many events of its share it could not decide: it was too far behind, or a record that
    /// only it reads could not be had.
    pub skipped: u64,
    /// How many events of its share are in neither count: they wait for it, or waited on a host
    /// that has stopped.
    pub undecided: u64,
    /// How many steps differ in each of `state`, `data`, `effects`, `timers`, `refusals` and
    /// `faults`.
    pub differing_in: BTreeMap<String, u64>,
    /// By kind, how many effects each version has declared in those steps.
    pub effects: BTreeMap<String, DeclaredCount>,
    /// The last 50, newest first. They show instances' data, so they take the role `read`.
    pub differences: Vec<DifferenceView>,
    #[serde(skip)]
    tag: String,
}

/// It is its workflow's.
impl Tagged for ShadowView {
    fn etag(&self) -> String {
        self.tag.clone()
    }
}

/// How many effects of one kind each version has declared.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct DeclaredCount {
    /// The active version's.
    pub live: u64,
    /// The shadow's.
    pub shadow: u64,
}

/// One event that the two versions decided differently.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct DifferenceView {
    /// When the active version decided it.
    pub at: Time,
    /// The instance's key. It and all values are left out if there is no such instance, or if a
    /// person was erased before the shadow had decided the event.
    pub key: Option<String>,
    /// The event's id.
    pub event: Option<String>,
    /// The event's type.
    pub event_type: String,
    /// In what they differ, as in [`ShadowView::differing_in`].
    pub differs_in: Vec<String>,
    /// What the active version did.
    pub live: DecisionView,
    /// What the shadow would have done.
    pub shadow: DecisionView,
    /// The first 20 places that have different values.
    pub changes: Vec<ChangeView>,
}

/// What one version made of an event.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct DecisionView {
    /// `applied`, `refused`, `held` or `blocked`.
    pub outcome: String,
    /// The state after it.
    pub state: String,
    /// The kind of each effect that it declared.
    pub effects: Vec<String>,
    /// Why it did not apply the event.
    pub detail: Option<String>,
    /// What the guest printed before a fault.
    pub log: String,
}

/// A place that has different values. A value of over 1,000 bytes is cut, and given as text.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ChangeView {
    /// Such as `/state`, `/data/total`, `/timers/NAME` or `/effects/KIND/LABEL/payload/amount`.
    pub path: String,
    /// The active version's value, if it has one.
    pub live: Option<Json>,
    /// The shadow's value, if it has one.
    pub shadow: Option<Json>,
}

impl Workflow {
    /// Its shadow, which [`DeployOptions::shadow`](crate::DeployOptions::shadow) makes.
    pub async fn shadow(&self) -> Result<ShadowView> {
        let config = self.tenant.config().await?;
        let shadow = shadow_of(&config, &self.name)?;
        let store = self.tenant.engine.store();
        let (tally, mut differences) = store.shadow(&self.tenant.name, &self.name).await?;
        if !self.tenant.caller.may(Role::Read) {
            differences.clear();
        }
        let count = |aspect: &Aspect| tally.aspects.get(aspect.as_str()).copied().unwrap_or(0);
        let differing_in = Aspect::ALL.iter().map(|it| (it.to_string(), count(it)));
        let effects = tally.effects.iter();
        let effects =
            effects.map(|(kind, &(live, shadow))| (kind.clone(), DeclaredCount { live, shadow }));
        Ok(ShadowView {
            version: shadow.version,
            digest: shadow.digest.clone(),
            share: shadow.share,
            since: shadow.since,
            steps: tally.steps,
            differing: tally.differing,
            skipped: tally.skipped,
            undecided: tally.offered.saturating_sub(tally.steps + tally.skipped),
            differing_in: differing_in.collect(),
            effects: effects.collect(),
            differences: differences.into_iter().map(DifferenceView::of).collect(),
            tag: tag_in(&config, &self.name).unwrap_or_default(),
        })
    }
}

impl DifferenceView {
    fn of(difference: Difference) -> Self {
        let (key, event) = difference.subject.unzip();
        let changes = difference.changes.into_iter().map(|change| ChangeView {
            path: change.path,
            live: change.live,
            shadow: change.shadow,
        });
        Self {
            at: difference.at,
            key,
            event,
            event_type: difference.event_type,
            differs_in: difference.aspects.iter().map(Aspect::to_string).collect(),
            live: DecisionView::of(difference.live),
            shadow: DecisionView::of(difference.shadow),
            changes: changes.collect(),
        }
    }
}

impl DecisionView {
    fn of(side: Side) -> Self {
        Self {
            outcome: side.verdict.to_string(),
            state: side.state,
            effects: side.declared,
            detail: side.detail,
            log: side.log,
        }
    }
}
