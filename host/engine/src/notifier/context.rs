//! What every form of message is written from.

use stateward_base::Result;
use stateward_rules::{Json, Task, Time};
use stateward_store::OpenTask;

use crate::{
    catalog::Config,
    current_task::current_in,
    notifications::{Settings, notice::Occasion},
    services::Services,
    task_links,
};

/// With what their connectors demand now, and only the approvals that still count.
pub async fn as_they_stand(
    services: &Services,
    config: &Config,
    stored: Vec<OpenTask>,
) -> Result<Vec<OpenTask>> {
    let mut tasks = Vec::with_capacity(stored.len());
    for open in stored {
        let task = current_in(services, config, open.task).await?;
        tasks.push(OpenTask { task, ..open });
    }
    Ok(tasks)
}

/// One task of a message.
pub struct Item<'a> {
    pub open: &'a OpenTask,
    pub occasion: Occasion,
    /// What is to be approved, if the message is about this task alone.
    pub payload: Option<Json>,
}

/// One notification of one tenant, at one time.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub services: &'a Services,
    pub config: &'a Config,
    pub name: &'a str,
    pub settings: &'a Settings,
    pub now: Time,
}

impl Context<'_> {
    pub fn console_url(&self, task: &Task) -> Option<String> {
        task_links::console_url(self.services, &self.config.tenant, &task.id)
    }

    /// The console's list that `task` is in.
    pub fn list_url(&self, task: &Task) -> Option<String> {
        let url = self.console_url(task)?;
        url.rsplit_once('/').map(|(list, _)| list.to_owned())
    }

    /// How many more people must approve.
    pub fn needs(&self, task: &Task) -> Option<u32> {
        let request = task.request.as_ref()?;
        let missing = request
            .demand
            .missing(&request.given, &self.config.directory);
        Some(missing.max(1))
    }

    /// Whom it was escalated to, if that is the news.
    pub fn escalated_to(&self, item: &Item<'_>) -> Option<&[String]> {
        let escalation = self.settings.escalate.as_ref()?;
        (item.occasion == Occasion::Escalated).then_some(&escalation.to)
    }
}
