//! Bringing an instance up to the active version, the first time it is touched after an activation.

use super::Machine;
use crate::{
    Cause, Effect, EventOutcome, EventType, JournalRecord, NameKind, Origin, Renamed, States, Step,
    Waiting, name::quote,
};

impl Machine<'_> {
    pub(super) fn upgrade(&mut self) {
        let workflow = self.context.workflow;
        let behind = self.snapshot.instance.generation;
        if behind >= workflow.generation {
            return;
        }
        self.touch();
        for renamed in workflow
            .renames
            .range(behind + 1..)
            .map(|(_, renamed)| renamed)
        {
            rename(NameKind::State, &mut self.snapshot.instance.state, renamed);
            self.rename_timers(renamed);
            self.rename_effects(renamed);
            self.rename_waiting(renamed);
        }
        self.snapshot.instance.generation = workflow.generation;
        let retried = format!("version {} runs the event again", workflow.version);
        if self.snapshot.instance.finished_at.is_some() {
            // Events may be waiting for the next run.
            self.retry_stalled(&retried);
            return self.release_held();
        }
        self.snapshot.instance.version = workflow.version;
        self.start_if_nothing_would();
        self.retry_stalled(&retried);
        self.rearm();
        self.finish_if_final();
        self.refuse_leftovers();
        self.release_held();
        // Two states may have been renamed into one, or one out of an effect's `valid_in`.
        self.cancel_unwanted(&[]);
    }

    fn rename_timers(&mut self, renamed: &Renamed) {
        let instance = &mut self.snapshot.instance;
        for (old, new) in NameKind::Timer.pairs(renamed) {
            if instance.spent_timers.remove(old) {
                instance.spent_timers.insert(new.to_owned());
            }
            // Of two that become one, the earlier stays.
            if let Some(timer) = instance.timers.remove(old)
                && instance
                    .timers
                    .get(new)
                    .is_none_or(|other| timer.at < other.at)
            {
                instance.timers.insert(new.to_owned(), timer);
            }
        }
    }

    fn rename_effects(&mut self, renamed: &Renamed) {
        let is_renamed = |effect: &Effect| {
            let mut identities = effect.options.after.iter().chain([&effect.identity]);
            effect
                .rules
                .valid_in
                .listed()
                .iter()
                .any(|state| renamed.contains_key(state))
                || identities
                    .any(|identity| renamed.contains_key(&NameKind::Effect.key(&identity.kind)))
        };
        for id in self.effects_where(is_renamed) {
            self.update(&id, |_, effect| {
                if let States::Listed(states) = &mut effect.rules.valid_in {
                    states
                        .iter_mut()
                        .for_each(|state| rename(NameKind::State, state, renamed));
                }
                for identity in effect
                    .options
                    .after
                    .iter_mut()
                    .chain([&mut effect.identity])
                {
                    rename(NameKind::Effect, &mut identity.kind, renamed);
                }
            });
        }
    }

    /// An upgrade passes over ended effects, so theirs may be names of an earlier version.
    pub(super) fn rename_old_states(&self, effect: &mut Effect) {
        let States::Listed(states) = &mut effect.rules.valid_in else {
            return;
        };
        let known = &self.definition().states;
        for state in states.iter_mut().filter(|it| !known.contains_key(*it)) {
            for renamed in self.context.workflow.renames.values() {
                rename(NameKind::State, state, renamed);
            }
        }
    }

    fn rename_waiting(&mut self, renamed: &Renamed) {
        for event in self
            .snapshot
            .inbox
            .iter_mut()
            .chain(&mut self.snapshot.held)
        {
            let event_type = EventType::parse(&event.event_type)
                .renamed(renamed)
                .to_string();
            if event_type == event.event_type {
                continue;
            }
            event.event_type = event_type;
            if let Origin::Timer { name } = &mut event.origin {
                rename(NameKind::Timer, name, renamed);
            }
            self.changes.waiting.insert(event.number, event.clone());
        }
    }

    fn rearm(&mut self) {
        let definition = self.definition();
        let state = definition.states.get(&self.snapshot.instance.state);
        let is_armed = |name: &String| state.is_some_and(|state| state.timers.contains_key(name));
        let is_final = state.is_some_and(|state| state.is_final);
        let timers = &mut self.snapshot.instance.timers;
        let disarmed: Vec<_> = timers
            .extract_if(.., |name, timer| {
                is_final || (timer.of_state && !is_armed(name))
            })
            .collect();
        // What a proposal set outranks what the state would arm.
        let proposed: Vec<_> = timers.extract_if(.., |_, timer| !timer.of_state).collect();
        // A rollback brings back a name without a `renamed` of its own. What has fired under
        // another stays fired.
        for name in state.into_iter().flat_map(|state| state.timers.keys()) {
            let instance = &mut self.snapshot.instance;
            let aliases = self
                .context
                .workflow
                .aliases(NameKind::Timer, name, instance);
            if aliases
                .iter()
                .any(|alias| instance.spent_timers.contains(*alias))
            {
                instance.spent_timers.insert(name.clone());
            }
        }
        self.arm_state_timers(0);
        self.snapshot.instance.timers.extend(proposed);

        for event_type in disarmed
            .into_iter()
            .map(|(name, _)| EventType::Timer(&name).to_string())
        {
            if definition
                .edge(&self.snapshot.instance.state, &event_type)
                .is_none()
            {
                self.record_skipped(format!("{event_type}#0"), &event_type);
            }
        }
    }

    /// Puts a host event that no edge takes into history, if an earlier version may have been
    /// waiting for it.
    pub(super) fn record_lost_edge(&mut self, event: &Waiting) {
        let definition = self.definition();
        let instance = &self.snapshot.instance;
        let is_gone = match EventType::parse(&event.event_type).subject() {
            // A sender's event is refused in history anyway.
            (NameKind::Event, _) => return,
            (kind, name) => !definition.has(kind, name),
        };
        if instance.finished_at.is_none()
            && (is_gone
                || self
                    .context
                    .workflow
                    .has_lost_edge(&event.event_type, instance))
        {
            self.record_skipped(event.id.clone(), &event.event_type);
        }
    }

    fn record_skipped(&mut self, event_id: String, event_type: &str) {
        let instance = &self.snapshot.instance;
        let version = self.context.workflow.version;
        let detail = format!(
            "version {version} has no edge for {} in {}",
            quote(event_type),
            quote(&instance.state)
        );
        self.journal(JournalRecord::Step(Step {
            reason: Some(Cause::NoEdge.because(detail)),
            ..self.bare_step(event_id, event_type, EventOutcome::Skipped)
        }));
    }
}

fn rename(kind: NameKind, name: &mut String, renamed: &Renamed) {
    if let Some(new) = renamed.get(&kind.key(name)) {
        name.clone_from(new);
    }
}
