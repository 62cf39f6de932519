//! Whether the database can take this host's writes.

use super::{Store, db::Fence};
use crate::Result;

impl Store {
    pub async fn check_health(&self) -> Result<()> {
        self.db.begin(Fence::None).await?.commit().await
    }
}
