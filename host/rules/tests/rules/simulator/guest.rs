//! A careless guest. It declares effects at random, and tells the oracle what it meant by each.

use serde_json::json;
use stateward_rules::*;

use super::{
    facts::Sighting,
    workflow::{KINDS, Kind, Phase},
    world::World,
};

/// India keeps this offset all year, so the oracle needs no zone database.
const ZONE: &str = "Asia/Kolkata";
pub const ZONE_OFFSET: Span = Span::minutes(330);

#[derive(Clone, Debug)]
pub struct Intent {
    /// The payload, which no other effect has.
    pub serial: u64,
    pub kind: &'static Kind,
    pub label: &'static str,
    pub not_before: Option<Time>,
    pub expires_at: Option<Time>,
    /// The hours at which its window opens and closes.
    pub window: Option<(u64, u64)>,
    pub after: Option<(&'static Kind, &'static str)>,
    pub seen: Vec<Sighting>,
}

/// What a proposal means.
#[derive(Clone, Debug)]
pub struct Meaning {
    pub phase: Phase,
    pub slot: u64,
    pub intents: Vec<Intent>,
    pub withdrawn: Vec<EffectId>,
    pub poke: Option<Option<Time>>,
}

pub enum Reply {
    Proposes(Proposal, Vec<Evidence>, Meaning),
    Declines(Conclusion),
}

impl World {
    pub fn run_guest(&mut self, snapshot: &Snapshot, event: &Waiting) -> Reply {
        let (version, lively) = (self.workflow.version, !self.calm);
        let from_sender = matches!(event.origin, Origin::Sender { .. });
        let records = if lively { self.dice.pick(&[&[][..], &[0], &[0], &[1], &[0, 1]]) } else { &[] };
        if !records.is_empty() && self.facts.is_down() {
            return Reply::Declines(Conclusion::Postpone(Cause::SourceUnavailable.because("orders is down")));
        } else if self.mishap(8) {
            return Reply::Declines(Conclusion::Fault(Cause::GuestFault.because("oops")));
        } else if from_sender && self.mishap(8) {
            return Reply::Declines(Conclusion::Refuse(Cause::Refused.because("no")));
        }
        let (evidence, seen): (Vec<_>, Vec<_>) = records.iter().map(|record| self.facts.read(*record)).unzip();

        let data: serde_json::Value = serde_json::from_str(snapshot.instance.data.as_str()).unwrap();
        let phase = match event.event_type.as_str() {
            "start" | "resume" => Phase::Open,
            "pause" => Phase::Paused,
            "close" => Phase::Done,
            _ => Phase::named(&snapshot.instance.state, version),
        };
        let slot = (data["slot"].as_u64().unwrap_or(0) + u64::from(event.event_type == "move")) % 2;
        let steps = data["steps"].as_u64().unwrap_or(0) + 1;
        // Insisting on what was cancelled as a duplicate is a loop, which only the host can end.
        let insists = event.event_type == "effect:remind:cancelled" && self.climate.restlessness == 100;
        let count = match from_sender {
            _ if insists => 1,
            _ if !lively => 0,
            true => self.dice.pick(&[0, 1, 1, 2]),
            false => u64::from(self.dice.chance(self.climate.restlessness)),
        };
        let intents: Vec<_> = (0..count).filter_map(|_| self.intend(insists, phase, &seen)).collect();
        let withdraws = event.event_type == "withdraw";
        let withdrawn: Vec<_> =
            snapshot.effects.keys().filter(|_| withdraws && self.dice.chance(70)).cloned().collect();
        let poke = (lively && self.dice.chance(10)).then(|| self.dice.chance(70).then(|| self.soon()));

        let skips_a_step = snapshot.instance.state != Phase::New.name(version) && self.mishap(16);
        let timer = |at: Option<Time>| ProposedTimer { name: "poke".into(), at: at.map(Time::millis), options: None };
        let proposal = Proposal {
            state: Some(if skips_a_step { Phase::New } else { phase }.name(version).into()),
            data: Some(json!({"slot": slot, "steps": steps}).to_string()),
            effects: intents.iter().map(proposed).collect(),
            withdraw: withdrawn.iter().map(EffectId::to_string).collect(),
            timers: poke.into_iter().map(timer).collect(),
            options: None,
        };
        Reply::Proposes(proposal, evidence, Meaning { phase, slot, intents, withdrawn, poke })
    }

    fn intend(&mut self, insists: bool, phase: Phase, seen: &[Sighting]) -> Option<Intent> {
        let (kind, label) = if insists { (&KINDS[0], "a") } else { self.identity() };
        let fussiness = self.climate.fussiness;
        self.serials += 1;
        let intent = Intent {
            serial: self.serials,
            kind,
            label,
            not_before: self.dice.chance(fussiness).then(|| self.soon()),
            expires_at: self.dice.chance(fussiness).then(|| self.soon()),
            window: self.dice.chance(fussiness).then(|| {
                let from = self.dice.below(24);
                (from, (from + 1 + self.dice.below(23)) % 24)
            }),
            after: self.dice.chance(fussiness).then(|| self.identity()).filter(|after| *after != (kind, label)),
            seen: if kind.binds_evidence { seen.to_vec() } else { Vec::new() },
        };
        kind.valid_in(self.workflow.version).contains(&phase).then_some(intent)
    }

    fn identity(&mut self) -> (&'static Kind, &'static str) {
        (self.dice.pick(&self.climate.kinds), self.dice.pick(&["a", "b", "c", "d", "e", "f"][..self.climate.labels]))
    }

    fn soon(&mut self) -> Time {
        self.now + Span::seconds(self.dice.pick(&[0, 1, 20, 600, 3_600, 20_000]))
    }
}

fn proposed(intent: &Intent) -> ProposedEffect {
    let hour = |hour: u64| format!("{hour:02}:00");
    let options = json!({
        "not_before": intent.not_before,
        "expires_at": intent.expires_at,
        "window": intent.window.map(|(from, to)| json!({"zone": ZONE, "from": hour(from), "to": hour(to)})),
        "after": intent.after.map(|(kind, label)| json!({"kind": kind.name, "label": label})),
    });
    ProposedEffect {
        kind: intent.kind.name.into(),
        label: intent.label.into(),
        payload: payload(intent),
        options: Some(options.to_string()),
    }
}

pub fn payload(intent: &Intent) -> String {
    format!(r#"{{"question":"{}","accept_within":"15m"}}"#, intent.serial)
}
