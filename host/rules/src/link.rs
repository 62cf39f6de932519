//! The link between a parent's effect on `host:child` and the run that it waits for, as each side
//! stores it, and the messages between the two.

use std::{collections::BTreeMap, fmt};

use serde::{Deserialize, Serialize};

use crate::{
    CHILD, EffectId, Json, Message, Provenance, Reason, RunNumber, is_default, json, macros::words,
    name,
};

/// How many parents can wait for one instance at once.
pub const MOST_PARENTS: usize = 100;

/// The parent's side of a link.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ChildLink {
    pub workflow: String,
    pub key: String,
    /// Whether the child is known to have accepted the event.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_started: bool,
}

impl ChildLink {
    /// `None` for another connector, and for a payload that can name no instance.
    pub(crate) fn declared(connector: &str, payload: &Json) -> Option<Self> {
        if connector != CHILD {
            return None;
        }
        let Message { workflow, key, .. } = json::read(payload).ok()?;
        name::check("workflow", &workflow).ok()?;
        name::check_instance_key(&key).ok()?;
        Some(Self {
            workflow,
            key,
            is_started: false,
        })
    }
}

/// The child's side of a link. It holds no key, so that erasing the parent leaves none behind: the
/// effect's id leads to the parent for as long as that exists.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ParentLink {
    pub effect: EffectId,
    pub workflow: String,
    /// The run that took the parent's event, or that it is queued in.
    #[serde(default, skip_serializing_if = "is_default")]
    pub run: RunNumber,
    pub stage: LinkStage,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LinkStage {
    /// The parent's event is queued or held.
    Queued,
    Running,
    /// The run is final, and the parent has yet to hear of it.
    Finished,
    /// The event was queued and then not applied, or the run was terminated. The parent has yet to
    /// hear of it.
    Refused(Reason),
    /// The parent has its report, or has cancelled.
    Settled,
}

/// An instance's links to its parents, oldest first.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Parents {
    pub(crate) links: Vec<ParentLink>,
    /// `{"state", "data"}` of each run that has yet to report. A new run may begin before it has.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) results: BTreeMap<RunNumber, Json>,
}

impl Parents {
    pub fn links(&self) -> &[ParentLink] {
        &self.links
    }

    pub fn stage(&self, effect: &EffectId) -> Option<&LinkStage> {
        Some(&self.link(effect)?.stage)
    }

    /// The links whose parents have neither a report nor cancelled.
    pub fn unsettled(&self) -> impl Iterator<Item = &ParentLink> {
        self.links
            .iter()
            .filter(|link| link.stage != LinkStage::Settled)
    }

    /// What the parent that declared `effect` has yet to hear.
    pub fn report(&self, effect: &EffectId) -> Option<Report> {
        let link = self.link(effect)?;
        match &link.stage {
            LinkStage::Finished => self.results.get(&link.run).cloned().map(Report::Finished),
            LinkStage::Refused(reason) => Some(Report::Refused(reason.clone())),
            LinkStage::Queued | LinkStage::Running | LinkStage::Settled => None,
        }
    }

    fn link(&self, effect: &EffectId) -> Option<&ParentLink> {
        self.links.iter().find(|link| link.effect == *effect)
    }

    /// Adds or replaces a link. Settled ones stay for people to follow, until their room is needed.
    pub(crate) fn set(&mut self, link: ParentLink) {
        if let Some(old) = self.links.iter_mut().find(|old| old.effect == link.effect) {
            *old = link;
            return;
        }
        let is_settled = |old: &ParentLink| old.stage == LinkStage::Settled;
        if self.links.len() >= MOST_PARENTS
            && let Some(oldest) = self.links.iter().position(is_settled)
        {
            self.links.remove(oldest);
        }
        self.links.push(link);
    }

    pub(crate) fn settle(&mut self, effect: &EffectId) {
        for link in self.links.iter_mut().filter(|link| link.effect == *effect) {
            link.stage = LinkStage::Settled;
        }
        let links = &self.links;
        self.results.retain(|run, _| {
            links
                .iter()
                .any(|link| link.run == *run && link.stage == LinkStage::Finished)
        });
    }
}

/// How a link ends, as the parent hears of it.
#[derive(Clone, Debug, PartialEq)]
pub enum Report {
    /// The child is final. This is `{"state", "data"}`.
    Finished(Json),
    /// The child queued the event and then did not apply it, or was terminated.
    Refused(Reason),
    Erased,
}

impl Report {
    pub fn finished(state: &str, data: &Json) -> Self {
        Self::Finished(result(state, data))
    }
}

pub(crate) fn result(state: &str, data: &Json) -> Json {
    #[derive(Serialize)]
    struct Finished<'a> {
        state: &'a str,
        data: &'a Json,
    }
    Json::of(&Finished { state, data })
}

/// The data of `host:cancelled`, and what that event inherits.
#[derive(Clone, Debug, Serialize)]
pub struct Cancellation {
    pub workflow: String,
    /// Empty if the parent was erased.
    pub key: String,
    pub effect: EffectId,
    pub reason: String,
    #[serde(skip)]
    pub provenance: Provenance,
    #[serde(skip)]
    pub trace: Option<String>,
}

words! {
    LinkMessageKind {
        /// A child has a report for its parent.
        Report = "report",
        /// A parent has a cancellation for its child.
        Cancel = "cancel",
        /// A child has lost its parent.
        ParentErased = "parent_erased",
        /// A parent has lost its child.
        ChildErased = "child_erased",
    }
}

/// Something that an instance must still do about a link. It commits with its cause, and stays on
/// the agenda until it is done. Doing it twice is harmless.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct LinkMessage {
    pub kind: LinkMessageKind,
    pub effect: EffectId,
}

impl LinkMessage {
    /// Reads what `Display` wrote.
    pub fn parse(text: &str) -> Option<Self> {
        let (word, effect) = text.split_once(':')?;
        let mut kinds = LinkMessageKind::ALL.iter();
        Some(Self {
            kind: *kinds.find(|kind| kind.as_str() == word)?,
            effect: EffectId(effect.to_owned()),
        })
    }
}

impl fmt::Display for LinkMessage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.kind, self.effect)
    }
}
