//! What has been spent under each limit, and how much waits for it.

use std::sync::Arc;

use stateward_base::Result;
use stateward_rules::{Amount, Ledger, Moment, RateLimit, Time};
use stateward_store::Kind;

use crate::{catalog::Config, engine::Engine, limiter::Limited};

pub struct LimitUse {
    pub limit: Arc<RateLimit>,
    /// What its window holds. With a `by`, that is the fullest value's.
    pub spent: Amount,
    /// How many values of its `by` have spent anything.
    pub values: u64,
    pub waiting: u64,
    /// The release after a restore, while that makes the window count as full.
    pub restored_at: Option<Time>,
}

/// The names of the sources and connectors whose limits `config` sets: a tenant's own, or for the
/// operator also those of the embedding program.
pub fn limited_resources(engine: &Engine, config: &Config) -> Vec<(Kind, String)> {
    let mut names = config.resource_names();
    names.retain(|(kind, name)| {
        let limited = Limited::of(&engine.services, config, *kind, name);
        limited.is_some_and(|limited| limited.id.owner == *config.tenant)
    });
    names
}

/// It reads every account of the resource, and changes nothing.
pub async fn uses(
    engine: &Engine,
    config: &Config,
    kind: Kind,
    name: &str,
) -> Result<Vec<LimitUse>> {
    let Some(Limited { id, limits }) = Limited::of(&engine.services, config, kind, name) else {
        return Ok(Vec::new());
    };
    let waiting = engine.store().waiting_by_limit(&id).await?;
    let mut ledger = Ledger {
        id,
        limits,
        now: Moment {
            real: engine.clock().real_now(),
            manual: engine.clock().manual_time(),
        },
        restored: engine.restores.released(),
        ..Ledger::default()
    };
    let unspent = |limit: &Arc<RateLimit>| LimitUse {
        limit: limit.clone(),
        spent: ledger.spent("", limit),
        values: 0,
        waiting: waiting.get(&limit.key).copied().unwrap_or(0),
        restored_at: ledger.unknown_since(limit).map(Moment::workflow),
    };
    let mut uses = Vec::from_iter(ledger.limits.iter().map(unspent));
    let mut after = String::new();
    loop {
        ledger.accounts = engine.store().accounts(&ledger.id, &after).await?;
        let ids = Vec::from_iter(ledger.accounts.keys().cloned());
        for id in &ids {
            ledger.open(id);
            for used in uses.iter_mut().filter(|it| id.starts_with(&it.limit.scope)) {
                let spent = ledger.spent(id, &used.limit);
                used.spent = used.spent.max(spent);
                used.values += u64::from(spent > Amount::ZERO);
            }
        }
        match ids.last() {
            Some(last) => after.clone_from(last),
            None => return Ok(uses),
        }
    }
}
