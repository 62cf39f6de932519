//! No window of a limit holds more than its maximum, by the times at which requests arrived.

use std::collections::BTreeMap;

use stateward_rules::{EffectId, Span, Time};

use super::model::Judge;
use crate::{
    ledgers::Traffic,
    workflow::{
        APPROVERS, BUDGET, CONCURRENT, OUTSIDER, RATE, RATE_BY_KEY, READ_RATE, SOURCES, cents,
    },
};

impl Judge<'_> {
    /// A request is leaving for `to`.
    pub fn departure(&self, to: &str) {
        let now = self.chaos.now();
        let is_open = |request: &&Traffic| request.to == to && request.over_at > now;
        let open = self.ledgers.traffic.iter().filter(is_open).count();
        let is_limited = self.chaos.parameters.has_limits && !SOURCES.contains(&to);
        assert!(
            !is_limited || open <= CONCURRENT,
            "over a limit: {open} requests are in flight to {to}"
        );
    }

    /// A request has arrived in time.
    pub fn arrival(&self, request: &Traffic) {
        let to = request.to.as_str();
        if !self.chaos.parameters.has_limits || to == SOURCES[1] {
            return;
        }
        let (most, per) = if to == SOURCES[0] { READ_RATE } else { RATE };
        let count = self.arrived(to, per).count();
        assert!(count <= most, "over a limit: {count} requests to {to}");
        if count == most {
            self.chaos.count("rate_reached");
        }

        // A manual clock moves the longer windows on.
        let instance = |request: &Traffic| {
            let effect = self.model.effects.get(request.write.as_ref()?);
            effect.map(|effect| effect.instance)
        };
        if instance(request).is_some() && !self.chaos.parameters.manual_clock {
            let (most, per) = RATE_BY_KEY;
            let same = self.arrived(to, per);
            let count = same.filter(|it| instance(it) == instance(request)).count();
            assert!(count <= most, "over a limit: {count} of one key to {to}");
        }
    }

    /// A provider has applied something. This holds across a restore too.
    pub fn payment(&self, connector: &str) {
        let parameters = &self.chaos.parameters;
        if !parameters.has_limits || parameters.manual_clock {
            return;
        }
        let (most, per) = BUDGET;
        let is_approved = |id: &EffectId| {
            let mut people = APPROVERS.into_iter().chain([OUTSIDER]);
            people.any(|subject| self.ledgers.people.has_done(id, "approve", subject))
        };
        let may_exceed = |id| connector == "both" && is_approved(id);
        let mut paid = BTreeMap::new();
        for payment in &self.ledgers.provider.payments {
            if payment.connector == connector && self.is_within(payment.at, per) {
                paid.insert(&payment.effect, cents(payment.serial));
            }
        }
        let counted = paid.into_iter().filter(|(id, _)| !may_exceed(id));
        let sum: u64 = counted.map(|(_, cents)| cents).sum();
        assert!(sum <= most, "over a limit: {connector} has paid {sum}");
    }

    fn arrived(&self, to: &str, per: Span) -> impl Iterator<Item = &Traffic> {
        let is_recent = move |at| self.is_within(at, per);
        let traffic = self.ledgers.traffic.iter();
        traffic.filter(move |it| it.to == to && it.arrived_at.is_some_and(is_recent))
    }

    fn is_within(&self, at: Time, per: Span) -> bool {
        self.chaos.now().since(at) < per
    }
}
