//! What the outside can do to an instance. Scenarios are written in these moves, and exploration
//! makes the same ones.

use std::collections::BTreeMap;

use stateward_rules::{ActionKind, Span, Time, json::Tree};

/// Stands for the id of the latest effect of a kind.
pub const EFFECT: &str = "$effect";
/// Stands for JSON that TOML cannot write, such as `null`. Within a move, it marks a value in which
/// nothing stands for anything else.
pub const JSON: &str = "$json";

/// Which instance it is about, and when it begins.
#[derive(Clone, PartialEq)]
pub struct Opening {
    pub key: String,
    pub start: Time,
}

impl Default for Opening {
    /// A Monday morning: 2027-01-04T09:00:00Z.
    fn default() -> Self {
        Self {
            key: "example".into(),
            start: Time::from_millis(1_799_053_200_000),
        }
    }
}

/// Something that the outside does.
#[derive(Clone, Debug, PartialEq)]
pub enum Move {
    Send {
        event_type: String,
        data: Tree,
        id: Option<String>,
        /// Its sender's subject.
        by: Option<String>,
    },
    Wait(Span),
    WaitUntil(Time),
    /// Without a `key`, the record stands for every key that has none of its own.
    Record {
        source: String,
        key: Option<String>,
        record: Option<Tree>,
        basis: Basis,
    },
    Change {
        source: String,
        key: Option<String>,
        patch: Tree,
    },
    Outage {
        source: String,
        down: bool,
    },
    /// The source declares its records' version at this pointer.
    Version {
        source: String,
        pointer: String,
    },
    Provider {
        connector: String,
        behaves: Option<Behaves>,
        times: Option<u16>,
        offers: Option<Offers>,
        /// The response, in place of its kind's.
        answer: Option<Tree>,
    },
    /// Keeps this kind's attempts in flight: so many, or all.
    Hold {
        kind: String,
        times: Option<u16>,
    },
    /// Lets this kind's held answers arrive.
    Release(String),
    /// Puts an instance in place. It is a valid `GivenInstance`.
    Instance(Tree),
    /// Has the guest decide one event, and runs nothing else.
    Decide {
        event_type: String,
        /// The members of a valid `GivenEvent`.
        event: BTreeMap<String, Tree>,
        /// For the guest's random numbers.
        seed: Option<[u8; 32]>,
    },
    /// The connector's `limits`, which are valid.
    Limits {
        connector: String,
        limits: Tree,
    },
    Answer {
        kind: String,
        answer: Tree,
    },
    Act(Act),
    /// Adds a person or replaces their groups. Without `groups`, it removes them.
    Person {
        subject: String,
        groups: Option<Vec<String>>,
    },
    /// Ends the oldest running child of this kind and, if one is given, label.
    Child {
        kind: String,
        label: Option<String>,
        ends: ChildEnding,
    },
    /// The instance's parent cancels it, for this reason.
    Cancel(String),
    Upgrade,
}

impl Move {
    pub fn provider(connector: &str, behaves: Behaves, times: Option<u16>) -> Self {
        Self::Provider {
            connector: connector.to_owned(),
            behaves: Some(behaves),
            times,
            offers: None,
            answer: None,
        }
    }

    pub fn hold_next(kind: &str) -> Self {
        Self::Hold {
            kind: kind.to_owned(),
            times: Some(1),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum ChildEnding {
    Final {
        state: String,
        data: Tree,
        basis: Basis,
    },
    Fails(ChildFailure),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ChildFailure {
    Refused,
    Erased,
}

pub const CHILD_FAILURES: [(&str, ChildFailure); 2] = [
    ("refused", ChildFailure::Refused),
    ("erased", ChildFailure::Erased),
];

/// What a record's content rests on, and so how far a guest can be blamed for choking on it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Basis {
    Author,
    Schema,
    Nothing,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Behaves {
    Apply,
    Reject,
    Down,
    Pause,
    LoseAnswer,
    LoseRequest,
}

pub const BEHAVIOURS: [(&str, Behaves); 6] = [
    ("apply", Behaves::Apply),
    ("reject", Behaves::Reject),
    ("down", Behaves::Down),
    ("pause", Behaves::Pause),
    ("lose_answer", Behaves::LoseAnswer),
    ("lose_request", Behaves::LoseRequest),
];

/// What the host can do about a lost answer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Offers {
    Idempotency,
    Lookup,
    Nothing,
    Model,
}

pub const OFFERS: [(&str, Offers); 4] = [
    ("idempotency", Offers::Idempotency),
    ("lookup", Offers::Lookup),
    ("nothing", Offers::Nothing),
    ("model", Offers::Model),
];

/// What a person does to the latest task that it fits.
#[derive(Clone, Debug, PartialEq)]
pub struct Act {
    pub action: ActionKind,
    /// The kind of the task's effect.
    pub on: Option<String>,
    /// Without it, somebody acts who may, and an approval is given by as many as it needs.
    pub by: Option<String>,
    pub reason: Option<String>,
    pub owner: Option<String>,
    pub at: Option<Time>,
    pub answer: Option<Tree>,
    pub applied: Option<bool>,
}

impl Act {
    pub fn new(action: ActionKind) -> Self {
        Self {
            action,
            on: None,
            by: None,
            reason: None,
            owner: None,
            at: None,
            answer: None,
            applied: None,
        }
    }
}

/// `base`, with each member that `patch` has changed.
pub fn merged(base: &Tree, patch: &Tree) -> Tree {
    let (Tree::Object(base), Tree::Object(patch)) = (base, patch) else {
        return patch.clone();
    };
    let changed = |(name, new): (&String, &Tree)| {
        (
            name.clone(),
            merged(base.get(name).unwrap_or(&Tree::Null), new),
        )
    };
    Tree::Object(
        base.clone()
            .into_iter()
            .chain(patch.iter().map(changed))
            .collect(),
    )
}

/// Whether `value`, or anything in it, looks like [`EFFECT`] or [`JSON`].
pub fn has_special_table(value: &Tree) -> bool {
    match value {
        Tree::Object(members) => {
            let is_special = members.contains_key(EFFECT) || members.contains_key(JSON);
            (is_special && members.len() == 1) || members.values().any(has_special_table)
        }
        Tree::Array(items) => items.iter().any(has_special_table),
        _ => false,
    }
}
