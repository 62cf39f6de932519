//! Begins from a given instance, and has the guest decide a given event. Neither runs anything else,
//! so that a step from a real host can be repeated with only what it was given there.

use std::{collections::BTreeMap, sync::Arc};

use serde::Deserialize;

use super::{
    GivenEffect, GivenEvent, GivenInstance, GivenTimer, Guest, Provider, World, upgrade::check_fit,
};
use crate::{
    ApprovalRule, CANCELLED, CHILD, ChildLink, Due, Effect, EffectId, Endings, Event, EventType,
    Group, GroupStatus, HUMAN, Handoff, Identity, Instance, JOINED, MORE, NameKind, Options,
    Origin, PlannedEffect, Recurrence, RunNumber, Snapshot, Status, Time, Timer, Waiting, json,
    name::{quote, suggest},
};

/// What the data of a host event says about its cause.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Subject {
    #[serde(alias = "effect")]
    id: String,
    group: String,
    declared: u64,
    succeeded: u64,
    failed: u64,
    stale: u64,
    cancelled: u64,
}

impl<G: Guest> World<G> {
    /// Puts an instance in place, before any event.
    pub fn begin_from(&mut self, given: GivenInstance) -> Result<(), String> {
        if self.snapshot.exists {
            return Err("the instance exists already; give one before sending any event".into());
        }
        if given.run < RunNumber::FIRST {
            return Err("runs are counted from 1".into());
        }
        let definition = self.definition().clone();
        let entered_at = given.entered_at.unwrap_or(self.now);
        let instance = Instance {
            finished_at: definition.is_final(&given.state).then_some(entered_at),
            state: given.state,
            data: given.data,
            data_version: given.data_version.unwrap_or(definition.data_version),
            revision: given.revision,
            run: given.run,
            entered_at,
            unstarted: false,
            timers: BTreeMap::new(),
            ..Snapshot::initial(&self.workflow, self.now).instance
        };
        check_fit(&instance, &definition)?;
        self.remark(format!("an instance is in {}", quote(&instance.state)));
        self.snapshot = Snapshot::stored(instance, Vec::new(), Vec::new());
        for effect in given.effects {
            self.open_effect(effect)?;
        }
        // Last, since opening an effect would fire those that are due.
        self.arm_timers(given.timers)
    }

    fn arm_timers(&mut self, given: Option<BTreeMap<String, GivenTimer>>) -> Result<(), String> {
        let definition = self.definition().clone();
        let instance = &mut self.snapshot.instance;
        let state = definition.states.get(&instance.state);
        let own = state.into_iter().flat_map(|state| &state.timers);
        for (name, after) in own.clone() {
            if given.is_none() {
                let timer = timer(instance.entered_at + *after, true, None);
                instance.timers.insert(name.clone(), timer);
            } else if given.as_ref().is_some_and(|it| !it.contains_key(name)) {
                instance.spent_timers.insert(name.clone());
            }
        }
        for (name, GivenTimer { at, cron, zone }) in given.into_iter().flatten() {
            if !definition.has(NameKind::Timer, &name) {
                return Err(format!("no edge takes the timer {}", quote(&name)));
            }
            let recurrence = cron.map(|cron| Recurrence { cron, zone });
            recurrence.as_ref().map(Recurrence::parse).transpose()?;
            let of_state = recurrence.is_none() && own.clone().any(|(own, _)| *own == name);
            instance
                .timers
                .insert(name, timer(at, of_state, recurrence));
        }
        Ok(())
    }

