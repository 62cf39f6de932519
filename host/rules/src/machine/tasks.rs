//! Opening and finishing tasks, and telling a guest about its handoffs.

use serde::Serialize;

use super::Machine;
use crate::{
    Anchor, Cause, Due, Effect, EffectId, EventType, Handoff, JournalRecord, Json, Origin, Reason,
    Span, Task, TaskEvent, TaskId, TaskStatus, TaskType, Time, name::quote,
};

/// The data of `task:KIND:STATUS`.
#[derive(Serialize)]
struct TaskData<'a> {
    id: &'a TaskId,
    effect: &'a EffectId,
    label: &'a str,
    revision: u64,
    owner: Option<&'a str>,
    at: Option<Time>,
    answer: Option<&'a Json>,
}

impl Machine<'_> {
    fn new_task(&mut self, task_type: TaskType, anchor: Anchor, question: String) -> Task {
        self.snapshot.instance.counts.tasks += 1;
        let id = TaskId(self.new_id("task", self.snapshot.instance.counts.tasks));
        Task::new(id, task_type, anchor, question, self.context.now)
    }

    pub(super) fn new_exception(&mut self, anchor: Anchor, reason: Reason) -> Task {
        Task {
            cause: Some(reason.code),
            ..self.new_task(TaskType::Exception, anchor, reason.detail)
        }
    }

    pub(super) fn new_task_for(
        &mut self,
        effect: &Effect,
        task_type: TaskType,
        question: String,
    ) -> Task {
        Task {
            effect: Some(effect.id.clone()),
            evidence: effect.evidence.clone(),
            ..self.new_task(task_type, Anchor::Effect, question)
        }
    }

    /// Opens an exception about something that has already happened.
    pub(super) fn open_notice(
        &mut self,
        reason: Reason,
        effect: Option<&EffectId>,
        event: Option<&str>,
    ) {
        let task = Task {
            effect: effect.cloned(),
            event: event.map(str::to_owned),
            ..self.new_exception(Anchor::Notice, reason)
        };
        self.save_task(&task);
    }

    pub(super) fn save_task(&mut self, task: &Task) {
        self.journal(JournalRecord::Task {
            task: task.id.clone(),
            task_type: task.task_type,
            status: task.status,
            owner: task.owner.clone(),
        });
        self.changes.tasks.insert(task.id.clone(), task.clone());
    }

    pub(super) fn finish_task(&mut self, task: Option<Task>, status: TaskStatus, resolution: &str) {
        if let Some(mut task) = task {
            task.finish(status, resolution, self.context.now);
            self.save_task(&task);
        }
    }

    pub(super) fn hand_off(&mut self, effect: &mut Effect, handoff: Handoff) {
        let mut task = Task {
            requested_at: handoff.requested_at,
            accept_by: handoff
                .accept_within
                .map(|within| self.context.now + within),
            ..self.new_task_for(effect, TaskType::Handoff, handoff.question)
        };
        if let Some(owner) = handoff.owner {
            let directory = self.context.directory;
            match directory.check_owner(&owner) {
                Ok(()) => task.assign(owner, directory),
                Err(unknown) => task.note = Some(format!("It is not assigned, because {unknown}")),
            }
        }
        self.save_task(&task);
        if task.owner.is_some() {
            self.enqueue_task_event(effect, &task, TaskEvent::Assigned, effect.depth);
        }
        effect.task = Some(task);
        self.watch_handoff(effect);
    }

    /// Tells the guest once for each deadline that the handoff has missed, and says when to look again.
    pub(super) fn watch_handoff(&mut self, effect: &mut Effect) {
        let Some(mut task) = effect.task.take() else {
            return;
        };
        let mut overdue_at = task.overdue_at().filter(|_| !*task.told());
        if overdue_at.take_if(|at| *at <= self.context.now).is_some() {
            *task.told() = true;
            self.save_task(&task);
            let waited = self.context.now.since(task.created_at) >= Span::seconds(1);
            self.enqueue_task_event(
                effect,
                &task,
                TaskEvent::Overdue,
                if waited { 0 } else { effect.depth },
            );
        }
        let waits_for = match (&task.owner, task.status) {
            (Some(owner), TaskStatus::Accepted) => {
                format!(
                    "{} has accepted {}, and must complete it",
                    quote(owner),
                    task.id
                )
            }
            (Some(owner), _) => format!("{} has not accepted {} yet", quote(owner), task.id),
            (None, _) => format!("{} is not assigned to anyone", task.id),
        };
        effect.task = Some(task);
        self.wait(effect, Cause::Person.because(waits_for), overdue_at);
        if self.expiry_reason(effect).is_some() {
            effect.due = Some(Due::At(self.context.now));
        }
    }

    pub(super) fn enqueue_task_event(
        &mut self,
        effect: &mut Effect,
        task: &Task,
        task_event: TaskEvent,
        depth: u32,
    ) {
        if !self.has_live_run(effect) {
            return;
        }
        let times = *effect
            .task_events_sent
            .entry(task_event)
            .and_modify(|times| *times += 1)
            .or_insert(1);
        let origin = Origin::Task {
            effect: effect.id.clone(),
            revision: (!effect.rules.survives_revision).then_some(effect.revision),
        };
        let data = TaskData {
            id: &task.id,
            effect: &effect.id,
            label: &effect.identity.label,
            revision: effect.revision,
            owner: task.owner.as_deref(),
            at: task.at,
            answer: task.answer.as_ref(),
        };
        let mut provenance = effect.passed_on(&format!("{task_event} {times}"));
        provenance.chain = provenance.chain.filter(|_| depth > 0);
        let event_type = EventType::task(&effect.identity.kind, task_event).to_string();
        self.enqueue_host_event(
            event_type,
            origin,
            depth,
            provenance,
            effect.trace.clone(),
            || Json::of(&data),
        );
    }
}
