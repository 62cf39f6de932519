//! Removes what is no longer to be kept. It works in short transactions, and rests between them.

use stateward_base::{ErrorKind, Result};
use stateward_rules::Span;
use tokio::time::Instant;

use crate::{catalog::Catalog, services::Services};

/// No history is pruned sooner, so a reader of the feed may fall this far behind.
const RECENT: Span = Span::days(7);

pub async fn enforce(services: &Services, catalog: &Catalog) -> Result<()> {
    let store = &services.store;
    let now = services.clock.now();
    let mut cursor = None;
    while let Some(further) = throttled(store.remove_expired(now, cursor)).await? {
        cursor = Some(further);
    }
    while throttled(prune_history(services, catalog)).await? {}
    while throttled(store.forget_ids(now)).await? {}
    while throttled(store.key_old_tombstones(None, now)).await? {}
    while throttled(store.expire_deliveries(now)).await? {}
    collect_garbage(services).await
}

/// Removes what erasures and upgrades left behind.
pub async fn collect_garbage(Services { store, guests, .. }: &Services) -> Result<()> {
    store.finish_erasures().await?;
    for digest in store.delete_unused_components().await? {
        guests.forget(&digest).await;
    }
    store.truncate_wal().await;
    guests.sweep(store.component_digests().await?).await
}

/// Prunes the instances in the next stretch of the journal. False if none has grown old.
async fn prune_history(
    Services { store, clock, .. }: &Services,
    catalog: &Catalog,
) -> Result<bool> {
    let Some(batch) = store.next_prune_batch(clock.now().before(RECENT)).await? else {
        return Ok(false);
    };
    for ((tenant, instance), last) in &batch.last_entries {
        match catalog.recent(tenant).await {
            // What is cached may be from before the limit was raised.
            Ok(cached) if last.number > cached.limits.history_entries => {
                let kept = catalog.current(tenant).await?.limits.history_entries;
                store.prune(tenant, *instance, *last, kept).await?;
            }
            Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
            _ => {}
        }
    }
    store.finish_prune_batch(batch).await.map(|()| true)
}

/// Rests for as long as `work` took, which leaves live traffic its turns at the writer.
async fn throttled<T>(work: impl Future<Output = T>) -> T {
    let started = Instant::now();
    let done = work.await;
    tokio::time::sleep(started.elapsed()).await;
    done
}
