//! Runs the stored jobs: one batch of each queue in turn, with a rest after each.

use std::time::Instant;

use crate::{Result, engine::Engine, store::COMMON};

impl Engine {
    /// Goes on until no job can. One that fails holds up only its own queue.
    pub async fn run_jobs(&self) -> Result<()> {
        loop {
            let mut advanced = false;
            let mut outcome = Ok(());
            for queue in self.store.job_queues().await? {
                let started = Instant::now();
                match self.store.advance_job(&queue).await {
                    Ok(true) => advanced = true,
                    Ok(false) => continue,
                    Err(error) => {
                        outcome = Err(error);
                        continue;
                    }
                }
                // The batch may have made something due.
                self.sweep(Some(queue.tenant.as_str()).filter(|tenant| *tenant != COMMON)).await;
                // As long as the batch took, which leaves live traffic its turns at the writer.
                tokio::time::sleep(started.elapsed()).await;
            }
            if !advanced {
                return outcome;
            }
        }
    }
}
