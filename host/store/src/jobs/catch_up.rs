//! The job that follows an activation: it renames states in the index, moves removal times and
//! wakes instances.
//!
//! An instance that a commit has brought up to the new version has had all that done, and is passed
//! over.

use std::{
    collections::{HashMap, VecDeque},
    sync::Arc,
};

use serde::{Deserialize, Serialize};
use stateward_base::{Error, Hash, Result};
use stateward_rules::{InstanceStatus, NameKind, Span, Time};

use super::queue::{Batch, Job, Queue, ROWS_PER_BATCH, Scope};
use crate::{
    activation::Activation,
    commit::rows::{AgendaRow, Subject},
    db::Tx,
    lane::LaneKey,
    sql::{row_type, sql},
    state_counts::StateCount,
    store::Store,
};

row_type! {
    struct RenamedRow<'a> {
        tenant: &'a str,
        instance: Hash,
        state: &'a str,
        remove_at: Option<Time>,
    }
    const UPDATE = "UPDATE @instances SET state = $3, remove_at = $4 {from}
        WHERE tenant = $1 AND instance = $2";
}

#[derive(Serialize, Deserialize)]
pub struct CatchUp {
    generation: u32,
    activated_at: Time,
    keep_for: Span,
    groups: VecDeque<Group>,
    /// The last key that is done in the first group.
    after: String,
}

/// The instances of one status and state, as the index has them before this job.
#[derive(Clone, Serialize, Deserialize)]
struct Group {
    status: InstanceStatus,
    state: String,
    new_state: String,
}

/// The members of an instance's record that this job reads.
#[derive(Deserialize)]
struct Position {
    generation: u32,
    finished_at: Option<Time>,
    held_until: Option<Time>,
}

impl CatchUp {
    /// The job for `activation`, and how many instances it is about. `counts` are from before the
    /// renames.
    pub fn plan(activation: &Activation<'_>, counts: &[StateCount]) -> (Self, u64) {
        let mut groups = VecDeque::new();
        let mut total = 0;
        for StateCount {
            state,
            status,
            count,
        } in counts
        {
            let new_state = NameKind::State.rename(state, activation.renamed);
            let group = || Group {
                status: *status,
                state: state.clone(),
                new_state: new_state.to_owned(),
            };
            let is_disturbed = activation.disturbed.contains(new_state);
            let is_affected = match status {
                InstanceStatus::Final => activation.changes_keep_for || is_disturbed,
                InstanceStatus::Blocked => true,
                InstanceStatus::Active => is_disturbed,
            };
            // Renames go last, or their instances would be met again under the new name.
            if new_state != state {
                groups.push_back(group());
            } else if is_affected {
                groups.push_front(group());
            } else {
                continue;
            }
            total += count;
        }
        let job = Self {
            generation: activation.generation,
            activated_at: activation.now,
            keep_for: activation.keep_for,
            groups,
            after: String::new(),
        };
        (job, total)
    }

    /// Moves the cursor past the next instances, and returns each with its group.
    async fn next_instances(
        &mut self,
        tx: &mut Tx,
        queue: &Queue,
    ) -> Result<HashMap<Hash, Arc<Group>>> {
        let mut instances = HashMap::new();
        while let Some(group) = self.groups.front()
            && (instances.len() as u64) < ROWS_PER_BATCH
        {
            let room = ROWS_PER_BATCH - instances.len() as u64;
            let select = sql!("SELECT key, instance FROM @instances")
                .then(queue.rows())
                .then(sql!("AND status = ?", group.status))
                .then(sql!("AND state = ?", &group.state))
                .then(sql!("AND key > ? ORDER BY key LIMIT ?", &self.after, room));
            let found = tx.rows(select).await?;
            let group = Arc::new(group.clone());
            for row in &found {
                self.after = row.get(0)?;
                instances.insert(row.hash(1)?, group.clone());
            }
            if (found.len() as u64) < room {
                self.groups.pop_front();
                self.after.clear();
            }
        }
        Ok(instances)
    }
}

impl Job for CatchUp {
    const KIND: &'static str = "activation";

    async fn batch(&mut self, tx: &mut Tx, queue: &Queue) -> Result<Batch> {
        let instances = self.next_instances(tx, queue).await?;
        let batch = Batch {
            done: instances.len() as u64,
            is_last: self.groups.is_empty(),
        };
        if instances.is_empty() {
            return Ok(batch);
        }
        let tenant = &queue.tenant;
        let Scope::Workflow(workflow) = &queue.scope else {
            return Err(Error::internal("an activation's job has no workflow"));
        };
        // Locked in the order that commits use, so that neither a deadlock nor an erasure comes
        // between.
        let select = sql!(
            "SELECT instance, record FROM @instances WHERE tenant = ? AND instance IN",
            tenant
        )
        .list(Vec::from_iter(instances.keys().copied()))
        .then(tx.row_lock("ORDER BY instance FOR UPDATE"));
        let lane = LaneKey::wakeups_of(workflow);
        let mut reindexed = Vec::new();
        let mut woken = Vec::new();
        for row in tx.rows(select).await? {
            let instance = row.hash(0)?;
            let Position {
                generation,
                finished_at,
                held_until,
            } = row.record(1)?;
            let Some(group) = instances
                .get(&instance)
                .filter(|_| generation < self.generation)
            else {
                continue;
            };
            if finished_at.is_some() || group.new_state != group.state {
                let row = RenamedRow {
                    tenant,
                    instance,
                    state: &group.new_state,
                    remove_at: finished_at.map(|at| at + self.keep_for),
                };
                reindexed.push(row.values());
            }
            if group.status != InstanceStatus::Final || held_until.is_some() {
                let row = AgendaRow {
                    tenant,
                    instance,
                    subject: Subject::Instance,
                    lane: &lane,
                    is_real: false,
                    due_at: self.activated_at,
                    awaits_config: false,
                };
                woken.push(row.values());
            }
        }
        tx.run_for(RenamedRow::UPDATE, reindexed).await?;
        tx.run_for(AgendaRow::WAKE, woken).await?;
        Ok(batch)
    }
}

impl Store {
    /// The generation of the first activation whose job is unfinished. The index may lack its
    /// renames, and later ones.
    pub async fn unfinished_activation(&self, tenant: &str, workflow: &str) -> Result<Option<u32>> {
        let select = "SELECT record FROM @jobs WHERE tenant = ? AND workflow = ? AND kind = ?
            ORDER BY number LIMIT 1";
        let select = sql!(select, tenant, workflow, CatchUp::KIND);
        let row = self.db.row(select).await?;
        row.map(|row| Ok(row.record::<CatchUp>(0)?.generation))
            .transpose()
    }
}
