//! One round of an instance's worker: take the commands that fit in a few milliseconds, commit them
//! at once, answer.

use std::{
    sync::atomic::Ordering,
    task::{Context, Poll},
    time::Duration,
};

use stateward_base::{Error, Result, trace::traceparent};
use stateward_rules::{Changes, Conclusion, EventOutcome, Json, Machine, Reception, Undecided};
use stateward_store::{Commit, Committed, Handled, Loaded, Usage};
use tokio::time::Instant;

use super::{
    command::{Delivery, Extras, Needs, PendingCommands, Transition, TransitionContext},
    environment::Scope,
    fetch::{Fetched, fetch},
    step::{Progress, StepRunner, refusal_for_shadow},
};
use crate::{observe::log_changes, sent::Sent, shadows::LiveStep};

/// How long a round goes on taking events. The first of them waits this long for its answer.
const ROUND: Duration = Duration::from_millis(3);
/// Behind an inbox up to this long, a new event waits to be decided rather than being told
/// "queued".
const SHORT_INBOX: usize = 8;

/// Why a round did not commit.
pub enum RoundError {
    Conflict,
    Failed(Error),
}

impl From<Error> for RoundError {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

/// What has been done and not yet committed. Its commands stay at the front of the mailbox until
/// then.
#[derive(Default)]
struct Work {
    changes: Changes,
    extras: Extras,
    woken: bool,
    transitions: usize,
    stale_reads: usize,
    answers: Vec<Result<Option<Sent>>>,
    for_shadow: Vec<LiveStep>,
}

pub struct Round<'a> {
    scope: Scope<'a>,
    loaded: Loaded,
    pending: &'a mut PendingCommands,
    work: Work,
    /// It has had to commit early, so the dedup records that it loaded are out of date.
    is_over: bool,
}

impl<'a> Round<'a> {
    pub fn new(scope: Scope<'a>, loaded: Loaded, pending: &'a mut PendingCommands) -> Self {
        Self {
            scope,
            loaded,
            pending,
            work: Work::default(),
            is_over: false,
        }
    }

    /// Takes up to `deliveries`, whose dedup records were loaded, and returns the instance as it
    /// has been stored.
    pub async fn run(mut self, deliveries: usize) -> Result<Loaded, RoundError> {
        self.transitions().await?;
        self.events(deliveries).await?;
        self.commit().await?;
        Ok(self.loaded)
    }

