//! What a connector's outcomes mean to its breaker, and what the breaker makes of them.

use stateward_rules::{Lookup, Outcome};

use super::{Blame, Call};
use crate::catalog::Permit;

/// Leave to make one request. A built-in connector has no breaker, and so no [`Call`].
pub struct Admitted<'a> {
    call: Option<Call<'a>>,
    _permit: Permit<'a>,
}

impl<'a> Admitted<'a> {
    pub fn new(permit: Permit<'a>, call: Option<Call<'a>>) -> Self {
        Self { call, _permit: permit }
    }

    /// The outcome as the rules are to take it and, after a refusal of credentials, whose fault that is.
    pub fn report(self, outcome: Outcome) -> (Outcome, Option<Blame>) {
        let Some(call) = self.call else { return (outcome, None) };
        match outcome {
            Outcome::Applied { .. } | Outcome::Unusable { .. } => call.succeeded(),
            Outcome::Failed { .. } | Outcome::Unsettled { .. } => call.answered(),
            Outcome::Retry { ref detail, .. } | Outcome::Unknown { ref detail, .. } => drop(call.failed(detail)),
            Outcome::Forbidden { detail, response } => {
                return match call.refused(&detail, true) {
                    Blame::Effect => (Outcome::Failed { detail, response }, Some(Blame::Effect)),
                    blame => (Outcome::Unauthorized { detail }, Some(blame)),
                };
            }
            // Its payload may carry credentials of its own. It must not pause the others again and again.
            Outcome::Unauthorized { detail } => {
                return match call.refused(&detail, false) {
                    Blame::Effect => (Outcome::Retry { detail, after: None }, Some(Blame::Effect)),
                    blame => (Outcome::Unauthorized { detail }, Some(blame)),
                };
            }
        }
        (outcome, None)
    }

    /// A lookup that fails may be set up wrongly, which must not stop the sending. So only a probe's failure counts.
    pub fn report_lookup(self, lookup: Lookup) -> Lookup {
        match (self.call, lookup) {
            (Some(call), Lookup::Unavailable(reason)) if call.is_probe => {
                call.probe_failed();
                Lookup::Unavailable(reason.paused())
            }
            (Some(call), found @ Lookup::Found(_)) if call.is_probe => {
                call.answered();
                found
            }
            (_, lookup) => lookup,
        }
    }
}
