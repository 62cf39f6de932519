//! Looking at one instance, and erasing it.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use stateward_base::{
    Address,
    word::{self, Word},
};
use stateward_engine::{
    catalog::Config,
    operations::{erasure, events, repair::Guard},
};
use stateward_rules::{EarlierRun, Intervention, Json, Snapshot, Stall, Time, Timer, Waiting};

use super::{etags::tag_of, link};
use crate::{ChildView, Error, GroupView, ParentView, Result, Tagged, Tenant, Workflow};

/// A handle on one instance of a workflow, which need not exist yet.
#[derive(Clone)]
pub struct Instance {
    pub(crate) tenant: Tenant,
    pub(crate) address: Address,
}

/// Where an instance stands.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct InstanceView {
    /// Its key.
    pub key: String,
    /// Its state.
    pub state: String,
    /// `active`, `blocked` or `final`.
    #[serde(deserialize_with = "word::one")]
    pub status: Word,
    /// Set if a person has ended its run. It is then `final` in a state that need not be.
    #[serde(default)]
    pub terminated: Option<TerminationView>,
    /// The number of its run, from 1. A starting event on a final instance begins the next.
    #[serde(default = "super::first_run")]
    pub run: u64,
    /// When that run began; `None` while it waits for its first starting event.
    pub started_at: Option<Time>,
    /// The last 20 runs before that one, oldest first.
    #[serde(default)]
    pub earlier_runs: Vec<RunView>,
    /// How often a value named in `revised_by` has changed in this run.
    pub revision: u64,
    /// The workflow version that it runs, or last ran if it is final.
    pub version: u32,
    /// Its data.
    pub data: Json,
    /// The `data_version` that wrote its data.
    pub data_version: u32,
    /// When its first event was accepted.
    pub created_at: Time,
    /// When it entered its state.
    pub entered_at: Time,
    /// When it last changed.
    pub updated_at: Time,
    /// Its armed timers.
    pub timers: Vec<TimerView>,
    /// Its groups that have not joined, and the last few that have.
    #[serde(default)]
    pub groups: Vec<GroupView>,
    /// How many events are in its inbox.
    pub queued: u64,
    /// How many events are held until a state takes them.
    pub held: u64,
    /// Why the first event of its inbox is not being decided.
    pub stall: Option<StallView>,
    /// The instances that have started it as a child, oldest first.
    #[serde(default)]
    pub parents: Vec<ParentView>,
    /// The first 100 of the children that it waits for. Its effects have them all.
    #[serde(default)]
    pub children: Vec<ChildView>,
    #[serde(skip)]
    tag: String,
}

/// It covers the run, state, data and timers, and not the effects or the inbox.
impl Tagged for InstanceView {
    fn etag(&self) -> String {
        self.tag.clone()
    }
}

fn instance_tag(instance: &stateward_rules::Instance) -> String {
    let timers = Vec::from_iter(instance.timers.iter().map(|(name, timer)| (name, timer.at)));
    let run = (instance.created_at, instance.run, instance.is_running());
    tag_of(&(run, &instance.state, &instance.data, timers))
}

/// A run that a later one has followed.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct RunView {
    /// Its number.
    pub run: u64,
    /// The final state that it ended in.
    pub state: String,
    /// The revision that it ended at.
    pub revision: u64,
    /// The workflow version that it last ran.
    pub version: u32,
    /// When it began.
    pub started_at: Time,
    /// When it became final.
    pub finished_at: Time,
}

impl RunView {
    fn of(earlier: EarlierRun) -> Self {
        Self {
            run: earlier.run.0,
            state: earlier.state,
            revision: earlier.revision,
            version: earlier.version,
            started_at: earlier.started_at,
            finished_at: earlier.finished_at,
        }
    }
}

/// An armed timer.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct TimerView {
    /// Its name.
    pub name: String,
    /// When it next fires.
    pub at: Time,
    /// The cron expression by which it recurs, if it does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cron: Option<String>,
    /// That expression's time zone. Without one it is UTC.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub zone: Option<String>,
}

impl TimerView {
    pub(super) fn of((name, timer): (String, Timer)) -> Self {
        Self {
            name,
            at: timer.at,
            zone: timer.recurrence.as_ref().and_then(|it| it.zone.clone()),
            cron: timer.recurrence.map(|it| it.cron),
        }
    }
}

/// Who terminated an instance.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct TerminationView {
    /// Their subject.
    pub by: String,
    /// When.
    pub at: Time,
    /// Why, if they said.
    pub reason: Option<String>,
}

impl TerminationView {
    fn of(Intervention { by, at, reason }: Intervention) -> Self {
        Self { by, at, reason }
    }
}

/// Why an instance is blocked or waiting.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct StallView {
    /// The code of the cause.
    #[serde(deserialize_with = "word::one")]
    pub reason: Word,
    /// The same, as a sentence.
    pub detail: String,
    /// When it began.
    pub since: Time,
    /// When the host tries again; `None` if the instance is blocked, or its workflow paused.
    pub retry_at: Option<Time>,
    /// The id of its exception task.
    pub task: Option<String>,
    /// The event that is not being decided.
    #[serde(default)]
    pub event: Option<StalledEvent>,
    /// What the guest printed before its fault, which ends with the message of a panic.
    #[serde(default)]
    pub log: String,
}

