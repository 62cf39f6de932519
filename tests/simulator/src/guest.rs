//! A careless guest. It declares effects at random, and notes in the ledger what it meant by each
//! proposal.
//!
//! Its choices follow from the step's seed, as a real guest's do, so a step that is run again
//! chooses the same.

use std::{collections::HashSet, sync::Arc, time::Duration};

use async_trait::async_trait;
use serde_json::json;
use stateward_base::{
    Error, Result,
    guest::{Component, GuestResult, GuestRunner, Input, Run, TenantPermits},
};
use stateward_rules::{
    CONTACTS, Cause, EVENTS, EffectId, Evidence, Fact, Limits, MORE, Origin, Proposal,
    ProposedEffect, ProposedTimer, Read, Span, Time,
};

use crate::{
    dice::Dice,
    family,
    ledgers::{Intent, Meaning, Sighting},
    scheduled,
    workflow::{self, CONTACT, GROUPS, KEYS, KINDS, Kind, Phase, SOURCES, WORKFLOW, ZONE},
    world::World,
};

const LABELS: &str = "abcdefghijklmnopqrstuvwxyz";

pub struct Guest(pub Arc<World>);

#[async_trait]
impl GuestRunner for Guest {
    fn tenant_permits(&self) -> TenantPermits {
        TenantPermits::new(1)
    }

    /// A component is one byte: its version.
    async fn describe(
        &self,
        _: &TenantPermits,
        component: Component<'_>,
        _: &Limits,
    ) -> Result<String> {
        Ok(match (component.load)().await?[0] {
            family::COMPONENT => family::definition(),
            scheduled::COMPONENT => scheduled::definition(),
            version => workflow::definition(version.into(), self.0.chaos.parameters.has_runs),
        }
        .to_string())
    }

    async fn decide(&self, _: &TenantPermits, _: Component<'_>, input: Input<'_>) -> Result<Run> {
        let chaos = &self.0.chaos;
        chaos.latency().await;
        if chaos.fault("fault:slow_guest", 2) {
            tokio::time::sleep(chaos.millis_below(600)).await;
        }
        if chaos.fault("fault:host_failure", 12) {
            return Err(Error::unavailable("the host is short of memory"));
        }
        let dice = Dice::new(u64::from_le_bytes(*input.seed.first_chunk().unwrap()));
        if family::is_about(&input) {
            let (result, log) = family::decide(&input, dice);
            return Ok(Run {
                result,
                evidence: Vec::new(),
                log,
                fuel: 1,
                took: Duration::ZERO,
                used_wasi: false,
            });
        }
        let mut step = Step {
            world: &self.0,
            input,
            dice,
            evidence: Vec::new(),
            seen: Vec::new(),
            log: String::new(),
        };
        let result = step.decide();
        Ok(Run {
            result,
            evidence: step.evidence,
            log: step.log,
            fuel: 1,
            took: Duration::ZERO,
            used_wasi: false,
        })
    }

    async fn forget(&self, _: &str) {}

    async fn sweep(&self, _: HashSet<String>) -> Result<()> {
        Ok(())
    }
}

struct Step<'a> {
    world: &'a World,
    input: Input<'a>,
    dice: Dice,
    evidence: Vec<Evidence>,
    seen: Vec<Sighting>,
    log: String,
}

