//! Asks the connector's limits for an attempt or a lookup.

use std::collections::BTreeSet;

use stateward_base::{Address, Result};
use stateward_connect::connector::{AttemptContext, ConnectorDriver, EffectDetails};
use stateward_rules::{CheckResult, Claim, EffectId, Lookup, Spender, WaiterId};
use stateward_store::Kind;

use crate::{
    catalog::Config,
    limiter::{Limited, Ticket},
    read_limits::Reader,
    sources::Sources,
};

/// One effect before its connector's limits. Where there are none, nothing here costs anything.
pub struct EffectLimits<'a> {
    pub sources: &'a Sources,
    pub config: &'a Config,
    pub connector: &'a str,
    pub driver: &'a dyn ConnectorDriver,
    pub context: AttemptContext<'a>,
}

impl EffectLimits<'_> {
    /// Fails if the attempt or one of its reads would have to wait, so that no read is made in vain.
    pub async fn check_room(&self) -> Result<(), CheckResult> {
        let AttemptContext {
            address, details, ..
        } = self.context;
        let reads = reads(details);
        if !reads.is_empty()
            && let Some(limited) = self.limited()
            && let Ok(claim) = self.claim(&limited)
        {
            let limiter = &self.sources.limiter;
            let wait = limiter.wait_for(&limited.id, claim, Some(self.who())).await;
            wait.map_or(Ok(()), Err)?;
        }
        let reader = Reader::queued(self.who(), details.claim.place);
        let limits = self.sources.limits(self.config, &address.workflow);
        let room = limits.check_room_for_all(&reads, &reader).await;
        room.map_err(CheckResult::Unavailable)
    }

    pub async fn claim_attempt(&self) -> Result<Result<Option<Ticket>, CheckResult>> {
        let Some(limited) = self.limited() else {
            return Ok(Ok(None));
        };
        match self.claim(&limited) {
            Ok(claim) => self.spend(&limited, claim).await,
            Err(uncountable) => Ok(Err(CheckResult::Unsendable(uncountable))),
        }
    }

    /// A lookup ends a doubt, so it goes first, and only rates hold it up.
    pub async fn claim_lookup(&self) -> Result<Result<Option<Ticket>, Lookup>> {
        let Some(mut limited) = self.limited() else {
            return Ok(Ok(None));
        };
        limited.limits.retain(|limit| limit.counts_lookups());
        let claim = self.claim(&limited).ok();
        let Some(claim) = claim.filter(|_| !limited.limits.is_empty()) else {
            return Ok(Ok(None));
        };
        let claim = Claim {
            place: Claim::FIRST,
            is_lookup: true,
            is_in_doubt: true,
            approved: Vec::new(),
            ..claim
        };
        Ok(match self.spend(&limited, claim).await? {
            Ok(ticket) => Ok(ticket),
            Err(CheckResult::Unavailable(wait)) => Err(Lookup::Unavailable(wait)),
            // A `max` of 0 stops effects, and must not keep one in doubt.
            Err(_) => Ok(None),
        })
    }

    async fn spend(
        &self,
        limited: &Limited,
        claim: Claim,
    ) -> Result<Result<Option<Ticket>, CheckResult>> {
        let timeout = self.driver.terms().timeout;
        let limiter = &self.sources.limiter;
        let answer = limiter.claim(&limited.id, claim, Some(self.who()), timeout);
        Ok(answer.await?.map(Some).map_err(CheckResult::from))
    }

    fn limited(&self) -> Option<Limited> {
        let services = &self.sources.services;
        Limited::of(services, self.config, Kind::Connector, self.connector)
    }

    fn claim(&self, limited: &Limited) -> Result<Claim, String> {
        let address = self.context.address;
        let spender = Spender {
            salt: self.sources.services.vault.salt(),
            tenant: &address.tenant,
            workflow: &address.workflow,
            key: &address.key,
            payload: &self.context.payload.tree(),
        };
        let mut claim = self.context.details.claim.clone();
        claim.demands.add(&limited.limits, spender)?;
        Ok(claim)
    }

    fn who(&self) -> WaiterId {
        Reader::waiter(self.context.address, Some(self.context.id))
    }
}

/// Who reads an effect's evidence and its attachments.
pub fn reader(
    sources: &Sources,
    config: &Config,
    address: &Address,
    id: &EffectId,
    details: &EffectDetails,
) -> Reader {
    let reader = Reader::queued(Reader::waiter(address, Some(id)), details.claim.place);
    let limits = sources.limits(config, &address.workflow);
    limits.paced(&reads(details), reader)
}

/// The source and key of each read that an attempt takes.
fn reads(details: &EffectDetails) -> Vec<(&str, &str)> {
    let evidence = details.evidence.iter().map(|it| (&*it.source, &*it.key));
    let attached = details.attach.iter().map(|it| (&*it.source, &*it.key));
    let evidence = BTreeSet::from_iter(evidence).into_iter();
    evidence.chain(BTreeSet::from_iter(attached)).collect()
}
