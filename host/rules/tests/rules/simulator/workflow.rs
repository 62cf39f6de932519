//! The simulated workflow's three versions. The oracle reads the tables here, never the parsed definition.

use std::sync::{Arc, LazyLock};

use serde_json::{Value, json};
use stateward_rules::{Active, Definition, HUMAN, Span};

use self::Phase::*;

/// A state, whatever the active version calls it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Phase {
    #[default]
    New,
    Open,
    Paused,
    Done,
}

impl Phase {
    pub fn name(self, version: u32) -> &'static str {
        match self {
            New => "new",
            Open if version == 2 => "active",
            Open => "open",
            Paused => "paused",
            Done => "done",
        }
    }

    pub fn named(name: &str, version: u32) -> Self {
        let phase = [New, Open, Paused, Done].into_iter().find(|phase| phase.name(version) == name);
        phase.unwrap_or_else(|| panic!("stranded: version {version} has no state {name}"))
    }
}

#[derive(Debug, PartialEq)]
pub struct Kind {
    pub name: &'static str,
    pub connector: &'static str,
    valid_in: &'static [Phase],
    pub once_ever: bool,
    pub survives: bool,
    pub needs_approval: bool,
    pub binds_evidence: bool,
}

const fn kind(name: &'static str, connector: &'static str) -> Kind {
    let valid_in = &[Open, Paused];
    Kind { name, connector, valid_in, once_ever: false, survives: false, needs_approval: false, binds_evidence: true }
}

pub static KINDS: [Kind; 7] = [
    Kind { valid_in: &[Open], ..kind("remind", "key") },
    Kind { once_ever: true, ..kind("enrol", "lookup") },
    Kind { valid_in: &[Open, Paused, Done], survives: true, ..kind("book", "both") },
    Kind { once_ever: true, survives: true, ..kind("mail", "neither") },
    Kind { needs_approval: true, ..kind("pay", "key") },
    kind("ask", HUMAN),
    Kind { binds_evidence: false, ..kind("draft", "repeatable") },
];

impl Kind {
    /// The last version narrows every kind, which must not reach effects that are already open.
    pub fn valid_in(&self, version: u32) -> &'static [Phase] {
        if version == 3 { &[Open] } else { self.valid_in }
    }
}

pub const APPROVERS: [&str; 2] = ["ann", "bo"];
pub const APPROVAL_LASTS: Span = Span::minutes(30);

/// When the timer of [`Open`] fires.
pub fn nudge_after(version: u32) -> Span {
    Span::hours([2, 1, 3][version as usize - 1])
}

/// The workflow after `generation` activations: version 1, and then 2 and 3 in turn.
pub fn active(generation: u32) -> Option<Arc<Active>> {
    static ALL: LazyLock<Vec<Arc<Active>>> = LazyLock::new(|| {
        let mut renames = std::collections::BTreeMap::new();
        let activate = |(generation, version)| {
            let definition = Definition::parse(&document(version).to_string()).unwrap();
            renames.insert(generation, definition.renamed.clone());
            Arc::new(Active { definition: Arc::new(definition), version, generation, renames: renames.clone() })
        };
        (1..).zip([1, 2, 3, 2, 3]).map(activate).collect()
    });
    ALL.get(generation as usize - 1).cloned()
}

fn document(version: u32) -> Value {
    let names = |phases: &[Phase]| phases.iter().map(|phase| phase.name(version)).collect::<Vec<_>>();
    let kinds: Vec<_> = KINDS.iter().map(|kind| kind.name).collect();
    let edge = |from: &[Phase], on: &str, to: &[Phase]| json!({"from": names(from), "on": on, "to": names(to), "effects": kinds});
    let live = &[Open, Paused];
    let mut edges = vec![
        edge(&[New], "start", &[Open]),
        edge(&[Open], "pause", &[Paused]),
        edge(&[Paused], "resume", &[Open]),
        edge(&[Paused], "early", &[]),
        edge(live, "close", &[Done]),
        edge(&[Open], "timer:nudge", &[]),
    ];
    let staying = ["work", "move", "withdraw", "timer:poke", "task:ask:accepted", "task:ask:overdue"];
    edges.extend(staying.map(|on| edge(live, on, &[])));
    for ending in ["remind:failed", "remind:stale", "remind:cancelled", "pay:stale", "book:succeeded", "draft:failed"] {
        edges.push(edge(&[Open], &format!("effect:{ending}"), &[]));
    }
    let rules = |kind: &Kind| {
        let rules = json!({
            "connector": kind.connector,
            "valid_in": names(kind.valid_in(version)),
            "once": if kind.once_ever { "instance" } else { "revision" },
            "survives_revision": kind.survives,
            "evidence": (!kind.binds_evidence).then_some(json!([])),
            "approval": kind.needs_approval.then(|| json!({"valid_for": APPROVAL_LASTS, "approvers": APPROVERS})),
            "retry": {"for": "6h", "initial": "1s", "max": "1h", "attempts": 5},
        });
        (kind.name.to_owned(), rules)
    };
    json!({
        "format": 1,
        "initial": "new",
        "states": {"new": {}, Open.name(version): {"timers": {"nudge": nudge_after(version)}}, "paused": {}, "done": {"final": true}},
        "renamed": if version == 1 { json!({}) } else { json!({Open.name(version - 1): Open.name(version)}) },
        "revised_by": ["/slot"],
        "events": {"early": {"early": "hold"}},
        "sources": ["orders"],
        "edges": edges,
        "effects": KINDS.iter().map(rules).collect::<Value>(),
    })
}
