//! Brings a task or an approved effect into line with the directory.

use stateward_base::{Address, Result};
use stateward_rules::{Anchor, EffectId, Task};

use crate::{
    catalog::Config,
    current_task::connector_rules,
    engine::Engine,
    instances::{Needs, TransitionContext},
};

/// Reopens it if its owner has gone, and drops the approvals of those who have. `removed` are the
/// subjects of people who are gone. Doing it twice is harmless.
pub async fn review(
    engine: &Engine,
    config: &Config,
    address: &Address,
    task: &Task,
    removed: &[String],
) -> Result<()> {
    if task.anchor == Anchor::Incident {
        let release = |task: &mut Task| {
            if task.is_outdated(&config.directory, removed) {
                task.release_if_ownerless(&config.directory, removed);
            }
            Ok(())
        };
        let store = engine.store();
        let released =
            store.act_on_incident(&config.tenant, &task.id, engine.clock().now(), release);
        return released.await.map(drop);
    }
    let removed = removed.to_vec();
    let review = move |mut context: TransitionContext<'_>| {
        if let Some(task) = context.task {
            context.machine.review(task, &removed);
        }
    };
    let needs = Needs::Task(task.id.clone());
    engine.instances.transition(address, needs, review).await
}

/// Makes an effect stale if what has happened to its approvers revokes it.
pub async fn review_approvals(
    engine: &Engine,
    tenant: &str,
    id: &EffectId,
    removed: &[String],
) -> Result<()> {
    let Some((address, effect, payload)) = engine.store().effect(tenant, id).await? else {
        return Ok(());
    };
    let removed = removed.to_vec();
    let review = move |mut context: TransitionContext<'_>| {
        let rules = connector_rules(context.config, &effect.rules.connector, payload.as_ref());
        context
            .machine
            .review_approvals(&effect.id, &rules, &removed);
    };
    engine
        .instances
        .transition(&address, Needs::Nothing, review)
        .await
}
