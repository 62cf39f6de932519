//! Has ledgers look at their queues again, after a change that no commit of a waiter tells of.

use stateward_base::Result;
use stateward_rules::LimitNotice;

use crate::{
    commit::limits::NoticeRow,
    db::Tx,
    lock::COMMON,
    resources::{Edit, Kind},
    sql::{Sql, encode, sql},
};

/// Makes due the accounts with waiters that the condition `which` picks. It skips one that is
/// locked, which is being looked at.
pub async fn review(tx: &mut Tx, which: Sql) -> Result<()> {
    let awaited = "SELECT tenant, resource, account FROM @limit_accounts WHERE has_waiters = 1";
    let awaited = sql!(awaited)
        .then(which)
        .then(tx.row_lock("FOR UPDATE SKIP LOCKED"));
    let update = sql!("UPDATE @limit_accounts SET due_at = 0 WHERE (tenant, resource, account) IN");
    tx.run(update.subquery(awaited)).await.map(drop)
}

/// An edit may have loosened a limit. One of the operator's may also have replaced a tenant's.
pub async fn review_edited(tx: &mut Tx, tenant: &str, edit: &Edit) -> Result<()> {
    let (Edit::Put(kind @ (Kind::Source | Kind::Connector), name, _)
    | Edit::Delete(kind @ (Kind::Source | Kind::Connector), name)) = edit
    else {
        return Ok(());
    };
    let own = Some(tenant).filter(|tenant| *tenant != COMMON);
    let which = sql!("AND resource = ?", kind.path(name)).when("AND tenant = ?", own);
    review(tx, which).await
}

/// Takes the instances that `which` picks out of every queue. What they have spent stays.
pub async fn remove_waiters(tx: &mut Tx, which: &Sql) -> Result<()> {
    let delete = sql!("DELETE FROM @limit_waiters")
        .then(which.clone())
        .then(sql!("RETURNING owner, resource, account"));
    let mut notices = Vec::new();
    for row in tx.rows(delete).await? {
        let notice = NoticeRow {
            tenant: row.get(0)?,
            resource: row.get(1)?,
            record: encode(&LimitNotice::Queue(row.get(2)?)),
        };
        notices.push(notice.values());
    }
    tx.run_for(NoticeRow::INSERT, notices).await
}
