//! What one wait has seen. It follows the instance's journal, so it sees each state that the
//! instance passes through, however briefly.

use std::{pin::pin, sync::Arc};

use stateward_base::{Address, Error, Result};
use stateward_rules::{EventOutcome, JournalRecord, RunNumber, Step, Until};
use tokio::time::{Instant, sleep_until};

use crate::{
    access::Caller,
    engine::Engine,
    sent::Sent,
    watches::{Cursor, Gap, Position, Reading, Subscription},
};

/// The condition that was met, as the caller spelt it, or why none was.
pub type Verdict = Result<String, Stopped>;

/// Why a wait ended although no condition was met.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stopped {
    Timeout,
    Final,
    Blocked,
    Skipped,
    Erased,
    /// The history since the event is no longer kept.
    Pruned,
    Unauthenticated,
    /// The host is shutting down, or cannot read its database.
    Unavailable,
}

impl Stopped {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Timeout => "timeout",
            Self::Final => "final",
            Self::Blocked => "blocked",
            Self::Skipped => "skipped",
            Self::Erased => "erased",
            Self::Pruned => "pruned",
            Self::Unauthenticated => "unauthenticated",
            Self::Unavailable => "unavailable",
        }
    }
}

pub struct Progress {
    engine: Arc<Engine>,
    caller: Arc<Caller>,
    pub address: Address,
    until: Until,
    cursor: Cursor,
    has_existed: bool,
    /// The id of the caller's event while that is queued. Nothing counts before its step.
    queued_event: Option<String>,
    /// What became of the caller's event since it was queued.
    pub decided: Option<Step>,
    /// The first run that it has seen. The states of later ones do not count.
    run: Option<RunNumber>,
    result: Option<Verdict>,
}

impl Progress {
    pub fn new(
        engine: &Arc<Engine>,
        caller: &Arc<Caller>,
        address: &Address,
        until: Until,
    ) -> Self {
        Self {
            engine: engine.clone(),
            caller: caller.clone(),
            address: address.clone(),
            until,
            cursor: Cursor::default(),
            has_existed: false,
            queued_event: None,
            decided: None,
            run: None,
            result: None,
        }
    }

    /// A state that the run can enter again must be entered again. For one that it has left for
    /// good, only the past can answer.
    pub async fn begin_at(&mut self, reading: &Reading) -> Result<()> {
        self.cursor = reading.end;
        self.until.catch_up(&reading.active);
        let Some(Position { instance, .. }) = reading.position.as_deref() else {
            return Ok(());
        };
        let definition = &reading.active.definition;
        let behind = self.until.states_behind(definition, &instance.state);
        if behind.is_empty() || self.until.met_in(&instance.state).is_some() {
            return Ok(());
        }
        let left = reading.states_left().await?;
        let passed = behind.into_iter().find(|state| left.contains(*state));
        let met = passed.and_then(|state| self.until.met_in(state));
        self.result = met.map(|met| Ok(met.to_owned()));
        Ok(())
    }

    pub async fn begin_after(&mut self, reading: &Reading, id: &str, sent: &Sent) -> Result<()> {
        let engine = self.engine.clone();
        let store = engine.store();
        self.has_existed = true;
        self.cursor = reading.end;
        self.until.catch_up(&reading.active);
        let was_queued = sent.outcome == EventOutcome::Queued.as_str();
        self.queued_event = was_queued.then(|| id.to_owned());
        if was_queued {
            // Asked after the reading, so the step of an event that is still queued lies ahead.
            match store.answer_to(&self.address, id).await? {
                Some(answer) if answer.outcome == EventOutcome::Queued => return Ok(()),
                Some(_) => {}
                None => return Err(self.missing()),
            }
        } else if sent.state.is_none() {
            return Err(self.missing());
        }
        match store.step_of(&self.address, id, reading.end.number).await? {
            Some((key, entry)) => {
                self.cursor = Cursor::after(key, &engine.services.salt);
                if let JournalRecord::Step(step) = &entry.record {
                    self.see_own(reading, step);
                }
            }
            None if was_queued => {}
            None => {
                let answer = store.answer_to(&self.address, id).await?;
                let state = answer.ok_or_else(|| self.missing())?.state;
                let met = self.until.met_in(reading.active.recorded_state(&state));
                self.result = Some(met.map(str::to_owned).ok_or(Stopped::Pruned));
            }
        }
        Ok(())
    }

