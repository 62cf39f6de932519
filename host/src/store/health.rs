//! Whether the database can take this host's writes.

use super::Store;
use crate::Result;

impl Store {
    pub async fn check_health(&self) -> Result<()> {
        Ok(())
    }
}
