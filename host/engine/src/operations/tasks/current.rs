//! Reading a task.

use stateward_base::{Address, Error, Result};
use stateward_rules::{Task, TaskId};

use crate::{catalog::Config, current_task::current_in, engine::Engine};

/// As it is stored.
pub async fn find(engine: &Engine, tenant: &str, id: &str) -> Result<(Address, Task)> {
    let found = engine.store().task(tenant, &TaskId(id.to_owned())).await?;
    found.ok_or_else(|| Error::not_found("task", id))
}

/// With its connector's rules and the directory as they are now.
pub async fn current(engine: &Engine, config: &Config, task: Task) -> Result<Task> {
    current_in(&engine.services, config, task).await
}