    pub async fn follow(
        &mut self,
        subscription: &Subscription,
        mut reading: Arc<Reading>,
        deadline: Instant,
        shutdown: impl Future<Output = ()>,
    ) -> Result<(Verdict, Arc<Reading>)> {
        let mut shutdown = pin!(shutdown);
        let mut timeout = pin!(sleep_until(deadline));
        let mut giving_up = None;
        loop {
            reading.check_token(&self.caller)?;
            if !self.catch_up(&reading).await? {
                reading = subscription.replace(&reading).await?;
                continue;
            }
            if let Some(result) = self.result.take().or(giving_up.map(Err)) {
                return Ok((result, reading));
            }
            giving_up = tokio::select! {
                biased;
                () = &mut shutdown => Some(Stopped::Unavailable),
                () = &mut timeout => Some(Stopped::Timeout),
                is_running = subscription.changed(&reading) => {
                    (!is_running).then_some(Stopped::Unavailable)
                }
            };
            // A last look, so that the answer misses nothing that was committed in time.
            reading = match giving_up {
                Some(_) => subscription.fresh().await?,
                None => subscription.latest()?,
            };
        }
    }

    /// Takes in all that `reading` has. False if that turns out to be out of date.
    async fn catch_up(&mut self, reading: &Reading) -> Result<bool> {
        let Some(position) = &reading.position else {
            return match self.has_existed {
                true => Err(self.missing()),
                false => Ok(true),
            };
        };
        self.has_existed = true;
        self.until.catch_up(&reading.active);
        while self.result.is_none() && self.cursor != reading.end {
            let Some(page) = reading.page_after(self.cursor).await? else {
                return Ok(false);
            };
            match page.gap {
                Some(Gap::Replaced) => return Err(self.missing()),
                Some(Gap::Pruned) => self.result = Some(Err(Stopped::Pruned)),
                None => {}
            }
            for (cursor, entry) in &page.entries {
                self.cursor = *cursor;
                if let JournalRecord::Step(step) = &entry.record {
                    self.see(reading, step);
                }
            }
        }
        self.arrive(position);
        Ok(true)
    }

    fn see(&mut self, reading: &Reading, step: &Step) {
        match &self.queued_event {
            Some(id) if *id == step.event_id => self.see_own(reading, step),
            None if step.outcome == EventOutcome::Applied => {
                // No step leads to the state that an instance is created in.
                self.pass(reading, step.run, &step.from);
                self.pass(reading, step.run, &step.to);
            }
            _ => {}
        }
    }

    fn see_own(&mut self, reading: &Reading, step: &Step) {
        if self.queued_event.take().is_some() {
            self.decided = Some(step.clone());
        }
        match step.outcome {
            EventOutcome::Applied => self.pass(reading, step.run, &step.to),
            _ => self.result = Some(Err(Stopped::Skipped)),
        }
    }

    /// `state` is as a step has recorded it.
    fn pass(&mut self, reading: &Reading, run: RunNumber, state: &str) {
        self.visit(run, reading.active.recorded_state(state), false);
    }

    /// A later run shows that the one which is waited on has been final.
    fn visit(&mut self, run: RunNumber, state: &str, is_final: bool) {
        if self.result.is_some() {
            return;
        }
        let is_own_run = *self.run.get_or_insert(run) == run;
        let has_ended = is_final || !is_own_run;
        let by_state = self.until.met_in(state).filter(|_| is_own_run);
        let by_end = self.until.met_when_final().filter(|_| has_ended);
        if let Some(met) = by_state.or(by_end) {
            self.result = Some(Ok(met.to_owned()));
        } else if has_ended && self.until.met_when_settled().is_none() {
            self.result = Some(Err(Stopped::Final));
        }
    }

    /// Judges where the instance stands, once the journal has been followed to there.
    fn arrive(&mut self, position: &Position) {
        let instance = &position.instance;
        if self.queued_event.is_none() {
            self.visit(
                instance.run,
                &instance.state,
                instance.finished_at.is_some(),
            );
            if let Some(met) = self.until.met_when_settled()
                && position.is_settled
            {
                self.result.get_or_insert_with(|| Ok(met.to_owned()));
            }
        }
        if instance.is_blocked() {
            self.result.get_or_insert(Err(Stopped::Blocked));
        }
    }

    fn missing(&self) -> Error {
        Error::not_found("instance", &self.address.key)
    }
}
