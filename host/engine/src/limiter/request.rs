//! What callers hand to the limiter, and what they get back.

use std::sync::Arc;

use stateward_base::Result;
use stateward_rules::{Claim, Grant, GrantUse, LedgerId, RateLimit, Refusal, Span, Time, WaiterId};
use stateward_store::{COMMON, Kind};
use tokio::{sync::oneshot, time::Instant};

use crate::{catalog::Config, services::Services};

/// A connector or a source that has limits.
pub struct Limited {
    pub id: LedgerId,
    pub limits: Vec<Arc<RateLimit>>,
}

impl Limited {
    /// What every tenant can use has one ledger for them all.
    pub fn of(services: &Services, config: &Config, kind: Kind, name: &str) -> Option<Self> {
        let is_common = config.is_common() || config.is_shadowed(kind, name);
        let has_other_hosts = services.store.is_shared();
        let limits = match kind {
            Kind::Source => config.source(name).ok()?.limits()?.listed().to_vec(),
            _ => {
                let connector = config.connector(name).ok()?;
                let limits = &connector.terms().limits;
                limits.in_force(has_other_hosts, is_common)
            }
        };
        let owner = if is_common { COMMON } else { &config.tenant };
        (!limits.is_empty()).then(|| Self {
            id: LedgerId {
                owner: owner.to_owned(),
                resource: kind.path(name),
            },
            limits,
        })
    }

    /// The limits that a ledger has under `config`, if it is in use at all.
    pub fn of_ledger(services: &Services, config: &Config, id: &LedgerId) -> Option<Self> {
        let named = |kind: Kind| Some((kind, id.resource.strip_prefix(&kind.path(""))?));
        let (kind, name) = named(Kind::Source).or_else(|| named(Kind::Connector))?;
        Self::of(services, config, kind, name).filter(|limited| limited.id == *id)
    }
}

/// A grant, for [`super::Limiter::settle`].
pub struct Ticket {
    pub ledger: LedgerId,
    pub grant: Grant,
    pub(super) send_by: Instant,
}

impl Ticket {
    /// Whether a request that leaves now is over by the time that it is counted for.
    pub fn is_valid(&self) -> bool {
        Instant::now() <= self.send_by
    }
}

pub struct Ask {
    pub claim: Claim,
    pub who: Option<WaiterId>,
    /// `None` only asks, and spends nothing.
    pub timeout: Option<Span>,
    pub reply: oneshot::Sender<Result<Result<Option<Ticket>, Refusal>>>,
}

pub struct Settlement {
    pub grant: Grant,
    pub used: GrantUse,
    /// The manual clock when the request was over.
    pub manual: Option<Time>,
}

/// The work of one transaction. Permits bound it, as they do the requests under way.
#[derive(Default)]
pub struct Batch {
    pub asks: Vec<Ask>,
    pub settlements: Vec<Settlement>,
}