    fn machine(&mut self) -> Machine<'_> {
        self.scope
            .machine(&mut self.loaded.snapshot, &mut self.work.changes)
    }

    /// Runs the transition that `pick` finds among the commands.
    fn run_transition(
        &mut self,
        pick: impl FnOnce(&mut PendingCommands) -> Option<&mut Box<dyn Transition>>,
        Fetched {
            ended,
            task,
            resendable,
        }: Fetched,
    ) {
        let machine = self
            .scope
            .machine(&mut self.loaded.snapshot, &mut self.work.changes);
        if let Some(transition) = pick(self.pending) {
            transition.run(TransitionContext {
                machine,
                config: self.scope.config,
                ended,
                task,
                resendable,
                extras: &mut self.work.extras,
            });
        }
    }

    /// These go before the events, so that a busy instance does not starve its effects.
    async fn transitions(&mut self) -> Result<()> {
        if self.loaded.index.is_none() {
            let gone = Error::not_found("instance", &self.scope.address.key);
            self.pending
                .transitions
                .drain(..)
                .for_each(|transition| transition.finish(Err(gone.clone())));
        }
        for position in 0..self.pending.transitions.len() {
            let needs = self.pending.transitions[position].needs();
            self.work.woken |= matches!(needs, Needs::Waking);
            self.work.stale_reads += usize::from(matches!(needs, Needs::StaleReadOk));
            let fetched = fetch(self.scope, &self.loaded, needs).await?;
            self.run_transition(|pending| pending.transitions.get_mut(position), fetched);
            self.work.transitions += 1;
        }
        Ok(())
    }

    /// Decides what waits in the inbox, then up to `taken` new deliveries.
    async fn events(&mut self, taken: usize) -> Result<(), RoundError> {
        if taken == 0 && !self.work.woken {
            return Ok(());
        }
        let started = Instant::now();
        // A step that waits for its turn at a source runs only when it has been woken.
        let mut stalled = self.loaded.snapshot.limit_wait().is_some() && !self.work.woken;
        loop {
            // Behind a long inbox, new events join it first, or they would wait unanswered until it
            // was empty.
            let has_delivery = self.work.answers.len() < taken;
            let joins_inbox =
                stalled || (has_delivery && self.loaded.snapshot.inbox.len() > SHORT_INBOX);
            match (
                if joins_inbox {
                    None
                } else {
                    self.machine().next_event()
                },
                has_delivery,
            ) {
                (Some(waiting), _) => drop(self.decide(waiting).await?),
                (None, true) if self.pending.deliveries[self.work.answers.len()].is_attempt() => {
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

    /// Runs the passes of the gate that are next among the first `taken` deliveries. They end the
    /// round.
    fn attempts(&mut self, taken: usize) {
        for position in self.work.answers.len()..taken {
            if !self.pending.deliveries[position].is_attempt() {
                return;
            }
            if self.loaded.index.is_none() {
                self.work
                    .answers
                    .push(Err(Error::not_found("instance", &self.scope.address.key)));
                continue;
            }
            self.run_transition(
                |pending| pending.deliveries[position].attempt(),
                Fetched::default(),
            );
            self.work.answers.push(Ok(None));
        }
    }

    /// Takes the first delivery that has no answer yet.
    async fn receive(&mut self) -> Result<Result<Option<Sent>>, RoundError> {
        let Delivery::Event {
            event,
            trace,
            provenance,
            parent,
            epoch,
            guard,
            ..
        } = &self.pending.deliveries[self.work.answers.len()]
        else {
            return Ok(Ok(None));
        };
        if epoch.is_some_and(|epoch| epoch != self.scope.config.epoch) {
            return Ok(Err(Error::conflict(
                "the tenant's configuration has changed",
            )));
        }
        let event = event.clone();
        let trace = trace.clone();
        let provenance = *provenance;
        let parent = parent.clone();
        let guard = guard.clone();
        let receipt = match self.loaded.handled(&event.id) {
            Some(Handled::Erased) => return Ok(Ok(Some(Sent::erased(true)))),
            Some(Handled::Recorded(receipt)) => Some(receipt.clone()),
            None => None,
        };
        let config = self.scope.config;
        let is_new = (receipt.as_ref()).is_none_or(|it| it.answer.outcome == EventOutcome::Refused);
        if let Some(guard) = guard.filter(|_| is_new)
            && let Err(refusal) = guard(config, self.machine().snapshot(), None)
        {
            return Ok(Err(refusal));
        }
        Ok(
            match self
                .machine()
                .traced(trace)
                .caused_by(provenance)
                .child_of(parent)
                .receive(event, receipt.as_ref())
            {
                Ok(Reception::Ready(event)) => self.decide(event).await?.map(Some),
                Ok(Reception::Answered(answer)) => Ok(Some(Sent::answered(answer))),
                Err(refusal) => {
                    let event = self.pending.deliveries[self.work.answers.len()].event();
                    self.work.for_shadow.extend(event.and_then(|event| {
                        refusal_for_shadow(self.scope, &self.loaded.snapshot, event, &refusal)
                    }));
                    Err(refusal.into())
                }
            },
        )
    }

    async fn decide(&mut self, undecided: Undecided) -> Result<Result<Sent>, RoundError> {
        let data: Json = match undecided.data.clone() {
            Some(data) => data,
            None => self
                .scope
                .services()
                .store
                .event_data(self.scope.address, undecided.event.number)
                .await?
                .ok_or(RoundError::Conflict)?,
        };
        self.yield_if_alone().await;
        let span = self
            .scope
            .services()
            .tracer
            .resume(undecided.event.trace.as_deref(), "step");
        span.about(self.scope.address)
            .note("stateward.event_type", &undecided.event.event_type);
        let mut step = StepRunner::new(self.scope, &undecided.event, &data);
        let decision = loop {
            match step
                .advance(&mut self.loaded, &mut self.work.changes, &span)
                .await?
            {
                Progress::Decided(decision) => break decision,
                // Nobody who could be answered now should wait on a source.
                Progress::MustFetch
                    if self.work.transitions > usize::from(self.work.woken)
                        || !self.work.answers.is_empty() =>
                {
                    self.commit().await?;
                    self.is_over = true;
                }
                Progress::MustFetch => {}
            }
        };
        self.yield_if_alone().await;
        match &decision.conclusion {
            Conclusion::Apply(..) => span.outcome("applied", false),
            Conclusion::Refuse(reason) => span.outcome(reason.code.as_str(), false),
            Conclusion::Fault(reason) | Conclusion::Postpone(reason) => {
                span.outcome(reason.code.as_str(), true)
            }
        }
        let failed_call = step.failed_call(&decision);
        let for_shadow = step.for_shadow(&self.loaded.snapshot, &decision);
        self.work.for_shadow.extend(for_shadow);
        let mut machine = self.machine().traced(traceparent(&span.0));
        let answer = machine.decide(undecided, data, decision);
        if let Some(call) = failed_call.filter(|_| answer.is_ok()) {
            machine.keep_failed_call(call);
        }
        Ok(answer.map(Sent::answered).map_err(Error::from))
    }

    /// A round of many events keeps the caches warm by itself.
    async fn yield_if_alone(&self) {
        if self.pending.deliveries.len() == 1 {
            next_stage().await;
        }
    }

    /// Makes the work so far durable, and only then answers for it.
    async fn commit(&mut self) -> Result<(), RoundError> {
        self.machine().finish();
        let work = std::mem::take(&mut self.work);
        if work.changes.any || work.woken {
            self.store(&work).await?;
        } else if (work.transitions > work.stale_reads || !work.answers.is_empty())
            && !self
                .scope
                .services()
                .store
                .is_current(self.scope.address, &self.loaded)
                .await?
        {
            return Err(RoundError::Conflict);
        }
        self.pending
            .transitions
            .drain(..work.transitions)
            .for_each(|transition| transition.finish(Ok(())));
        self.pending
            .deliveries
            .drain(..work.answers.len())
            .zip(work.answers)
            .for_each(|(delivery, answer)| delivery.finish(answer));
        for step in work.for_shadow {
            self.scope.environment.shadows.offer(step);
        }
        Ok(())
    }

    async fn store(&mut self, work: &Work) -> Result<(), RoundError> {
        let Scope {
            address,
            config,
            workflow,
            ..
        } = self.scope;
        let services = self.scope.services();
        let stamp = services.system.random();
        let mut commit = Commit::new(
            address,
            config.epoch,
            &workflow.active,
            &self.loaded,
            &work.changes,
            work.woken,
            stamp,
        );
        for entry in &work.extras.audit {
            commit.audit(entry);
        }
        config.quota.storage.add(commit.bytes());
        let fuel = config.quota.unbilled_fuel.swap(0, Ordering::Relaxed);
        commit.usage += Usage {
            fuel,
            ..work.extras.usage
        };
        let index = commit.index.clone();
        let seen = commit.seen;
        let scheduled = std::mem::take(&mut commit.scheduled);

        let started = Instant::now();
        let committed = services.store.commit(commit).await;
        if !matches!(committed, Ok(Committed::Durably)) {
            config
                .quota
                .unbilled_fuel
                .fetch_add(fuel, Ordering::Relaxed);
            return Err(committed
                .err()
                .map_or(RoundError::Conflict, RoundError::Failed));
        }
        // Only now, so that a round which is run again counts once.
        services
            .metrics
            .committed(&work.changes, work.extras.usage.attempts, started.elapsed());
        log_changes(address, &work.changes);
        services
            .metrics
            .activity
            .count_steps(address, &work.changes);
        self.scope.environment.watches.committed(address);
        self.loaded.index = Some(index);
        self.loaded.seen = seen;
        for (ledger, _) in &work.changes.limit_notices {
            self.scope.environment.sources.limiter.alert(ledger);
        }
        for (lane, due) in scheduled {
            services.wakeups.wake_at(lane, due);
        }
        Ok(())
    }
}

/// Goes to the back of this thread's queue. Under load, instances then pass each stage one after
/// the other, while its code is in the processor's caches. Tokio's `yield_now` would also wait for
/// a poll of the sockets.
pub async fn next_stage() {
    let mut has_waited = false;
    let wait = |task: &mut Context<'_>| {
        if std::mem::replace(&mut has_waited, true) {
            return Poll::Ready(());
        }
        task.waker().wake_by_ref();
        Poll::Pending
    };
    std::future::poll_fn(wait).await;
}
