//! Brings about each hazard around one move that declares an effect. A step gives `None` where
//! there is no going on.

use std::collections::BTreeMap;

use serde_json::json;
use stateward_rules::{
    ActionKind, CHILD, Effect, EventType, HUMAN, Json, Span, Status, is_built_in,
    world::{Handling, asks_a_model},
};

use crate::{
    explore::{DENIAL, Explorer},
    moves::{Act, Behaves, CHILD_FAILURES, ChildEnding, Move, Offers},
    play::Play,
    report::Code,
};

/// How often an event or a record is drawn, in search of one that has an effect.
const DRAWS: usize = 4;
/// How many things that are due are waited for, to see what a hazard leads to.
const FOLLOW_UP_WAITS: usize = 3;

pub struct Injector<'a, 'e> {
    pub explorer: &'a mut Explorer<'e>,
    /// How often each hazard has been brought about.
    pub counts: &'a mut BTreeMap<&'static str, u32>,
    /// Where `input` declares an effect of `kind`.
    pub before: Play,
    pub input: Move,
    pub kind: String,
    pub connector: String,
    /// The count of work at which it gives up.
    pub end: u64,
}

impl Injector<'_, '_> {
    pub fn run(&mut self) {
        self.duplicate();
        self.rejection();
        self.error_bodies();
        self.lost_answer();
        self.absent_owner();
        self.child();
        if let Some(queued) = self.queued() {
            self.expired_approval(&queued);
            self.changed_evidence(&queued);
            self.expiry(&queued);
            self.interruptions(&queued, DRAWS);
        }
        self.in_flight();
    }

    fn duplicate(&mut self) -> Option<()> {
        let is_event = matches!(self.input, Move::Send { .. });
        let once = self.declared(None).filter(|_| is_event)?;
        self.count(Code::Duplicate);
        for first in [self.sent(once.clone()), Some(once)].into_iter().flatten() {
            if let Some(twice) = self.go(&first, &self.input.clone()) {
                self.follow_up(twice);
            }
        }
        Some(())
    }

    /// No hazard of its own, but the usual way to an ending that nothing handles.
    fn rejection(&mut self) -> Option<()> {
        let declared = self.declared(
            self.provider(Behaves::Reject, None)
                .filter(|_| self.connector != HUMAN),
        )?;
        self.denials(&declared);
        self.sent(declared).map(drop)
    }

    fn denials(&mut self, declared: &Play) -> Option<()> {
        self.effect(declared)
            .filter(|effect| effect.status() == Status::AwaitingApproval)?;
        for reason in [None, Some(DENIAL.to_owned())] {
            let denial = Act {
                on: Some(self.kind.clone()),
                reason,
                ..Act::new(ActionKind::Deny)
            };
            self.go(declared, &Move::Act(denial));
        }
        Some(())
    }

    /// A gateway, an outage or a new version of an API answers in a shape of its own.
    fn error_bodies(&mut self) -> Option<()> {
        let failed = EventType::ending(&self.kind, Status::Failed).to_string();
        if is_built_in(&self.connector) || !self.before.definition().takes(&failed) {
            return None;
        }
        for body in [
            json!({"error": {"code": "declined", "message": "It was declined."}}),
            json!({"error": "declined", "code": 402, "message": null}),
            json!({}),
            json!([{"message": "It was declined."}]),
            json!("Bad Request"),
        ] {
            let rejects = Move::Provider {
                connector: self.connector.clone(),
                behaves: Some(Behaves::Reject),
                times: None,
                offers: None,
                answer: Some(Json::of(&body).tree()),
            };
            if let Some(declared) = self.declared(Some(rejects)) {
                self.sent(declared);
            }
        }
        Some(())
    }

    /// Each event, and whatever is due next, comes while the provider has the request.
    fn in_flight(&mut self) -> Option<()> {
        let hold = (self.connector != HUMAN).then(|| Move::hold_next(&self.kind))?;
        let held = self.declared(Some(hold)).and_then(|it| self.sent(it))?;
        held.world.held().next()?;
        self.interruptions(&held, 1);
        let later = self.go(&held, &held.wait_until(held.world.next_due()?))?;
        self.release(&later)
    }

    /// No hazard of its own either.
    fn expiry(&mut self, queued: &Play) -> Option<()> {
        let expired = self.go(
            queued,
            &queued.wait_until(self.effect(queued)?.options.expires_at?),
        )?;
        self.release(&expired)
    }

