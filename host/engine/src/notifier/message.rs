//! The message of an outbox's effect, put together from its tasks as they are now.
//!
//! It exists only for one attempt. So it never tells of a task that has ended, and neither a link
//! nor a task's words are ever stored with the effect.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
};

use stateward_base::{Address, Error, Result};
use stateward_connect::connector::Prepared;
use stateward_rules::{
    CheckResult, Json, Outcome, Span, Task, TaskId, TaskType, Time, group_named, json, name::quote,
};
use stateward_store::{Kind, OpenTask};

use super::{
    context::{Context, Item, as_they_stand},
    medium::Medium,
    text::{Text, Writer},
};
use crate::{
    catalog::Config,
    notifications::{
        audience::{Audience, has_address},
        notice::{Notice, Occasion},
        outbox::{self, Payload},
    },
    services::Services,
    task_links,
};

/// A large digest may take a read for each task. After this long, the gate needs a fresher look.
const SLOW: Span = Span::from_millis(250);
const MOST_READS: u32 = 20;

/// It has no `Debug`, since a link is a credential.
pub struct Message {
    /// What the connector gets, or why nothing is to be sent.
    pub payload: Result<Json, CheckResult>,
    /// When its tasks were read, in real time.
    pub read_at: Time,
    /// How the links in it begin.
    link_base: Option<String>,
}

impl Message {
    /// `None` for an effect of any other workflow.
    pub async fn of(
        services: &Services,
        config: &Config,
        address: &Address,
        connector: &str,
        payload: &Json,
    ) -> Result<Option<Self>> {
        if &*address.workflow != outbox::WORKFLOW {
            return Ok(None);
        }
        let (name, recipient) = outbox::split_key(&address.key);
        let settings = config.notifications.get(name).map(|it| &it.settings);
        let settings = settings.filter(|it| it.connector == connector);
        let Some((settings, medium)) = settings.zip(Medium::of(config, connector)) else {
            return Ok(Some(Self::without_notification(services, config, name)));
        };
        let Payload { notices } = json::read(payload).map_err(Error::internal)?;
        let draft = Draft {
            context: Context {
                services,
                config,
                name,
                settings,
                now: services.clock.now(),
            },
            medium,
            recipient,
        };
        Box::pin(draft.write(&notices)).await.map(Some)
    }

    fn without_notification(services: &Services, config: &Config, name: &str) -> Self {
        let result = match config.check_readable(Kind::Notification, name) {
            Err(reason) => CheckResult::Unavailable(reason),
            Ok(()) => CheckResult::CalledOff("its notification was changed or deleted".into()),
        };
        Self {
            payload: Err(result),
            read_at: services.clock.real_now(),
            link_base: None,
        }
    }

    /// A mail server that refuses a message may quote a link from it, and its answer is stored.
    pub fn hiding_links<'a>(&'a self, prepared: Prepared<'a>) -> Prepared<'a> {
        let Prepared { send, secrets } = prepared;
        let send = move |options| async move {
            let mut result = send(options).await;
            self.hide_links(&mut result.outcome);
            result
        };
        Prepared {
            secrets,
            ..Prepared::new(send)
        }
    }

    fn hide_links(&self, outcome: &mut Outcome) {
        let (Outcome::Applied { detail, .. }
        | Outcome::Retry { detail, .. }
        | Outcome::Failed { detail, .. }
        | Outcome::Unknown { detail, .. }
        | Outcome::Unsettled { detail }
        | Outcome::Unauthorized { detail }
        | Outcome::Forbidden { detail, .. }
        | Outcome::Unusable { detail }) = outcome;
        if let Some(at) = self.link_base.as_ref().and_then(|base| detail.find(base)) {
            detail.replace_range(at.., "[a link]");
        }
    }
}

struct Draft<'a> {
    context: Context<'a>,
    medium: Medium,
    recipient: &'a str,
}

