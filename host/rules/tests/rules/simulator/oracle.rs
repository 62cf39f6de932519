//! The promises, checked against a model of its own: what the guest meant, what senders and people were
//! told, and the provider's ledger. Each message starts with the name of the promise that was broken.

use std::collections::{BTreeMap, BTreeSet};

use stateward_rules::*;

use super::{
    facts::Facts,
    guest::{self, Intent, Meaning, ZONE_OFFSET},
    provider::{DEMAND_LASTS, Providers, TIMEOUT},
    store::Store,
    workflow::{APPROVAL_LASTS, APPROVERS, Phase, nudge_after},
};

/// What a worker saw or said during a transaction. It counts only if that commits.
pub enum Note {
    Acknowledged(Event, Answer),
    Stepped(Waiting, Json, Meaning),
    /// With its deadline, unless it is a handoff.
    Attempted(EffectId, Option<Time>),
    Acted(Box<Task>, Actor, Action),
}

/// The world when a transaction was worked out.
#[derive(Clone, Copy)]
pub struct Circumstances {
    pub now: Time,
    pub real_now: Time,
    pub version: u32,
    pub first_live_token: u64,
    pub strict: bool,
}

struct Declared {
    intent: Intent,
    valid_in: &'static [Phase],
    revision: u64,
    real_at: Time,
    called_off: bool,
    /// When, and with which token.
    approval: Option<(Time, u64)>,
    accepted: bool,
    completed: bool,
    ended: bool,
    /// The guest was given its ending, or a task names the event that carried it.
    heard_of: bool,
}

impl Declared {
    fn is_twin_of(&self, other: &Self) -> bool {
        let (one, other) = (&self.intent, &other.intent);
        one.serial != other.serial && (one.kind.name, one.label) == (other.kind.name, other.label)
    }
}

#[derive(Default)]
pub struct Oracle {
    pub phase: Phase,
    entered_at: Time,
    slot: Option<u64>,
    revision: u64,
    effects: BTreeMap<EffectId, Declared>,
    acknowledged: BTreeSet<String>,
    applied: BTreeSet<String>,
    /// Answered "queued" and not decided since, oldest first.
    queued: Vec<Event>,
    ending_events: BTreeMap<String, EffectId>,
    nudged: bool,
    poke: Option<Time>,
    skipped_a_timer: bool,
}

/// The only type that is held, and so blocks nothing.
const HELD: &str = "early";

impl Oracle {
    pub fn has_started(&self) -> bool {
        self.phase != Phase::New
    }

    pub fn judge_commit(
        &mut self,
        at: Circumstances,
        notes: Vec<Note>,
        changes: &Changes,
        store: &Store,
        providers: &Providers,
        facts: &Facts,
    ) {
        self.judge_late_successes(changes);
        let mut dropped = self.dropped_events(changes);
        self.forget(&mut dropped);
        for note in notes {
            match note {
                Note::Acknowledged(event, answer) => {
                    self.acknowledge(event, &answer);
                    self.forget(&mut dropped);
                }
                Note::Stepped(event, data, meaning) => {
                    self.judge_event(at, &event, &data);
                    self.step(at, meaning, changes);
                }
                Note::Attempted(id, deadline) => {
                    self.judge_order(&id, store, providers);
                    self.judge_attempt(at, &id, deadline, facts);
                }
                Note::Acted(task, actor, action) => self.act(at, &task, &actor, &action),
            }
        }
        for event in changes.waiting.values() {
            if let Origin::Ending { effect, .. } = &event.origin {
                self.ending_events.insert(event.id.clone(), effect.clone());
            }
        }
        for id in changes.tasks.values().filter_map(|task| self.ending_events.get(task.event.as_ref()?)) {
            self.effects.get_mut(id).unwrap().heard_of = true;
        }
        for effect in changes.effects.values() {
            self.judge_status(effect, providers);
            self.judge_reason(at, effect, facts);
            self.effects.get_mut(&effect.id).unwrap().ended = !effect.status.is_open();
        }
        for effect in store.open_effects().filter(|effect| !effect.status.is_in_doubt()) {
            assert!(!self.effects[&effect.id].called_off, "not cancelled with its step: {}", effect.id);
        }
        if let Some(instance) = store.instance.as_ref().filter(|_| changes.any) {
            let expected = (self.phase.name(at.version), self.revision);
            assert_eq!((instance.state.as_str(), instance.revision), expected, "wrong position");
        }
    }

