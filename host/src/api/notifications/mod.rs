//! Notifications: messages that tell people of their tasks.

mod views;

pub use stateward_engine::notifications::{DigestSettings, Escalation, Reminders};
use stateward_engine::{
    catalog::Config,
    notifications::{Notification, Settings, outbox},
    operations::notifications,
};
use stateward_rules::{
    Json, Time,
    json::{self, Tree},
    name::quote,
};
use stateward_store::{Edit, Kind, MessagePlace, Outboxes, encode};
pub use views::{MessageView, NotificationView};

use super::{etags::Tagged, page::bad_cursor, resource::MOST_RESOURCE_BYTES};
use crate::{Error, Page, PageRequest, Result, Tenant};

/// The members of a view that are no settings. They are ignored, so that one can be put back.
const SHOWN_ONLY: [&str; 3] = ["etag", "unreached", "warnings"];
const MOST_UNREACHED: u64 = 100;

/// A handle on a tenant's notifications.
#[derive(Clone)]
pub struct Notifications {
    tenant: Tenant,
}

impl Tenant {
    /// The messages that tell the tenant's people of their tasks.
    pub fn notifications(&self) -> Notifications {
        Notifications {
            tenant: self.clone(),
        }
    }
}

impl Notifications {
    /// Makes or replaces one. It also tells of the tasks that are open already.
    pub async fn put(&self, name: &str, settings: &Json) -> Result<NotificationView> {
        let plan = |config: &Config| {
            let notification = self.revise(config, name, settings)?;
            let earlier = config.notifications.get(name);
            let mut edits = Vec::new();
            if earlier.is_none_or(|it| it.settings != notification.settings) {
                let path = Kind::Notification.path(name);
                let detail = format!("through {}", quote(&notification.settings.connector));
                edits.push(Edit::Put(
                    Kind::Notification,
                    name.to_owned(),
                    encode(&notification),
                ));
                edits.push(self.tenant.audit("put", path, detail));
            }
            let has_moved = earlier.is_some_and(|it| it.id != notification.id);
            Ok((edits, (self.view(config, name, &notification), has_moved)))
        };
        let (view, has_moved) = self.tenant.configure(plan).await?;
        if has_moved {
            self.withdraw_unwanted(name).await;
        }
        Ok(view)
    }

    /// Answers as [`Self::put`] would, and stores nothing.
    pub async fn check(&self, name: &str, settings: &Json) -> Result<NotificationView> {
        let config = self.tenant.config().await?;
        Ok(self.view(&config, name, &self.revise(&config, name, settings)?))
    }

    /// One, by its name, with those whom it could not reach.
    pub async fn get(&self, name: &str) -> Result<NotificationView> {
        let config = self.tenant.config().await?;
        let view = self.view(&config, name, find(&config, name)?);
        let prefix = outbox::key_prefix(name);
        let store = self.tenant.engine.store();
        let failures = store.last_failures(self.outboxes(&prefix), MOST_UNREACHED);
        let unreached = failures.await?.into_iter().map(MessageView::of);
        Ok(NotificationView {
            unreached: Some(unreached.collect()),
            ..view
        })
    }

    /// All of them, by name.
    pub async fn list(&self, page: &PageRequest) -> Result<Page<NotificationView>> {
        let config = self.tenant.config().await?;
        page.of_map(&config.notifications, |name, it| {
            self.view(&config, name, it)
        })
    }

    /// Removes one. Once it returns, no further attempt is made to send its messages.
    pub async fn delete(&self, name: &str) -> Result<()> {
        let tag = |config: &Config| self.current_tag(config, name);
        (self.tenant.delete_record(Kind::Notification, name, tag)).await?;
        self.withdraw_unwanted(name).await;
        Ok(())
    }

    /// What it has sent, is sending or could not send, newest first.
    pub async fn messages(&self, name: &str, page: &PageRequest) -> Result<Page<MessageView>> {
        find(&*self.tenant.config().await?, name)?;
        let prefix = outbox::key_prefix(name);
        let before = Some(page.after()?).filter(|cursor| !cursor.is_empty());
        let before = before
            .map(|it| place(&it).ok_or_else(bad_cursor))
            .transpose()?;
        let store = self.tenant.engine.store();
        let found = store.messages(self.outboxes(&prefix), before, page.to_fetch()?);
        let found = Vec::from_iter(found.await?.into_iter().map(|(key, it)| {
            let cursor = format!("{} {} {}", it.declared_at.millis(), it.number, it.id);
            (cursor, MessageView::of((key, it)))
        }));
        Ok(page
            .by_name(found, |(cursor, _)| cursor)
            .map(|(_, view)| view))
    }

    fn revise(&self, config: &Config, name: &str, given: &Json) -> Result<Notification> {
        config.admit(Kind::Notification, name)?;
        let tag = self.current_tag(config, name);
        self.tenant.precondition.check("notification", name, tag)?;
        if given.as_str().len() as u64 > MOST_RESOURCE_BYTES {
            return Err(Error::too_large("the notification", MOST_RESOURCE_BYTES));
        }
        let revise = |settings| notifications::revise(&self.tenant.engine, config, name, settings);
        let revised = read(name, given, config.limits.depth()).and_then(revise);
        revised.map_err(|problem| {
            let name = quote(name);
            Error::invalid(format!("the notification {name} was refused: {problem}"))
        })
    }

    fn current_tag(&self, config: &Config, name: &str) -> Option<String> {
        let settings = &config.notifications.get(name)?.settings;
        Some(NotificationView::of(name, settings.clone(), Vec::new()).etag())
    }

    fn view(&self, config: &Config, name: &str, notification: &Notification) -> NotificationView {
        let settings = &notification.settings;
        let warnings = notifications::warnings(&self.tenant.engine, config, settings);
        NotificationView::of(name, settings.clone(), warnings)
    }

    fn outboxes<'a>(&'a self, prefix: &'a str) -> Outboxes<'a> {
        Outboxes {
            tenant: &self.tenant.name,
            workflow: outbox::WORKFLOW,
            prefix,
        }
    }

    async fn withdraw_unwanted(&self, name: &str) {
        if let Ok(config) = self.tenant.config().await {
            notifications::withdraw_unwanted(&self.tenant.engine, &config, name).await;
        }
    }
}

fn find<'a>(config: &'a Config, name: &str) -> Result<&'a Notification> {
    let found = config.notifications.get(name);
    found.ok_or_else(|| config.absence(Kind::Notification, name))
}

fn read(name: &str, given: &Json, depth: usize) -> Result<Settings, String> {
    let Tree::Object(mut members) = Json::parse(given.as_str(), depth)?.tree() else {
        return Err("its settings must be an object".into());
    };
    members.retain(|member, value| {
        let is_own_name = member == "name" && value.scalar() == Some(name);
        !is_own_name && !SHOWN_ONLY.contains(&member.as_str())
    });
    json::read(&Tree::Object(members).json())
}

fn place(cursor: &str) -> Option<MessagePlace> {
    let mut words = cursor.split(' ');
    let at = Time::from_millis(words.next()?.parse().ok()?);
    Some((at, words.next()?.parse().ok()?, words.next()?.to_owned()))
}
