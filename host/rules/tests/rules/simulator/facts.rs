//! The source of live facts, with its whole past, so that the oracle can ask what was true and when.

use std::collections::BTreeMap;

use stateward_rules::{Evidence, Fact, Read, Time, json::Tree};

use crate::dice::Dice;

/// Only the second record declares a version.
const KEYS: [&str; 2] = ["plain", "versioned"];

/// A record, and a number that differs exactly when a reader of it must notice a change.
pub type Sighting = (usize, u64);

#[derive(Clone, Copy, Default)]
struct Era {
    since: Time,
    down: bool,
    /// Zero when there is no such record.
    statuses: [u64; 2],
    writes: [u64; 2],
}

impl Era {
    fn sighting(&self, record: usize) -> Sighting {
        (record, [self.statuses[0], self.writes[1]][record])
    }

    fn shows(&self, seen: &[Sighting]) -> bool {
        seen.iter().all(|sighting| self.sighting(sighting.0) == *sighting)
    }
}

pub struct Facts(Vec<Era>);

impl Facts {
    pub fn new() -> Self {
        Self(vec![Era { statuses: [1, 1], ..Era::default() }])
    }

    fn era(&self) -> Era {
        self.0[self.0.len() - 1]
    }

    pub fn is_down(&self) -> bool {
        self.era().down
    }

    pub fn set_down(&mut self, down: bool, since: Time) {
        self.0.push(Era { since, down, ..self.era() });
    }

    /// Sometimes this changes only a field that nobody reads.
    pub fn write(&mut self, dice: &mut Dice, since: Time) {
        let (mut era, record) = (self.era(), dice.index(2));
        (era.since, era.statuses[record]) = (since, dice.below(3));
        era.writes[record] += 1;
        self.0.push(era);
    }

    fn fact(&self, record: usize) -> Fact {
        let era = self.era();
        let fields = [("status", era.statuses[record]), ("unread", era.writes[record])];
        let members = BTreeMap::from(fields.map(|(name, number)| (name.to_owned(), Tree::Number(number.to_string()))));
        Fact {
            record: (era.statuses[record] > 0).then_some(Tree::Object(members)),
            version: (record == 1).then(|| era.writes[1].to_string()),
        }
    }

    pub fn read(&self, record: usize) -> (Evidence, Sighting) {
        let read = Read { source: "orders".into(), key: KEYS[record].into(), fields: vec!["/status".into()] };
        (read.answer(&self.fact(record)).1, self.era().sighting(record))
    }

    /// The first piece of evidence that no longer holds.
    pub fn changed(&self, evidence: &[Evidence]) -> Option<Evidence> {
        evidence.iter().find(|piece| !piece.holds(&self.fact(usize::from(piece.key == KEYS[1])))).cloned()
    }

    fn eras(&self, from: Time, to: Time) -> &[Era] {
        let first = self.0.partition_point(|era| era.since < from).saturating_sub(1);
        &self.0[first..self.0.partition_point(|era| era.since <= to)]
    }

    /// Whether a read at some moment between the two times could have confirmed `seen`.
    pub fn confirmed(&self, seen: &[Sighting], from: Time, to: Time) -> bool {
        seen.is_empty() || self.eras(from, to).iter().any(|era| !era.down && era.shows(seen))
    }

    pub fn ever_differed(&self, seen: &[Sighting], from: Time) -> bool {
        self.eras(from, Time::MAX).iter().any(|era| !era.shows(seen))
    }
}
