//! The rows by which an instance's commit joins and leaves the queues of limits, and tells their
//! ledgers.

use stateward_base::{Address, Hash};
use stateward_rules::Changes;

use crate::sql::{Value, encode, row_type};

row_type! {
    pub struct WaiterRow<'a> {
        tenant: &'a str,
        instance: Hash,
        effect: &'a str,
        owner: &'a str,
        resource: &'a str,
        account: &'a str,
        place: u64,
        waits_for: Option<&'a str>,
        needs: String,
    }
    const INSERT = "INSERT INTO @limit_waiters
        (tenant, instance, effect, owner, resource, account, place, waits_for, needs) {values}";
}

row_type! {
    pub struct WaiterKey<'a> {
        tenant: &'a str,
        instance: Hash,
        effect: &'a str,
    }
    const DELETE = "DELETE FROM @limit_waiters {using}
        WHERE tenant = $1 AND instance = $2 AND effect = $3";
}

row_type! {
    pub struct NoticeRow<'a> {
        tenant: &'a str,
        resource: &'a str,
        record: String,
    }
    const INSERT = "INSERT INTO @limit_notices (tenant, resource, record) {values}";
}

#[derive(Default)]
pub struct LimitRows {
    pub left: Vec<Vec<Value>>,
    pub joined: Vec<Vec<Value>>,
    pub notices: Vec<Vec<Value>>,
}

impl LimitRows {
    pub fn of(address: &Address, changes: &Changes) -> Self {
        let mut rows = Self::default();
        for (effect, wait) in &changes.limit_waits {
            let key = WaiterKey {
                tenant: &address.tenant,
                instance: address.hash,
                // As on the agenda.
                effect: effect.as_ref().map_or("", |id| &id.0),
            };
            if let Some(wait) = wait {
                let joined = wait.turns().map(|turn| WaiterRow {
                    tenant: key.tenant,
                    instance: key.instance,
                    effect: key.effect,
                    owner: &turn.ledger.owner,
                    resource: &turn.ledger.resource,
                    account: &turn.account,
                    place: turn.place,
                    waits_for: (*turn == wait.turn).then_some(&turn.limit),
                    needs: encode(&turn.needs),
                });
                rows.joined.extend(joined.map(WaiterRow::values));
            }
            rows.left.push(key.values());
        }
        for (ledger, notice) in &changes.limit_notices {
            let row = NoticeRow {
                tenant: &ledger.owner,
                resource: &ledger.resource,
                record: encode(notice),
            };
            rows.notices.push(row.values());
        }
        rows
    }
}