impl Step<'_> {
    fn decide(&mut self) -> GuestResult {
        let chaos = &self.world.chaos;
        let event = self.input.event;
        if self.input.workflow.definition.takes(scheduled::EVENT) {
            let (result, log) = scheduled::decide(&self.input);
            self.log = log;
            return result;
        }
        for source in self.dice.pick(&[&[][..], &[], &[0], &[0], &[1], &[0, 1]]) {
            let read = Read {
                source: SOURCES[*source].into(),
                key: "record".into(),
                fields: vec!["/level".into()],
            };
            let Some(fact) = self
                .input
                .facts
                .get(&(read.source.clone(), read.key.clone()))
            else {
                return GuestResult::Needs {
                    source: read.source,
                    key: read.key,
                };
            };
            self.evidence.push(read.answer(fact).1);
            self.seen.push((*source, sighting(fact)));
        }
        if chaos.fault("fault:guest_fault", 10) {
            self.world
                .ledgers
                .lock()
                .guest
                .faults
                .insert(event.id.clone());
            return GuestResult::Fault(Cause::GuestFault.because("it failed"));
        } else if matches!(event.origin, Origin::Sender { .. })
            && chaos.fault("fault:guest_refusal", 10)
        {
            return GuestResult::Refused(Cause::Refused.because("it declined"));
        }
        let proposals = &mut self.world.ledgers.lock().guest.proposals;
        let meaning = self.meaning(proposals.len() as u64);
        let proposal = self.proposal(&meaning);
        self.log = proposals.len().to_string();
        proposals.push(meaning);
        GuestResult::Proposed(proposal)
    }

    fn stored(&self, member: &str) -> u64 {
        let data: serde_json::Value =
            serde_json::from_str(self.input.snapshot.instance.data.as_str()).unwrap();
        data[member].as_u64().unwrap_or(0)
    }

    fn meaning(&mut self, run: u64) -> Meaning {
        let Input {
            event,
            snapshot,
            workflow,
            ..
        } = self.input;
        let chaos = &self.world.chaos;
        let phase = match event.event_type.as_str() {
            "start" | "resume" => Phase::Open,
            "pause" => Phase::Paused,
            "close" => Phase::Done,
            _ => Phase::named(&snapshot.instance.state, workflow.version),
        };
        // Insisting on what was cancelled as a duplicate is a loop, which only the host can end.
        let insists =
            event.event_type == "effect:remind:cancelled" && chaos.parameters.guest_insists;
        let is_active = !chaos.is_calm() && event.event_type != "note";
        let count = match event.origin {
            _ if insists => 1,
            _ if !is_active => 0,
            Origin::Sender { .. } => self.dice.pick(&[0, 1, 1, 2]),
            _ if event.event_type == MORE => self.dice.pick(&[0, 1, 2]),
            _ => u64::from(self.dice.chance(chaos.parameters.reaction_rate)),
        };
        let intents =
            Vec::from_iter((0..count).map(|position| self.intent(run * 2 + position, insists)));
        let is_valid = |intent: &Intent| intent.kind.valid_in(workflow.version).contains(&phase);
        let open = snapshot
            .effects
            .keys()
            .filter(|_| event.event_type == "withdraw");
        Meaning {
            event: event.clone(),
            data: self.input.data.clone(),
            phase,
            slot: (self.stored("slot") + u64::from(event.event_type == "move")) % 2,
            intents: intents.into_iter().filter(is_valid).collect(),
            withdrawn: open.filter(|_| self.dice.chance(70)).cloned().collect(),
            group: (is_active && count + u64::from(event.event_type == MORE) > 0)
                .then(|| self.group(phase))
                .flatten(),
            poke: (is_active && self.dice.chance(20))
                .then(|| self.dice.chance(85).then(|| self.soon())),
        }
    }

    /// A page goes to the group that asked for it.
    fn group(&mut self, phase: Phase) -> Option<(&'static str, bool)> {
        let is_page = self.input.event.event_type == MORE;
        let name = if is_page {
            let data = self.input.data.as_str();
            GROUPS.into_iter().find(|name| data.contains(name))
        } else {
            let is_grouped = self.dice.chance(self.world.chaos.parameters.group_rate);
            is_grouped.then(|| self.dice.pick(&GROUPS))
        }?;
        Some((name, phase != Phase::Done && self.dice.chance(40)))
    }

    fn intent(&mut self, serial: u64, insists: bool) -> Intent {
        let parameters = &self.world.chaos.parameters;
        let (kind, label) = if insists {
            (&KINDS[0], "a")
        } else {
            self.identity()
        };
        // An expiry or a later time would end the loop by itself.
        let rate = if insists { 0 } else { parameters.option_rate };
        Intent {
            serial,
            kind,
            label,
            not_before: self.dice.chance(rate).then(|| self.soon()),
            expires_at: self.dice.chance(rate).then(|| self.soon()),
            // Only a manual clock gets to the next window in good time.
            window: (parameters.manual_clock && self.dice.chance(rate)).then(|| {
                let from = self.dice.below(24);
                (from, (from + 1 + self.dice.below(23)) % 24)
            }),
            after: self
                .dice
                .chance(rate)
                .then(|| self.identity())
                .filter(|after| *after != (kind, label)),
            seen: if kind.binds_evidence {
                self.seen.clone()
            } else {
                Vec::new()
            },
        }
    }

    fn identity(&mut self) -> (&'static Kind, &'static str) {
        let parameters = &self.world.chaos.parameters;
        (
            self.dice.pick(&parameters.kinds),
            &LABELS[self.dice.index(parameters.labels)..][..1],
        )
    }

    fn soon(&mut self) -> Time {
        self.input.now + Span::seconds(self.dice.pick(&[0, 1, 2, 4, 10, 20]))
    }

    fn proposal(&self, meaning: &Meaning) -> Proposal {
        let version = self.input.workflow.version;
        let has_started = self.input.snapshot.instance.state != Phase::New.name(version);
        let breaks_the_graph = has_started && self.world.chaos.fault("fault:bad_proposal", 20);
        let timer = |at: Option<Time>| ProposedTimer {
            name: "poke".into(),
            at: at.map(Time::millis),
            options: None,
        };
        Proposal {
            state: Some(
                if breaks_the_graph {
                    Phase::New
                } else {
                    meaning.phase
                }
                .name(version)
                .into(),
            ),
            data: Some(
                json!({"slot": meaning.slot, "steps": self.stored("steps") + 1}).to_string(),
            ),
            effects: (meaning.intents.iter())
                .map(|intent| proposed(intent, meaning.group.map(|(name, _)| name)))
                .collect(),
            withdraw: meaning.withdrawn.iter().map(EffectId::to_string).collect(),
            timers: meaning.poke.into_iter().map(timer).collect(),
            options: meaning.group.map(|(name, has_more)| {
                json!({"groups": [name], "more": has_more.then_some([name])}).to_string()
            }),
        }
    }
}

