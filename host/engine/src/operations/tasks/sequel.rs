//! What followed a finished task: the task that took its place, and the outcome of a retry.

use std::time::Duration;

use stateward_base::{Address, Result};
use stateward_rules::{Anchor, Cause, Due, Effect, Status, Task, TaskType};
use stateward_store::{PageCursor, TaskFilter};
use tokio::time::Instant;

use crate::engine::Engine;

/// How many of an instance's later tasks are looked at.
const LATER_TASKS: u64 = 200;
const LONGEST_WAIT: Duration = Duration::from_secs(3);
const POLL: Duration = Duration::from_millis(25);

/// The waits of an effect that mean that something has just failed.
const FAILURES: [Cause; 5] = [
    Cause::SourceUnavailable,
    Cause::ConnectorUnavailable,
    Cause::LookupUnavailable,
    Cause::NotConfigured,
    Cause::Retrying,
];

pub enum RetryOutcome {
    Worked(String),
    Failed(String),
    Pending(String),
}

/// The later task that asks the same again. `effect` is this one's.
pub async fn successor(
    engine: &Engine,
    address: &Address,
    task: &Task,
    effect: Option<&Effect>,
) -> Result<Option<Task>> {
    if !task.status.is_finished() || task.anchor == Anchor::Incident {
        return Ok(None);
    }
    let filter = TaskFilter {
        workflow: Some(&address.workflow),
        key: Some(&address.key),
        task_type: Some(task.task_type.as_str()),
        ..TaskFilter::default()
    };
    let after = PageCursor::After(task.id.0.clone());
    let later = engine
        .store()
        .tasks(&address.tenant, filter, after, LATER_TASKS);
    let later = Vec::from_iter(later.await?.items.into_iter().map(|(_, task)| task));
    let is_about_the_same = |other: &&Task| {
        (task.effect.is_some() && other.effect == task.effect)
            || (task.event.is_some() && other.event == task.event)
    };
    let same = later.iter().find(is_about_the_same);
    let was_not_sent = |it: &&Effect| !it.status().is_open() && it.status() != Status::Succeeded;
    let ended = effect.filter(was_not_sent);
    let ended = ended.filter(|_| task.task_type == TaskType::Approval);
    let declared_again = ended.and_then(|ended| declared_again(ended, &later));
    Ok(same.or(declared_again).cloned())
}

/// The approval of the same kind and label, or else the first of that kind since `ended` ended.
fn declared_again<'a>(ended: &Effect, later: &'a [Task]) -> Option<&'a Task> {
    let ended_at = ended.timeline.last()?.at;
    let mut of_kind = later.iter().filter_map(|task| {
        let identity = &task.request.as_ref()?.identity;
        let is_next = identity.kind == ended.identity.kind && task.created_at >= ended_at;
        is_next.then_some((task, identity))
    });
    let twin = of_kind.clone().find(|(_, it)| **it == ended.identity);
    twin.or_else(|| of_kind.next()).map(|(task, _)| task)
}

/// Waits a little for what a retry of `task` comes to.
pub async fn retry_outcome(
    engine: &Engine,
    address: &Address,
    task: &Task,
) -> Result<RetryOutcome> {
    let deadline = Instant::now() + LONGEST_WAIT;
    loop {
        let outcome = match (task.anchor, &task.effect) {
            (Anchor::Inbox, _) => of_event(engine, address, task).await?,
            (Anchor::Effect, Some(id)) => {
                let effect = engine.store().effect(&address.tenant, id).await?;
                effect.and_then(|(_, effect, _)| of_effect(engine, &effect))
            }
            _ => break,
        };
        match outcome {
            Some(outcome) => return Ok(outcome),
            None if Instant::now() >= deadline => break,
            None => tokio::time::sleep(POLL).await,
        }
    }
    Ok(RetryOutcome::Pending(
        "the host is trying again, and opens a new task if that fails".into(),
    ))
}

async fn of_event(engine: &Engine, address: &Address, task: &Task) -> Result<Option<RetryOutcome>> {
    // Read first, so that the commit which ends the wait has also stored any new task.
    let snapshot = engine.store().load(address, &[], None).await?.snapshot;
    if let Some(again) = successor(engine, address, task, None).await? {
        return Ok(Some(RetryOutcome::Failed(again.question)));
    }
    let first = snapshot.inbox.front();
    if first.map(|event| &event.id) != task.event.as_ref() {
        return Ok(Some(RetryOutcome::Worked("the event was applied".into())));
    }
    let stall = snapshot.instance.stall;
    Ok(stall.map(|stall| match stall.failures {
        0 => RetryOutcome::Pending(stall.reason.detail),
        _ => RetryOutcome::Failed(stall.reason.detail),
    }))
}

fn of_effect(engine: &Engine, effect: &Effect) -> Option<RetryOutcome> {
    let is_due = matches!(effect.due, Some(Due::At(at)) if at <= engine.clock().now());
    let cause = effect.reason.as_ref().map(|reason| reason.code);
    let is_failing = cause.is_some_and(|cause| FAILURES.contains(&cause));
    let explanation = effect.explanation();
    match effect.status() {
        Status::Succeeded => Some(RetryOutcome::Worked(explanation)),
        status if !status.is_open() => Some(RetryOutcome::Failed(explanation)),
        status if status == Status::Attempting || is_due => None,
        _ if effect.task.is_some() || is_failing => Some(RetryOutcome::Failed(explanation)),
        _ => Some(RetryOutcome::Pending(explanation)),
    }
}
