//! A store that knows only what `Changes` told it, and keeps only what survives being written as text.

use std::collections::BTreeMap;

use serde::{Serialize, de::DeserializeOwned};
use stateward_rules::*;

#[derive(Default)]
pub struct Store {
    /// What the compare-and-set compares.
    pub commits: u64,
    pub instance: Option<Instance>,
    pub wake_at: Option<Time>,
    pub waiting: BTreeMap<u64, Waiting>,
    pub event_data: BTreeMap<u64, Json>,
    pub receipts: BTreeMap<String, Receipt>,
    pub effects: BTreeMap<EffectId, Effect>,
    pub payloads: BTreeMap<EffectId, Json>,
    pub precedents: BTreeMap<Identity, Precedent>,
    pub tasks: BTreeMap<TaskId, Task>,
    entries: u64,
}

fn through_text<T: Serialize + DeserializeOwned>(value: &T) -> T {
    serde_json::from_str(&serde_json::to_string(value).unwrap()).unwrap()
}

impl Store {
    pub fn load(&self) -> Snapshot {
        let Some(instance) = self.instance.clone() else { return Snapshot::default() };
        Snapshot::stored(instance, self.waiting.values().cloned().collect(), self.open_effects().cloned().collect())
    }

    pub fn open_effects(&self) -> impl Iterator<Item = &Effect> {
        self.effects.values().filter(|effect| effect.status.is_open())
    }

    pub fn unfinished_tasks(&self) -> impl Iterator<Item = &Task> {
        self.tasks.values().filter(|task| !task.status.is_finished())
    }

    pub fn commit(&mut self, snapshot: &Snapshot, changes: &Changes) {
        self.commits += 1;
        (self.instance, self.wake_at) = (Some(through_text(&snapshot.instance)), snapshot.wake_at());
        for number in &changes.departed {
            let stored = self.waiting.remove(number).and(self.event_data.remove(number));
            assert!(stored.is_some(), "store: event {number} departed, but was not waiting");
        }
        self.waiting.extend(changes.waiting.iter().map(|(number, event)| (*number, through_text(event))));
        self.event_data.extend(changes.event_data.clone());
        for (id, receipt) in &changes.receipts {
            self.receipts.insert(id.clone(), Receipt { answer: through_text(&receipt.answer), ..receipt.clone() });
        }
        self.payloads.extend(changes.payloads.clone());
        for (id, effect) in &changes.effects {
            self.effects.insert(id.clone(), through_text(effect));
            if !effect.needs_payload() {
                self.payloads.remove(id);
            }
        }
        for (identity, later) in &changes.precedents {
            let stored = self.precedents.entry(identity.clone()).or_default();
            *stored = stored.followed_by(*later);
        }
        self.tasks.extend(changes.tasks.iter().map(|(id, task)| (id.clone(), through_text(task))));
        for entry in &changes.journal {
            self.entries += 1;
            assert_eq!((entry.number, &through_text(&entry.happening)), (self.entries, &entry.happening), "store");
        }
        self.assert_holds(snapshot);
    }

    pub fn assert_holds(&self, snapshot: &Snapshot) {
        if !snapshot.exists {
            return assert!(self.instance.is_none(), "store: the instance has vanished");
        }
        let waiting = self.waiting.values().cloned().collect();
        let Snapshot { inbox, held, .. } = Snapshot::stored(Instance::default(), waiting, Vec::new());
        let stored = (self.instance.as_ref(), &inbox, &held);
        assert_eq!(stored, (Some(&snapshot.instance), &snapshot.inbox, &snapshot.held), "store: memory differs");
        assert!(
            self.open_effects().eq(snapshot.effects.values().map(AsRef::as_ref)),
            "store: the effects in memory differ"
        );
        assert!(self.waiting.keys().eq(self.event_data.keys()), "store: waiting events and their data differ");
        assert!(self.payloads.keys().eq(snapshot.effects.keys()), "store: open effects and their payloads differ");

        let stalled = snapshot.instance.stall.iter().flat_map(|stall| &stall.task);
        let mut anchored: Vec<_> = snapshot.effects.values().flat_map(|effect| &effect.task).chain(stalled).collect();
        anchored.sort_by_key(|task| &task.id);
        let listed = self.unfinished_tasks().filter(|task| task.anchor != Anchor::Notice);
        assert!(listed.eq(anchored), "store: the listed tasks are not those that something waits on");
    }
}
