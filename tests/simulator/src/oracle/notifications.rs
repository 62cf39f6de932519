//! Every task is told, no more often than it has changed hands, and none after it has ended.

use serde_json::Value;
use stateward_rules::{Cause, EvidenceCheck, Span, TaskId, TaskStatus};
use stateward_store::Kind;

use super::model::Judge;
use crate::notified;

/// The hosts' clocks agree to within this.
const SKEW: Span = Span::from_millis(10);

impl Judge<'_> {
    /// The chat service has taken the message of `effect`.
    pub fn message(&mut self, effect: &str, message: &Value) {
        let model = &mut self.model.notifications;
        let is_new = model.taken.insert(effect.to_owned());
        assert!(is_new, "told twice: {effect} was sent again");
        let (what, ids) = match message["ids"].as_array() {
            Some(ids) => ("digest", ids.clone()),
            None => ("notified", vec![message["task"]["id"].clone()]),
        };
        self.chaos.count(what);
        for id in ids {
            let id = TaskId(id.as_str().unwrap().to_owned());
            let Some(task) = model.tasks.get_mut(&id) else {
                panic!("notification loop: {effect} tells of {id}, which is a notification's own");
            };
            task.messages += 1;
            assert!(task.messages <= task.changes, "told twice: {id}");
            let last = task.ended_at.map(|at| at + EvidenceCheck::LASTS + SKEW);
            assert!(
                last.is_none_or(|last| self.chaos.now() <= last),
                "told of an ended task: {id}"
            );
        }
    }

    /// Nothing is due, so each task that waits has been told, unless a message is in doubt.
    pub(super) fn check_all_told(&self) {
        let model = &self.model.notifications;
        let is_on = self
            .model
            .resources
            .keys()
            .any(|it| it.starts_with("notification/"));
        if !is_on || !model.in_doubt.is_empty() {
            return;
        }
        let own = Kind::Connector.path(notified::CONNECTOR);
        for (_, task) in self.model.unfinished_tasks() {
            let is_exempt = task.status == TaskStatus::Accepted
                || task.cause == Some(Cause::Restored)
                || task.resource.as_ref() == Some(&own);
            let is_told = model.tasks[&task.id].messages > 0;
            assert!(is_exempt || is_told, "never told: {}", task.id);
        }
    }
}
