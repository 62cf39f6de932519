//! What all parts of a dispatch work with.

use std::sync::Arc;

use stateward_base::{Address, Result};
use stateward_connect::connector::{AttemptContext, ConnectorDriver};
use stateward_rules::{EffectId, GrantUse, Json, Reason, Time};
use stateward_store::Kind;

use super::{admitted::Admitted, limits::EffectLimits};
use crate::{
    breaker::Breaker,
    catalog::{Catalog, Config},
    instances::Instances,
    lane_permits::LanePermit,
    limiter::Ticket,
    notifier::Message,
    restore::RestoreGuard,
    secrets::AccessTokens,
    services::Services,
    sources::Sources,
};

pub struct Dispatcher {
    pub services: Arc<Services>,
    pub catalog: Arc<Catalog>,
    pub instances: Arc<Instances>,
    pub sources: Arc<Sources>,
    pub tokens: Arc<AccessTokens>,
    pub restores: Arc<RestoreGuard>,
}

/// One effect that has come due.
pub struct Dispatch<'a> {
    pub dispatcher: &'a Dispatcher,
    pub address: &'a Address,
    pub id: EffectId,
    pub connector: &'a Arc<str>,
    pub payload: Json,
    pub permit: &'a LanePermit,
}

/// The effect's connector under one configuration.
#[derive(Clone, Copy)]
pub(super) struct Target<'a> {
    pub config: &'a Config,
    pub driver: &'a dyn ConnectorDriver,
    pub context: AttemptContext<'a>,
    /// A notification's. Its tasks are to it what evidence is to another effect.
    pub message: Option<&'a Message>,
    /// What the breaker counts its failures under.
    pub subject: &'a str,
}

impl Dispatch<'_> {
    pub(super) fn services(&self) -> &Services {
        &self.dispatcher.services
    }

    pub(super) fn real_now(&self) -> Time {
        self.services().clock.real_now()
    }

    pub(super) fn limits<'a>(&'a self, target: Target<'a>) -> EffectLimits<'a> {
        EffectLimits {
            sources: &self.dispatcher.sources,
            config: target.config,
            connector: self.connector,
            driver: target.driver,
            context: target.context,
        }
    }

    pub(super) fn settle(&self, ticket: Option<Ticket>, used: GrantUse) {
        self.dispatcher.sources.limiter.settle(ticket, used);
    }

    pub(super) fn breaker(&self, config: &Config) -> Option<Arc<Breaker>> {
        config
            .quota
            .breakers
            .of(&config.tenant, Kind::Connector, self.connector)
    }

    /// Waits for room at the provider, and then asks the breaker. `None` if the host is stopping.
    pub(super) async fn admit<'a>(
        &self,
        Target {
            config,
            driver,
            subject,
            ..
        }: Target<'a>,
        breaker: Option<&'a Arc<Breaker>>,
    ) -> Option<Result<Admitted<'a>, Reason>> {
        let most = || {
            breaker
                .map_or(usize::MAX, |breaker| breaker.window())
                .min(driver.max_concurrent())
        };
        let permit = config.quota.attempts.acquire(self.connector, most);
        let permit = self.services().spawner.unless_stopping(permit).await?;
        let call = breaker
            .map(|breaker| breaker.admit(config.epoch, subject))
            .transpose();
        Some(call.map(|call| Admitted::new(permit, call)))
    }
}