impl Draft<'_> {
    async fn write(&self, notices: &[Notice]) -> Result<Message> {
        let store = &self.context.services.store;
        let tenant = &*self.context.config.tenant;
        let (tasks, read_at) = self.read_swept_tasks(notices).await?;
        let mut items = self.still_wanted(notices, &tasks);
        if let [Item { open, payload, .. }] = &mut *items
            && let (TaskType::Approval, Some(effect)) = (open.task.task_type, &open.task.effect)
        {
            *payload = store.effect(tenant, effect).await?.and_then(|it| it.2);
        }
        let mut link_base = None;
        let payload = match self.medium {
            _ if items.is_empty() => Err(CheckResult::CalledOff(
                "what it was to tell of has ended, or no longer waits for its recipient".into(),
            )),
            Medium::Mail => self.mail(&items, &mut link_base),
            Medium::Slack { .. } => Ok(self.slack(&items)),
            Medium::Json | Medium::Model => Ok(super::json::write(&self.context, &items)),
        };
        Ok(Message {
            payload,
            read_at,
            link_base,
        })
    }

    /// A task is left out only once the sweep has seen why. Otherwise it could come back to its
    /// recipient unnoticed, and they would never be told.
    async fn read_swept_tasks(&self, notices: &[Notice]) -> Result<(Vec<OpenTask>, Time)> {
        let ids = Vec::from_iter(notices.iter().map(|notice| &notice.task));
        for _ in 0..MOST_READS {
            let (tasks, read_at) = self.read_tasks(&ids).await?;
            let wanted = self.still_wanted(notices, &tasks).into_iter();
            let wanted = BTreeSet::from_iter(wanted.map(|item| &item.open.task.id));
            let is_clear = |open: &OpenTask| {
                wanted.contains(&open.task.id) || open.notify_at > self.context.now
            };
            if tasks.iter().all(is_clear) {
                return Ok((tasks, read_at));
            }
            self.context.services.spawner.pause(SLOW.into()).await;
        }
        Err(Error::unavailable("its tasks keep changing"))
    }

    /// Those that are unfinished, and the real time at which they were.
    async fn read_tasks(&self, ids: &[&TaskId]) -> Result<(Vec<OpenTask>, Time)> {
        let Context {
            services, config, ..
        } = self.context;
        let read_at = services.clock.real_now();
        let stored = services.store.open_tasks(&config.tenant, ids).await?;
        let mut tasks = as_they_stand(services, config, stored).await?;
        if services.clock.real_now().since(read_at) <= SLOW {
            return Ok((tasks, read_at));
        }
        let read_at = services.clock.real_now();
        let still = services.store.open_tasks(&config.tenant, ids).await?;
        let still = BTreeSet::from_iter(still.into_iter().map(|open| open.task.id));
        tasks.retain(|open| still.contains(&open.task.id));
        Ok((tasks, read_at))
    }

    fn audience<'a>(&'a self, open: &'a OpenTask) -> Audience<'a> {
        let Context {
            config,
            settings,
            now,
            ..
        } = self.context;
        self.medium.audience(config, settings, open, now)
    }

    /// One for each task, the most pressing first and then the oldest.
    fn still_wanted<'t>(&self, notices: &[Notice], tasks: &'t [OpenTask]) -> Vec<Item<'t>> {
        let mut occasions = BTreeMap::<&TaskId, Vec<Occasion>>::new();
        for Notice { task, occasion } in notices {
            occasions.entry(task).or_default().push(*occasion);
        }
        let item = |open: &'t OpenTask| {
            let audience = self.audience(open);
            let grounds = audience.grounds(self.recipient);
            let holds = |occasion: &&Occasion| match occasion {
                Occasion::Reminder => !grounds.is_empty(),
                _ => grounds.iter().any(|it| it.occasion == **occasion),
            };
            let occasion = *occasions.get(&open.task.id)?.iter().filter(holds).max()?;
            audience.matches().then_some(Item {
                open,
                occasion,
                payload: None,
            })
        };
        let mut items = Vec::from_iter(tasks.iter().filter_map(item));
        items.sort_by_key(|item| (Reverse(item.occasion), &item.open.task.id));
        items
    }

    fn slack(&self, items: &[Item<'_>]) -> Json {
        let writer = Writer {
            context: &self.context,
            reader: None,
            link: &mut |_| None,
        };
        let channel = self.context.settings.channel.as_deref();
        writer.write(items).for_slack(channel)
    }

    fn mail(
        &self,
        items: &[Item<'_>],
        link_base: &mut Option<String>,
    ) -> Result<Json, CheckResult> {
        let Context {
            services, config, ..
        } = self.context;
        let to = self.audience(items[0].open).address_of(self.recipient);
        let to = to.ok_or_else(|| CheckResult::Unsendable(self.why_unreachable()))?;
        // An address that two people have is a list, and whoever reads it could act as either.
        let is_own = config
            .people
            .values()
            .filter(|it| has_address(it, to))
            .count()
            == 1;
        let reader = Some(self.recipient).filter(|it| is_own && config.people.contains_key(*it));
        let mut link = |task: &Task| {
            let link = task_links::mint(services, config, &task.id, reader?)?;
            *link_base = link.url.rsplit_once('/').map(|(base, _)| base.to_owned());
            Some(link)
        };
        let writer = Writer {
            context: &self.context,
            reader,
            link: &mut link,
        };
        let Text { subject, body } = writer.write(items);
        let mail = serde_json::json!({"to": to, "subject": subject, "text": body});
        Ok(Json::of(&mail))
    }

    fn why_unreachable(&self) -> String {
        let name = quote(self.recipient);
        if group_named(self.recipient).is_some() {
            format!("{name} has no members; add a person to the group")
        } else if self.context.config.people.contains_key(self.recipient) {
            format!("{name} has no `email`; give them one")
        } else {
            format!("{name} is not one of the tenant's people; add them, with an `email`")
        }
    }
}
