//! Deciding an event on a copy of its instance, to see what a version makes of it. The changes are
//! never stored.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{Conclusion, Decision, Machine, Undecided};
use crate::{
    ApprovalRules, Changes, Effect, EventType, Instance, Json, Options, Origin, Reason, Snapshot,
    Waiting,
    json::Tree,
    shadow::{Rehearsal, Side, Verdict},
};

/// What makes two effects of one kind and label the same.
#[derive(Serialize)]
struct Declared<'a> {
    connector: &'a str,
    #[serde(skip_serializing_if = "ApprovalRules::is_empty")]
    approval: &'a ApprovalRules,
    payload: &'a Json,
    options: &'a Options,
}

impl Snapshot {
    /// As its next event finds it, without those that wait.
    #[must_use]
    pub fn for_rehearsal(&self) -> Self {
        Self {
            exists: self.exists,
            instance: Instance {
                stall: None,
                ..self.instance.clone()
            },
            effects: self.effects.clone(),
            ..Self::default()
        }
    }
}

impl Machine<'_> {
    /// An event of the version before, as this one would give it to its guest. Otherwise what
    /// becomes of it without the guest.
    pub fn admit_rehearsal(&self, event: &Waiting, data: &Json) -> Result<Waiting, Box<Rehearsal>> {
        let renamed = EventType::parse(&event.event_type).renamed(&self.definition().renamed);
        let mut event = Waiting {
            event_type: renamed.to_string(),
            ..event.clone()
        };
        let unmoved = |verdict, reason| Box::new(self.unmoved(verdict, Some(reason)));
        match &mut event.origin {
            Origin::Timer { name } => renamed.timer().unwrap_or(name).to_owned().clone_into(name),
            Origin::Sender { .. } => (self.check_schema(&event.event_type, data))
                .map_err(|reason| unmoved(Verdict::Refused, reason))?,
            _ => {}
        }
        match self.has_edge(&event) {
            true => Ok(event),
            false if self.may_hold(&event.event_type) => {
                Err(unmoved(Verdict::Held, self.held_reason()))
            }
            false => Err(unmoved(Verdict::Refused, self.no_edge(&event.event_type))),
        }
    }

    pub fn rehearse(&mut self, event: Waiting, conclusion: Conclusion, log: String) -> Rehearsal {
        match conclusion {
            Conclusion::Refuse(reason) => self.unmoved(Verdict::Refused, Some(reason)),
            Conclusion::Fault(reason) | Conclusion::Postpone(reason) => {
                let mut rehearsal = self.unmoved(Verdict::Blocked, Some(reason));
                rehearsal.side.log = log;
                rehearsal
            }
            Conclusion::Apply(..) => {
                // What an upgrade has changed is no part of the step.
                *self.changes = Changes::default();
                let before = self.snapshot.clone();
                let undecided = Undecided {
                    event,
                    data: None,
                    queued: false,
                };
                let decision = Decision {
                    conclusion,
                    evidence: Vec::new(),
                    log,
                };
                self.decide(undecided, Json::null(), decision).ok();
                self.moved_from(&before)
            }
        }
    }

    fn unmoved(&self, verdict: Verdict, reason: Option<Reason>) -> Rehearsal {
        let instance = &self.snapshot.instance;
        Rehearsal {
            side: Side {
                verdict,
                state: instance.state.clone(),
                declared: Vec::new(),
                detail: reason.map(|reason| reason.detail),
                log: String::new(),
            },
            data: instance.data.clone(),
            effects: BTreeMap::new(),
            timers: BTreeMap::new(),
        }
    }

    fn moved_from(&self, before: &Snapshot) -> Rehearsal {
        let mut rehearsal = self.unmoved(Verdict::Applied, None);
        let is_wanted = |effect: &Effect| effect.status().is_open() && effect.unwanted.is_none();
        let mut effects = Vec::from_iter(self.changes.effects.values());
        effects.sort_unstable_by_key(|effect| effect.number);
        for effect in effects {
            let was_wanted = before
                .effects
                .get(&effect.id)
                .is_some_and(|it| is_wanted(it));
            let what = match self.changes.payloads.get(&effect.id) {
                Some(payload) if is_wanted(effect) => {
                    rehearsal.side.declared.push(effect.identity.kind.clone());
                    let declared = Declared {
                        connector: &effect.rules.connector,
                        approval: &effect.rules.approval,
                        payload,
                        options: &effect.options,
                    };
                    Json::of(&declared).tree()
                }
                None if was_wanted && !is_wanted(effect) => Tree::String("cancelled".into()),
                _ => continue,
            };
            let labels = rehearsal.effects.entry(effect.identity.kind.clone());
            labels
                .or_default()
                .insert(effect.identity.label.clone(), what);
        }
        let old = &before.instance.timers;
        let new = &self.snapshot.instance.timers;
        for name in old.keys().chain(new.keys()) {
            let at = new.get(name).map(|timer| timer.at);
            if at != old.get(name).map(|timer| timer.at) {
                rehearsal.timers.insert(name.clone(), at);
            }
        }
        rehearsal
    }
}
