//! "Try now": what waits for a resource goes on at once, through the same checks as it would have
//! later. It never resolves doubt, and never ends a pause.

use futures_util::{StreamExt, TryStreamExt, stream};
use stateward_base::{Error, ErrorKind, Result};
use stateward_rules::{
    Cause, TaskId,
    name::{quote, suggest},
};
use stateward_store::{AuditEntry, Edit, Item, Kind};

use crate::{
    access::Caller,
    catalog::Config,
    engine::Engine,
    health::{MOST_COUNTED, survey},
    instances::{Needs, TransitionContext},
    observe::condition::{Condition, ResourceKind, State},
    operations::tasks::{self, TaskAction},
};

/// How many instances one request changes one by one. What a breaker holds back does not count.
const MOST: u64 = 5_000;
/// Enough to share commits, and few enough to leave room for the tenant's events.
const AT_ONCE: usize = 32;

pub struct Tried {
    /// How much was waiting.
    pub waiting: u64,
    /// Some of it was left to its own time.
    pub more: bool,
}

pub async fn try_now(
    engine: &Engine,
    config: &Config,
    caller: &Caller,
    kind: ResourceKind,
    name: &str,
) -> Result<Tried> {
    let condition = find(engine, config, kind, name).await?;
    if condition.state == State::Paused {
        return Err(Error::conflict(format!(
            "the {} {} is paused; resume it, and what waits goes on",
            kind.as_str(),
            quote(name)
        )));
    }
    let trying = Trying {
        engine,
        config,
        caller,
        condition: &condition,
    };
    let more = match kind {
        ResourceKind::Connector | ResourceKind::Source => trying.provider().await?,
        ResourceKind::Workflow => trying.workflow().await?,
        ResourceKind::Hook => trying.hook().await.map(|()| false)?,
        ResourceKind::Schedule => trying.schedule().await.map(|()| false)?,
    };
    Ok(Tried {
        waiting: condition.waiting,
        more,
    })
}

async fn find(
    engine: &Engine,
    config: &Config,
    kind: ResourceKind,
    name: &str,
) -> Result<Condition> {
    let mut conditions = survey(&engine.services, config, MOST_COUNTED).await?;
    conditions.retain(|condition| condition.kind == kind);
    if let Some(position) = conditions.iter().position(|it| it.name == name) {
        return Ok(conditions.swap_remove(position));
    }
    let advice = suggest(name, conditions.iter().map(|it| &it.name));
    let detail = format!("there is no {} {}; {advice}", kind.as_str(), quote(name));
    Err(Error::new(ErrorKind::NotFound, detail))
}

struct Trying<'a> {
    engine: &'a Engine,
    config: &'a Config,
    caller: &'a Caller,
    condition: &'a Condition,
}

impl Trying<'_> {
    async fn provider(&self) -> Result<bool> {
        let Self { engine, config, .. } = *self;
        let path = self.condition.path();
        let mut paths = vec![path.clone()];
        // A token endpoint that has refused credentials is left alone while their task is open.
        let error = self.condition.error.as_ref();
        if error.is_some_and(|error| error.reason == Cause::NotConfigured.as_str()) {
            paths.extend(config.secrets.keys().map(|name| Kind::Secret.path(name)));
        }
        self.retry_incidents(&paths).await?;
        // A new epoch reaches the breakers of every host, and wakes all that they hold back.
        let raise_epoch = |_: &Config| Ok((vec![Edit::Audit(self.audit_entry())], ()));
        engine
            .catalog
            .configure(&config.tenant, raise_epoch)
            .await?;

        let now = engine.clock().now();
        let items = engine.store().backing_off(&config.tenant, &path, now, MOST);
        let items = items.await?;
        let more = items.len() as u64 == MOST;
        let end_backoff = |Item { address, effect }| async move {
            let end = move |mut context: TransitionContext<'_>| {
                context.machine.end_backoff(effect.as_ref());
            };
            let ended = engine.instances.transition(&address, Needs::Nothing, end);
            unless_overtaken(ended.await)
        };
        let ended = stream::iter(items).map(end_backoff);
        ended.buffer_unordered(AT_ONCE).try_collect::<()>().await?;
        Ok(more)
    }

    async fn workflow(&self) -> Result<bool> {
        self.audit().await?;
        let store = self.engine.store();
        let tasks = store.blocking_tasks(&self.config.tenant, &self.condition.name, MOST);
        let tasks = tasks.await?;
        let more = tasks.len() as u64 == MOST;
        let retried = stream::iter(tasks).map(|(id, _)| self.retry(id));
        retried
            .buffer_unordered(AT_ONCE)
            .try_collect::<()>()
            .await?;
        Ok(more)
    }

    async fn hook(&self) -> Result<()> {
        let Self { engine, config, .. } = *self;
        let store = engine.store();
        let name = &self.condition.name;
        self.audit().await?;
        store.hurry_deliveries(&config.tenant, name, MOST).await?;
        store.replay_deliveries(&config.tenant, name).await?;
        // A rejected request was not stored. The next one will show whether the hook is mended.
        let activity = &engine.metrics().activity;
        activity.note(&config.tenant, self.condition.path(), |tally| {
            tally.calls.answered_at = engine.clock().real_now();
        });
        let now = engine.clock().now();
        activity.write(store, Some(&config.tenant), now).await
    }

    /// A run that is hindered is tried every few seconds anyway.
    async fn schedule(&self) -> Result<()> {
        self.audit().await?;
        let store = self.engine.store();
        let paths = [self.condition.path()];
        let tasks = store.incidents_of(&self.config.tenant, &paths).await?;
        for task in tasks.into_values() {
            self.act(&task.id).await?;
        }
        Ok(())
    }

    async fn retry_incidents(&self, paths: &[String]) -> Result<()> {
        let store = self.engine.store();
        let tasks = store.incidents_of(&self.config.tenant, paths).await?;
        for task in tasks.into_values() {
            self.retry(task.id).await?;
        }
        Ok(())
    }

    async fn retry(&self, task: TaskId) -> Result<()> {
        unless_overtaken(self.act(&task).await)
    }

    async fn act(&self, task: &TaskId) -> Result<()> {
        let Self { engine, config, .. } = *self;
        let retried = tasks::act(engine, config, self.caller, &task.0, TaskAction::Retry);
        retried.await.map(drop)
    }

    async fn audit(&self) -> Result<()> {
        let store = self.engine.store();
        let entry = self.audit_entry();
        store.record_audit(&self.config.tenant, &entry).await
    }

    fn audit_entry(&self) -> AuditEntry {
        let path = self.condition.path();
        let detail = format!("{} waiting", self.condition.waiting);
        self.engine.audit_entry(self.caller, "try", path, detail)
    }
}

/// What has gone on or has been erased meanwhile needs no trying.
fn unless_overtaken(result: Result<()>) -> Result<()> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound || error.kind().is_conflict() => Ok(()),
        result => result,
    }
}