    fn open_effect(&mut self, given: GivenEffect) -> Result<(), String> {
        let status = given.status.unwrap_or(Status::Pending);
        if !status.is_open() {
            return Err(format!("an effect that is `{status}` is not open"));
        }
        let payload = given.payload.clone();
        let mut effect = self.pending_effect(given)?;
        let id = effect.id.clone();
        if self.effect(&id).is_some() {
            return Err(format!("two effects have the id {}", quote(&id.0)));
        }
        if status.is_in_doubt() {
            let terms = &self.provider_mut(&effect.rules.connector).terms.clone();
            let deadline = self.now + terms.timeout;
            effect.attempts = 1;
            effect.begin_attempt(terms, self.now, deadline, deadline);
        }
        if matches!(status, Status::Unknown | Status::NeedsHuman) {
            effect.attempt_unknown("no answer came");
            effect.due = Some(Due::At(self.now));
        }
        if status == Status::AwaitingApproval && effect.rules.approval.is_empty() {
            // If its kind does not demand that, its connector did.
            effect.rules.approval = ApprovalRule::default().into();
        }
        let effect = Arc::new(effect);
        self.store.payloads.insert(id.clone(), payload);
        self.store.effects.insert(id.clone(), effect.clone());
        self.snapshot.effects.insert(id.clone(), effect);
        if matches!(status, Status::AwaitingApproval | Status::NeedsHuman) {
            // The gate opens the task, given a connector that cannot end a doubt by itself.
            let terms = Provider::bare().terms;
            self.commit(|machine| machine.gate(&id, Ok(&terms), None));
        }
        Ok(())
    }

    fn pending_effect(&mut self, given: GivenEffect) -> Result<Effect, String> {
        let GivenEffect { kind, label, .. } = given;
        let kinds = &self.definition().effects;
        let rules = kinds.get(&kind).cloned().ok_or_else(|| {
            let hint = suggest(&kind, kinds.keys());
            format!("the workflow has no effect kind {}; {hint}", quote(&kind))
        })?;
        if let Some(name) = &given.group {
            self.group(name).declared += 1;
        }
        let instance = &mut self.snapshot.instance;
        instance.counts.effects += 1;
        let id = given
            .id
            .unwrap_or_else(|| format!("eff_0{:06x}", instance.counts.effects));
        let planned = PlannedEffect {
            handoff: (rules.connector == HUMAN).then(|| Handoff {
                question: label.clone(),
                requested_at: None,
                owner: None,
                accept_within: None,
            }),
            identity: Identity { kind, label },
            rules,
            payload: given.payload,
            options: Options {
                group: given.group,
                ..Options::default()
            },
            evidence: Vec::new(),
            summary: None,
        };
        let mut effect = Effect::new(EffectId(id), planned, instance, self.now);
        if effect.rules.connector == CHILD && given.status.is_none_or(|it| it == Status::Pending) {
            effect.child = Some(ChildLink {
                workflow: "child".into(),
                key: effect.identity.label.clone(),
                is_started: true,
            });
        } else {
            effect.due = Some(Due::At(self.now));
        }
        Ok(effect)
    }

    /// The group of this name. A new one is closed and has no members.
    fn group(&mut self, name: &str) -> &mut Group {
        let instance = &mut self.snapshot.instance;
        let run = instance.run;
        let is_meant = |group: &Group| group.name == name && group.run == run;
        let position = instance.groups.iter().position(is_meant);
        let position = position.unwrap_or_else(|| {
            instance.counts.groups += 1;
            instance.groups.push(Group {
                name: name.to_owned(),
                number: instance.counts.groups,
                run,
                status: GroupStatus::Closed,
                first_effect: 1,
                declared: 0,
                ended: Endings::default(),
                has_event: false,
                failures: Default::default(),
                depth: 0,
                provenance: Default::default(),
                trace: None,
                paging: Default::default(),
            });
            instance.groups.len() - 1
        });
        &mut instance.groups[position]
    }

