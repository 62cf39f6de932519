//! Providers with a key, a lookup, both and neither, and the ledger of what they really applied.

use stateward_rules::{ApprovalRule, Cause, EffectId, HUMAN, Json, Lookup, Outcome, Profile, Reason, Span, Time};

use crate::dice::Dice;

pub const TIMEOUT: Span = Span::seconds(10);
pub const DEMAND_LASTS: Span = Span::minutes(10);
const KEY_LASTS: Span = Span::hours(1);
const SETTLE: Span = Span::seconds(30);

struct Line {
    effect: EffectId,
    /// An account knows nothing of another's keys and records.
    account: String,
    at: Time,
    listed_at: Time,
}

#[derive(Default)]
pub struct Providers {
    ledger: Vec<Line>,
    pub account: u32,
    pub unconfigured: bool,
    /// Whether the connector `both` demands approval.
    pub strict: bool,
}

impl Providers {
    pub fn profile(&self, connector: &str) -> Result<Profile, Reason> {
        if self.unconfigured && connector != HUMAN {
            return Err(Cause::NotConfigured.because("there is no such connector"));
        }
        Ok(Profile {
            timeout: TIMEOUT,
            repeatable: connector == "repeatable",
            metered: false,
            honoured_for: matches!(connector, "key" | "both").then_some(KEY_LASTS),
            settle: matches!(connector, "lookup" | "both").then_some(SETTLE),
            approval: self.demand(connector),
            fingerprint: self.account.to_string(),
        })
    }

    pub fn demand(&self, connector: &str) -> Option<ApprovalRule> {
        (self.strict && connector == "both").then_some(ApprovalRule { valid_for: DEMAND_LASTS, approvers: None })
    }

    pub fn times_applied(&self, effect: &EffectId) -> usize {
        self.ledger.iter().filter(|line| line.effect == *effect).count()
    }

    /// Takes a request at `now`, and goes wrong `trouble` times in a hundred.
    pub fn request(&mut self, effect: &EffectId, via: &Profile, now: Time, trouble: u64, dice: &mut Dice) -> Outcome {
        let after = dice.chance(30).then(|| Span::seconds(dice.below(7_200)));
        let mishap = dice.chance(trouble).then(|| dice.below(8));
        // These come before the provider looks at the key, so they say nothing of earlier requests.
        match mishap {
            Some(0) => return Outcome::Retry { detail: "429".into(), after },
            Some(1) => return Outcome::Failed { detail: "400".into(), response: None },
            Some(3) => return Outcome::Unauthorized { detail: "401".into() },
            Some(2) => return Outcome::Unknown { detail: "502".into(), after },
            _ => {}
        }
        let remembered = |line: &Line| via.honoured_for.is_some_and(|lifetime| now <= line.at + lifetime);
        if !self.lines(effect, via).any(remembered) {
            let listed_at = now + Span::from_millis(dice.below(SETTLE.millis()));
            self.ledger.push(Line { effect: effect.clone(), account: via.fingerprint.clone(), at: now, listed_at });
        }
        match mishap {
            Some(4) => Outcome::Unsettled { detail: "500, replayed".into() },
            Some(_) => Outcome::Unknown { detail: "the connection was reset".into(), after: None },
            None => Outcome::Applied { detail: "200".into(), response: Some(Json::of(&"ok")), evidence: Vec::new() },
        }
    }

    pub fn look_up(&self, effect: &EffectId, via: &Profile, now: Time) -> Lookup {
        if self.lines(effect, via).any(|line| line.listed_at <= now) { Lookup::Found(None) } else { Lookup::Absent }
    }

    fn lines(&self, effect: &EffectId, via: &Profile) -> impl Iterator<Item = &Line> {
        self.ledger.iter().filter(move |line| line.effect == *effect && line.account == via.fingerprint)
    }
}
