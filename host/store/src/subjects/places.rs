//! Every place where a person may be mentioned outside their own instances, and what is done there.
//!
//! The host's records of the past are redacted. What a workflow or a person is still working with is
//! only reported, since changing it could change what is decided or sent.

use serde::{Serialize, de::DeserializeOwned};
use stateward_base::Hash;
use stateward_rules::{
    Anchor, Answer, Effect, Instance, JournalRecord, Json, Task, json::Tree, schedule::Progress,
};

use super::{person::Person, pseudonyms::named, scan::Table};
use crate::{
    commit::AuditEntry,
    contacts::ContactFacts,
    sql::{decode, encode},
    store::Store,
};

/// How format 1 named an instance or a contact in the audit trail, before its plain hash.
const OLD_NAME: &str = "the one whose hash is ";

pub(super) struct Place {
    /// What a report calls one of its rows.
    pub noun: &'static str,
    pub table: Table,
    /// For a row that is not open.
    pub remedy: Remedy,
}

#[derive(Clone, Copy)]
pub(super) enum Remedy {
    Report,
    /// The row will soon go by itself, and may leave the mention in a later place.
    Await,
    Delete,
    /// Reduces a finished delivery to its digest.
    Forget,
    /// Gives the first text without its mentions, if it had any. A second text is dropped.
    Redact(fn(&Redactor<'_>, &str) -> Option<String>),
}

const fn place(noun: &'static str, table: Table, remedy: Remedy) -> Place {
    Place {
        noun,
        table,
        remedy,
    }
}

/// In the order that a mention can move between them.
pub(super) const PLACES: &[Place] = &[
    place(
        "job",
        Table::new("jobs", "workflow, number", &["record"]),
        Remedy::Await,
    ),
    place("delivery", DELIVERIES, Remedy::Forget),
    place("event", WAITING, Remedy::Await),
    place("instance", INSTANCES, Remedy::Redact(termination)),
    place("instance", INSTANCE_KEYS, Remedy::Report),
    place("effect", EFFECTS, Remedy::Redact(effect)),
    place("task", TASKS, Remedy::Redact(task)),
    place("history", JOURNAL, Remedy::Redact(journal)),
    place("history", RECEIPTS, Remedy::Redact(answer)),
    place("shadow", SHADOW_DIFFERENCES, Remedy::Delete),
    place("contact", CONTACTS, Remedy::Redact(origins)),
    place("schedule", SCHEDULE_RUNS, Remedy::Delete),
    place("schedule", SCHEDULES, Remedy::Redact(progress)),
    place("schedule", SCHEDULE_SETTINGS, Remedy::Report),
    place("job", JOB_REPORTS, Remedy::Redact(examples)),
    place("hook", DELIVERY_COUNTS, Remedy::Redact(plain)),
    place("audit", AUDIT, Remedy::Redact(audit)),
    place("note", NOTES, Remedy::Report),
    place("configuration", RESOURCES, Remedy::Report),
];

pub(super) const DELIVERIES: Table = Table {
    condition: "AND record IS NOT NULL",
    ..Table::new("deliveries", "hook, position", &["record", "request"])
        .of_instances()
        .open_if("request IS NOT NULL")
};
pub(super) const WAITING: Table =
    Table::new("waiting", "instance, number", &["record", "data"]).of_instances();
const INSTANCES: Table = Table::new("instances", "instance", &["record"]).of_instances();
pub(super) const INSTANCE_KEYS: Table =
    Table::new("instances", "instance", &["key"]).of_instances();
const EFFECTS: Table = Table::new("effects", "id", &["record", "payload"])
    .of_instances()
    .open_if("is_open = 1");
const TASKS: Table = Table::new("tasks", "id", &["record"]).of_instances();
const JOURNAL: Table = Table::new("journal", "instance, number", &["record"]).of_instances();
const RECEIPTS: Table = Table::new("receipts", "instance, event", &["answer"]).of_instances();
const SHADOW_DIFFERENCES: Table = Table::new("shadow_differences", "workflow, number", &["record"]);
const CONTACTS: Table = Table::new("contacts", "contact", &["facts"]);
const SCHEDULE_RUNS: Table =
    Table::new("schedule_runs", "schedule, number", &["record"]).of_instances();
const SCHEDULES: Table = Table::new("schedules", "name", &["progress"]);
const SCHEDULE_SETTINGS: Table = Table::new("schedules", "name", &["settings"]);
const JOB_REPORTS: Table = Table {
    condition: "AND finished_at IS NOT NULL",
    ..Table::new("bulk_jobs", "position", &["progress"])
};
const DELIVERY_COUNTS: Table = Table::new("delivery_counts", "hook, outcome, reason", &["detail"]);
const AUDIT: Table = Table {
    marker: Some("%the one whose hash is %"),
    ..Table::new("audit", "position", &["record"])
};
const NOTES: Table = Table::new("notes", "name, version", &["record", "name"]);
const RESOURCES: Table = Table::new("resources", "kind, name", &["record"]);

pub(super) struct Redactor<'a> {
    pub store: &'a Store,
    pub tenant: &'a str,
    pub person: &'a Person,
}

impl Redactor<'_> {
    /// Redacts the members with these names. The result is read as a `T` and written again, so it is
    /// valid and its members are in their order.
    fn members<T: Serialize + DeserializeOwned>(
        &self,
        text: &str,
        names: &[&str],
    ) -> Option<String> {
        let record = self.redacted(&decode(text).ok()?, names)?;
        decode::<T>(record.as_str()).ok().as_ref().map(encode)
    }

