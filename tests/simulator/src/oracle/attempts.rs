//! What must hold when an attempt is recorded, when its request leaves, and when a provider applies
//! it.

use stateward_rules::{EffectId, Span, Time, TimelineKind};

use super::model::{Attempt, Declared, Judge};
use crate::workflow::ZONE_OFFSET;

/// The hosts' clocks agree with true time to within this.
const SKEW: Span = Span::from_millis(3);
/// How old the evidence may be when the gate passes, and when the request leaves. Both have the
/// skew added.
const FRESH_AT_GATE: Span = Span::from_millis(1_006);
const FRESH_AT_SEND: Span = Span::from_millis(1_503);

impl Judge<'_> {
    /// An attempt has been committed.
    pub(super) fn attempt(&mut self, machine: u64, id: &EffectId) {
        let effect = &self.model.effects[id];
        let stored = effect.stored.as_ref().unwrap();
        let at = stored
            .timeline
            .iter()
            .rfind(|entry| entry.what == TimelineKind::Attempted)
            .unwrap()
            .at;
        if stored.doubt.as_ref().is_some_and(|doubt| doubt.sticky) {
            self.chaos.count("resend");
        }
        self.check_unpaused(&id.0, Some(effect.intent.kind.connector));
        self.order(id, effect);
        self.timing(id, effect, at);
        self.check_approvals(id, effect, at);
        if !self.chaos.parameters.manual_clock {
            let is_confirmed = self.ledgers.shop.was_confirmed(
                machine,
                &effect.intent.seen,
                at + SKEW,
                FRESH_AT_GATE,
            );
            assert!(is_confirmed, "attempted against unconfirmed evidence: {id}");
        }
        self.model.effects.get_mut(id).unwrap().unsent_attempt = Some(Attempt { machine, at });
    }

    fn order(&self, id: &EffectId, effect: &Declared) {
        assert!(
            !effect.is_called_off,
            "attempted after its cancellation: {id}"
        );
        let undecided = self.model.instances[&effect.instance]
            .queued
            .iter()
            .find(|(_, event)| !event.may_be_held);
        assert!(
            undecided.is_none() || !self.has_live_run(effect),
            "attempted ahead of a queued event: {id}, {undecided:?}"
        );
        if effect.intent.after.is_some() {
            let mut named = self
                .model
                .effects
                .iter()
                .filter(|(_, other)| other.is_predecessor_of(effect));
            assert!(
                named.any(|(id, _)| self.was_applied(id)),
                "attempted before its predecessor: {id}"
            );
        }
        for (twin, other) in self
            .model
            .effects
            .iter()
            .filter(|(_, other)| other.is_twin_of(effect))
        {
            let is_in_doubt = other.stored.as_ref().unwrap().status().is_in_doubt();
            assert!(
                !is_in_doubt,
                "attempted beside a twin in doubt: {id}, {twin}"
            );
        }
    }

    fn timing(&self, id: &EffectId, Declared { intent, .. }: &Declared, at: Time) {
        assert!(
            intent.expires_at.is_none_or(|expiry| at < expiry),
            "attempted after its expiry: {id}"
        );
        assert!(
            intent.not_before.is_none_or(|start| at >= start),
            "attempted before not_before: {id}"
        );
        if let Some((from, to)) = intent.window {
            let hour = (at + ZONE_OFFSET).millis() / 3_600_000 % 24;
            assert!(
                (hour + 24 - from) % 24 < (to + 24 - from) % 24,
                "attempted outside its window: {id}"
            );
        }
    }

    /// A request is leaving a host.
    pub fn request(&mut self, machine: u64, id: &EffectId, body: &[u8]) {
        assert!(!self.model.is_held, "sent while sending was held: {id}");
        let effect = self
            .model
            .effects
            .get_mut(id)
            .unwrap_or_else(|| panic!("sent before it was stored: {id}"));
        let attempt = effect
            .unsent_attempt
            .take()
            .filter(|attempt| attempt.machine == machine);
        let attempt = attempt.unwrap_or_else(|| panic!("sent without a recorded attempt: {id}"));
        let body: serde_json::Value = serde_json::from_slice(body).unwrap();
        assert_eq!(
            body["question"],
            effect.intent.serial.to_string(),
            "sent with another payload: {id}"
        );

        let now = self.chaos.now();
        let is_confirmed =
            self.ledgers
                .shop
                .was_confirmed(machine, &effect.intent.seen, now, FRESH_AT_SEND);
        let is_recent = self.chaos.parameters.manual_clock || now <= attempt.at + FRESH_AT_SEND;
        assert!(is_confirmed && is_recent, "sent on stale checks: {id}");
    }

    /// A provider has taken a request.
    pub fn application(&self, id: &EffectId) {
        // A restore may have taken it out of the model while its request was on the way.
        let Some(effect) = self.model.effects.get(id) else {
            return;
        };
        self.status(id);
        if effect.intent.kind.connector == "repeatable" {
            return;
        }
        let is_same_action = |other: &Declared| {
            other.is_twin_of(effect)
                && (effect.intent.kind.once_ever || other.revision == effect.revision)
        };
        let twins = self
            .model
            .effects
            .iter()
            .filter(|(_, other)| is_same_action(other))
            .map(|(id, _)| id);
        let times: usize = twins
            .chain([id])
            .map(|id| self.ledgers.provider.times_applied(id))
            .sum();
        assert!(times <= 1, "duplicate at the provider: {id}");
    }
}
