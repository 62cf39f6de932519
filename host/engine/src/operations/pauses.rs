//! Pausing and resuming a workflow or a connector. Each raises the tenant's epoch, so no step and no
//! attempt commits after a pause has been answered.

use stateward_base::{Error, Result};
use stateward_rules::Intervention;
use stateward_store::{Edit, Kind, decode, encode};

use super::repair::intervention;
use crate::{access::Caller, catalog::Config, engine::Engine};

/// Returns the pause that is in force, which is an earlier one if there was one.
pub async fn pause(
    engine: &Engine,
    tenant: &str,
    caller: &Caller,
    (kind, name): (Kind, &str),
    reason: Option<String>,
) -> Result<Intervention> {
    let pause = intervention(engine, caller, reason)?;
    let path = kind.path(name);
    let plan = |config: &Config| {
        require(config, kind, name)?;
        if let Some(earlier) = config.record(Kind::Pause, &path) {
            return Ok((Vec::new(), decode(earlier)?));
        }
        let detail = pause.reason.clone().unwrap_or_default();
        let edits = vec![
            Edit::Put(Kind::Pause, path.clone(), encode(&pause)),
            Edit::Audit(engine.audit_entry(caller, "pause", path.clone(), detail)),
        ];
        Ok((edits, pause.clone()))
    };
    engine.catalog.configure(tenant, plan).await
}

pub async fn resume(
    engine: &Engine,
    tenant: &str,
    caller: &Caller,
    (kind, name): (Kind, &str),
) -> Result<()> {
    let path = kind.path(name);
    let plan = |config: &Config| {
        // A connector's pause outlasts it, so that putting it back sends nothing by surprise.
        if config.record(Kind::Pause, &path).is_none() {
            return require(config, kind, name).map(|()| (Vec::new(), ()));
        }
        let edits = vec![
            Edit::Delete(Kind::Pause, path.clone()),
            Edit::Audit(engine.audit_entry(caller, "resume", path.clone(), String::new())),
        ];
        Ok((edits, ()))
    };
    engine.catalog.configure(tenant, plan).await
}

fn require(config: &Config, kind: Kind, name: &str) -> Result<()> {
    match kind {
        Kind::Workflow => config.workflow(name).map(drop),
        _ => (config.connector(name).map(drop)).map_err(|_| Error::not_found("connector", name)),
    }
}
