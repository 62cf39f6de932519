//! What an operator does from outside a workflow: pausing it, or repairing one of its instances.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Cause, Json, Reason, Time, is_default, name::quote};

/// The types of the steps that a person takes. No guest is given such an event.
pub const REPAIRED: &str = "host:repaired";
pub const TERMINATED: &str = "host:terminated";
pub const RESENT: &str = "host:resent";

/// Who paused or terminated something, when and why.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Intervention {
    pub by: String,
    pub at: Time,
    #[serde(default, skip_serializing_if = "is_default")]
    pub reason: Option<String>,
}

/// A tenant's paused workflows and connectors, by name.
#[derive(Clone, Debug, Default)]
pub struct Pauses {
    pub workflows: BTreeMap<String, Intervention>,
    pub connectors: BTreeMap<String, Intervention>,
}

impl Pauses {
    /// Why nothing of this workflow runs, if it is paused.
    pub fn of_workflow(&self, name: &str) -> Option<Reason> {
        let pause = self.workflows.get(name)?;
        Some(wait_for("workflow", name, pause))
    }

    pub(crate) fn of_connector(&self, name: &str) -> Option<Reason> {
        let pause = self.connectors.get(name)?;
        Some(wait_for("connector", name, pause))
    }
}

/// It leaves out the operator's reason, since an event's sender may be outside the tenant.
fn wait_for(kind: &str, name: &str, pause: &Intervention) -> Reason {
    let detail = format!("the {kind} {} is paused, since {}", quote(name), pause.at);
    let reason = Cause::Paused.because(detail).paused();
    reason.about(&format!("{kind}s/{name}"))
}

/// What to change in an instance. Whatever is left out stays as it is.
#[derive(Clone, Debug, Default)]
pub struct Amendment {
    pub state: Option<String>,
    pub data: Option<Json>,
    /// `None` clears a timer.
    pub timers: BTreeMap<String, Option<Time>>,
}

/// Why an intervention was refused. Nothing has changed.
#[derive(Clone, Debug, PartialEq)]
pub enum Unfit {
    /// It breaks the definition or a limit.
    Invalid(String),
    /// It does not apply to the instance as that now is.
    Conflict(String),
}