    /// Puts an event at the head of the inbox, and has the guest decide it.
    pub fn decide_given(&mut self, event_type: &str, given: GivenEvent) -> Result<(), String> {
        let instance = self.instance();
        if !self.snapshot.exists || !instance.is_running() || instance.stall.is_some() {
            return Err("there is no instance that is ready for an event; give one first".into());
        }
        if self
            .definition()
            .edge(&instance.state, event_type)
            .is_none()
        {
            let state = quote(&instance.state);
            return Err(format!("no edge takes {} in {state}", quote(event_type)));
        }
        let number = instance.counts.waiting + 1;
        if let Some(limits) = &given.limits {
            limits.check()?;
            self.limits = limits.clone();
        }
        let first = self.snapshot.inbox.front().and_then(|first| first.place);
        let event = Waiting {
            number,
            place: Some(first.unwrap_or(0) - 1),
            origin: self.origin(event_type, &given, number)?,
            id: given.id.unwrap_or_else(|| format!("{event_type}#{number}")),
            event_type: event_type.to_owned(),
            received_at: given.received_at.unwrap_or(self.now),
            parent: None,
            depth: 0,
            trace: None,
            provenance: Default::default(),
        };
        self.snapshot.instance.counts.waiting = number;
        self.snapshot.inbox.push_front(event);
        self.store.event_data.insert(number, given.data);
        self.wake();
        Ok(())
    }

    /// Also makes the timer or the group agree that the event with this `number` is its own.
    fn origin(
        &mut self,
        event_type: &str,
        given: &GivenEvent,
        number: u64,
    ) -> Result<Origin, String> {
        let subject = || json::read::<Subject>(&given.data);
        let effect = || EffectId(subject().unwrap_or_default().id);
        Ok(match EventType::parse(event_type) {
            EventType::Timer(name) => {
                let timers = &mut self.snapshot.instance.timers;
                let armed = timers.entry(name.to_owned());
                armed.or_insert(timer(self.now, false, None)).firing = Some(number);
                let name = name.to_owned();
                Origin::Timer { name }
            }
            EventType::Effect { status, .. } => {
                let reads = given.evidence.iter();
                let facts =
                    reads.map(|read| read.answer(&self.facts.stored(&read.source, &read.key)));
                Origin::Ending {
                    effect: effect(),
                    succeeded: status == Status::Succeeded.as_str(),
                    unhandled: None,
                    evidence: facts.map(|(_, evidence)| evidence).collect(),
                    group: None,
                }
            }
            EventType::Task { .. } => Origin::Task {
                effect: effect(),
                revision: None,
            },
            EventType::External(CANCELLED) => Origin::Parent { effect: effect() },
            EventType::External(MORE | JOINED) => self.group_origin(subject()?, event_type == MORE),
            EventType::External(_) => {
                let event = Event {
                    id: String::new(),
                    event_type: event_type.to_owned(),
                    data: given.data.clone(),
                };
                let content = event.content();
                Origin::Sender { content }
            }
        })
    }

    /// The rules make the event's data from the group's counts.
    fn group_origin(&mut self, counts: Subject, has_more: bool) -> Origin {
        let group = self.group(&counts.group);
        let open = group.open_members();
        // `host:more` does not say how the earlier members ended.
        let earlier = counts.declared.saturating_sub(open);
        group.ended = Endings {
            succeeded: if has_more { earlier } else { counts.succeeded },
            failed: counts.failed,
            stale: counts.stale,
            cancelled: counts.cancelled,
        };
        let ended = [
            group.ended.succeeded,
            counts.failed,
            counts.stale,
            counts.cancelled,
        ];
        group.declared = ended.into_iter().fold(open, u64::saturating_add);
        group.has_event = true;
        group.status = if has_more {
            GroupStatus::Open
        } else {
            GroupStatus::Closed
        };
        Origin::Group {
            number: group.number,
            succeeded: counts.succeeded > 0,
        }
    }
}

fn timer(at: Time, of_state: bool, recurrence: Option<Recurrence>) -> Timer {
    Timer {
        at,
        of_state,
        firing: None,
        depth: 0,
        provenance: Default::default(),
        recurrence: recurrence.map(Box::new),
    }
}
