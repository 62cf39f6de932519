//! What a shadow needs to know of a live step.

use stateward_base::{Address, guest::FetchedFacts};
use stateward_rules::{Conclusion, Json, Snapshot, Time, Waiting, json, shadow::Difference};
use stateward_store::shadows::Found;

use crate::catalog::Config;

/// Stands for all of a step, or of an open effect, but its JSON.
const FIXED_BYTES: usize = 1024;

pub struct LiveStep {
    /// The id of the shadow that it is for.
    pub shadow: u32,
    pub address: Address,
    /// The instance before the step.
    pub snapshot: Snapshot,
    pub event: Waiting,
    pub data: Json,
    pub now: Time,
    pub facts: FetchedFacts,
    pub conclusion: Conclusion,
    pub log: String,
}

impl LiveStep {
    /// The id of the workflow's shadow, if it has one whose share includes this event. An event
    /// that comes again is treated alike.
    pub fn wanted_by(config: &Config, address: &Address, event_id: &str) -> Option<u32> {
        let shadow = &config.shadows.get(&*address.workflow)?.record;
        let [a, b, c, d, ..] = json::hash(&[&shadow.id.to_string(), &address.key, event_id]);
        let place = f64::from(u32::from_be_bytes([a, b, c, d])) / f64::from(u32::MAX);
        (place <= shadow.share).then_some(shadow.id)
    }

    /// Roughly the memory that it holds.
    pub(super) fn bytes(&self) -> usize {
        let records = self.facts.values().filter_map(|fact| fact.record.as_ref());
        let mut documents = Vec::from_iter(records.map(|record| record.json()));
        documents.extend([self.data.clone(), self.snapshot.instance.data.clone()]);
        if let Conclusion::Apply(plan, _) = &self.conclusion {
            documents.extend(plan.data.clone());
            documents.extend(plan.effects.iter().map(|effect| effect.payload.clone()));
        }
        let text: usize = documents.iter().map(|json| json.as_str().len()).sum();
        text + self.log.len() + FIXED_BYTES * (1 + self.snapshot.effects.len())
    }

    pub(super) fn found(&self, difference: Difference) -> Found {
        Found {
            instance: self.address.hash,
            created_at: (self.snapshot.exists).then_some(self.snapshot.instance.created_at),
            difference,
        }
    }
}
