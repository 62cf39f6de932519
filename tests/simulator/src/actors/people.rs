//! People who act on tasks, and who erase the contact.

use std::sync::Arc;

use stateward_base::ErrorKind;
use stateward_engine::{
    access::{Caller, hash_token},
    operations::{
        authentication::authenticate,
        contacts,
        tasks::{self, TaskAction},
    },
};
use stateward_rules::{Anchor, Cause, Json, Task, TaskStatus, TaskType};

use super::admin::token_text;
use crate::{
    cluster::Cluster,
    workflow::{APPROVERS, CONTACT, OUTSIDER, TENANT},
    world::World,
};

/// An unfinished task that something waits on or, while faults last, any other.
pub fn pick_task(world: &World) -> Option<Task> {
    let model = world.model.lock();
    let is_wanted = |task: &&Task| match task.anchor {
        Anchor::Effect | Anchor::Inbox => true,
        Anchor::Notice | Anchor::Incident => {
            !world.chaos.is_calm() && !task.actions().is_empty() && world.chaos.chance(10)
        }
    };
    let tasks = Vec::from_iter(
        model
            .unfinished_tasks()
            .map(|(_, task)| task)
            .filter(is_wanted),
    );
    (!tasks.is_empty()).then(|| world.chaos.pick(&tasks).clone())
}

/// Someone does something to a task, and tells the truth if asked what the provider has.
pub async fn attend(cluster: Arc<Cluster>, task: Task) {
    let world = &cluster.world;
    let chaos = &world.chaos;
    let assignee = task.owner.as_deref().unwrap_or(chaos.pick(&APPROVERS));
    let subject = if chaos.chance(10) { OUTSIDER } else { assignee };
    let name = choose_action(world, &task);
    let Some(action) = action(world, &task, name) else {
        return;
    };
    let Some(token) = token_text(world, subject) else {
        return;
    };
    if let Some(effect) = task
        .effect
        .clone()
        .filter(|_| task.task_type != TaskType::Exception)
    {
        world
            .ledgers
            .lock()
            .people
            .actions
            .insert((effect, name, subject.to_owned()));
    }
    let id = task.id.clone();
    let request = cluster.request(|engine| async move {
        let caller = authenticate(&engine, &token, &hash_token(&token)).await?;
        let config = engine.catalog.current(TENANT).await?;
        tasks::act(&engine, &config, &caller, &id.0, action)
            .await
            .map(drop)
    });
    let answer = request.await;
    chaos.trace(format_args!(
        "{subject} is told {answer:?} on `{name}` of {}",
        task.id
    ));
}

fn choose_action(world: &World, task: &Task) -> &'static str {
    let chaos = &world.chaos;
    let fitting = task.actions();
    match chaos.below(10) {
        _ if chaos.is_calm() && task.cause == Some(Cause::Loop) => "skip",
        0..7 if task.task_type == TaskType::Handoff && task.status == TaskStatus::Assigned => {
            "accept"
        }
        0..7 => fitting[0],
        7..9 => chaos.pick(&fitting),
        _ => chaos.pick(&["accept", "complete", "approve", "resolve", "skip"]),
    }
}

/// `None` if nobody could tell the truth yet.
fn action(world: &World, task: &Task, name: &str) -> Option<TaskAction> {
    Some(match name {
        "assign" => TaskAction::Assign(world.chaos.pick(&APPROVERS).into()),
        "accept" => TaskAction::Accept(None),
        "decline" => TaskAction::Decline,
        "complete" => TaskAction::Complete(Json::of(&"done")),
        "approve" => TaskAction::Approve(task.intent.clone().unwrap_or_default()),
        "deny" => TaskAction::Deny,
        "resolve" => {
            let effect = task.effect.as_ref()?;
            if world.ledgers.lock().provider.in_flight.contains(effect) {
                return None;
            }
            TaskAction::Resolve(world.judge(|judge| judge.was_applied(effect)))
        }
        "retry" => TaskAction::Retry,
        _ => TaskAction::Skip,
    })
}

pub async fn erase_contact(cluster: Arc<Cluster>) {
    let world = &cluster.world;
    let began_at = world.chaos.now();
    let request = cluster.request(|engine| async move {
        match contacts::erase(&engine, TENANT, &Caller::operator("root"), CONTACT).await {
            // It has left its tombstone even so.
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            erased => erased,
        }
    });
    if request.await.is_ok() {
        world.chaos.count("contact_erased");
        let erased_at = &mut world.model.lock().contact_erased_at;
        *erased_at = began_at.max(*erased_at);
    }
}
