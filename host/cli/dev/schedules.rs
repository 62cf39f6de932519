//! Gives the throw-away host the project's schedules.

use stateward::{PageRequest, Tenant};
use stateward_rules::{Json, name::quote};

use crate::{failure::Result, terminal::say};

/// Makes `wanted` the tenant's only schedules.
pub async fn store(tenant: &Tenant, wanted: &[(String, Json)]) -> Result<()> {
    let schedules = tenant.schedules();
    for old in schedules.list(&PageRequest::new(1000, None)).await?.items {
        if wanted.iter().all(|(name, _)| *name != old.name) {
            schedules.delete(&old.name).await?;
        }
    }
    for (name, settings) in wanted {
        if let Some(next) = schedules.put(name, settings).await?.next.first() {
            say(format!(
                "The schedule {} is next due at {next}.",
                quote(name)
            ));
        }
    }
    Ok(())
}
