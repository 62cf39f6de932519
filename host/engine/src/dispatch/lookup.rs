//! Asks a provider whether an effect in doubt was applied.

use stateward_base::Result;
use stateward_rules::{GateAction, GrantUse, Lookup};

use super::context::{Dispatch, Target};
use crate::instances::Needs;

impl Dispatch<'_> {
    pub(super) async fn look_up(&self, target: Target<'_>, attempt: u32) -> Result<GateAction> {
        // The gate compared fingerprints under a configuration that may have been replaced since.
        if self.gate(Needs::Nothing, None).await?.action != (GateAction::LookUp { attempt }) {
            return Ok(GateAction::Idle);
        }
        let breaker = self.breaker(target.config);
        let lookup = match self.admit(target, breaker.as_ref()).await {
            Some(Ok(admitted)) => match self.limits(target).claim_lookup().await? {
                Ok(ticket) => {
                    let lookup = target.driver.look_up(target.context).await;
                    self.settle(ticket, GrantUse::Sent);
                    admitted.report_lookup(lookup)
                }
                Err(wait) => wait,
            },
            Some(Err(paused)) => Lookup::Unavailable(paused),
            None => return Ok(GateAction::Idle),
        };
        let id = self.id.clone();
        let connector = self.connector.clone();
        let fingerprint = target.driver.terms().fingerprint.clone();
        self.record(move |mut context| {
            if context
                .config
                .connector(&connector)
                .is_ok_and(|now| now.terms().fingerprint == fingerprint)
            {
                context
                    .machine
                    .looked_up(&id, attempt, lookup.clone(), context.ended);
            }
        })
        .await?;
        Ok(GateAction::Idle)
    }
}