    fn lost_answer(&mut self) -> Option<()> {
        let rules = self
            .before
            .definition()
            .effects
            .get(&self.kind)
            .filter(|_| !is_built_in(&self.connector))?;
        let offers = if asks_a_model(rules) {
            vec![Offers::Model]
        } else {
            vec![Offers::Nothing, Offers::Lookup]
        };
        for offers in offers {
            let declared = self.declared(self.provider(Behaves::LoseAnswer, Some(offers)));
            let Some(in_doubt) = declared.and_then(|declared| self.sent(declared)) else {
                continue;
            };
            if in_doubt
                .world
                .requests()
                .any(|request| request.handling == Handling::Applied && !request.answered)
            {
                self.count(Code::LostAnswer);
            }
            self.follow_up(in_doubt.clone());
            // The lookup then finds a success that the workflow has moved on from.
            if offers == Offers::Lookup
                && self
                    .effect(&in_doubt)
                    .is_some_and(|it| it.status().is_in_doubt())
            {
                self.interruptions(&in_doubt, 1);
            }
            let on = Some(self.kind.clone());
            self.go(
                &in_doubt,
                &Move::Act(Act {
                    on,
                    applied: Some(true),
                    ..Act::new(ActionKind::Resolve)
                }),
            );
        }
        Some(())
    }

    fn absent_owner(&mut self) -> Option<()> {
        let opened = self
            .declared(None)
            .filter(|_| self.connector == HUMAN)
            .and_then(|declared| self.sent(declared))?;
        let task = self.effect(&opened)?.task.clone()?;
        let assigned = if task.owner.is_some() {
            opened
        } else {
            self.act(&opened, ActionKind::Assign)?
        };
        let overdue = task
            .accept_by
            .unwrap_or(assigned.world.now() + Span::days(7));
        self.count(Code::AbsentOwner);
        self.absence_after_accepting(&assigned);
        self.act(&assigned, ActionKind::Decline);
        let waited = self.go(&assigned, &assigned.wait_until(overdue))?;
        self.act(&waited, ActionKind::Accept);
        self.follow_up(waited)
    }

    /// The owner accepts, and then is replaced or lets the time pass.
    fn absence_after_accepting(&mut self, assigned: &Play) -> Option<()> {
        let accepted = self.act(assigned, ActionKind::Accept)?;
        if let Some(replaced) = self.act(&accepted, ActionKind::Assign) {
            self.act(&replaced, ActionKind::Accept);
        }
        let overdue = self.effect(&accepted)?.task.as_ref()?.overdue_at()?;
        self.go(&accepted, &accepted.wait_until(overdue)).map(drop)
    }

    /// A running child ends in each way, and is overtaken by each event.
    fn child(&mut self) -> Option<()> {
        let running = self
            .declared(None)
            .filter(|_| self.connector == CHILD)
            .and_then(|declared| self.sent(declared))?;
        let effect = self.effect(&running)?;
        let results = (0..DRAWS).map(|_| self.explorer.child_result(&running, &self.kind));
        let failures = CHILD_FAILURES.map(|(_, failure)| ChildEnding::Fails(failure));
        for ends in Vec::from_iter(results.chain(failures)) {
            if let Some(ended) = self.go(&running, &running.end_child(effect, ends)) {
                self.follow_up(ended);
            }
        }
        self.interruptions(&running, 1);
        Some(())
    }

    fn expired_approval(&mut self, queued: &Play) -> Option<()> {
        let approved = self.act(queued, ActionKind::Approve)?;
        let approvals = &self.effect(&approved)?.approvals;
        let expiry = approvals.iter().map(|it| it.expires_at).min()?;
        let expired = self.go(&approved, &approved.wait_until(expiry))?;
        self.count(Code::ExpiredApproval);
        self.release(&expired)
    }

    fn changed_evidence(&mut self, queued: &Play) -> Option<()> {
        for piece in self.effect(queued)?.evidence.clone() {
            for _ in 0..DRAWS {
                let change = self.explorer.record(queued, &piece);
                let Some(changed) = self.go(queued, &change) else {
                    continue;
                };
                if changed
                    .world
                    .facts()
                    .fetch(&piece.source, &piece.key)
                    .is_ok_and(|fact| !piece.holds(&fact))
                {
                    self.count(Code::ChangedEvidence);
                    self.release(&changed);
                }
            }
        }
        Some(())
    }

