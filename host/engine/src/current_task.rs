//! A task as it stands. What is stored may be older than its connector's rules and the directory.

use stateward_base::Result;
use stateward_rules::{ApprovalRules, Cause, Json, Task, TaskType};

use crate::{catalog::Config, services::Services};

/// An unfinished approval with what its connector demands now, and with only the approvals that
/// still count. Any other task is returned as it is.
pub(crate) async fn current_in(
    services: &Services,
    config: &Config,
    mut task: Task,
) -> Result<Task> {
    let is_awaited = task.task_type == TaskType::Approval && !task.status.is_finished();
    let Some(id) = task.effect.clone().filter(|_| is_awaited) else {
        return Ok(task);
    };
    let known = (task.request.as_ref()).map(|it| connector_rules(config, &it.connector, None));
    let rules = match known.filter(|rules| !rules.depends_on_payload()) {
        Some(rules) => rules,
        None => {
            let Some((_, effect, payload)) = services.store.effect(&config.tenant, &id).await?
            else {
                return Ok(task);
            };
            let rules = connector_rules(config, &effect.rules.connector, payload.as_ref());
            if task.request.is_none() {
                task.demand(&effect, effect.demand(&rules));
            }
            rules
        }
    };
    // An excess needs an approval even where no rule demands one.
    let keeps_own = rules.is_empty() && task.cause == Some(Cause::OverLimit);
    if let Some(request) = task.request.as_mut().filter(|_| !keeps_own) {
        request.demand.connector = rules;
    }
    task.drop_lapsed(services.clock.now(), &config.directory, &*config.is_revoked);
    Ok(task)
}

/// Those that apply to `payload`, or all without one.
pub(crate) fn connector_rules(
    config: &Config,
    connector: &str,
    payload: Option<&Json>,
) -> ApprovalRules {
    let Ok(driver) = config.connector(connector) else {
        return ApprovalRules::default();
    };
    let rules = &driver.terms().approval;
    payload.map_or_else(|| rules.clone(), |payload| rules.for_payload(payload))
}
