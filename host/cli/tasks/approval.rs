//! What an approval covers, who may give it, and who has.

use stateward::{RuleView, TaskView};
use stateward_rules::name::quote;

use crate::text::{count, join, when};

/// Such as "1 of 2 approvals", while it needs more than one person.
pub fn progress(task: &TaskView) -> Option<String> {
    let given = task.approvals.len();
    let all = given + task.needs as usize;
    (task.needs > 0 && all > 1).then(|| format!("{given} of {all} approvals"))
}

pub fn still_needed(task: &TaskView) -> String {
    let more = count(task.needs.into(), "more approval");
    format!("Yours counts. Nothing is sent before {more}.")
}

/// The host's own account, beside a summary that the workflow has worded.
pub fn destination(task: &TaskView) -> String {
    let known = task.kind.as_deref().zip(task.connector.as_deref());
    known
        .map(|(kind, connector)| format!("{} on the connector {}", quote(kind), quote(connector)))
        .unwrap_or_default()
}

/// Whether the effect of a finished approval was sent.
pub fn sending(task: &TaskView) -> String {
    let is_decided = task.task_type == "approval" && task.finished_at.is_some();
    let detail = task.effect_detail.clone().filter(|_| is_decided);
    detail.unwrap_or_default()
}

/// Each is empty where it does not apply.
pub fn fields(task: &TaskView) -> Vec<(&'static str, String)> {
    let mut fields = vec![("approvers", join(task.approvers.iter().flatten()))];
    fields.extend(task.rules.iter().map(|it| ("needs", rule(it, task))));
    fields.extend(task.approvals.iter().map(|approval| {
        let given = format!("{} at {}", quote(&approval.by), when(approval.at));
        match task.finished_at {
            Some(_) => ("approved by", given),
            None => (
                "approved by",
                format!("{given}, until {}", when(approval.expires_at)),
            ),
        }
    }));
    fields.push(("can approve", join(task.eligible.iter().flatten())));
    let refusal = task.cannot_approve.clone();
    fields.push(("you cannot", refusal.unwrap_or_default()));
    fields
}

fn rule(rule: &RuleView, task: &TaskView) -> String {
    let who = match rule.approvers.as_ref().or(task.approvers.as_ref()) {
        Some(approvers) => join(approvers),
        None => "the operators".to_owned(),
    };
    format!("{} of {who}, and has {}", rule.needs, rule.given)
}
