//! The simulated tenant: its workflow's three versions, and its sources and connectors. The oracle
//! reads the tables here, never the parsed definition.

use serde_json::{Value, json};
use stateward_rules::{CONTACTS, EVENTS, HUMAN, JOINED, MORE, Span};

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
        let phase = [New, Open, Paused, Done]
            .into_iter()
            .find(|phase| phase.name(version) == name);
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
    Kind {
        name,
        connector,
        valid_in,
        once_ever: false,
        survives: false,
        needs_approval: false,
        binds_evidence: true,
    }
}

pub static KINDS: [Kind; 9] = [
    Kind {
        valid_in: &[Open],
        ..kind("remind", "key")
    },
    Kind {
        once_ever: true,
        ..kind("enrol", "lookup")
    },
    Kind {
        valid_in: &[Open, Paused, Done],
        survives: true,
        ..kind("book", "both")
    },
    Kind {
        once_ever: true,
        survives: true,
        ..kind("mail", "neither")
    },
    Kind {
        needs_approval: true,
        ..kind("pay", "key")
    },
    kind("ask", HUMAN),
    Kind {
        binds_evidence: false,
        ..kind("draft", "repeatable")
    },
    Kind {
        binds_evidence: false,
        survives: true,
        ..kind("remember", CONTACTS)
    },
    kind("notify", EVENTS),
];

impl Kind {
    /// The last version narrows every kind, which must not reach effects that are already open.
    pub fn valid_in(&self, version: u32) -> &'static [Phase] {
        if version == 3 { &[Open] } else { self.valid_in }
    }
}

pub const TENANT: &str = "acme";
pub const WORKFLOW: &str = "order";
pub const KEYS: [&str; 2] = ["first", "second"];
/// Only forged deliveries name this instance.
pub const FORGED_KEY: &str = "forged";
pub const CONTACT: &str = "customer@example.com";
/// The only type of event that is held, and so blocks nothing.
pub const HELD: &str = "early";

/// Also how long a final instance holds an event, which no history waits for in real time.
const KEEP_FOR: Span = Span::days(400);

pub const GROUPS: [&str; 2] = ["east", "west"];

/// Only the second declares a version.
pub const SOURCES: [&str; 2] = ["stock", "orders"];
/// Each is named for what its provider offers.
pub const CONNECTORS: [&str; 5] = ["key", "lookup", "both", "neither", "repeatable"];
pub const KEY_LASTS: Span = Span::seconds(25);
pub const SETTLE: Span = Span::seconds(3);

/// They are people, and mostly in the group [`FINANCE`].
pub const APPROVERS: [&str; 3] = ["manager", "deputy", "treasurer"];
pub const FINANCE: &str = "finance";
/// How approvers and owners name that group.
pub const ALL_OF_FINANCE: &str = "group:finance";
/// Has tokens, and is no person and no approver.
pub const OUTSIDER: &str = "clerk";

/// One approval rule.
pub struct Tier {
    /// It applies to more [`cents`] than this.
    pub above: u64,
    pub needs: usize,
    pub approvers: Option<&'static [&'static str]>,
    pub lasts: Span,
    pub excludes_sender: bool,
}

/// Those of a kind that needs approval.
pub static TIERS: [Tier; 2] = [
    Tier {
        above: 2,
        needs: 1,
        approvers: Some(&[APPROVERS[0], ALL_OF_FINANCE]),
        lasts: Span::seconds(6),
        excludes_sender: false,
    },
    Tier {
        above: 7,
        needs: 2,
        approvers: Some(&[ALL_OF_FINANCE]),
        lasts: Span::seconds(5),
        excludes_sender: true,
    },
];
/// What the connector `both` sometimes demands.
pub static DEMAND: Tier = Tier {
    above: 4,
    needs: 2,
    approvers: None,
    lasts: Span::seconds(4),
    excludes_sender: false,
};

impl Tier {
    fn rule(&self) -> Value {
        json!({
            "above": {"/cents": self.above},
            "needs": self.needs,
            "approvers": self.approvers,
            "valid_for": self.lasts,
            "exclude_sender": self.excludes_sender,
        })
    }
}

/// The `max` and `per` of each limit.
pub const RATE: (usize, Span) = (2, Span::seconds(1));
pub const RATE_BY_KEY: (usize, Span) = (4, Span::seconds(5));
pub const BUDGET: (u64, Span) = (12, Span::seconds(8));
pub const READ_RATE: (usize, Span) = (5, Span::seconds(1));
pub const CONCURRENT: usize = 1;

/// The amount of the effect with this serial number. The highest is more than [`BUDGET`] allows.
pub fn cents(serial: u64) -> u64 {
    1 + serial * 5 % 13
}

