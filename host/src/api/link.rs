//! The links between parents and children, from either side.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use stateward_base::{
    Address,
    word::{self, Word},
};
use stateward_rules::{Effect, Snapshot};
use stateward_store::Store;

use crate::Result;

/// How many of its running children an instance's view has.
const MOST_CHILDREN: usize = 100;

/// An instance that an effect on `host:child` has started.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ChildView {
    /// Its workflow.
    pub workflow: String,
    /// Its key.
    pub key: String,
    /// The id of the parent's effect.
    pub effect: String,
    /// `active`, `blocked` or `final`, while the parent waits for it.
    #[serde(deserialize_with = "word::optional")]
    pub status: Option<Word>,
}

/// An instance whose effect on `host:child` has started this one.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ParentView {
    /// Its workflow.
    pub workflow: String,
    /// Its key.
    pub key: String,
    /// The id of its effect.
    pub effect: String,
    /// The child's run that it started or joined.
    pub run: u64,
    /// Whether its effect is still open.
    pub waiting: bool,
}

impl ChildView {
    /// Without its status; see [`add_statuses`].
    pub(super) fn of(effect: &Effect) -> Option<Self> {
        let child = effect.child.as_ref().filter(|child| child.is_started)?;
        Some(Self {
            workflow: child.workflow.clone(),
            key: child.key.clone(),
            effect: effect.id.0.clone(),
            status: None,
        })
    }
}

pub(super) async fn parents(
    store: &Store,
    tenant: &str,
    snapshot: &Snapshot,
) -> Result<Vec<ParentView>> {
    let links = snapshot.instance.parents.links();
    let effects = Vec::from_iter(links.iter().map(|link| &link.effect));
    let parents = store.parents(tenant, &effects).await?;
    let views = links.iter().filter_map(|link| {
        let parent = parents.get(&link.effect)?;
        Some(ParentView {
            workflow: parent.address.workflow.to_string(),
            key: parent.address.key.to_string(),
            effect: link.effect.0.clone(),
            run: link.run.0,
            waiting: parent.is_waiting,
        })
    });
    Ok(views.collect())
}

pub(super) async fn running_children(
    store: &Store,
    tenant: &str,
    snapshot: &Snapshot,
) -> Result<Vec<ChildView>> {
    let mut open = Vec::from_iter(snapshot.effects.values());
    open.sort_unstable_by_key(|effect| effect.number);
    let children = open.into_iter().filter_map(|effect| ChildView::of(effect));
    let mut children = Vec::from_iter(children.take(MOST_CHILDREN));
    add_statuses(store, tenant, children.iter_mut().collect()).await?;
    Ok(children)
}

/// Only for children that are waited for. After that, the key may be another instance's.
pub(super) async fn add_statuses(
    store: &Store,
    tenant: &str,
    children: Vec<&mut ChildView>,
) -> Result<()> {
    let mut hashes = Vec::new();
    for child in &children {
        hashes.push(Address::new(tenant, &*child.workflow, &*child.key).hash);
    }
    let statuses = store.statuses(tenant, &hashes).await?;
    for (child, hash) in children.into_iter().zip(hashes) {
        child.status = statuses.get(&hash).map(|status| status.as_str());
    }
    Ok(())
}
