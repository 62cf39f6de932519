//! Changing an instance from outside its workflow. Each change is in its history and in the audit
//! trail.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use stateward_engine::operations::repair::Repairing;
use stateward_rules::{Amendment, EffectId, Json, Time};

use crate::{EffectView, Instance, InstanceView, Result};

/// What to change in an instance. Whatever is left out stays as it is.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(
    deny_unknown_fields,
    expecting = "an object with `state`, `data` or `timers`"
)]
#[non_exhaustive]
pub struct Repair {
    /// Any state of the definition, whether or not an edge leads there.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state: Option<String>,
    /// All of its data, in the form of the active version.
    #[serde(
        default,
        deserialize_with = "given",
        skip_serializing_if = "Option::is_none"
    )]
    pub data: Option<Json>,
    /// The timers to set, or with `None` to clear.
    #[serde(default)]
    pub timers: BTreeMap<String, Option<Time>>,
    /// Why, for the history.
    pub reason: Option<String>,
}

/// `null` is data too.
fn given<'de, D: Deserializer<'de>>(member: D) -> Result<Option<Json>, D::Error> {
    Json::deserialize(member).map(Some)
}

impl Instance {
    /// Sets its state, data and timers, if the definition allows them. Open effects that are no
    /// longer valid are cancelled, and an event that blocks it runs again.
    pub async fn repair(&self, repair: Repair) -> Result<InstanceView> {
        let amendment = Amendment {
            state: repair.state,
            data: repair.data,
            timers: repair.timers,
        };
        let repairing = self.repairing().await?;
        repairing.repair(amendment, repair.reason).await?;
        self.get().await
    }

    /// Fires a timer that is set, now.
    pub async fn fire_timer(&self, name: &str) -> Result<InstanceView> {
        self.repairing().await?.fire_timer(name).await?;
        self.get().await
    }

    /// Makes it final where it stands. Its waiting events are skipped, and its effects and children
    /// are cancelled. An effect in doubt stays open until it is settled.
    pub async fn terminate(&self, reason: Option<&str>) -> Result<InstanceView> {
        let reason = reason.map(str::to_owned);
        self.repairing().await?.terminate(reason).await?;
        self.get().await
    }

    /// Declares a failed effect again, with the same payload and evidence, and returns the new one.
    pub async fn resend(&self, effect: &str) -> Result<EffectView> {
        let failed = EffectId(self.effect(effect).await?.id);
        let copy = self.repairing().await?.resend(&failed).await?;
        self.effect(&copy.0).await
    }

    async fn repairing(&self) -> Result<Repairing<'_>> {
        let config = self.tenant.config().await?;
        config.workflow(&self.address.workflow)?;
        Ok(Repairing {
            engine: &self.tenant.engine,
            caller: &self.tenant.caller,
            address: &self.address,
            guard: self.guard(),
        })
    }
}
