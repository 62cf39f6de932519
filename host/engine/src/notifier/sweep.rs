//! Finds the tasks that have changed, or whose reminder or escalation is due, and hands their
//! notices to the outboxes.
//!
//! Whatever writes a task also marks it as due, in the same row. The mark goes only once the
//! outboxes have committed, so no crash loses a notice.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use futures_util::{StreamExt, TryStreamExt, future::join_all, stream};
use stateward_base::{Address, Error, ErrorKind, Result};
use stateward_rules::{Cause, TaskId, Time};
use stateward_store::{Kind, OpenTask, Store, Swept, decode, encode};
use tokio::task::JoinHandle;

use super::{context::as_they_stand, medium::Medium};
use crate::{
    catalog::Config,
    instances::Instances,
    notifications::{
        Notification, outbox,
        told::{News, Told},
    },
};

const POLL: Duration = Duration::from_millis(500);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(2);
const TENANTS_AT_ONCE: usize = 64;
const TASKS_AT_ONCE: u64 = 500;
const OUTBOXES_AT_ONCE: usize = 8;

/// On a host without workers, notifications are left to other hosts.
pub fn start(instances: Arc<Instances>) {
    let services = instances.environment.services.clone();
    if services.wakeups.has_scheduler() {
        services.spawner.spawn_until_stopped(poll(instances));
    }
}

/// Each tenant is swept by a task of its own, so that one's storm delays no other.
async fn poll(instances: Arc<Instances>) {
    let services = &instances.environment.services;
    let clock = &services.clock;
    let mut running = BTreeMap::<String, JoinHandle<()>>::new();
    loop {
        let manual_time = clock.manual_time();
        // Other background work already logs that the database fails.
        let due = services.store.tenants_to_notify(clock.now()).await;
        running.retain(|_, sweep| !sweep.is_finished());
        for tenant in due.unwrap_or_default() {
            if running.len() < TENANTS_AT_ONCE && !running.contains_key(&tenant) {
                let sweep = sweep(instances.clone(), tenant.clone());
                running.insert(tenant, services.spawner.spawn(sweep));
            }
        }
        tokio::time::timeout(POLL, clock.moved_from(manual_time))
            .await
            .ok();
    }
}

async fn sweep(instances: Arc<Instances>, tenant: String) {
    let spawner = &instances.environment.services.spawner;
    let all = async {
        while Box::pin(sweep_page(&instances, &tenant)).await? {}
        Ok::<_, Error>(())
    };
    if let Some(Err(error)) = spawner.unless_stopping(all).await
        && !matches!(error.kind(), ErrorKind::NotFound | ErrorKind::Conflict)
    {
        tracing::warn!(tenant, "notifying failed, and will be tried again: {error}");
        spawner.pause(PAUSE_AFTER_FAILURE).await;
    }
}

/// True if more tasks are due.
async fn sweep_page(instances: &Instances, tenant: &str) -> Result<bool> {
    let services = &instances.environment.services;
    let config = &*instances.environment.catalog.current(tenant).await?;
    // A host that can read them all must do it, or the others would never hear of these tasks.
    let mut stored = config
        .records
        .get(&Kind::Notification)
        .into_iter()
        .flatten();
    if stored.any(|(name, _)| !config.notifications.contains_key(name)) {
        return Ok(false);
    }
    let now = services.clock.now();
    let due = services.store.tasks_to_notify(tenant, now, TASKS_AT_ONCE);
    let due = due.await?;
    let has_more = due.is_cut || due.items.len() as u64 == TASKS_AT_ONCE;
    let tasks = as_they_stand(services, config, due.items).await?;
    let media = media(config);
    let reviews = tasks
        .iter()
        .map(|open| Review::of(config, &media, open, now));
    let mut owing = store_owed(&services.store, config, reviews.collect()).await?;

    let mut by_outbox = BTreeMap::<_, Vec<News>>::new();
    for (notification, news) in owing.iter_mut().flat_map(|it| it.news.drain(..)) {
        let outbox = (notification, news.recipient.clone());
        by_outbox.entry(outbox).or_default().push(news);
    }
    let mut deliveries = Vec::new();
    for ((notification, recipient), news) in by_outbox {
        let address = outbox::address(&config.tenant, notification, &recipient);
        deliveries.push(deliver(instances, address, config.epoch, news));
    }
    let deliveries = stream::iter(deliveries).buffer_unordered(OUTBOXES_AT_ONCE);
    deliveries.try_collect::<()>().await?;

    let settled = Vec::from_iter(owing.into_iter().map(Review::settled));
    let store = &services.store;
    store.save_notified(tenant, config.epoch, settled).await?;
    Ok(has_more)
}

