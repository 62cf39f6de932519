//! Follows each commit, and each answer that a sender gets.

use std::collections::BTreeMap;

use stateward_engine::Sent;
use stateward_rules::{Cause, Effect, JournalRecord, Origin, Task, TaskStatus, TaskType, Waiting};
use stateward_store::StoredFact;

use super::model::{Judge, Queued};
use crate::{
    family, notified,
    rows::Written,
    scheduled,
    workflow::{APPROVERS, HELD},
};

impl Judge<'_> {
    pub fn commit(&mut self, machine: u64, written: &[Written]) {
        self.model.commits += 1;
        for row in written {
            self.chaos.trace(format_args!(
                "machine {machine} commits {} {} {}",
                row.table, row.name, row.record
            ));
        }
        self.model.notifications.commit(written, self.chaos.now());
        let (families, written): (Vec<_>, Vec<_>) = written
            .iter()
            .filter(|row| !notified::is_outbox(&row.instance))
            .partition(|row| family::is_member(&row.instance));
        self.family_commit(&families);
        let of = |table| {
            written
                .iter()
                .copied()
                .filter(move |row| row.table == table)
        };
        for row in of("resources") {
            self.follow_person(row);
            if row.record.is_empty() {
                self.model.resources.remove(&row.name);
            } else {
                self.count_pause(&row.name);
                self.model
                    .resources
                    .insert(row.name.clone(), row.record.clone());
            }
        }
        of("schedules").for_each(|row| self.model.schedule.written(self.chaos, row));
        of("waiting").for_each(|row| self.waiting_event(row));
        let tasks = Vec::from_iter(of("tasks").map(Written::read::<Task>));
        let effects = Vec::from_iter(of("effects").map(Written::read::<Effect>));
        self.late_successes(&effects, &tasks);
        for row in of("journal") {
            match row.read() {
                JournalRecord::Step(step)
                    if [scheduled::EVENT, scheduled::BEAT].contains(&&*step.event_type) =>
                {
                    self.model
                        .schedule
                        .step(self.chaos, row.instance, row.at, &step)
                }
                JournalRecord::Step(step) if step.by.is_some() => {
                    self.persons_step(row.instance, row.at, &step, &effects)
                }
                JournalRecord::Step(step) => self.step(row.instance, row.at, &step, &tasks),
                JournalRecord::Ending {
                    effect,
                    status,
                    reason,
                    ..
                } => {
                    self.model.effects.get_mut(&effect).unwrap().ending = Some(status);
                    self.chaos
                        .count(reason.map_or(status.as_str(), |reason| reason.code.as_str()));
                }
                JournalRecord::Task { .. } => {}
            }
        }
        of("tasks")
            .zip(tasks)
            .for_each(|(row, task)| self.task(row, task));
        of("contacts").for_each(|row| self.contact(row.read()));
        self.effects(machine, effects);
        of("deliveries").for_each(|row| self.delivery(row));
        self.check_deliveries();
    }

    fn waiting_event(&mut self, row: &Written) {
        let event: Waiting = row.read();
        let instance = self.model.instances.entry(row.instance).or_default();
        match event.origin {
            Origin::Sender { .. } => {
                let queued = Queued {
                    number: event.number,
                    may_be_held: event.event_type == HELD,
                    commit: self.model.commits,
                };
                instance.queued.entry(event.id).or_insert(queued);
            }
            Origin::Ending { effect, .. } => drop(instance.ending_events.insert(event.id, effect)),
            Origin::Timer { .. }
            | Origin::Task { .. }
            | Origin::Group { .. }
            | Origin::Parent { .. } => {}
        }
    }

    fn task(&mut self, row: &Written, task: Task) {
        if !self.model.tasks.contains_key(&task.id) {
            self.chaos
                .count(task.cause.map_or(task.task_type.as_str(), Cause::as_str));
            self.group_task(row.instance, &task);
        }
        self.count_change(&task);
        if let Some(event) = &task.event {
            let is_blamed = matches!(
                task.cause,
                Some(Cause::GuestFault | Cause::Trap | Cause::LimitExceeded)
            );
            assert!(
                !is_blamed || self.ledgers.guest.faults.contains(event),
                "guest blamed for the host's failure: {event}"
            );
            let instance = self.model.instances.entry(row.instance).or_default();
            if let Some(effect) = instance.ending_events.get(event) {
                self.model.effects.get_mut(effect).unwrap().is_reported = true;
            }
        }
        if task.task_type == TaskType::Handoff
            && matches!(task.status, TaskStatus::Accepted | TaskStatus::Completed)
        {
            // Tasks are only ever assigned to approvers.
            let owner = task
                .owner
                .as_deref()
                .filter(|owner| APPROVERS.contains(owner));
            let has_accepted = |owner| {
                self.ledgers
                    .people
                    .has_done(task.effect.as_ref().unwrap(), "accept", owner)
            };
            assert!(
                owner.is_some_and(has_accepted),
                "false acceptance: {} was not accepted by its assignee",
                task.id
            );
        }
        self.model
            .tasks
            .insert(task.id.clone(), (row.instance, task));
    }

    fn count_change(&self, task: &Task) {
        let Some((_, before)) = self.model.tasks.get(&task.id) else {
            return;
        };
        let has_new_note = task.note.is_some() && task.note != before.note;
        match (before.status, task.status) {
            (TaskStatus::Accepted, TaskStatus::Assigned) => self.chaos.count("reassigned"),
            _ if task.told_missed && !before.told_missed => self.chaos.count("missed_its_time"),
            _ if has_new_note && task.owner != before.owner => self.chaos.count("reopened"),
            _ if has_new_note => self.chaos.count("approval_lapsed"),
            _ => {}
        }
    }

    fn contact(&mut self, facts: BTreeMap<String, StoredFact>) {
        /// The hosts' clocks agree to within this many milliseconds.
        const SKEW: u64 = 3;
        for fact in facts.values() {
            let serial = fact.value.as_str().parse().unwrap();
            let (id, effect) = self
                .model
                .effects
                .iter()
                .find(|(_, effect)| effect.intent.serial == serial)
                .unwrap();
            let is_erased =
                effect.committed_at.millis() + SKEW < self.model.contact_erased_at.millis();
            assert!(
                !is_erased,
                "erased contact came back: {id} was decided before the erasure"
            );
            if self.model.remembered.insert(serial) {
                self.chaos.count("contact_written");
            }
        }
    }

    /// A sender has been told what became of its event.
    pub fn answer(&mut self, id: &str, sent: &Sent) {
        if sent.duplicate {
            self.chaos.count("duplicate_event");
            assert!(
                self.ledgers.people.sends[id] > 1,
                "event lost: {id} was called a duplicate of nothing"
            );
        }
        assert!(
            self.model.has_accepted(id),
            "event lost: {id} was acknowledged before it was durable"
        );
        assert!(
            sent.outcome != "applied" || self.model.has_applied(id),
            "false answer: {id} was not applied"
        );
        self.model.acknowledged.insert(id.to_owned());
    }

    /// A sender has been told that its event was refused, and that nothing was stored.
    pub fn refusal(&self, id: &str) {
        let is_only_send = self.ledgers.people.sends[id] == 1;
        assert!(
            !(is_only_send && self.model.has_accepted(id)),
            "false answer: {id} was refused, and is stored"
        );
    }
}
