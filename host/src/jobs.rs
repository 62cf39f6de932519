//! Bulk work that goes on in the background.

use crate::{Result, engine::Engine};

impl Engine {
    pub async fn run_jobs(&self) -> Result<()> {
        Ok(())
    }
}