    /// The events that a commit refused or skipped after they were queued.
    fn dropped_events<'a>(&mut self, changes: &'a Changes) -> Vec<&'a str> {
        let mut dropped = Vec::new();
        for entry in &changes.journal {
            if let Happening::Step(step) = &entry.happening
                && step.outcome != Fate::Applied
            {
                let has_task = changes.tasks.values().any(|task| task.event.as_ref() == Some(&step.event_id));
                assert!(has_task, "event lost: {} was {} with no task", step.event_id, step.outcome);
                self.skipped_a_timer |= step.event_type.starts_with("timer:");
                dropped.push(step.event_id.as_str());
            }
        }
        dropped
    }

    fn forget(&mut self, dropped: &mut Vec<&str>) {
        dropped.retain(|id| {
            let position = self.queued.iter().position(|event| event.id == *id);
            position.map(|position| self.queued.remove(position)).is_none()
        });
    }

    fn acknowledge(&mut self, event: Event, answer: &Answer) {
        let (id, is_new) = (&event.id, self.acknowledged.insert(event.id.clone()));
        assert!(!(answer.duplicate && is_new), "event lost: {id} was called a duplicate of nothing");
        assert_eq!(answer.outcome == Fate::Applied, self.applied.contains(id), "false answer to {id}");
        if answer.outcome == Fate::Queued && !answer.duplicate {
            self.queued.push(event);
        }
    }

    fn judge_event(&mut self, at: Circumstances, event: &Waiting, data: &Json) {
        let id = &event.id;
        match &event.origin {
            Origin::Sender { .. } => {
                assert!(self.applied.insert(id.clone()), "event applied twice: {id}");
                assert_eq!(*data, Json::of(id), "event lost: it came with other data");
                let first = self.queued.iter().find(|queued| queued.event_type != HELD);
                let in_turn = event.event_type == HELD || first.is_none_or(|first| first.id == *id);
                assert!(in_turn, "out of order: {id} overtook {first:?}");
                self.queued.retain(|queued| queued.id != *id);
            }
            Origin::Timer { name } if name == "poke" => {
                assert!(self.poke.take().is_some_and(|due| due <= at.now), "wrong timer: {id}");
            }
            Origin::Timer { .. } => {
                let is_due = self.entered_at + nudge_after(at.version) <= at.now;
                assert!(is_due && !std::mem::replace(&mut self.nudged, true), "wrong timer: {id}");
            }
            Origin::Ending { effect, .. } => self.effects.get_mut(effect).unwrap().heard_of = true,
            Origin::Task { effect, .. } if event.event_type.ends_with(":accepted") => {
                let handoff = &self.effects[effect];
                let stands = handoff.revision == self.revision && (handoff.completed || !handoff.called_off);
                assert!(handoff.accepted && stands, "false acceptance: {effect}");
            }
            Origin::Task { .. } => {}
        }
    }

    fn step(&mut self, at: Circumstances, meaning: Meaning, changes: &Changes) {
        if meaning.phase != self.phase {
            (self.phase, self.entered_at, self.nudged) = (meaning.phase, at.now, false);
        }
        self.revision += u64::from(self.slot.replace(meaning.slot) != Some(meaning.slot));
        self.poke = meaning.poke.unwrap_or(self.poke).filter(|_| self.phase != Phase::Done);
        for (id, effect) in &mut self.effects {
            effect.called_off |= !effect.valid_in.contains(&self.phase)
                || (effect.revision != self.revision && !effect.intent.kind.survives)
                || meaning.withdrawn.contains(id);
        }
        for intent in meaning.intents {
            let payload = guest::payload(&intent);
            let stored = changes.payloads.iter().find(|(_, stored)| stored.as_str() == payload);
            let (id, _) = stored.expect("effect lost: it was declared and not stored");
            let declared = Declared {
                valid_in: intent.kind.valid_in(at.version),
                intent,
                revision: self.revision,
                real_at: at.real_now,
                called_off: false,
                approval: None,
                accepted: false,
                completed: false,
                ended: false,
                heard_of: false,
            };
            assert!(self.effects.insert(id.clone(), declared).is_none(), "id used twice: {id}");
        }
    }

    fn act(&mut self, at: Circumstances, task: &Task, actor: &Actor, action: &Action) {
        let Some(effect) = task.effect.as_ref().filter(|_| task.task_type != TaskType::Exception) else { return };
        let effect = self.effects.get_mut(effect).unwrap();
        match action {
            Action::Approve { changed, .. } => {
                let may = !effect.intent.kind.needs_approval || APPROVERS.contains(&actor.subject.as_str());
                assert!(may && changed.is_none(), "wrong approval: {} by {}", task.id, actor.subject);
                effect.approval = Some((at.now, actor.token.as_ref().unwrap().parse().unwrap()));
            }
            Action::Accept { .. } => {
                // Tasks are only ever assigned to approvers.
                assert!(APPROVERS.contains(&actor.subject.as_str()), "false acceptance: not by the assignee");
                effect.accepted = true;
            }
            Action::Complete { .. } => {
                assert!(effect.accepted, "false acceptance: {} was completed without one", task.id);
                effect.completed = true;
            }
            _ => {}
        }
    }

    fn was_applied(&self, id: &EffectId, providers: &Providers) -> bool {
        self.effects[id].completed || providers.times_applied(id) > 0
    }

    /// What must have happened, or not, before an attempt.
    fn judge_order(&self, id: &EffectId, store: &Store, providers: &Providers) {
        let effect = &self.effects[id];
        assert!(!effect.called_off, "attempted after its cancellation: {id}");
        let undecided = self.queued.iter().find(|event| event.event_type != HELD);
        assert!(undecided.is_none(), "attempted ahead of a queued event: {id}, {undecided:?}");
        if let Some(after) = effect.intent.after {
            let mut named = self.effects.iter().filter(|(_, other)| (other.intent.kind, other.intent.label) == after);
            assert!(named.any(|(id, _)| self.was_applied(id, providers)), "attempted before its predecessor: {id}");
        }
        for (twin, _) in self.effects.iter().filter(|(_, other)| other.is_twin_of(effect)) {
            assert!(!store.effects[twin].status.is_in_doubt(), "attempted beside a twin in doubt: {id}, {twin}");
        }
    }

    /// What must be true at the moment of an attempt.
    fn judge_attempt(&self, at: Circumstances, id: &EffectId, deadline: Option<Time>, facts: &Facts) {
        let Declared { intent, approval, .. } = &self.effects[id];
        assert!(intent.expires_at.is_none_or(|expiry| at.now < expiry), "attempted after its expiry: {id}");
        assert!(intent.not_before.is_none_or(|start| at.now >= start), "attempted before not_before: {id}");
        if let Some((from, to)) = intent.window {
            let hour = (at.now + ZONE_OFFSET).millis() / 3_600_000 % 24;
            assert!((hour + 24 - from) % 24 < (to + 24 - from) % 24, "attempted outside its window: {id}");
        }
        let demanded = (at.strict && intent.kind.connector == "both").then_some(DEMAND_LASTS);
        if let Some(lasts) = intent.kind.needs_approval.then_some(APPROVAL_LASTS).or(demanded) {
            let (given_at, token) = approval.unwrap_or_else(|| panic!("attempted without approval: {id}"));
            assert!(at.now < given_at + lasts, "attempted on an expired approval: {id}");
            assert!(token >= at.first_live_token, "attempted on a revoked approval: {id}");
        }
        let moments_ago = Time::from_millis(at.real_now.millis() - 1_000);
        assert!(
            facts.confirmed(&intent.seen, moments_ago, at.real_now),
            "attempted against unconfirmed evidence: {id}"
        );
        let latest = at.real_now + TIMEOUT + Span::seconds(1);
        assert!(deadline.is_none_or(|deadline| deadline <= latest), "attempted with a loose deadline: {id}");
    }

    /// Run whenever a provider has taken a request.
    pub fn judge_ledger(&self, id: &EffectId, store: &Store, providers: &Providers) {
        let effect = &self.effects[id];
        self.judge_status(&store.effects[id], providers);
        if effect.intent.kind.connector != "repeatable" {
            let is_same_action = |other: &Declared| {
                other.is_twin_of(effect) && (effect.intent.kind.once_ever || other.revision == effect.revision)
            };
            let twins = self.effects.iter().filter(|(_, other)| is_same_action(other)).map(|(id, _)| id);
            let times: usize = twins.chain([id]).map(|id| providers.times_applied(id)).sum();
            assert!(times <= 1, "duplicate at the provider: {id}");
        }
    }

    fn judge_status(&self, effect: &Effect, providers: &Providers) {
        let (id, applied) = (&effect.id, self.was_applied(&effect.id, providers));
        let is_true = match effect.status {
            Status::Succeeded => applied,
            Status::Attempting | Status::Unknown | Status::NeedsHuman => true,
            _ => !applied || self.effects[id].intent.kind.connector == "repeatable",
        };
        assert!(is_true, "false status: {id} is {}, and applied is {applied}", effect.status);
    }

    fn judge_reason(&self, at: Circumstances, stored: &Effect, facts: &Facts) {
        let (effect, Some(reason)) = (&self.effects[&stored.id], &stored.reason) else { return };
        let is_true = match reason.code {
            _ if effect.ended => true,
            Cause::StateLeft | Cause::Revised | Cause::Withdrawn => effect.called_off,
            Cause::Expired => effect.intent.expires_at.is_some_and(|expiry| expiry <= at.now),
            Cause::EvidenceChanged => facts.ever_differed(&effect.intent.seen, effect.real_at),
            Cause::Duplicate => self.effects.values().any(|other| other.is_twin_of(effect)),
            Cause::ApprovalRevoked => effect.approval.is_some_and(|(_, token)| token < at.first_live_token),
            _ => true,
        };
        assert!(is_true, "false reason: {} is {}", stored.id, stored.explanation());
    }

    fn judge_late_successes(&self, changes: &Changes) {
        for effect in changes.effects.values().filter(|effect| effect.status == Status::Succeeded) {
            let unwanted = self.effects.get(&effect.id).is_some_and(|effect| effect.called_off && !effect.ended);
            let told = |task: &Task| task.cause == Some(Cause::LateSuccess) && task.effect.as_ref() == Some(&effect.id);
            assert!(!unwanted || changes.tasks.values().any(told), "silent ending: {} succeeded unwanted", effect.id);
        }
    }

    /// Run when nothing is on the agenda: whatever is still open must be waiting for a person.
    pub fn judge_rest(&self, store: &Store) {
        let blocked = store.unfinished_tasks().any(|task| task.anchor == Anchor::Inbox);
        let has_task = |id: &EffectId| {
            store.unfinished_tasks().any(|task| task.anchor == Anchor::Effect && task.effect.as_ref() == Some(id))
        };
        for stored in store.open_effects().filter(|effect| !has_task(&effect.id)) {
            let effect = &self.effects[&stored.id];
            let waits_for = |other: &Declared| {
                (other.is_twin_of(effect) && other.revision < effect.revision)
                    || effect.intent.after == Some((other.intent.kind, other.intent.label))
            };
            let in_line = store.open_effects().any(|other| waits_for(&self.effects[&other.id]));
            assert!(in_line || (blocked && stored.status != Status::NeedsHuman), "stuck: {}", stored.explanation());
        }
        for event in self.queued.iter().filter(|_| !blocked) {
            let may_be_held = event.event_type == HELD && matches!(self.phase, Phase::New | Phase::Open);
            assert!(may_be_held, "event lost: {} was queued and never decided", event.id);
        }
    }

    /// Run when people have finished every task that something waits on.
    pub fn judge_end(&self, store: &Store) {
        for effect in store.effects.values() {
            assert!(!effect.status.is_open(), "stuck: {}", effect.explanation());
            let is_noticed = |task: &Task| task.anchor == Anchor::Notice && task.effect.as_ref() == Some(&effect.id);
            let told = self.effects[&effect.id].heard_of || store.tasks.values().any(is_noticed);
            assert!(told || !matches!(effect.status, Status::Failed | Status::Stale), "silent ending: {}", effect.id);
        }
        let fired = self.poke.is_none() && (self.nudged || self.phase != Phase::Open);
        assert!(fired || self.skipped_a_timer, "wrong timer: one never fired");
    }
}