    fn redacted(&self, json: &Json, names: &[&str]) -> Option<Json> {
        let before: Tree = json.tree();
        let mut after = before.clone();
        self.person.redact_members(&mut after, names);
        (after != before).then(|| after.json())
    }
}

fn effect(redactor: &Redactor<'_>, text: &str) -> Option<String> {
    let own = ["label", "group", "detail", "response", "receipt"];
    redactor.members::<Effect>(text, &[&own[..], TASK_TEXTS, EVIDENCE_TEXTS].concat())
}

const TASK_TEXTS: &[&str] = &["question", "event", "answer", "log", "resolution"];
const EVIDENCE_TEXTS: &[&str] = &["key", "fields", "version"];

/// An unfinished task that an effect or an inbox waits for is a copy of what its instance has.
fn task(redactor: &Redactor<'_>, text: &str) -> Option<String> {
    let task: Task = decode(text).ok()?;
    if !task.status.is_finished() && matches!(task.anchor, Anchor::Effect | Anchor::Inbox) {
        return None;
    }
    redactor.members::<Task>(text, &[TASK_TEXTS, EVIDENCE_TEXTS].concat())
}

fn journal(redactor: &Redactor<'_>, text: &str) -> Option<String> {
    let own = ["event_id", "label", "detail", "data", "log"];
    redactor.members::<JournalRecord>(text, &[&own[..], EVIDENCE_TEXTS].concat())
}

fn answer(redactor: &Redactor<'_>, text: &str) -> Option<String> {
    redactor.members::<Answer>(text, &["detail"])
}

fn progress(redactor: &Redactor<'_>, text: &str) -> Option<String> {
    redactor.members::<Progress>(text, &["last", "obstacle"])
}

fn termination(redactor: &Redactor<'_>, text: &str) -> Option<String> {
    let mut instance: Instance = decode(text).ok()?;
    let reason = instance.terminated.as_mut()?.reason.as_mut()?;
    *reason = plain(redactor, reason)?;
    Some(encode(&instance))
}

/// An earlier erasure's report names what still mentioned its person.
fn examples(redactor: &Redactor<'_>, text: &str) -> Option<String> {
    redactor.members::<Json>(text, &["examples"])
}

fn plain(redactor: &Redactor<'_>, text: &str) -> Option<String> {
    Some(redactor.person.redact_text(text)).filter(|redacted| redacted != text)
}

/// A fact names the instance that wrote it.
fn origins(redactor: &Redactor<'_>, text: &str) -> Option<String> {
    let mut facts: ContactFacts = decode(text).ok()?;
    let mut is_changed = false;
    for fact in facts.values_mut() {
        if let Some(origin) = redactor.redacted(&fact.origin, &["key"]) {
            fact.origin = origin;
            is_changed = true;
        }
    }
    is_changed.then(|| encode(&facts))
}

/// Who did a thing is never redacted, and neither is a change to the configuration: otherwise an
/// admin could cover their tracks.
fn audit(redactor: &Redactor<'_>, text: &str) -> Option<String> {
    let mut entry: AuditEntry = decode(text).ok()?;
    let old_hash = entry.detail.strip_prefix(OLD_NAME);
    let old_hash = old_hash.and_then(|digits| Hash::try_from(hex::decode(digits).ok()?).ok());
    let is_about_traffic =
        entry.resource.ends_with("/instances") || matches!(&*entry.action, "refuse" | "pause");
    entry.detail = match old_hash {
        Some(plain) => named(redactor.store.pseudonym(redactor.tenant, plain)),
        None if is_about_traffic => plain(redactor, &entry.detail)?,
        None => return None,
    };
    Some(encode(&entry))
}
