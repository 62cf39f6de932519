//! The one task that changes an instance on this host. It works in rounds: load, take what mail it can in a
//! few milliseconds, commit it all at once, answer.

use std::{
    sync::{Arc, atomic::Ordering},
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use stateward_rules::{Changes, Conclusion, Json, Machine, Reception, Undecided};

use super::{
    command::{Delivery, Extras, Mail, Needs, Turn},
    decide::{Deliberation, Progress},
};
use crate::{
    Error, Result, Sent,
    address::Address,
    catalog::{Config, Deployed},
    engine::Engine,
    observe::trace::traceparent,
    store::{Commit, Committed, Handled, Loaded},
};

/// How long a round goes on taking events. The first of them waits this long for its answer.
const ROUND: Duration = Duration::from_millis(3);
const EVENTS_PER_ROUND: usize = 64;
/// Behind an inbox up to this long, a new event waits to be decided rather than being told "queued".
const SHORT_INBOX: usize = 8;
const MOST_CONFLICTS: u32 = 100;

pub struct Worker {
    engine: Arc<Engine>,
    address: Address,
    mail: Mail,
    /// The instance as the last round left it.
    known: Option<Loaded>,
    closed: bool,
}

/// Why a round did not commit.
enum Setback {
    Conflict,
    Failed(Error),
}

impl From<Error> for Setback {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl Worker {
    pub fn new(engine: Arc<Engine>, address: Address) -> Self {
        let known = engine.mailboxes.snapshots.get(&address).and_then(|(_, cached)| cached.lock().take());
        Self { engine, address, mail: Mail::default(), known, closed: false }
    }

    pub async fn run(mut self) {
        let mut conflicts = 0;
        while self.collect_mail() {
            match self.round().await {
                Ok(()) => conflicts = 0,
                Err(Setback::Conflict) if conflicts < MOST_CONFLICTS => {
                    // Another host is busy with this instance. Pausing at random lets each win in turn.
                    conflicts += 1;
                    if conflicts > 2 {
                        tokio::time::sleep(Duration::from_millis(rand::random_range(0..u64::from(conflicts.min(20)))))
                            .await;
                    }
                }
                Err(Setback::Conflict) => self
                    .mail
                    .fail(&Error::unavailable("other hosts keep changing the instance; send the request again")),
                Err(Setback::Failed(error)) => self.mail.fail(&error),
            }
        }
    }

    /// Takes the new mail. With none left it closes the mailbox, and returns false.
    fn collect_mail(&mut self) -> bool {
        let mailboxes = &self.engine.mailboxes;
        let mut open = mailboxes.open.lock();
        open.get_mut(&self.address).into_iter().for_each(|mail| self.mail.append(mail));
        if !self.mail.is_empty() {
            return true;
        }
        open.remove(&self.address);
        self.closed = true;
        // Still under the lock, so that the next worker cannot be overtaken by this older snapshot.
        let weigh =
            |known: &Loaded| known.snapshot.effects.len() + known.snapshot.inbox.len() + known.snapshot.held.len();
        if let Some(known) = self.known.take().filter(|known| weigh(known) > 0) {
            let weight = weigh(&known) + known.snapshot.instance.data.as_str().len() / 1024;
            mailboxes
                .snapshots
                .insert(self.address.clone(), (weight as u32, Arc::new(Mutex::new(Some(known.without_receipts())))));
        }
        false
    }

    async fn round(&mut self) -> Result<(), Setback> {
        let (engine, address) = (&*self.engine, &self.address);
        let taken = self.mail.deliveries.len().min(EVENTS_PER_ROUND);
        let ids: Vec<&str> = self
            .mail
            .deliveries
            .iter()
            .take(taken)
            .filter_map(Delivery::event)
            .map(|event| event.id.as_str())
            .collect();
        let (config, loaded) = match self.known.take() {
            // With no other writer and no id to look up, there is nothing that the store could add.
            Some(known) if ids.is_empty() && !engine.store.is_shared() => {
                (engine.config(&address.tenant).await?, known)
            }
            known => {
                let loaded = engine.store.load(address, &ids, known).await?;
                (engine.catalog.at(&engine.store, &address.tenant, loaded.epoch).await?, loaded)
            }
        };
        let workflow = config.workflow(&address.workflow)?;
        let mut round = Round {
            engine,
            address,
            config: &config,
            workflow,
            loaded,
            mail: &mut self.mail,
            work: Work::default(),
            is_over: false,
        };
        round.transitions().await?;
        round.events(taken).await?;
        round.commit().await?;
        self.known = Some(round.loaded).filter(|loaded| loaded.filed.is_some());
        Ok(())
    }
}

/// After a panic, those who wait are told, and the next request gets a new worker.
impl Drop for Worker {
    fn drop(&mut self) {
        if !self.closed {
            self.engine.mailboxes.open.lock().remove(&self.address);
        }
    }
}

/// What has been done and not yet committed. Its mail stays at the front of the mailbox until then.
#[derive(Default)]
struct Work {
    changes: Changes,
    extras: Extras,
    woken: bool,
    transitions: usize,
    answers: Vec<Result<Option<Sent>>>,
}

struct Round<'a> {
    engine: &'a Engine,
    address: &'a Address,
    config: &'a Config,
    workflow: &'a Deployed,
    loaded: Loaded,
    mail: &'a mut Mail,
    work: Work,
    /// It has had to commit early, so the receipts that it loaded are out of date.
    is_over: bool,
}

impl Round<'_> {
    fn machine(&mut self) -> Machine<'_> {
        Machine::new(&mut self.loaded.snapshot, &mut self.work.changes, self.engine.context(self.config, self.workflow))
    }

    /// These go before the events, so that a busy instance does not starve its effects.
    async fn transitions(&mut self) -> Result<()> {
        if self.loaded.filed.is_none() {
            let gone = Error::not_found("instance", &self.address.key);
            self.mail.transitions.drain(..).for_each(|transition| transition.finish(Err(gone.clone())));
        }
        let (store, tenant) = (&self.engine.store, &self.address.tenant);
        for transition in &mut self.mail.transitions {
            let (mut ended, mut task) = (None, None);
            match transition.needs() {
                Needs::Waking => self.work.woken = true,
                Needs::Effect(id) if !self.loaded.snapshot.effects.contains_key(id) => {
                    ended = store
                        .effect(tenant, id)
                        .await?
                        .filter(|(owner, ..)| owner == self.address)
                        .map(|(_, effect, _)| effect);
                }
                Needs::Task(id) => task = store.task(tenant, id).await?.map(|(_, task)| task),
                Needs::Nothing | Needs::Effect(_) => {}
            }
            let machine = Machine::new(
                &mut self.loaded.snapshot,
                &mut self.work.changes,
                self.engine.context(self.config, self.workflow),
            );
            transition.run(Turn { machine, config: self.config, ended, task, extras: &mut self.work.extras });
            self.work.transitions += 1;
        }
        Ok(())
    }

    /// Decides what waits in the inbox, then up to `taken` new deliveries.
    async fn events(&mut self, taken: usize) -> Result<(), Setback> {
        if taken == 0 && !self.work.woken {
            return Ok(());
        }
        let (started, mut stalled) = (Instant::now(), false);
        loop {
            // Behind a long inbox, new events join it first, or they would wait unanswered until it was empty.
            let has_delivery = self.work.answers.len() < taken;
            let joins_inbox = stalled || (has_delivery && self.loaded.snapshot.inbox.len() > SHORT_INBOX);
            match (if joins_inbox { None } else { self.machine().next_event() }, has_delivery) {
                (Some(waiting), _) => drop(self.decide(waiting).await?),
                (None, true) => {
                    let answer = self.receive().await?;
                    self.work.answers.push(answer);
                }
                (None, false) => return Ok(()),
            }
            // What has just stalled would only stall again.
            stalled = self.loaded.snapshot.instance.stall.is_some();
            if self.is_over || (!joins_inbox && started.elapsed() > ROUND) {
                return Ok(());
            }
        }
    }

    /// Takes the first delivery that has no answer yet.
    async fn receive(&mut self) -> Result<Result<Option<Sent>>, Setback> {
        let delivery = &self.mail.deliveries[self.work.answers.len()];
        let (Some(event), trace) = (delivery.event().cloned(), delivery.trace()) else { return Ok(Ok(None)) };
        let receipt = match self.loaded.handled(&event.id) {
            Some(Handled::Erased) => return Ok(Ok(Some(Sent::erased(true)))),
            Some(Handled::Receipt(receipt)) => Some(receipt.clone()),
            None => None,
        };
        Ok(match self.machine().traced(trace).receive(event, receipt.as_ref()) {
            Ok(Reception::Ready(event)) => self.decide(event).await?.map(Some),
            Ok(Reception::Answered(answer)) => Ok(Some(answer.into())),
            Err(refusal) => Err(refusal.into()),
        })
    }

    async fn decide(&mut self, undecided: Undecided) -> Result<Result<Sent>, Setback> {
        let data: Json = match undecided.data.clone() {
            Some(data) => data,
            None => {
                self.engine.store.event_data(self.address, undecided.event.number).await?.ok_or(Setback::Conflict)?
            }
        };
        let span = self.engine.tracer.resume(undecided.event.trace.as_deref(), "step");
        span.about(self.address).note("stateward.event_type", &undecided.event.event_type);
        let mut deliberation =
            Deliberation::new(self.engine, self.config, self.workflow, self.address, &undecided.event, &data);
        let decision = loop {
            match deliberation.advance(&mut self.loaded.snapshot, &mut self.work.changes, &span).await? {
                Progress::Decided(decision) => break decision,
                // Nobody who could be answered now should wait on a source.
                Progress::MustFetch
                    if self.work.transitions > usize::from(self.work.woken) || !self.work.answers.is_empty() =>
                {
                    self.commit().await?;
                    self.is_over = true;
                }
                Progress::MustFetch => {}
            }
        };
        match &decision.conclusion {
            Conclusion::Apply(..) => span.outcome("applied", false),
            Conclusion::Refuse(reason) => span.outcome(reason.code.as_str(), false),
            Conclusion::Fault(reason) | Conclusion::Postpone(reason) => span.outcome(reason.code.as_str(), true),
        }
        Ok(self
            .machine()
            .traced(traceparent(&span.0))
            .decide(undecided, data, decision)
            .map(Sent::from)
            .map_err(Error::from))
    }

    /// Makes the work so far durable, and only then answers for it.
    async fn commit(&mut self) -> Result<(), Setback> {
        self.machine().finish();
        let work = std::mem::take(&mut self.work);
        if work.changes.any || work.woken {
            self.store(&work).await?;
        }
        self.mail.transitions.drain(..work.transitions).for_each(|transition| transition.finish(Ok(())));
        self.mail
            .deliveries
            .drain(..work.answers.len())
            .zip(work.answers)
            .for_each(|(delivery, answer)| delivery.finish(answer));
        Ok(())
    }

    async fn store(&mut self, work: &Work) -> Result<(), Setback> {
        let Loaded { filed, snapshot, .. } = &self.loaded;
        let mut commit = Commit::new(
            self.address,
            self.config.epoch,
            &self.workflow.active,
            filed.as_ref(),
            snapshot,
            &work.changes,
            work.woken,
        );
        work.extras.audit.iter().for_each(|entry| commit.audit(entry));
        let unbilled = &self.config.quota.unbilled_fuel;
        (commit.usage.fuel, commit.usage.attempts) = (unbilled.swap(0, Ordering::Relaxed), work.extras.attempts);
        (commit.usage.input_tokens, commit.usage.output_tokens) = (work.extras.input_tokens, work.extras.output_tokens);
        let (fuel, filed, scheduled) = (commit.usage.fuel, commit.filed.clone(), std::mem::take(&mut commit.scheduled));
        let started = Instant::now();
        let committed = self.engine.store.commit(commit).await;
        if !matches!(committed, Ok(Committed::Durably)) {
            unbilled.fetch_add(fuel, Ordering::Relaxed);
            return Err(committed.err().map_or(Setback::Conflict, Setback::Failed));
        }
        self.engine.committed(self.address, &work.changes, work.extras.attempts, started.elapsed());
        self.loaded.filed = Some(filed);
        scheduled.into_iter().for_each(|(lane, due)| self.engine.lanes.expect(lane, due));
        Ok(())
    }
}
