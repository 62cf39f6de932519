//! One round of an instance's worker: take what mail it can in a few milliseconds, commit it all at once, answer.

use std::{
    sync::atomic::Ordering,
    time::{Duration, Instant},
};

use stateward_rules::{Changes, Conclusion, Effect, Json, Machine, Reception, Task, Undecided};

use super::{
    command::{Delivery, Extras, Mail, Needs, Transition, Turn},
    decide::{Deliberation, Progress},
};
use crate::{
    Error, Result, Sent,
    address::Address,
    catalog::{Config, Deployed},
    engine::Engine,
    observe::trace::traceparent,
    store::{Commit, Committed, Handled, Loaded, Usage},
};

/// How long a round goes on taking events. The first of them waits this long for its answer.
const ROUND: Duration = Duration::from_millis(3);
/// Behind an inbox up to this long, a new event waits to be decided rather than being told "queued".
const SHORT_INBOX: usize = 8;

/// Why a round did not commit.
pub enum Setback {
    Conflict,
    Failed(Error),
}

impl From<Error> for Setback {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

/// What has been done and not yet committed. Its mail stays at the front of the mailbox until then.
#[derive(Default)]
struct Work {
    changes: Changes,
    extras: Extras,
    woken: bool,
    transitions: usize,
    glances: usize,
    answers: Vec<Result<Option<Sent>>>,
}

pub struct Round<'a> {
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

impl<'a> Round<'a> {
    pub fn new(
        engine: &'a Engine,
        address: &'a Address,
        config: &'a Config,
        loaded: Loaded,
        mail: &'a mut Mail,
    ) -> Result<Self> {
        let workflow = config.workflow(&address.workflow)?;
        Ok(Self { engine, address, config, workflow, loaded, mail, work: Work::default(), is_over: false })
    }

    /// Takes up to `deliveries`, whose receipts were loaded, and returns the instance as it has been stored.
    pub async fn run(mut self, deliveries: usize) -> Result<Loaded, Setback> {
        self.transitions().await?;
        self.events(deliveries).await?;
        self.commit().await?;
        Ok(self.loaded)
    }

    fn machine(&mut self) -> Machine<'_> {
        let context = self.engine.context(self.config, self.workflow);
        let hosting = self.engine.hosting(self.config, self.address);
        Machine::hosted(&mut self.loaded.snapshot, &mut self.work.changes, context, hosting)
    }

    /// Runs the transition that `pick` finds in the mail.
    fn take_turn(
        &mut self,
        pick: impl FnOnce(&mut Mail) -> Option<&mut Box<dyn Transition>>,
        ended: Option<Effect>,
        task: Option<Task>,
    ) {
        let context = self.engine.context(self.config, self.workflow);
        let hosting = self.engine.hosting(self.config, self.address);
        let machine = Machine::hosted(&mut self.loaded.snapshot, &mut self.work.changes, context, hosting);
        if let Some(transition) = pick(self.mail) {
            transition.run(Turn { machine, config: self.config, ended, task, extras: &mut self.work.extras });
        }
    }

