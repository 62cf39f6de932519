//! Counts what each resource does, for the charts. The counts are gathered in memory and written
//! now and then, so a step pays no statement for them, and a crash loses the last few seconds.

use std::{collections::BTreeMap, sync::Arc};

use parking_lot::Mutex;
use stateward_base::{Address, Result};
use stateward_rules::{Changes, EventOutcome, JournalRecord, Span, Status, Time};
use stateward_store::{Kind, Store, overview::Tally};

/// How long one point of a chart is.
pub const PERIOD: Span = Span::minutes(5);
const TENANTS_AT_ONCE: usize = 100;

/// By tenant and by the resource's path.
type Tallies = BTreeMap<Arc<str>, BTreeMap<String, Tally>>;

#[derive(Default)]
pub struct Activity {
    unwritten: Mutex<Tallies>,
    writing: tokio::sync::Mutex<()>,
}

pub fn period_of(time: Time) -> Time {
    Time::from_millis(time.millis() - time.millis() % PERIOD.millis())
}

impl Activity {
    pub fn count_steps(&self, address: &Address, changes: &Changes) {
        let mut steps = 0;
        let mut failed = 0;
        for entry in &changes.journal {
            match &entry.record {
                JournalRecord::Step(step) if step.outcome == EventOutcome::Applied => steps += 1,
                JournalRecord::Ending { status, .. } if *status == Status::Failed => failed += 1,
                _ => {}
            }
        }
        if steps + failed > 0 {
            let path = Kind::Workflow.path(&address.workflow);
            self.note(&address.tenant, path, |tally| {
                tally.sample.done += steps;
                tally.sample.failed += failed;
            });
        }
    }

    pub fn note(&self, tenant: &Arc<str>, path: String, change: impl FnOnce(&mut Tally)) {
        let mut unwritten = self.unwritten.lock();
        let of_tenant = unwritten.entry(tenant.clone()).or_default();
        change(of_tenant.entry(path).or_default());
    }

    /// Writes one tenant's counts, or those of all. A write that fails may have been committed, so
    /// it is not repeated.
    pub async fn write(&self, store: &Store, tenant: Option<&Arc<str>>, now: Time) -> Result<()> {
        let _turn = self.writing.lock().await;
        let tenants = match tenant {
            Some(tenant) => vec![tenant.clone()],
            None => self.unwritten.lock().keys().cloned().collect(),
        };
        for tenants in tenants.chunks(TENANTS_AT_ONCE) {
            let take = |tenant| self.unwritten.lock().remove_entry::<Arc<str>>(tenant);
            let tallies = Tallies::from_iter(tenants.iter().filter_map(take));
            if tallies.is_empty() {
                continue;
            }
            for busy in store.add_tallies(period_of(now), &tallies).await? {
                for (path, earlier) in &tallies[&busy] {
                    self.note(&busy, path.clone(), |tally| put_back(tally, earlier));
                }
            }
        }
        Ok(())
    }
}

fn put_back(Tally { sample, calls }: &mut Tally, earlier: &Tally) {
    sample.done += earlier.sample.done;
    sample.failed += earlier.sample.failed;
    sample.waiting = sample.waiting.max(earlier.sample.waiting);
    calls.answered_at = calls.answered_at.max(earlier.calls.answered_at);
    calls.failed_at = calls.failed_at.max(earlier.calls.failed_at);
}
