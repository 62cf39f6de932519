//! What the database would hold besides the snapshot. It forgets nothing, so that a test can look
//! back.

use std::{collections::BTreeMap, sync::Arc};

use crate::{Changes, DedupRecord, Effect, EffectId, Json, PriorOutcomes, Task, TaskId};

#[derive(Clone, Default)]
pub(super) struct Store {
    pub dedup_records: BTreeMap<String, Arc<DedupRecord>>,
    pub event_data: BTreeMap<u64, Json>,
    pub effects: BTreeMap<EffectId, Arc<Effect>>,
    pub payloads: BTreeMap<EffectId, Json>,
    pub prior_outcomes: PriorOutcomes,
    pub tasks: BTreeMap<TaskId, Arc<Task>>,
}

impl Store {
    pub fn persist(&mut self, changes: Changes) {
        self.dedup_records
            .extend(changes.dedup_records.into_iter().map(shared));
        self.event_data
            .retain(|number, _| !changes.departed.contains(number));
        self.event_data.extend(changes.event_data);
        self.effects.extend(changes.effects);
        self.payloads.extend(changes.payloads);
        self.tasks.extend(changes.tasks.into_iter().map(shared));
        if changes.forgets_prior_outcomes {
            self.prior_outcomes.clear();
        }
        for (identity, later) in changes.prior_outcomes {
            let prior_outcome = self.prior_outcomes.entry(identity).or_default();
            *prior_outcome = prior_outcome.followed_by(later);
        }
    }
}

fn shared<K, V>((key, value): (K, V)) -> (K, Arc<V>) {
    (key, Arc::new(value))
}