    /// These go before the events, so that a busy instance does not starve its effects.
    async fn transitions(&mut self) -> Result<()> {
        if self.loaded.filed.is_none() {
            let gone = Error::not_found("instance", &self.address.key);
            self.mail.transitions.drain(..).for_each(|transition| transition.finish(Err(gone.clone())));
        }
        let (store, tenant) = (&self.engine.store, &self.address.tenant);
        for position in 0..self.mail.transitions.len() {
            let (mut ended, mut task) = (None, None);
            match self.mail.transitions[position].needs() {
                Needs::Waking => self.work.woken = true,
                Needs::Effect(id) if !self.loaded.snapshot.effects.contains_key(id) => {
                    ended = store
                        .effect(tenant, id)
                        .await?
                        .filter(|(owner, ..)| owner == self.address)
                        .map(|(_, effect, _)| effect);
                }
                Needs::Task(id) => task = store.task(tenant, id).await?.map(|(_, task)| task),
                Needs::Glance => self.work.glances += 1,
                Needs::Nothing | Needs::Effect(_) | Needs::Attempt { .. } => {}
            }
            self.take_turn(|mail| mail.transitions.get_mut(position), ended, task);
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
                (None, true) if self.mail.deliveries[self.work.answers.len()].is_attempt() => {
                    self.attempts(taken);
                    return Ok(());
                }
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

    /// Runs the passes of the gate that are next among the first `taken` deliveries. They end the round.
    fn attempts(&mut self, taken: usize) {
        for position in self.work.answers.len()..taken {
            if !self.mail.deliveries[position].is_attempt() {
                return;
            }
            if self.loaded.filed.is_none() {
                self.work.answers.push(Err(Error::not_found("instance", &self.address.key)));
                continue;
            }
            self.take_turn(|mail| mail.deliveries[position].attempt(), None, None);
            self.work.answers.push(Ok(None));
        }
    }

    /// Takes the first delivery that has no answer yet.
    async fn receive(&mut self) -> Result<Result<Option<Sent>>, Setback> {
        let Delivery::Event { event, trace, provenance, .. } = &self.mail.deliveries[self.work.answers.len()] else {
            return Ok(Ok(None));
        };
        let (event, trace, provenance) = (event.clone(), trace.clone(), *provenance);
        let receipt = match self.loaded.handled(&event.id) {
            Some(Handled::Erased) => return Ok(Ok(Some(Sent::erased(true)))),
            Some(Handled::Receipt(receipt)) => Some(receipt.clone()),
            None => None,
        };
        Ok(match self.machine().traced(trace).caused_by(provenance).receive(event, receipt.as_ref()) {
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
        self.next_stage().await;
        let span = self.engine.tracer.resume(undecided.event.trace.as_deref(), "step");
        span.about(self.address).note("stateward.event_type", &undecided.event.event_type);
        let mut deliberation =
            Deliberation::new(self.engine, self.config, self.workflow, self.address, &undecided.event, &data);
        let decision = loop {
            match deliberation.advance(&mut self.loaded, &mut self.work.changes, &span).await? {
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
        self.next_stage().await;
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

    /// A round of many events keeps the caches warm by itself.
    async fn next_stage(&self) {
        if self.mail.deliveries.len() == 1 {
            super::next_stage().await;
        }
    }

    /// Makes the work so far durable, and only then answers for it.
    async fn commit(&mut self) -> Result<(), Setback> {
        self.machine().finish();
        let work = std::mem::take(&mut self.work);
        if work.changes.any || work.woken {
            self.store(&work).await?;
        } else if (work.transitions > work.glances || !work.answers.is_empty())
            && !self.engine.store.confirm(self.address, &self.loaded).await?
        {
            return Err(Setback::Conflict);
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
        let mut commit = Commit::new(
            self.address,
            self.config.epoch,
            &self.workflow.active,
            &self.loaded,
            &work.changes,
            work.woken,
        );
        work.extras.audit.iter().for_each(|entry| commit.audit(entry));
        self.config.quota.storage.add(commit.bytes());
        let unbilled = &self.config.quota.unbilled_fuel;
        let fuel = unbilled.swap(0, Ordering::Relaxed);
        commit.usage += Usage { fuel, ..work.extras.usage };
        let (filed, seen, scheduled) = (commit.filed.clone(), commit.seen, std::mem::take(&mut commit.scheduled));
        let started = Instant::now();
        let committed = self.engine.store.commit(commit).await;
        if !matches!(committed, Ok(Committed::Durably)) {
            unbilled.fetch_add(fuel, Ordering::Relaxed);
            return Err(committed.err().map_or(Setback::Conflict, Setback::Failed));
        }
        self.engine.committed(self.address, &work.changes, work.extras.usage.attempts, started.elapsed());
        (self.loaded.filed, self.loaded.seen) = (Some(filed), seen);
        scheduled.into_iter().for_each(|(lane, due)| self.engine.lanes.expect(lane, due));
        Ok(())
    }
}
