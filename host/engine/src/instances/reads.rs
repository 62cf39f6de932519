//! A step's reads, under the limits of their sources.
//!
//! A step that must wait runs again from its start, and would spend its turn on the same first
//! reads for ever. So it either waits for room for them all, or keeps in memory what it has read.

use std::{sync::Arc, time::Duration};

use hashlink::LruCache;
use parking_lot::Mutex;
use stateward_base::{Address, guest::FetchedFacts};
use stateward_rules::{Claim, Demands, Fact, Reason, Span, Time, Turn, Waiting};
use tokio::time::Instant;

use crate::{catalog::Config, limiter::Limited, read_limits::Reader, sources::Sources};

/// Under a limit this short, a fact gets no older by waiting than it does behind a slow source.
const SHORT: Span = Span::seconds(5);
/// How long a fact is kept beyond the wait that is expected.
const GRACE: Duration = Duration::from_secs(30);
/// Only the steps at the head of a queue have any.
const MOST_STEPS: usize = 256;

/// An instance, and the id and time of its event.
type StepKey = (Address, String, Time);

/// The facts of steps that wait for their next read, and until when they may be used.
pub struct KeptFacts(Mutex<LruCache<StepKey, (Instant, FetchedFacts)>>);

impl Default for KeptFacts {
    fn default() -> Self {
        Self(LruCache::new(MOST_STEPS).into())
    }
}

pub struct StepReads<'a> {
    pub sources: &'a Sources,
    pub kept: &'a KeptFacts,
    pub config: &'a Config,
    pub address: &'a Address,
    pub event: &'a Waiting,
    /// The turn that the step has waited for.
    pub turn: Option<&'a Turn>,
}

impl StepReads<'_> {
    /// Fails while the turn has not come. Otherwise returns the facts that were kept for it.
    pub async fn resume(&self, turn: &Turn) -> Result<FetchedFacts, Reason> {
        let limits = self.sources.limits(self.config, &self.address.workflow);
        if let Some(limited) = Limited::of_ledger(limits.services, self.config, &turn.ledger) {
            let demands = Demands([(turn.account.clone(), turn.needs.clone())].into());
            limits.check_room(&limited, demands, &self.reader()).await?;
        }
        let kept = self.kept.0.lock().remove(&self.key());
        let kept = kept.filter(|(until, _)| Instant::now() <= *until);
        Ok(kept.map(|(_, facts)| facts).unwrap_or_default())
    }

    /// `facts` are those that the step has so far.
    pub async fn fetch(
        &self,
        source: &str,
        key: &str,
        facts: &FetchedFacts,
    ) -> Result<Fact, Reason> {
        let workflow = &self.address.workflow;
        let reader = self.reader();
        let fetch = self
            .sources
            .fetch_as(self.config, workflow, source, key, &reader);
        let mut fetched = fetch.await;
        if let Some(turn) = fetched.as_mut().err().and_then(|it| it.turn.as_mut()) {
            self.prepare_wait(source, key, facts, turn);
        }
        fetched
    }

    fn prepare_wait(&self, source: &str, key: &str, facts: &FetchedFacts, turn: &mut Turn) {
        let limits = self.sources.limits(self.config, &self.address.workflow);
        let Some(limited) = limits.of(source) else {
            return;
        };
        let earlier = facts.keys().filter(|(name, _)| name == source);
        let mut all = limits.demands(&limited, earlier.map(|(_, key)| &**key).chain([key]));
        let fits_one_window = all.cap(&limited.limits) == Span::ZERO;
        if fits_one_window && turn.per > SHORT {
            turn.needs
                .extend(all.0.remove(&turn.account).unwrap_or_default());
            return;
        }
        let mut facts = facts.clone();
        facts.retain(|(source, _), _: &mut Arc<Fact>| limits.of(source).is_some());
        if !facts.is_empty() {
            let until = Instant::now() + 2 * Duration::from(turn.per) + GRACE;
            self.kept.0.lock().insert(self.key(), (until, facts));
        }
    }

    fn reader(&self) -> Reader {
        let now = || Claim::place_at(self.sources.services.clock.real_now(), 0);
        let place = self.turn.map_or_else(now, |turn| turn.place);
        Reader::queued(Reader::waiter(self.address, None), place)
    }

    fn key(&self) -> StepKey {
        let Waiting {
            id, received_at, ..
        } = self.event;
        (self.address.clone(), id.clone(), *received_at)
    }
}