/// The first event of a stalled inbox.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct StalledEvent {
    /// Its id.
    pub id: String,
    /// Its type.
    #[serde(rename = "type")]
    pub event_type: String,
}

impl StallView {
    fn of(stall: Stall, event: Option<&Waiting>) -> Self {
        let turn_at = stall.limit_wait.map(|wait| wait.turn.not_before);
        let (task, log) = stall.task.map(|task| (task.id.0, task.log)).unzip();
        Self {
            reason: stall.reason.code.as_str(),
            detail: stall.reason.detail,
            since: stall.since,
            retry_at: turn_at.or(stall.retry_at).filter(|at| *at < Time::MAX),
            task,
            event: event.map(|event| StalledEvent {
                id: event.id.clone(),
                event_type: event.event_type.clone(),
            }),
            log: log.unwrap_or_default(),
        }
    }
}

impl Workflow {
    /// A handle on the instance with this key.
    pub fn instance(&self, key: &str) -> Instance {
        Instance {
            address: Address::new(self.tenant.name.clone(), self.name.clone(), key),
            tenant: self.tenant.clone(),
        }
    }
}

impl Instance {
    /// Where the instance stands.
    pub async fn get(&self) -> Result<InstanceView> {
        let (_, snapshot) = self.current().await?;
        let store = self.tenant.engine.store();
        let parents = link::parents(store, &self.tenant.name, &snapshot).await?;
        let children = link::running_children(store, &self.tenant.name, &snapshot).await?;
        let Snapshot {
            instance,
            inbox,
            held,
            ..
        } = snapshot;
        Ok(InstanceView {
            tag: instance_tag(&instance),
            key: self.address.key.to_string(),
            status: instance.status().as_str(),
            groups: instance.current_groups().map(GroupView::of).collect(),
            run: instance.run.0,
            started_at: (!instance.unstarted).then(|| instance.run_started_at()),
            earlier_runs: instance.earlier_runs.into_iter().map(RunView::of).collect(),
            state: instance.state,
            revision: instance.revision,
            version: instance.version,
            data: instance.data,
            data_version: instance.data_version,
            created_at: instance.created_at,
            entered_at: instance.entered_at,
            updated_at: instance.updated_at,
            timers: instance.timers.into_iter().map(TimerView::of).collect(),
            terminated: instance.terminated.map(|it| TerminationView::of(*it)),
            queued: inbox.len() as u64,
            held: held.len() as u64,
            parents,
            children,
            stall: (instance.stall).map(|stall| StallView::of(*stall, inbox.front())),
        })
    }

    /// Removes the instance, leaving only hashes of its event ids for 45 days. Refused while an
    /// effect may have been applied, unless forced. The deliveries that hooks keep for its key go
    /// too, even if they made no instance.
    pub async fn erase(&self, force: bool) -> Result<()> {
        let config = self.tenant.config().await?;
        let Tenant { engine, caller, .. } = &self.tenant;
        let Some(guard) = self.guard() else {
            if erasure::erase_instance(engine, caller, &self.address, force).await? {
                return Ok(());
            }
            config.workflow(&self.address.workflow)?;
            return Err(Error::not_found("instance", &self.address.key));
        };
        loop {
            // Read first, so that the erasure fails if the instance changes after the check.
            let (_, head) = engine.store().head(&self.address).await?;
            let (config, snapshot) = self.current().await?;
            guard(&config, &snapshot, None)?;
            let stamp = head.map(|head| head.stamp);
            if stamp.is_some()
                && erasure::erase_unchanged(engine, caller, &self.address, force, stamp).await?
            {
                return Ok(());
            }
        }
    }

    /// The caller's precondition, if it has one.
    pub(super) fn guard(&self) -> Option<Guard> {
        let precondition = self.tenant.precondition.clone();
        if precondition.is_none() {
            return None;
        }
        let key = self.address.key.clone();
        Some(Arc::new(move |_, snapshot, _| {
            precondition.check("instance", &key, Some(instance_tag(&snapshot.instance)))
        }))
    }

    /// As the active version finds it, although that is stored only when it is next touched.
    pub(super) async fn current(&self) -> Result<(Arc<Config>, Snapshot)> {
        let config = self.tenant.config().await?;
        let mut snapshot = self.snapshot().await?;
        let workflow = &self.address.workflow;
        events::upgrade_snapshot(&self.tenant.engine, &config, workflow, &mut snapshot)?;
        Ok((config, snapshot))
    }

    pub(super) async fn snapshot(&self) -> Result<Snapshot> {
        self.tenant
            .config()
            .await?
            .workflow(&self.address.workflow)?;
        let loaded = self
            .tenant
            .engine
            .store()
            .load(&self.address, &[], None)
            .await?;
        loaded
            .index
            .map(|_| loaded.snapshot)
            .ok_or_else(|| Error::not_found("instance", &self.address.key))
    }
}
