//! `host:events`: sends an event under the effect's id. The target takes an id once, and its record
//! of that serves as the lookup.

use std::{
    sync::{Arc, Weak},
    time::Duration,
};

use async_trait::async_trait;
use stateward_base::{Address, Error, ErrorClass, Result};
use stateward_connect::connector::{AttemptContext, ConnectorDriver, Prepared, SendOptions};
use stateward_rules::{
    Cause, Chain, CheckResult, ConnectorTerms, Event, EventOutcome, Json, Lookup, Message, Outcome,
    Provenance, json, name,
};
use stateward_store::Handled;

use super::{chains::Chains, terms::DATABASE_WRITE};
use crate::{
    instances::{Conditions, Instances},
    sent::Sent,
    services::Services,
};

pub struct Events {
    instances: Weak<Instances>,
    chains: Chains,
}

/// An event that is ready to be delivered.
pub(super) struct Route {
    pub address: Address,
    instances: Arc<Instances>,
    event: Event,
    provenance: Provenance,
}

impl Events {
    pub fn new(services: Arc<Services>, instances: Weak<Instances>) -> Self {
        Self {
            instances,
            chains: Chains::new(services),
        }
    }

    pub(super) fn instances(&self) -> Result<Arc<Instances>> {
        self.instances.upgrade().ok_or_else(Error::stopping)
    }

    /// Fails unless the workflow exists.
    async fn instances_for(&self, target: &Address) -> Result<Arc<Instances>> {
        let instances = self.instances()?;
        instances
            .environment
            .catalog
            .recent(&target.tenant)
            .await?
            .workflow(&target.workflow)?;
        Ok(instances)
    }

    /// Finds the target, and holds back a chain of messages that has grown too far.
    pub(super) async fn route(&self, context: AttemptContext<'_>) -> Result<Route, CheckResult> {
        let (address, message) = target(context).map_err(CheckResult::Unsendable)?;
        let missing =
            |error: Error| CheckResult::Unavailable(Cause::NotConfigured.because(error.detail()));
        let instances = self.instances_for(&address).await.map_err(missing)?;
        let mut provenance = context.details.provenance;
        let chain = provenance
            .chain
            .unwrap_or_else(|| Chain::new(provenance.seed));
        let chain = self
            .chains
            .extend(context.address, chain, context.details.waited.as_ref())
            .await?;
        provenance.chain = Some(chain);
        Ok(Route {
            address,
            instances,
            event: message.event(context.id),
            provenance,
        })
    }

    /// `parent` is the sender's workflow, if the target is to become its child.
    pub(super) async fn send(
        &self,
        route: Route,
        parent: Option<String>,
        timeout: Duration,
    ) -> Outcome {
        let Route {
            address,
            instances,
            event,
            provenance,
        } = route;
        if let Some(chain) = provenance.chain {
            self.chains.count(chain);
        }
        let is_start = parent.is_some();
        let conditions = Conditions {
            parent,
            ..Conditions::default()
        };
        let delivery = instances.deliver_with(conditions, &address, event, provenance, None);
        match tokio::time::timeout(timeout, delivery).await {
            Ok(Ok(sent)) if is_start && sent.state.is_none() => Outcome::Failed {
                detail: "the child has taken this effect's event before, and was erased".into(),
                response: None,
            },
            Ok(delivered) => outcome(delivered),
            Err(_) => Outcome::Unknown {
                detail: "the target has not taken the event yet".into(),
                after: None,
            },
        }
    }
}

#[async_trait]
impl ConnectorDriver for Events {
    fn terms(&self) -> &ConnectorTerms {
        &DATABASE_WRITE
    }

    async fn prepare<'a>(
        &'a self,
        context: AttemptContext<'a>,
    ) -> Result<Prepared<'a>, CheckResult> {
        let route = self.route(context).await?;
        Ok(Prepared::new(move |SendOptions { timeout, .. }| {
            self.send(route, None, timeout)
        }))
    }

    async fn look_up(&self, context: AttemptContext<'_>) -> Lookup {
        let Ok((address, _)) = target(context) else {
            return Lookup::Absent;
        };
        // Through the target's mailbox, so that a delivery still queued there comes first.
        match async { self.instances()?.handled(&address, &context.id.0).await }.await {
            Ok(None) => Lookup::Absent,
            Ok(Some(Handled::Recorded(receipt)))
                if receipt.answer.outcome == EventOutcome::Refused =>
            {
                Lookup::Absent
            }
            Ok(Some(_)) => Lookup::Found(None),
            Err(error) => Lookup::Unavailable(Cause::LookupUnavailable.because(error.detail())),
        }
    }
}

pub(super) fn target(context: AttemptContext<'_>) -> Result<(Address, Message), String> {
    let message: Message = json::read(context.payload)?;
    name::check("workflow", &message.workflow)?;
    name::check_instance_key(&message.key)?;
    Ok((
        Address::new(
            context.address.tenant.clone(),
            &*message.workflow,
            &*message.key,
        ),
        message,
    ))
}

fn outcome(delivered: Result<Sent>) -> Outcome {
    match delivered {
        Ok(sent) => Outcome::Applied {
            detail: format!("the event was {}", sent.outcome),
            response: Some(Json::of(&sent)),
            evidence: Vec::new(),
        },
        Err(error) => match error.kind().class() {
            ErrorClass::Throttled => Outcome::Retry {
                detail: error.to_string(),
                after: None,
            },
            ErrorClass::Rejected => Outcome::Failed {
                detail: error.to_string(),
                response: None,
            },
            ErrorClass::HostFailure => Outcome::Unknown {
                detail: error.detail().to_owned(),
                after: None,
            },
        },
    }
}