/// Those of the notifications whose connector exists. Putting one makes the tasks due again.
fn media(config: &Config) -> BTreeMap<&str, Medium> {
    let mut media = BTreeMap::new();
    for (name, notification) in &config.notifications {
        let medium = Medium::of(config, &notification.settings.connector);
        media.extend(medium.map(|medium| (name.as_str(), medium)));
    }
    media
}

/// Stores what the reviews have found, and returns those whose news may now be handed on. A task
/// that has changed meanwhile stays due.
async fn store_owed<'a>(
    store: &Store,
    config: &Config,
    mut reviews: Vec<Review<'a>>,
) -> Result<Vec<Review<'a>>> {
    let unstored = reviews.iter().filter(|review| !review.is_stored);
    let unstored = Vec::from_iter(unstored.map(Review::row));
    let stamps = store.save_notified(&config.tenant, config.epoch, unstored);
    let stamps = stamps.await?;
    reviews.retain_mut(|review| {
        let stamp = stamps.get(&review.task);
        review.stamp = *stamp.unwrap_or(&review.stamp);
        !review.news.is_empty() && (review.is_stored || stamp.is_some())
    });
    Ok(reviews)
}

/// What all of a tenant's notifications make of one task.
struct Review<'a> {
    task: TaskId,
    stamp: i64,
    /// By the notification's id.
    told: BTreeMap<u32, Told>,
    /// With the notification's name.
    news: Vec<(&'a str, News)>,
    next: Option<Time>,
    /// An earlier sweep has stored the same news as owed.
    is_stored: bool,
}

impl<'a> Review<'a> {
    fn of(config: &Config, media: &BTreeMap<&'a str, Medium>, open: &OpenTask, now: Time) -> Self {
        let stored = open.notified.as_deref().and_then(|text| decode(text).ok());
        let mut told: BTreeMap<u32, Told> = stored.unwrap_or_default();
        told.retain(|id, _| config.notifications.values().any(|it| it.id == *id));
        let mut news = Vec::new();
        let mut times = Vec::new();
        for (&name, medium) in media {
            let Notification { id, settings } = &config.notifications[name];
            let audience = medium.audience(config, settings, open, now);
            if audience.matches() {
                let told = told.entry(*id).or_default();
                news.extend(told.update(*id, &audience).into_iter().map(|it| (name, it)));
                times.extend(audience.next_change());
                times.extend(told.next_reminder(&audience));
            }
        }
        Self {
            task: open.task.id.clone(),
            stamp: open.stamp,
            is_stored: !news.is_empty() && open.notified == Some(encode(&told)),
            told,
            news,
            next: times.into_iter().min(),
        }
    }

    /// While it has news, the task stays due.
    fn row(&self) -> Swept {
        Swept {
            task: self.task.clone(),
            stamp: self.stamp,
            notified: encode(&self.told),
            next: if self.news.is_empty() {
                self.next
            } else {
                Some(Time::default())
            },
        }
    }

    fn settled(mut self) -> Swept {
        self.told.values_mut().for_each(Told::settle);
        self.row()
    }
}

async fn deliver(instances: &Instances, to: Address, epoch: i64, news: Vec<News>) -> Result<()> {
    let mut deliveries = Vec::new();
    for (more, News { id, notice, .. }) in (0..news.len()).rev().zip(news) {
        let event = outbox::notice_event(id, notice, more);
        deliveries.push(instances.deliver_own(&to, event, Some(epoch)));
    }
    for sent in join_all(deliveries).await {
        match sent {
            // It has come before, among another number of others.
            Err(error) if error.kind() == ErrorKind::Refused(Cause::IdReused) => {}
            sent => drop(sent?),
        }
    }
    Ok(())
}
