//! Reads across ledgers: which have work, and what an admin sees.

use std::collections::BTreeMap;

use stateward_base::Result;
use stateward_rules::{Account, LedgerId, Time};

use super::review::review;
use crate::{lock::TxLock, sql::sql, store::Store};

const ROWS_AT_ONCE: u64 = 1000;

impl Store {
    /// The ledgers that have notices, or something due by this [`stateward_rules::Moment::combined`].
    pub async fn due_ledgers(&self, now: Time) -> Result<Vec<LedgerId>> {
        let select = format!(
            "SELECT tenant, resource FROM
                (SELECT tenant, resource FROM @limit_notices LIMIT {ROWS_AT_ONCE}) notices
             UNION SELECT tenant, resource FROM (SELECT tenant, resource FROM @limit_accounts
                WHERE due_at <= ? ORDER BY due_at LIMIT {ROWS_AT_ONCE}) accounts
             UNION SELECT tenant, resource FROM (SELECT tenant, resource FROM @limit_sums
                WHERE due_at <= ? ORDER BY due_at LIMIT {ROWS_AT_ONCE}) sums"
        );
        let rows = self.db.rows(sql!(select, now, now)).await?;
        let ids = rows.iter().map(|row| {
            Ok(LedgerId {
                owner: row.get(0)?,
                resource: row.get(1)?,
            })
        });
        ids.collect()
    }

    /// Has every queue looked at again. A host may have started with other limits in its code, or
    /// on another clock.
    pub async fn review_ledgers(&self) -> Result<()> {
        let any = sql!("SELECT 1 FROM @limit_waiters LIMIT 1");
        if self.db.row(any).await?.is_none() {
            return Ok(());
        }
        let mut tx = self.db.begin(TxLock::None).await?;
        review(&mut tx, sql!("")).await?;
        tx.commit().await
    }

    /// The next page of a ledger's accounts, in the order of their ids.
    pub async fn accounts(&self, id: &LedgerId, after: &str) -> Result<BTreeMap<String, Account>> {
        let select = "SELECT account, record FROM @limit_accounts
            WHERE tenant = ? AND resource = ? AND account > ? ORDER BY account LIMIT ?";
        let select = sql!(select, &id.owner, &id.resource, after, ROWS_AT_ONCE);
        let rows = self.db.rows(select).await?;
        let accounts = rows.iter().map(|row| Ok((row.get(0)?, row.record(1)?)));
        accounts.collect()
    }

    /// How many effects and steps wait for each of a ledger's limits, by its key.
    pub async fn waiting_by_limit(&self, id: &LedgerId) -> Result<BTreeMap<String, u64>> {
        let select = "SELECT waits_for, count(*) FROM @limit_waiters
            WHERE owner = ? AND resource = ? AND waits_for IS NOT NULL GROUP BY waits_for";
        let rows = self.db.rows(sql!(select, &id.owner, &id.resource)).await?;
        let counts = rows.iter().map(|row| Ok((row.get(0)?, row.count(1)?)));
        counts.collect()
    }
}
