//! A task as people read it: in a list, in full, and after an action.

use stateward::{FactView, TaskView};
use stateward_rules::{Json, Time, name::quote};

use super::approval;
use crate::{
    output::Output,
    text::{compact, join, when},
};

pub const COLUMNS: [&str; 6] = ["TASK", "TYPE", "STATUS", "OWNER", "INSTANCE", "QUESTION"];

pub fn row(task: TaskView) -> [String; 6] {
    let status = status(&task);
    let instance = instance(&task);
    [
        task.id,
        task.task_type.to_owned(),
        status,
        task.owner.unwrap_or_default(),
        instance,
        task.question,
    ]
}

/// `None` unless the caller can approve it now.
pub fn intent_to_approve(task: &TaskView) -> Option<String> {
    task.intent
        .clone()
        .filter(|_| task.actions.contains(&"approve") && task.cannot_approve.is_none())
}

fn status(task: &TaskView) -> String {
    let notes = [
        Some(task.status.to_owned()),
        task.overdue.then(|| "overdue".to_owned()),
        approval::progress(task),
    ];
    join(notes.into_iter().flatten())
}

fn instance(task: &TaskView) -> String {
    task.resource
        .clone()
        .unwrap_or_else(|| format!("{} {}", task.workflow, task.key))
}

/// One sentence on where an action has left it.
pub fn summary(task: &TaskView) -> String {
    let status = status(task);
    match (&task.resolution, &task.owner, task.at) {
        (Some(resolution), ..) => format!("The task is finished: {resolution}."),
        (None, Some(owner), Some(at)) => format!(
            "The task is {status}: {} does it at {}.",
            quote(owner),
            when(at)
        ),
        (None, Some(owner), None) => format!("The task is {status}: {} has it.", quote(owner)),
        (None, None, _) => format!("The task is {status}."),
    }
}

/// What an action leaves open, where the finished task could pass for success.
pub fn what_follows(task: &TaskView, action: &str) -> String {
    let look = format!("`stateward show {}`", instance(task));
    match action {
        "approve" if task.needs > 0 => approval::still_needed(task),
        "skip" if task.workflow.is_empty() => {
            "The chain's messages that waited are cancelled.".into()
        }
        "skip" => format!(
            "The event is dropped for good, and a skipped timer does not fire again. {look} \
                 tells what is left to wake the instance."
        ),
        _ => String::new(),
    }
}

pub fn describe(task: &TaskView) -> Output {
    let text = |text: &Option<String>| text.clone().unwrap_or_default();
    let time = |time: Option<Time>| time.map(when).unwrap_or_default();
    let document = |json: &Option<Json>| json.as_ref().map(compact).unwrap_or_default();
    let mut output = Output::new();
    let asked = [
        (task.task_type, task.question.clone()),
        (
            "status",
            format!("{}, created {}", status(task), when(task.created_at)),
        ),
        ("cause", task.reason.unwrap_or_default().to_owned()),
        ("instance", instance(task)),
        ("note", text(&task.note)),
        ("effect", text(&task.effect)),
        ("event", text(&task.event)),
        ("owner", text(&task.owner)),
        ("requested for", time(task.requested_at)),
        ("accept by", time(task.accept_by)),
        ("accepted for", time(task.at)),
        ("sends", approval::destination(task)),
        ("payload", document(&task.payload)),
        ("intent", text(&task.intent)),
    ];
    let ending = [
        ("answer schema", document(&task.answer_schema)),
        ("answer", document(&task.answer)),
        ("resolution", text(&task.resolution)),
        ("then", approval::sending(task)),
        ("replaced by", text(&task.replaced_by)),
        ("actions", join(&task.actions)),
    ];
    output.fields(
        asked
            .into_iter()
            .chain(approval::fields(task))
            .chain(ending),
    );
    output
        .table(
            ["FACT", "SINCE READ", "VALUE NOW"],
            task.facts.iter().flatten().map(fact_row),
        )
        .log("Log", &task.log);
    output
}

fn fact_row(fact: &FactView) -> [String; 3] {
    let value = || {
        fact.value
            .as_ref()
            .map_or("no such record".to_owned(), compact)
    };
    let (verdict, value) = match (&fact.error, fact.changed) {
        (Some(error), _) => ("UNREADABLE", error.clone()),
        (None, Some(true)) => ("CHANGED (value or version)", value()),
        (None, _) => ("unchanged", value()),
    };
    [
        format!("{}/{}", fact.source, fact.key),
        verdict.to_owned(),
        value,
    ]
}
