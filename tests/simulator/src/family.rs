//! A second workflow, whose instances start each other as children at random. The members of a
//! family share a few keys, which brings about shared children, cycles and keys that are used
//! again.

use std::{collections::BTreeSet, sync::LazyLock};

use serde_json::{Value, json};
use stateward_base::{
    Address, Hash,
    guest::{GuestResult, Input},
};
use stateward_rules::{CANCELLED, CHILD, Cause, Proposal, ProposedEffect, Span};

use crate::{dice::Dice, workflow::TENANT};

pub const FAMILY: &str = "family";

/// Its component is this one byte.
pub const COMPONENT: u8 = 70;

pub const FAMILIES: u64 = 6;
pub const MEMBERS: u64 = 5;

pub fn member(family: u64, member: u64) -> Address {
    Address::new(TENANT, FAMILY, format!("{family}-{member}"))
}

pub fn is_member(instance: &Hash) -> bool {
    static ALL: LazyLock<BTreeSet<Hash>> = LazyLock::new(|| {
        let numbers = 0..FAMILIES * MEMBERS;
        numbers
            .map(|number| member(number / MEMBERS, number % MEMBERS).hash)
            .collect()
    });
    ALL.contains(instance)
}

pub fn is_final(state: &str) -> bool {
    matches!(state, "done" | "stopped")
}

/// A `tied` child is cancelled when its parent ends, and a `free` one is not. Every instance that
/// has begun ends by its timer at the latest.
pub fn definition() -> Value {
    let kinds = ["tied", "free"];
    let working = ["working"];
    let ends = ["done", "stopped"];
    json!({
        "format": 1,
        "initial": "new",
        "states": {
            "new": {},
            "working": {"timers": {"due": "15s"}},
            "done": {"final": true},
            "stopped": {"final": true},
        },
        "events": {"begin": {"starts": true}, "later": {"early": "hold"}},
        "keep_for": "400d",
        "edges": [
            {"from": "*", "on": "begin", "to": ["working", "done"], "effects": kinds},
            {"from": working, "on": "later"},
            {"from": working, "on": "withdraw"},
            {"from": working, "on": "finish", "to": ends},
            {"from": working, "on": "timer:due", "to": ends},
            {"from": working, "on": CANCELLED, "to": ends},
        ],
        "effects": {
            "tied": {"connector": CHILD, "valid_in": working, "retain": true},
            "free": {"connector": CHILD, "valid_in": "*", "retain": true},
        },
    })
}

pub fn is_about(input: &Input<'_>) -> bool {
    input.workflow.definition.effects.contains_key("tied")
}

/// The step's result, and as its log the event's data. The instance's data is the id of its last
/// event.
pub fn decide(input: &Input<'_>, mut dice: Dice) -> (GuestResult, String) {
    let mut proposal = Proposal {
        data: Some(json!(input.event.id).to_string()),
        ..Proposal::default()
    };
    let log = input.data.to_string();
    let state = match input.event.event_type.as_str() {
        start @ ("begin" | "later") if dice.chance(if start == "later" { 60 } else { 15 }) => {
            let refusal = Cause::Refused.because("it declined");
            return (GuestResult::Refused(refusal), log);
        }
        "begin" if dice.chance(15) => "done",
        "begin" => {
            let count = dice.pick(&[0, 1, 1, 2]);
            proposal.effects = Vec::from_iter((0..count).map(|at| child(input, at, &mut dice)));
            "working"
        }
        "withdraw" => {
            let open = input.snapshot.effects.keys();
            proposal.withdraw = Vec::from_iter(open.map(ToString::to_string));
            "working"
        }
        "later" => "working",
        CANCELLED => dice.pick(&["working", "stopped"]),
        _ => dice.pick(&["done", "stopped"]),
    };
    proposal.state = Some(state.into());
    (GuestResult::Proposed(proposal), log)
}

fn child(input: &Input<'_>, position: u32, dice: &mut Dice) -> ProposedEffect {
    let (family, _) = input.key.split_once('-').unwrap();
    let child = member(family.parse().unwrap(), dice.below(MEMBERS));
    // A start that is held may never be taken, so only a cancellation is sure to end it.
    let (kind, event_type) = dice.pick(&[
        ("tied", "begin"),
        ("tied", "begin"),
        ("tied", "later"),
        ("free", "begin"),
    ]);
    let expires_at = dice.chance(20).then(|| input.now + Span::seconds(5));
    ProposedEffect {
        kind: kind.into(),
        label: format!("{} {position}", input.event.id),
        payload: json!({"workflow": FAMILY, "key": &*child.key, "type": event_type}).to_string(),
        options: Some(json!({"expires_at": expires_at}).to_string()),
    }
}