    /// Sends every event that can come while the effect is open. Which hazard that is shows in what
    /// it does.
    fn interruptions(&mut self, queued: &Play, draws: usize) {
        let definition = queued.definition().clone();
        let was = queued.world.instance();
        if let Some(cancelled) = queued.cancellation().and_then(|it| self.go(queued, &it)) {
            self.count(Code::Cancellation);
            self.release(&cancelled);
        }
        for event in definition.sendable_to(was) {
            let mut tried = Vec::new();
            for _ in 0..draws {
                let Some(send) = self
                    .explorer
                    .event(queued, event)
                    .filter(|send| !tried.contains(send))
                else {
                    continue;
                };
                let interrupted = self.go(queued, &send);
                tried.push(send);
                let Some(interrupted) = interrupted else {
                    continue;
                };
                let now = interrupted.world.instance();
                let is_cancelled = |effect: &Effect| {
                    interrupted
                        .world
                        .effect(&effect.id)
                        .is_some_and(|it| it.status() == Status::Cancelled)
                };
                if now.run != was.run {
                    // A new run calls nothing off.
                } else if now.revision != was.revision
                    || (now.state == was.state && now.data != was.data)
                {
                    self.count(Code::NewRevision);
                } else if now.state != was.state || self.effect(queued).is_some_and(is_cancelled) {
                    self.count(Code::Cancellation);
                }
                self.release(&interrupted);
            }
        }
    }

    fn count(&mut self, hazard: Code) {
        *self.counts.entry(hazard.as_str()).or_default() += 1;
    }

    fn go(&mut self, from: &Play, input: &Move) -> Option<Play> {
        if self.explorer.version.harness.has_reached(self.end) {
            None
        } else {
            self.explorer.attempt(from, input)
        }
    }

    fn act(&mut self, play: &Play, action: ActionKind) -> Option<Play> {
        let task = self
            .effect(play)?
            .task
            .as_ref()
            .filter(|task| task.allows(action))?;
        let act = self.explorer.act(play, task, action)?;
        self.go(play, &act)
    }

    fn provider(&self, behaves: Behaves, offers: Option<Offers>) -> Option<Move> {
        let times = (behaves == Behaves::LoseAnswer).then_some(1);
        Some(Move::Provider {
            connector: self.connector.clone(),
            behaves: Some(behaves),
            times,
            offers,
            answer: None,
        })
    }

    fn effect<'p>(&self, play: &'p Play) -> Option<&'p Effect> {
        play.latest(&self.kind)
    }

    /// Makes the move that declares the effect, with its provider in order but for `first`.
    fn declared(&mut self, first: Option<Move>) -> Option<Play> {
        let mut play = self.before.clone();
        for input in self.provider(Behaves::Apply, None).into_iter().chain(first) {
            play = self.go(&play, &input)?;
        }
        self.go(&play, &self.input.clone())
    }

    /// The effect is declared, and has not been attempted.
    fn queued(&mut self) -> Option<Play> {
        let queued = self.declared(self.provider(Behaves::Pause, None))?;
        self.effect(&queued)
            .is_some_and(|effect| effect.status().is_open())
            .then_some(queued)
    }

    /// Approves and waits, until the effect has been attempted or has ended.
    fn sent(&mut self, mut play: Play) -> Option<Play> {
        for _ in 0..2 * FOLLOW_UP_WAITS {
            play = match self
                .effect(&play)
                .filter(|effect| effect.attempts == 0)
                .map(|effect| effect.status())
            {
                Some(Status::AwaitingApproval) => self.act(&play, ActionKind::Approve)?,
                Some(Status::Pending) => {
                    self.go(&play, &play.wait_until(play.world.next_due()?))?
                }
                _ => break,
            };
        }
        Some(play)
    }

    fn release(&mut self, queued: &Play) -> Option<()> {
        let release = match queued.world.held().next() {
            Some((kind, _)) => Move::Release(kind.to_owned()),
            None => self.provider(Behaves::Apply, None)?,
        };
        let released = self.go(queued, &release)?;
        self.follow_up(released)
    }

    fn follow_up(&mut self, mut play: Play) -> Option<()> {
        for _ in 0..FOLLOW_UP_WAITS {
            play = self.sent(play)?;
            play = self.go(&play, &play.wait_until(play.world.next_due()?))?;
        }
        self.sent(play).map(drop)
    }
}
