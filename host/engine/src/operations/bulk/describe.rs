//! A job in words, for its view and the audit trail. They quote no data and no value of a condition.

use stateward_rules::{
    Json,
    name::{list, quote},
};

use super::{action::Action, request::JobSelection};
use crate::operations::tasks::TaskAction;

pub fn describe(action: &Action, select: Option<&JobSelection>) -> String {
    let what = match action {
        Action::Send(event) => format!("send {} to instances", quote(&event.event_type)),
        Action::Erase { force: false } => "erase instances".to_owned(),
        Action::Erase { force: true } => "erase, despite any doubt, instances".to_owned(),
        Action::Terminate { .. } => "terminate instances".to_owned(),
        Action::Settle(_, TaskAction::Resolve(true)) => "resolve, as applied, tasks".to_owned(),
        Action::Settle(_, TaskAction::Resolve(false)) => {
            "resolve, as not applied, tasks".to_owned()
        }
        Action::Settle(kind, _) => format!("{kind} tasks"),
        Action::Resend => "resend failed effects".to_owned(),
        Action::EraseSubject(_) => "erase a person".to_owned(),
    };
    let Some(select) = select else { return what };
    let workflow = select.workflow.as_deref();
    let workflow = workflow.map_or_else(|| "every workflow".to_owned(), quote);
    let members = [
        ("state", &select.state),
        ("status", &select.status),
        ("type", &select.task_type),
        ("reason", &select.reason),
        ("connector", &select.connector),
        ("kind", &select.kind),
    ];
    let given = members
        .into_iter()
        .filter_map(|(member, value)| Some(format!("{member} {}", quote(value.as_ref()?))));
    let mut filters = Vec::from_iter(given);
    if !select.conditions.is_empty() {
        filters.push(format!("conditions on {}", list(select.conditions.keys())));
    }
    if filters.is_empty() {
        format!("{what} of {workflow}")
    } else {
        format!("{what} of {workflow}, with {}", filters.join(", "))
    }
}

/// `select` as it may be kept in the clear.
pub fn without_values(select: &JobSelection) -> JobSelection {
    let names = select.conditions.keys().cloned();
    JobSelection {
        conditions: names.map(|name| (name, Json::null())).collect(),
        ..select.clone()
    }
}
