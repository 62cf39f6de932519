//! Asks a source's limits for a read, or for room for several.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use stateward_base::Address;
use stateward_rules::{
    Cause, CheckResult, Claim, Demands, EffectId, GrantUse, Reason, Refusal, Span, Spender,
    WaiterId, json::Tree, name::quote,
};
use stateward_store::Kind;
use tokio::time::Instant;

use crate::{
    catalog::Config,
    limiter::{Limited, Limiter, Ticket},
    services::Services,
};

/// How long a read waits in memory when it has no queue to wait in.
const PATIENCE: Duration = Duration::from_secs(3);
/// How far apart a limit may spread the reads of one gate. Beyond it the first would be too old.
const LONGEST_SPREAD: Span = Span::seconds(10);
const SHORTEST_PAUSE: Duration = Duration::from_millis(5);

/// On whose behalf a source is read.
#[derive(Clone, Default)]
pub struct Reader {
    who: Option<WaiterId>,
    place: u64,
    /// How long it waits in memory before it gives up.
    patience: Duration,
}

impl Reader {
    /// A person or a probe, who goes first and waits only briefly.
    pub fn direct() -> Self {
        Self {
            who: None,
            place: Claim::FIRST,
            patience: PATIENCE,
        }
    }

    /// A step or a gate, which waits in the source's queue.
    pub fn queued(who: WaiterId, place: u64) -> Self {
        Self {
            who: Some(who),
            place,
            patience: Duration::ZERO,
        }
    }

    pub fn waiter(address: &Address, effect: Option<&EffectId>) -> WaiterId {
        WaiterId {
            tenant: address.tenant.clone(),
            instance: address.hash,
            effect: effect.cloned(),
        }
    }
}

/// The limits of the sources that one workflow reads.
#[derive(Clone, Copy)]
pub struct ReadLimits<'a> {
    pub services: &'a Services,
    pub limiter: &'a Arc<Limiter>,
    pub config: &'a Config,
    pub workflow: &'a str,
}

impl ReadLimits<'_> {
    pub fn of(self, source: &str) -> Option<Limited> {
        Limited::of(self.services, self.config, Kind::Source, source)
    }

    pub fn demands<'k>(
        self,
        limited: &Limited,
        keys: impl IntoIterator<Item = &'k str>,
    ) -> Demands {
        let mut demands = Demands::default();
        for key in keys {
            let spender = Spender {
                salt: self.services.vault.salt(),
                tenant: &self.config.tenant,
                workflow: self.workflow,
                key,
                payload: &Tree::Null,
            };
            // Only a payload can be uncountable, and a source's limits look at none.
            demands.add(&limited.limits, spender).ok();
        }
        demands
    }

    /// Spends for one read. `None` if the source has no limits.
    pub async fn claim(
        self,
        source: &str,
        key: &str,
        reader: &Reader,
    ) -> Result<Option<Ticket>, Reason> {
        match self.of(source) {
            Some(limited) => Box::pin(self.spend(&limited, source, key, reader))
                .await
                .map(Some),
            None => Ok(None),
        }
    }

    async fn spend(
        self,
        limited: &Limited,
        source: &str,
        key: &str,
        reader: &Reader,
    ) -> Result<Ticket, Reason> {
        let unchecked = |why: &str| {
            let source = quote(source);
            Cause::SourceUnavailable.because(format!("the limits of {source} are not known: {why}"))
        };
        let timeout = self.config.source(source)?.timeout();
        let gives_up_at = Instant::now() + reader.patience;
        loop {
            let claim = Claim {
                demands: self.demands(limited, [key]),
                place: reader.place,
                ..Claim::default()
            };
            let answer = self
                .limiter
                .claim(&limited.id, claim, reader.who.clone(), timeout);
            let refusal = match answer.await.map_err(|error| unchecked(error.detail()))? {
                Ok(ticket) if ticket.is_valid() => return Ok(ticket),
                Ok(ticket) => {
                    self.limiter.settle(Some(ticket), GrantUse::Unused);
                    return Err(unchecked("the database is too slow"));
                }
                Err(refusal) => refusal,
            };
            let Refusal::Wait(turn, _) = &refusal else {
                return Err(reason(refusal));
            };
            let pause = Duration::from(turn.not_before.since(self.services.clock.now()));
            let until = Instant::now() + pause.max(SHORTEST_PAUSE);
            if until > gives_up_at {
                return Err(reason(refusal));
            }
            tokio::time::sleep_until(until).await;
        }
    }

    /// For each source with limits among `reads`: what they need of one window, and over how long a
    /// time its limits spread them.
    fn by_source(self, reads: &[(&str, &str)]) -> Vec<(Limited, Demands, Span)> {
        let sources = BTreeSet::from_iter(reads.iter().map(|(source, _)| *source));
        let needs = |source| {
            let limited = self.of(source)?;
            let own = reads.iter().filter(|(name, _)| *name == source);
            let mut demands = self.demands(&limited, own.map(|(_, key)| *key));
            let spread = demands.cap(&limited.limits);
            Some((limited, demands, spread))
        };
        sources.into_iter().filter_map(needs).collect()
    }

    /// Who is to make a gate's reads. If they take several windows, it waits between them in
    /// memory, just ahead of its own place in the queue, which keeps the others back.
    pub fn paced(self, reads: &[(&str, &str)], reader: Reader) -> Reader {
        let spreads = self.by_source(reads).into_iter().map(|(.., spread)| spread);
        match spreads.max().unwrap_or_default() {
            Span::ZERO => reader,
            spread => Reader {
                who: None,
                place: reader.place.saturating_sub(1),
                patience: Duration::from(spread) + PATIENCE,
            },
        }
    }

    /// Fails unless there is room for all of a gate's reads. A single one finds that out by itself.
    pub async fn check_room_for_all(
        self,
        reads: &[(&str, &str)],
        reader: &Reader,
    ) -> Result<(), Reason> {
        if reads.len() < 2 {
            return Ok(());
        }
        for (limited, demands, spread) in self.by_source(reads) {
            if spread > LONGEST_SPREAD {
                return Err(Cause::NotConfigured.because(format!(
                    "its evidence must be read together, and the limits on {} would spread the \
                     reads over {spread}; raise `max`, or narrow the kind's `evidence`",
                    quote(&limited.id.resource)
                )));
            }
            self.check_room(&limited, demands, reader).await?;
        }
        Ok(())
    }

    pub async fn check_room(
        self,
        limited: &Limited,
        demands: Demands,
        reader: &Reader,
    ) -> Result<(), Reason> {
        let claim = Claim {
            demands,
            place: reader.place,
            ..Claim::default()
        };
        let wait = self
            .limiter
            .wait_for(&limited.id, claim, reader.who.clone());
        wait.await.map(reason).map_or(Ok(()), Err)
    }
}

fn reason(refusal: Refusal) -> Reason {
    match CheckResult::from(refusal) {
        CheckResult::Unavailable(wait) => wait,
        _ => Cause::SourceUnavailable.because("the source's limits have just been changed"),
    }
}
