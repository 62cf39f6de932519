//! The one action that a request names, and the role that it takes.

use std::collections::BTreeSet;

use stateward_base::{Error, Result};
use stateward_rules::{
    ActionKind, Event, Json, is_host_event,
    name::{self, quote},
};

use super::request::{JobEvent, JobRequest, Settlement};
use crate::{access::Role, catalog::Config, operations::tasks::TaskAction};

const ACTIONS: &str =
    "`send`, `erase`, `retry`, `settle`, `resend`, `terminate` and `erase_subject`";
const SETTLEMENTS: [&str; 6] = ["assign", "complete", "deny", "resolve", "retry", "skip"];

#[derive(Clone)]
pub enum Action<'a> {
    Send(&'a JobEvent),
    Erase { force: bool },
    Terminate { reason: Option<&'a String> },
    Settle(ActionKind, TaskAction),
    Resend,
    EraseSubject(&'a str),
}

impl JobRequest {
    /// The role that its action takes, which is that of the same action on one instance.
    pub fn role(&self) -> Result<Role> {
        Ok(match self.action()?.1 {
            Action::Send(_) => Role::Send,
            Action::Settle(..) => Role::Operate,
            _ => Role::Admin,
        })
    }

    /// With the name of the member that gives it.
    pub(super) fn action(&self) -> Result<(&'static str, Action<'_>)> {
        let erase = Action::Erase { force: self.force };
        let retry = Action::Settle(ActionKind::Retry, TaskAction::Retry);
        let settle = self.settle.as_ref().map(Settlement::action).transpose()?;
        let terminate = self.terminate.as_ref().map(|given| Action::Terminate {
            reason: given.reason.as_ref(),
        });
        let subject = self.erase_subject.as_deref().map(Action::EraseSubject);
        let members = [
            ("send", self.send.as_ref().map(Action::Send)),
            ("erase", self.erase.then_some(erase)),
            ("retry", self.retry.then_some(retry)),
            ("settle", settle),
            ("resend", self.resend.then_some(Action::Resend)),
            ("terminate", terminate),
            ("erase_subject", subject),
        ];
        let mut given = members
            .into_iter()
            .filter_map(|(name, action)| Some((name, action?)));
        let (Some((name, action)), None) = (given.next(), given.next()) else {
            return Err(Error::invalid(format!(
                "a job takes exactly one of {ACTIONS}"
            )));
        };
        let problem = match (&action, &self.select) {
            _ if self.force && !action.erases() => "takes no `force`, which is for erasures",
            (Action::EraseSubject(_), Some(_)) => "looks in every workflow, and takes no `select`",
            (Action::EraseSubject(_), None) | (_, Some(_)) => return Ok((name, action)),
            (_, None) => "needs a `select`, such as {\"workflow\": \"invoice\"}",
        };
        Err(Error::invalid(format!("`{name}` {problem}")))
    }
}

impl Action<'_> {
    pub fn erases(&self) -> bool {
        matches!(self, Self::Erase { .. } | Self::EraseSubject(_))
    }

    /// Refuses at once what every instance would refuse.
    pub fn check(&self, config: &Config, workflow: Option<&str>) -> Result<()> {
        match (self, workflow) {
            (Self::Send(event), Some(workflow)) => event.check(config, workflow),
            (Self::Settle(_, TaskAction::Assign(owner)), _) => {
                name::check_key("owner", owner).map_err(Error::invalid)
            }
            _ => Ok(()),
        }
    }
}

impl JobEvent {
    pub(super) fn of_job(&self, job: &str) -> Event {
        Event {
            id: self.id.clone().unwrap_or_else(|| format!("job:{job}")),
            event_type: self.event_type.clone(),
            data: self.data.clone(),
        }
    }

    fn check(&self, config: &Config, workflow: &str) -> Result<()> {
        let definition = &config.workflow(workflow)?.active.definition;
        let limits = &config.limits;
        let event_type = &self.event_type;
        if let Some(id) = &self.id {
            name::check_path_key("event's id", id).map_err(Error::invalid)?;
        }
        if is_host_event(event_type) || !definition.takes(event_type) {
            let types = definition.edges.iter().map(|edge| edge.on.as_str());
            let types = BTreeSet::from_iter(types.filter(|it| !is_host_event(it)));
            return Err(Error::invalid(format!(
                "the workflow takes no event {} from a sender; {}",
                quote(event_type),
                name::suggest(event_type, types)
            )));
        }
        if self.data.as_str().len() as u64 > limits.event_bytes {
            return Err(Error::too_large("the event's data", limits.event_bytes));
        }
        Json::parse(self.data.as_str(), limits.depth())
            .and_then(|data| definition.check_event(event_type, &data))
            .map_err(|error| Error::invalid(format!("the event's data does not fit: {error}")))
    }
}

impl Settlement {
    fn action(&self) -> Result<Action<'static>> {
        let name = self.action.as_str();
        let missing = |member| Error::invalid(format!("to {name} tasks, give `{member}`"));
        let (kind, action) = match name {
            "assign" => {
                let owner = self.owner.clone().ok_or_else(|| missing("owner"))?;
                (ActionKind::Assign, TaskAction::Assign(owner))
            }
            "complete" => {
                let answer = self.answer.clone().unwrap_or_default();
                (ActionKind::Complete, TaskAction::Complete(answer))
            }
            "resolve" => {
                let applied = self.applied.ok_or_else(|| missing("applied"))?;
                (ActionKind::Resolve, TaskAction::Resolve(applied))
            }
            "deny" => (ActionKind::Deny, TaskAction::Deny),
            "retry" => (ActionKind::Retry, TaskAction::Retry),
            "skip" => (ActionKind::Skip, TaskAction::Skip),
            "approve" => {
                return Err(Error::invalid(
                    "a job cannot approve, since an approval is for the payload and the facts \
                     that its approver has seen; approve each task by itself",
                ));
            }
            _ => {
                return Err(Error::invalid(format!(
                    "a job cannot settle tasks with {}; {}",
                    quote(name),
                    name::suggest(name, SETTLEMENTS)
                )));
            }
        };
        let arguments = [
            ("owner", self.owner.is_some(), ActionKind::Assign),
            ("applied", self.applied.is_some(), ActionKind::Resolve),
            ("answer", self.answer.is_some(), ActionKind::Complete),
        ];
        match arguments
            .iter()
            .find(|(_, given, of)| *given && *of != kind)
        {
            Some((member, _, of)) => Err(Error::invalid(format!(
                "`{member}` goes with the action `{of}`, not with `{kind}`"
            ))),
            None => Ok(Action::Settle(kind, action)),
        }
    }
}
