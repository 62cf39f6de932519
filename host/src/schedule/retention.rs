//! The chore that removes what is no longer to be kept. It works in short transactions, and rests between them.

use std::time::Instant;

use stateward_rules::Span;

use crate::{Result, engine::Engine};

/// No history is pruned sooner, so a reader of the feed may fall this far behind.
const RECENT: Span = Span::days(7);

impl Engine {
    pub(super) async fn enforce_retention(&self) -> Result<()> {
        let (store, now) = (&self.store, self.clock.now());
        let mut passed = None;
        while let Some(further) = gently(store.remove_expired(now, passed)).await? {
            passed = Some(further);
        }
        while gently(self.prune_history()).await? {}
        while gently(store.forget_ids(now)).await? {}
        self.tidy().await
    }

    /// Removes what erasures and upgrades left behind.
    pub async fn tidy(&self) -> Result<()> {
        self.store.finish_erasures().await?;
        for digest in self.store.delete_unused_components().await? {
            self.sandbox.forget(&digest).await;
        }
        self.store.purge_log().await;
        self.sandbox.sweep(self.store.component_digests().await?).await
    }

    /// Prunes the instances in the next stretch of the journal. False if none has grown old.
    async fn prune_history(&self) -> Result<bool> {
        let Some(aged) = self.store.aged(self.clock.now().before(RECENT)).await? else { return Ok(false) };
        for ((tenant, instance), last) in &aged.last_entries {
            match self.catalog.recent(&self.store, tenant).await {
                // What is cached may be from before the limit was raised.
                Ok(cached) if last.number > cached.limits.history_entries => {
                    let kept = self.config(tenant).await?.limits.history_entries;
                    self.store.prune(tenant, *instance, *last, kept).await?;
                }
                Err(error) if error.code() != "not_found" => return Err(error),
                _ => {}
            }
        }
        self.store.pass(aged).await.map(|()| true)
    }
}

/// Rests for as long as `work` took, which leaves live traffic its turns at the writer.
async fn gently<T>(work: impl Future<Output = T>) -> T {
    let started = Instant::now();
    let done = work.await;
    tokio::time::sleep(started.elapsed()).await;
    done
}