fn sighting(fact: &Fact) -> u64 {
    let level = fact
        .record
        .as_ref()
        .and_then(|record| record.at("/level")?.scalar());
    fact.version
        .as_deref()
        .or(level)
        .map_or(0, |number| number.parse().unwrap())
}

fn proposed(intent: &Intent, group: Option<&str>) -> ProposedEffect {
    let hour = |hour: u64| format!("{hour:02}:00");
    let options = json!({
        "group": group,
        "not_before": intent.not_before,
        "expires_at": intent.expires_at,
        "window": intent.window.map(|(from, to)| json!({"zone": ZONE, "from": hour(from), "to": hour(to)})),
        "after": intent.after.map(|(kind, label)| json!({"kind": kind.name, "label": label})),
    });
    let payload = match intent.kind.connector {
        CONTACTS => {
            json!({"contact": CONTACT, "name": intent.label, "kind": "preference", "value": intent.serial})
        }
        EVENTS => {
            json!({"workflow": WORKFLOW, "key": KEYS[usize::from(intent.label == "b")], "type": "note"})
        }
        name if crate::workflow::CONNECTORS.contains(&name) => {
            let cents = crate::workflow::cents(intent.serial);
            json!({"question": intent.serial.to_string(), "cents": cents})
        }
        _ => json!({"question": intent.serial.to_string(), "accept_within": "5s"}),
    };
    ProposedEffect {
        kind: intent.kind.name.into(),
        label: intent.label.into(),
        payload: payload.to_string(),
        options: Some(options.to_string()),
    }
}
