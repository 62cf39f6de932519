//! What the oracle knows of the database. A restore takes it back, together with the database.

use std::collections::{BTreeMap, BTreeSet};

use stateward_base::Hash;
use stateward_rules::{
    CONTACTS, EVENTS, Effect, EffectId, HUMAN, RunNumber, Status, Task, TaskId, Time,
};
use stateward_store::DeliveryRecord;

use super::{notified::NotificationModel, schedules::ScheduleModel};
use crate::{
    chaos::Chaos,
    ledgers::{Intent, Ledgers},
    workflow::Phase,
};

/// All that a check may look at.
pub struct Judge<'a> {
    pub chaos: &'a Chaos,
    pub ledgers: &'a Ledgers,
    pub model: &'a mut Model,
}

#[derive(Clone, Default)]
pub struct Model {
    pub schedule: ScheduleModel,
    pub notifications: NotificationModel,
    /// How many commits it has seen.
    pub commits: u64,
    pub instances: BTreeMap<Hash, Instance>,
    pub effects: BTreeMap<EffectId, Declared>,
    /// With the instance of each.
    pub tasks: BTreeMap<TaskId, (Hash, Task)>,
    /// The tenant's configuration, by kind and name.
    pub resources: BTreeMap<String, String>,
    /// Who is in the group, and since when without a break, in true time.
    pub member_since: BTreeMap<String, Time>,
    /// When each last left the group or was removed.
    pub left_at: BTreeMap<String, Time>,
    /// The serials of the intents that have been written to the contact.
    pub remembered: BTreeSet<u64>,
    /// When the last erasure of the contact began that has been acknowledged.
    pub contact_erased_at: Time,
    /// The ids of the events that a host has acknowledged.
    pub acknowledged: BTreeSet<String>,
    /// By their positions.
    pub deliveries: BTreeMap<u64, Delivery>,
    /// By the effect on `host:child`.
    pub links: BTreeMap<EffectId, Link>,
    pub is_restored: bool,
    /// From the restore until the operator asks for the release.
    pub is_held: bool,
}

#[derive(Clone, Default)]
pub struct Instance {
    pub run: RunNumber,
    pub phase: Phase,
    pub entered_at: Time,
    pub slot: Option<u64>,
    pub revision: u64,
    pub applied: BTreeSet<String>,
    /// Refused or skipped after they were queued.
    pub dropped: BTreeSet<String>,
    /// Senders' events that are stored and not decided, by id.
    pub queued: BTreeMap<String, Queued>,
    /// The effect of each event that carries an ending.
    pub ending_events: BTreeMap<String, EffectId>,
    pub is_nudged: bool,
    pub poke: Option<Poke>,
    pub visits: Vec<Visit>,
    /// Those that are to join, by name.
    pub groups: BTreeMap<&'static str, Group>,
    /// Those that had not joined when their run ended.
    pub retired_groups: Vec<(&'static str, Group)>,
}

#[derive(Clone, Default)]
pub struct Group {
    pub members: Vec<EffectId>,
    pub has_more: bool,
}

/// Where an applied step has left an instance.
#[derive(Clone)]
pub struct Visit {
    pub event: String,
    pub phase: Phase,
    /// When it was committed, in true time.
    pub at: Time,
}

#[derive(Clone, Debug)]
pub struct Queued {
    pub number: u64,
    pub may_be_held: bool,
    pub commit: u64,
}

#[derive(Clone)]
pub struct Delivery {
    pub status: u64,
    pub record: DeliveryRecord,
    /// It has been queued ever since it was first stored.
    pub is_new: bool,
}

#[derive(Clone, Default)]
pub struct Link {
    pub parent: Option<Hash>,
    pub status: Option<Status>,
    /// The commit in which the parent stopped wanting the child.
    pub unwanted_in: Option<u64>,
    /// The instance that has applied the effect's event.
    pub child: Option<Hash>,
    pub is_running: bool,
    /// The commit in which the child became final, and its state and data.
    pub result: Option<(u64, serde_json::Value)>,
    /// The child has stored `host:cancelled`.
    pub is_told: bool,
    /// Its guest has decided that event.
    pub has_heard: bool,
}

/// The timer that proposals set.
#[derive(Clone, Copy)]
pub struct Poke {
    pub due: Time,
    pub commit: u64,
}

#[derive(Clone)]
pub struct Declared {
    pub instance: Hash,
    pub run: RunNumber,
    pub intent: Intent,
    /// Who sent the event that led to it, as far as the oracle follows that.
    pub sender: Option<&'static str>,
    /// How often a person has had its intent sent again.
    pub copy: u32,
    pub valid_in: &'static [Phase],
    pub revision: u64,
    /// In true time.
    pub committed_at: Time,
    pub is_called_off: bool,
    /// `None` only while the commit that declares it is judged.
    pub stored: Option<Effect>,
    /// The attempt that is recorded and whose request has not left yet.
    pub unsent_attempt: Option<Attempt>,
    /// The guest was given its ending, or a task names the event that carried it.
    pub is_reported: bool,
    /// By the journal so far, which has it in order with the steps of its commit.
    pub ending: Option<Status>,
}

#[derive(Clone, Copy)]
pub struct Attempt {
    pub machine: u64,
    /// When the gate passed, in workflow time.
    pub at: Time,
}

impl Declared {
    pub fn is_twin_of(&self, other: &Self) -> bool {
        let identity = |effect: &Self| {
            (
                effect.instance,
                effect.run,
                effect.intent.kind.name,
                effect.intent.label,
            )
        };
        (self.intent.serial, self.copy) != (other.intent.serial, other.copy)
            && identity(self) == identity(other)
    }

    pub fn is_predecessor_of(&self, other: &Self) -> bool {
        (self.instance, self.run) == (other.instance, other.run)
            && other.intent.after == Some((self.intent.kind, self.intent.label))
    }

    pub fn is_open(&self) -> bool {
        self.stored
            .as_ref()
            .is_none_or(|stored| stored.status().is_open())
    }
}

impl Model {
    pub fn unfinished_tasks(&self) -> impl Iterator<Item = &(Hash, Task)> {
        self.tasks
            .values()
            .filter(|(_, task)| !task.status.is_finished())
    }

    pub fn has_accepted(&self, event: &str) -> bool {
        self.instances.values().any(|instance| {
            instance.applied.contains(event)
                || instance.queued.contains_key(event)
                || instance.dropped.contains(event)
        })
    }

    pub fn has_applied(&self, event: &str) -> bool {
        self.instances
            .values()
            .any(|instance| instance.applied.contains(event))
    }
}

impl Judge<'_> {
    /// Whether the effect has really happened, by the ledger of whoever would know.
    pub fn was_applied(&self, id: &EffectId) -> bool {
        let intent = &self.model.effects[id].intent;
        match intent.kind.connector {
            CONTACTS => self.model.remembered.contains(&intent.serial),
            EVENTS => self.model.has_accepted(&id.0),
            HUMAN => self
                .ledgers
                .people
                .actions
                .iter()
                .any(|(effect, action, _)| effect == id && *action == "complete"),
            _ => self.ledgers.provider.times_applied(id) > 0,
        }
    }
}
