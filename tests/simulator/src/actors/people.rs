//! People who act on tasks, and who erase the contact.

use std::sync::Arc;

use stateward_base::{Error, ErrorClass, ErrorKind};
use stateward_engine::{
    access::{Caller, hash_token},
    operations::{
        authentication::authenticate,
        contacts,
        tasks::{self, TaskAction},
    },
};
use stateward_rules::{Anchor, Cause, Json, Span, Task, TaskStatus, TaskType};

use super::directory::{pick_token, token_text};
use crate::{
    cluster::Cluster,
    ledgers::Approving,
    workflow::{ALL_OF_FINANCE, APPROVERS, CONTACT, OUTSIDER, TENANT},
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

/// An approval that somebody has just been told of.
pub fn newest_approval(world: &World) -> Option<Task> {
    let model = world.model.lock();
    let tasks = model.unfinished_tasks().map(|(_, task)| task);
    let approvals = tasks.filter(|task| task.task_type == TaskType::Approval);
    approvals.max_by_key(|task| task.created_at).cloned()
}

/// Someone does something to a task, and tells the truth if asked what the provider has. Approvals
/// come in twos and threes, at once or some time apart.
pub async fn attend(cluster: Arc<Cluster>, task: Task) {
    let chaos = &cluster.world.chaos;
    let name = choose_action(&cluster.world, &task);
    let pause = || tokio::time::sleep(chaos.millis_below(chaos.pick(&[1, 300, 300, 7_000])));
    let later = async || {
        if name == "approve" && chaos.chance(70) {
            pause().await;
            act(&cluster, &task, name).await;
        }
    };
    tokio::join!(biased; act(&cluster, &task, name), later(), later());
}

async fn act(cluster: &Cluster, task: &Task, name: &'static str) -> Option<()> {
    let world = &cluster.world;
    let chaos = &world.chaos;
    let subject = match task.owner.as_deref() {
        _ if chaos.chance(10) => OUTSIDER,
        Some(owner) if owner != ALL_OF_FINANCE && name != "approve" => owner,
        _ => chaos.pick(&APPROVERS),
    };
    let action = action(world, task, name)?;
    let token_id = pick_token(world, subject)?;
    let token = token_text(&token_id);
    let approving = note_request(world, task, name, subject, token_id);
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
    note_answer(world, approving?, answer.err());
    Some(())
}

/// Returns the request's place among the approvings, if it is one.
fn note_request(
    world: &World,
    task: &Task,
    name: &'static str,
    subject: &str,
    token: String,
) -> Option<usize> {
    let effect = task.effect.clone();
    let effect = effect.filter(|_| task.task_type != TaskType::Exception)?;
    if name == "approve" && world.judge(|judge| judge.excludes(&effect, subject)) {
        world.chaos.count("sender_tried_to_approve");
    }
    let people = &mut world.ledgers.lock().people;
    people
        .actions
        .insert((effect.clone(), name, subject.to_owned()));
    (name == "approve").then(|| {
        people.approvings.push(Approving {
            effect,
            subject: subject.to_owned(),
            token,
            began_at: world.chaos.now(),
            answered_at: None,
        });
        people.approvings.len() - 1
    })
}

fn note_answer(world: &World, approving: usize, error: Option<Error>) {
    match &error {
        Some(error) if error.kind().class() != ErrorClass::Rejected => return,
        Some(error) if error.code() == Cause::AlreadyApproved.as_str() => {
            world.chaos.count("already_approved");
        }
        _ => {}
    }
    world.ledgers.lock().people.approvings[approving].answered_at = Some(world.chaos.now());
}

fn choose_action(world: &World, task: &Task) -> &'static str {
    let chaos = &world.chaos;
    let fitting = task.actions();
    match chaos.below(10) {
        _ if chaos.is_calm() && task.cause == Some(Cause::Loop) => "skip",
        0..7 if task.task_type == TaskType::Handoff && task.status == TaskStatus::Assigned => {
            "accept"
        }
        0..2 if task.task_type == TaskType::Handoff && task.status == TaskStatus::Accepted => {
            "assign"
        }
        0..7 => fitting[0],
        7..9 => chaos.pick(&fitting),
        _ => chaos.pick(&["accept", "complete", "approve", "resolve", "skip"]),
    }
}

/// `None` if nobody could tell the truth yet.
fn action(world: &World, task: &Task, name: &str) -> Option<TaskAction> {
    Some(match name {
        "assign" if world.chaos.chance(25) => TaskAction::Assign(ALL_OF_FINANCE.into()),
        "assign" => TaskAction::Assign(world.chaos.pick(&APPROVERS).into()),
        "accept" => {
            let soon = world.chaos.now() + Span::from_millis(500);
            TaskAction::Accept(world.chaos.chance(40).then_some(soon))
        }
        "decline" => TaskAction::Decline,
        "complete" => TaskAction::Complete(Json::of(&"done")),
        "approve" => TaskAction::Approve(task.intent.clone().unwrap_or_default()),
        "deny" if world.chaos.chance(50) => TaskAction::DenyBecause("too much".into()),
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