/// Adds its limits to a connector or a source.
pub fn limited(name: &str, mut config: Value) -> Value {
    if name == SOURCES[0] {
        config["limits"] = json!([{"max": READ_RATE.0, "per": READ_RATE.1}]);
    } else if CONNECTORS.contains(&name) {
        let over = match name {
            "lookup" => "fail",
            "both" => "approval",
            _ => "wait",
        };
        config["max_concurrent"] = json!(CONCURRENT);
        config["limits"] = json!([
            {"max": RATE.0, "per": RATE.1},
            {"max": RATE_BY_KEY.0, "per": RATE_BY_KEY.1, "by": "{key}"},
            {"max": BUDGET.0, "per": BUDGET.1, "sum": "/cents", "over": over},
        ]);
    }
    config
}

/// India keeps this offset all year, so the oracle needs no zone database.
pub const ZONE: &str = "Asia/Kolkata";
pub const ZONE_OFFSET: Span = Span::minutes(330);

/// When the timer of [`Open`] fires.
pub fn nudge_after(version: u32) -> Span {
    Span::seconds([12, 6, 18][version as usize - 1])
}

pub fn source(name: &str) -> Value {
    let version = (name == SOURCES[1]).then_some("/writes");
    json!({"kind": "http", "url": format!("http://shop.test/{name}/{{key}}"), "timeout": "2s", "version": version})
}

/// A provider's accounts know nothing of each other's keys and records.
pub fn connector(name: &str, account: u64, demands_approval: bool) -> Value {
    let url = format!("http://provider.test/{name}/{account}");
    json!({
        "kind": "http",
        "url": url,
        "timeout": "4s",
        "repeatable": name == "repeatable",
        "idempotency": matches!(name, "key" | "both").then(|| json!({"honoured_for": KEY_LASTS})),
        "lookup": matches!(name, "lookup" | "both").then(|| json!({"url": format!("{url}/{{effect}}"), "settle": SETTLE})),
        "approval": demands_approval.then(|| DEMAND.rule()),
    })
}

/// Takes a provider's receipts.
pub fn receipts_hook() -> Value {
    json!({
        "verify": {"scheme": "hmac-sha256", "secret": "unused"},
        "workflow": WORKFLOW,
        "key": "{body:/key}",
        "id": "receipt-{body:/effect}",
        "type": "note",
        "settles": {"effect": "{body:/effect}", "types": ["note"]},
    })
}

/// Takes events whose id is all of the body, and whose key and type are not signed.
pub fn events_hook() -> Value {
    json!({
        "verify": {"scheme": "hmac-sha256", "secret": "unused"},
        "workflow": WORKFLOW,
        "key": "{query:key}",
        "id": "{body:}",
        "type": "{query:type}",
    })
}

pub fn definition(version: u32, has_runs: bool) -> Value {
    let names = |phases: &[Phase]| {
        phases
            .iter()
            .map(|phase| phase.name(version))
            .collect::<Vec<_>>()
    };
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
    let staying = [
        "work",
        "move",
        "withdraw",
        "note",
        "timer:poke",
        "task:ask:accepted",
        "task:ask:overdue",
    ];
    edges.extend(staying.map(|on| edge(live, on, &[])));
    edges.extend([JOINED, MORE].map(|on| edge(live, on, &[])));
    for ending in [
        "remind:failed",
        "remind:stale",
        "remind:cancelled",
        "pay:stale",
        "book:succeeded",
        "draft:failed",
    ] {
        edges.push(edge(&[Open], &format!("effect:{ending}"), &[]));
    }
    let rules = |kind: &Kind| {
        let rules = json!({
            "connector": kind.connector,
            "valid_in": names(kind.valid_in(version)),
            "once": if kind.once_ever { "instance" } else { "revision" },
            "survives_revision": kind.survives,
            "evidence": (!kind.binds_evidence).then_some(json!([])),
            "approval": kind.needs_approval.then(|| TIERS.each_ref().map(Tier::rule)),
            "retry": {"for": "40s", "initial": "1s", "max": "8s", "attempts": 3},
        });
        (kind.name.to_owned(), rules)
    };
    json!({
        "format": 1,
        "initial": "new",
        "states": {"new": {}, Open.name(version): {"timers": {"nudge": nudge_after(version)}}, "paused": {}, "done": {"final": true}},
        "renamed": if version == 1 { json!({}) } else { json!({Open.name(version - 1): Open.name(version)}) },
        "revised_by": ["/slot"],
        "events": {"early": {"early": "hold"}, "start": {"starts": has_runs && version != 2}},
        "keep_for": KEEP_FOR,
        "sources": SOURCES,
        "edges": edges,
        "effects": KINDS.iter().map(rules).collect::<Value>(),
    })
}
