//! A person sets an instance's state, data and timers, or fires a timer.

use super::Machine;
use crate::{
    Amendment, Author, EventOutcome, EventType, Intervention, JournalRecord, Json, REPAIRED, Step,
    Unfit,
    name::{list, quote, suggest},
};

impl Machine<'_> {
    /// Changes the instance as a step would, along no edge. A blocked event then runs again.
    pub fn repair(&mut self, who: &Intervention, amendment: Amendment) -> Result<(), Unfit> {
        let amendment = self.checked(amendment)?;
        let step = self.step_by(who, REPAIRED, &self.summary(&amendment));
        let instance = &mut self.snapshot.instance;
        let is_over = instance.finished_at.is_some();
        let state = (amendment.state).filter(|state| is_over || *state != instance.state);
        if let Some(data) = amendment.data {
            self.write_data(data);
        }
        if let Some(state) = state {
            let instance = &mut self.snapshot.instance;
            instance.finished_at = None;
            instance.terminated = None;
            instance.version = self.context.workflow.version;
            self.enter(state, 0);
        }
        for (name, at) in &amendment.timers {
            self.move_timer(name, *at);
        }
        self.finish_if_final();
        let instance = &self.snapshot.instance;
        self.journal(JournalRecord::Step(Step {
            to: instance.state.clone(),
            revision: instance.revision,
            ..step
        }));
        self.retry_stalled(&format!("{} repaired the instance", quote(&who.by)));
        self.refuse_leftovers();
        self.release_held();
        self.cancel_unwanted(&[]);
        Ok(())
    }

    /// Makes an armed timer due. Its event takes its turn behind those that wait.
    pub fn fire_timer(&mut self, who: &Intervention, name: &str) -> Result<(), Unfit> {
        let timers = &self.snapshot.instance.timers;
        let timer = timers.get(name).ok_or_else(|| {
            let armed = list(timers.keys());
            Unfit::Conflict(format!(
                "the timer {} is not set; those that are: {armed}",
                quote(name)
            ))
        })?;
        if timer.firing.is_some() {
            return Err(Unfit::Conflict(format!(
                "the timer {} has fired already, and its event waits in the inbox",
                quote(name)
            )));
        }
        let what = format!("fired the timer {}, set for {}", quote(name), timer.at);
        let at = timer.at.min(self.context.now);
        self.journal(JournalRecord::Step(self.step_by(who, REPAIRED, &what)));
        self.move_timer(name, Some(at));
        self.fire_timers();
        Ok(())
    }

    /// The record of what a person does, before it has changed anything.
    pub(super) fn step_by(&self, who: &Intervention, event_type: &str, what: &str) -> Step {
        let id = format!("{event_type}#{}", self.snapshot.instance.counts.entries + 1);
        let why = who.reason.as_ref().map(|reason| format!(": {reason}"));
        let author = Author {
            subject: who.by.clone(),
            detail: format!("{} {what}{}", quote(&who.by), why.unwrap_or_default()),
        };
        Step {
            by: Some(author),
            ..self.bare_step(id, event_type, EventOutcome::Applied)
        }
    }

    fn summary(&self, amendment: &Amendment) -> String {
        let state = amendment.state.iter();
        let state = state.map(|state| format!("set the state to {}", quote(state)));
        let data = amendment.data.iter().map(|_| "set the data".to_owned());
        let timers = amendment.timers.iter().map(|(name, at)| match at {
            Some(at) => format!("set the timer {} for {at}", quote(name)),
            None => format!("cleared the timer {}", quote(name)),
        });
        Vec::from_iter(state.chain(data).chain(timers)).join(", ")
    }

    fn checked(&self, amendment: Amendment) -> Result<Amendment, Unfit> {
        let Amendment {
            state,
            data,
            timers,
        } = &amendment;
        if state.is_none() && data.is_none() && timers.is_empty() {
            let fix = "there is nothing to change; give `state`, `data` or `timers`";
            return Err(Unfit::Invalid(fix.into()));
        }
        let states = &self.definition().states;
        if let Some(unknown) = state.as_ref().filter(|state| !states.contains_key(*state)) {
            let hint = suggest(unknown, states.keys());
            let unknown = quote(unknown);
            return Err(Unfit::Invalid(format!(
                "there is no state {unknown}; {hint}"
            )));
        }
        self.check_run(&amendment).map_err(Unfit::Conflict)?;
        self.check_timers(&amendment).map_err(Unfit::Invalid)?;
        let data = data.as_ref().map(|data| self.checked_data(data));
        let data = data.transpose().map_err(Unfit::Invalid)?;
        Ok(Amendment { data, ..amendment })
    }

    /// A run that is over can be taken up again, unless the next has events waiting.
    fn check_run(&self, amendment: &Amendment) -> Result<(), String> {
        let snapshot = &*self.snapshot;
        let instance = &snapshot.instance;
        let known = self.definition().data_version;
        if instance.unstarted && instance.is_blocked() {
            Err("its first event blocks the instance; retry or skip that in its task".into())
        } else if instance.unstarted {
            Err("the instance has not started; send it a starting event".into())
        } else if instance.is_running() || amendment.state.is_none() {
            Ok(())
        } else if !snapshot.inbox.is_empty() || !snapshot.held.is_empty() {
            Err("the instance is final, and events wait for its next run".into())
        } else if instance.data_version > known && amendment.data.is_none() {
            Err(format!(
                "its `data_version` is above the active version's {known}; give `data` too"
            ))
        } else {
            Ok(())
        }
    }

    fn check_timers(&self, Amendment { state, timers, .. }: &Amendment) -> Result<(), String> {
        let definition = self.definition();
        let instance = &self.snapshot.instance;
        let is_final = match state {
            Some(state) => definition.is_final(state),
            None => !instance.is_running(),
        };
        let mut armed = instance.timers.len() as u64;
        for (name, at) in timers {
            let is_armed = instance.timers.contains_key(name);
            let is_known = definition.takes(&EventType::Timer(name).to_string());
            if !is_known && (at.is_some() || !is_armed) {
                let events = definition.edge_table.keys();
                let known = events.filter_map(|on| EventType::parse(on).timer());
                let hint = suggest(name, known);
                return Err(format!("no edge takes the timer {}; {hint}", quote(name)));
            }
            if is_final && at.is_some() {
                return Err(
                    "a final instance has no timers; give a state that is not final".into(),
                );
            }
            armed = armed + u64::from(at.is_some()) - u64::from(is_armed);
        }
        let most = self.context.limits.timers;
        if armed > most && !timers.is_empty() {
            return Err(format!(
                "it would have {armed} timers, and the limit is {most}"
            ));
        }
        Ok(())
    }

    fn checked_data(&self, data: &Json) -> Result<Json, String> {
        let limits = self.context.limits;
        let bytes = data.as_str().len() as u64;
        if bytes > limits.data_bytes {
            let most = limits.data_bytes;
            return Err(format!("the data has {bytes} bytes; the limit is {most}"));
        }
        let data = Json::parse(data.as_str(), limits.depth());
        let data = data.map_err(|error| format!("in the data, {error}"))?;
        self.definition().check_data(&data).map(|()| data)
    }
}
