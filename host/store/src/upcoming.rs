//! What a manual clock has to wait for, and where it stops next.

use stateward_base::Result;
use stateward_rules::{Moment, Time};

use crate::{notifying, sql::sql, store::Store};

/// The work of all tenants, as of one moment.
pub struct Upcoming {
    /// The first workflow time on the agenda or for a notification, which may be past.
    pub agenda: Option<Time>,
    pub schedule: Option<Time>,
    /// When a queue behind a limit next moves, as a [`Moment::combined`].
    pub limit: Option<Time>,
    pub has_attempt_in_flight: bool,
    /// Work that is under way whatever the workflow time.
    pub has_other_work: bool,
}

impl Store {
    /// In one statement, since work moves between these tables. It reads the agenda's whole index,
    /// which only a manual clock can afford.
    pub async fn upcoming(&self, now: Moment) -> Result<Upcoming> {
        let select = "SELECT
            (SELECT min(due_at) FROM @agenda WHERE is_real = 0),
            (SELECT min(due_at) FROM @schedules WHERE due_at IS NOT NULL),
            (SELECT min(due_at) FROM @limit_accounts WHERE has_waiters = 1),
            (SELECT count(*) FROM @agenda a JOIN @effects e ON e.tenant = a.tenant AND e.id = a.effect
             WHERE a.is_real = 1 AND e.doubt = 1),
            (SELECT count(*) FROM @agenda WHERE is_real = 1 AND due_at <= ?)
            + (SELECT count(*) FROM @limit_notices)
            + (SELECT count(*) FROM @jobs WHERE kind IN ('activation', 'waking'))";
        let select = format!("{select}, ({})", notifying::first_due());
        let rows = self.db.rows(sql!(select, now.real)).await?;
        let row = &rows[0];
        let time = |column| -> Result<_> {
            let millis = row.get::<Option<i64>>(column)?;
            let time = millis.map(|millis| Time::from_millis(millis.max(0) as u64));
            Ok(time.filter(|time| *time < Time::MAX))
        };
        Ok(Upcoming {
            agenda: time(0)?.into_iter().chain(time(5)?).min(),
            schedule: time(1)?,
            limit: time(2)?,
            has_attempt_in_flight: row.count(3)? > 0,
            has_other_work: row.count(4)? > 0,
        })
    }
}
