//! Comparing what two versions make of one event.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::{Json, NameKind, Renamed, Time, json::Tree, macros::words, name::clip};

const MOST_CHANGES: usize = 20;
/// A larger value is given as the start of its text.
const MOST_VALUE_BYTES: usize = 1000;

words! {
    /// What became of an event under one version.
    Verdict {
        Applied = "applied",
        Refused = "refused",
        Held = "held",
        Blocked = "blocked",
    }
}

words! {
    /// In what two versions differ.
    Aspect {
        State = "state",
        Data = "data",
        Effects = "effects",
        Timers = "timers",
        Refusals = "refusals",
        Faults = "faults",
    }
}

/// What one version has done with an event, on a copy of the instance.
#[derive(Clone, Debug)]
pub struct Rehearsal {
    pub side: Side,
    pub data: Json,
    /// By kind and label, those that it declared or called off.
    pub effects: BTreeMap<String, BTreeMap<String, Tree>>,
    /// Those that it set or cleared.
    pub timers: BTreeMap<String, Option<Time>>,
}

/// One version's part in a difference.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Side {
    pub verdict: Verdict,
    pub state: String,
    /// The kind of each effect that it declared, but for duplicates.
    pub declared: Vec<String>,
    /// Why it did not apply the event.
    pub detail: Option<String>,
    /// What the guest printed before a fault.
    pub log: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Difference {
    pub at: Time,
    /// The instance's key and the event's id, unless there is no instance to erase them with.
    pub subject: Option<(String, String)>,
    pub event_type: String,
    pub aspects: Vec<Aspect>,
    pub live: Side,
    pub shadow: Side,
    pub changes: Vec<Change>,
}

/// A place that has different values. One that is absent is `None`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Change {
    pub path: String,
    pub live: Option<Json>,
    pub shadow: Option<Json>,
}

/// The counts of one shadow.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    /// The live steps of its share.
    pub offered: u64,
    pub steps: u64,
    pub differing: u64,
    pub skipped: u64,
    pub aspects: BTreeMap<String, u64>,
    /// By kind, how many the live version and the shadow have declared.
    pub effects: BTreeMap<String, (u64, u64)>,
}

impl Rehearsal {
    /// With the names that a later version has for its state, effects and timers.
    #[must_use]
    pub fn renamed(mut self, renamed: &Renamed) -> Self {
        let name = |kind: NameKind, name: &str| kind.rename(name, renamed).to_owned();
        self.side.state = name(NameKind::State, &self.side.state);
        for kind in &mut self.side.declared {
            *kind = name(NameKind::Effect, kind);
        }
        let effects = self.effects.into_iter();
        let timers = self.timers.into_iter();
        Self {
            effects: (effects.map(|(kind, all)| (name(NameKind::Effect, &kind), all))).collect(),
            timers: (timers.map(|(timer, at)| (name(NameKind::Timer, &timer), at))).collect(),
            ..self
        }
    }

    fn parts(&self) -> [(Aspect, Tree); 4] {
        [
            (Aspect::State, Tree::String(self.side.state.clone())),
            (Aspect::Effects, Json::of(&self.effects).tree()),
            (Aspect::Timers, Json::of(&self.timers).tree()),
            (Aspect::Data, self.data.tree()),
        ]
    }

    /// In what the two differ, and the first places where they do. If only one of them applied the
    /// event, that alone is the aspect, since all else follows from it.
    pub fn compare(&self, shadow: &Self) -> (Vec<Aspect>, Vec<Change>) {
        let verdicts = [self.side.verdict, shadow.side.verdict];
        let mut aspects = Vec::new();
        let mut changes = Vec::new();
        for ((aspect, live), (_, shadow)) in self.parts().into_iter().zip(shadow.parts()) {
            if live.canonical() != shadow.canonical() {
                aspects.push(aspect);
                find_changes(
                    format!("/{aspect}"),
                    Some(&live),
                    Some(&shadow),
                    &mut changes,
                );
            }
        }
        match verdicts {
            [Verdict::Applied, Verdict::Applied] => (aspects, changes),
            [live, shadow] if live == shadow => Default::default(),
            _ if verdicts.contains(&Verdict::Blocked) => (vec![Aspect::Faults], changes),
            _ => (vec![Aspect::Refusals], changes),
        }
    }
}

fn find_changes(path: String, live: Option<&Tree>, shadow: Option<&Tree>, all: &mut Vec<Change>) {
    if all.len() >= MOST_CHANGES {
        return;
    }
    if let (Some(Tree::Object(live)), Some(Tree::Object(shadow))) = (live, shadow) {
        for name in BTreeSet::from_iter(live.keys().chain(shadow.keys())) {
            let inner = format!("{path}/{}", name.replace('~', "~0").replace('/', "~1"));
            find_changes(inner, live.get(name), shadow.get(name), all);
        }
    } else if live.map(Tree::canonical) != shadow.map(Tree::canonical) {
        all.push(Change {
            path: clip(&path, MOST_VALUE_BYTES),
            live: live.map(shortened),
            shadow: shadow.map(shortened),
        });
    }
}

fn shortened(value: &Tree) -> Json {
    let json = value.json();
    match json.as_str().len() > MOST_VALUE_BYTES {
        true => Json::of(&clip(json.as_str(), MOST_VALUE_BYTES)),
        false => json,
    }
}

impl Difference {
    /// Without all that may have come from the event or the instance.
    #[must_use]
    pub fn anonymous(self) -> Self {
        let bare = |side| Side {
            detail: None,
            log: String::new(),
            ..side
        };
        Self {
            subject: None,
            live: bare(self.live),
            shadow: bare(self.shadow),
            changes: Vec::new(),
            ..self
        }
    }
}

impl Tally {
    pub fn count(&mut self, live: &Side, shadow: &Side, aspects: &[Aspect]) {
        self.steps += 1;
        self.differing += u64::from(!aspects.is_empty());
        for aspect in aspects {
            *self.aspects.entry(aspect.to_string()).or_default() += 1;
        }
        for kind in &live.declared {
            self.effects.entry(kind.clone()).or_default().0 += 1;
        }
        for kind in &shadow.declared {
            self.effects.entry(kind.clone()).or_default().1 += 1;
        }
    }

    pub fn add(&mut self, more: Self) {
        self.offered += more.offered;
        self.steps += more.steps;
        self.differing += more.differing;
        self.skipped += more.skipped;
        for (aspect, count) in more.aspects {
            *self.aspects.entry(aspect).or_default() += count;
        }
        for (kind, (live, shadow)) in more.effects {
            let counts = self.effects.entry(kind).or_default();
            *counts = (counts.0 + live, counts.1 + shadow);
        }
    }
}
