//! How much is waiting, over all tenants. Each figure reads only what it counts, never the
//! instances at rest.

use stateward_base::{Error, Result};
use stateward_rules::{Due, Span, Time};

use crate::{commit::rows::Doubt, sql::sql, store::Store};

pub struct Backlog {
    pub unknown_effects: i64,
    pub effects_needing_a_person: i64,
    pub waiting_events: i64,
    pub blocked_instances: i64,
    pub open_tasks: i64,
    pub overdue_tasks: i64,
    pub waiting_for_limits: i64,
    pub timer_lag: Span,
    pub effect_lag: Span,
}

impl Store {
    pub async fn backlog(&self, now: Time, real_now: Time) -> Result<Backlog> {
        // The first condition is that of the index.
        let in_doubt = format!(
            "SELECT count(*) FROM @effects WHERE doubt > {}",
            Doubt::Attempting
        );
        let select = format!(
            "SELECT ({in_doubt} AND doubt = {}), ({in_doubt} AND doubt = {}),
             (SELECT count(*) FROM @waiting),
             (SELECT CAST(coalesce(sum(instances), 0) AS BIGINT) FROM @shelves
              WHERE status = 'blocked'),
             (SELECT count(*) FROM @tasks WHERE is_open = 1),
             (SELECT count(*) FROM @tasks WHERE overdue_at <= ?),
             (SELECT coalesce(min(due_at), ?) FROM @schedules WHERE due_at IS NOT NULL),
             (SELECT count(waits_for) FROM @limit_waiters)",
            Doubt::Unknown,
            Doubt::NeedsHuman
        );
        let row = self.db.row(sql!(select, now, now)).await?;
        let row = row.ok_or_else(|| Error::internal("counts came with no row"))?;
        let mut timer_lag = now.since(row.time(6)?);
        let mut effect_lag = Span::ZERO;
        for (key, due) in self.lanes(None).await? {
            let (at, now) = match due {
                Due::At(at) => (at, now),
                Due::Real(at) => (at, real_now),
            };
            // The start of time stands for "at once", after a change of configuration.
            if at > Time::default() {
                let lag = if key.is_for_wakeups() {
                    &mut timer_lag
                } else {
                    &mut effect_lag
                };
                *lag = now.since(at).max(*lag);
            }
        }
        Ok(Backlog {
            unknown_effects: row.get(0)?,
            effects_needing_a_person: row.get(1)?,
            waiting_events: row.get(2)?,
            blocked_instances: row.get(3)?,
            open_tasks: row.get(4)?,
            overdue_tasks: row.get(5)?,
            waiting_for_limits: row.get(7)?,
            timer_lag,
            effect_lag,
        })
    }
}
