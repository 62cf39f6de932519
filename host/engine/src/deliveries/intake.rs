//! Stores a verified delivery, and then waits a short while to tell its sender what became of it.

use std::{sync::Arc, time::Duration};

use futures_util::future::join_all;
use stateward_base::{Address, Error, Hash, Result, short_hash};
use stateward_connect::hook::{Fingerprint, Request};
use stateward_rules::{Cause, EventOutcome, Span};
use stateward_store::{DeliveryRecord, DeliveryStatus, KnownDelivery, NewDelivery, decode, encode};

use super::{
    counts::Outcome,
    questions::question,
    route::{Route, item_digest, repeat_without_run},
    waiters::Waiter,
    workers::Workers,
};
use crate::{sent::Sent, services::Services};

/// Slack, the least patient provider, waits three seconds.
const WAIT_FOR_DECISION: Duration = Duration::from_secs(2);
/// How long the backlog leaves a delivery to the host that received it.
const HEAD_START: Span = Span::seconds(3);
/// A longer list is left to the backlog, so that it does not use up the tenant's room for events.
const MOST_AWAITED: usize = 32;
/// Anyone who has seen one delivery can make any number of variants, so few are kept.
const MOST_VARIANTS: u64 = 100;
const MOST_CONFLICTS: usize = 20;

pub struct Intake<'a> {
    pub workers: &'a Arc<Workers>,
    pub route: Route<'a>,
    pub fingerprint: Fingerprint,
}

/// One event of a delivery.
struct Entry<'a> {
    row: NewDelivery,
    /// Whether this request has stored the row, and not an earlier one.
    is_stored: bool,
    waiter: Option<Waiter<'a>>,
    /// If that is known without a worker.
    answer: Option<Sent>,
}

impl<'a> Intake<'a> {
    /// `signed` is the digest of what the signature covers. After an error nothing is promised.
    pub async fn receive(&self, signed: &str, request: Request) -> Result<Sent> {
        let Route { config, name, hook } = self.route;
        let digest = short_hash(&[&config.tenant, name, signed]);
        let items = request.items(hook, config.limits.depth()).ok().flatten();
        let is_list = items.is_some();
        let mut entries = match items {
            None => vec![self.entry(digest, &request, true)],
            Some(items) => {
                let is_awaited = items.len() <= MOST_AWAITED;
                let entry = |(at, item)| self.entry(item_digest(digest, at), item, is_awaited);
                items.iter().enumerate().map(entry).collect()
            }
        };
        drop(request);
        if let Err(full) = self.check_storage(&entries).await {
            // A repeat stores nothing, and its sender must learn that the event was taken.
            let handled = match &entries[..] {
                [only] => self.handled(&only.row).await,
                _ => None,
            };
            return handled.map(duplicate).ok_or(full);
        }
        // If the hook's `each` has come or gone, the same bytes are known by another digest.
        let other = match is_list {
            true => digest,
            false => item_digest(digest, 0),
        };
        self.compare_with(other, &mut entries).await?;
        let mut rows = Vec::from_iter(entries.iter_mut().filter(|entry| self.needs_row(entry)));
        self.store(&mut rows).await?;
        self.sort_repeats(&mut entries).await?;
        let mut answers = join_all(entries.into_iter().map(|entry| self.answer(entry))).await;
        Ok(if is_list {
            summary(answers)
        } else {
            answers.remove(0)
        })
    }

    fn services(&self) -> &'a Services {
        self.workers.taker.services()
    }

    fn entry(&self, digest: Hash, request: &Request, is_awaited: bool) -> Entry<'a> {
        let taker = &self.workers.taker;
        let reading = self.route.read(request);
        let environment = &taker.instances.environment;
        let variant = self.fingerprint.to_bytes();
        let mut entry = Entry {
            row: self
                .route
                .row(environment, digest, &variant, request, &reading),
            is_stored: false,
            waiter: None,
            answer: None,
        };
        let ignored = self.route.ignores(&reading);
        if let Some(reason) = ignored.filter(|_| reading.settles.is_none()) {
            self.count(Outcome::Ignored, reason.code.as_str(), &reason.detail);
            entry.row.status = DeliveryStatus::Ignored;
            entry.answer = Some(Sent::refused(&reason.into()));
        } else if is_awaited {
            entry.row.due_at = self.services().clock.real_now() + HEAD_START;
            entry.waiter = Some(taker.waiters.wait_for(entry.row.stamp));
        }
        entry
    }

    /// Of one that is ignored, only the digest is stored, and only if it could come again as
    /// another event.
    fn needs_row(&self, entry: &Entry<'_>) -> bool {
        match entry.row.status {
            DeliveryStatus::Ignored => self.route.hook.reads_unsigned_parts(),
            status => status == DeliveryStatus::Queued,
        }
    }

    async fn check_storage(&self, entries: &[Entry<'_>]) -> Result<()> {
        let config = self.route.config;
        let rows = entries.iter().filter(|entry| self.needs_row(entry));
        let bytes = rows.map(|entry| entry.row.request.len()).sum();
        if bytes == 0 {
            return Ok(());
        }
        let services = &self.workers.taker.instances.environment.services;
        let limit = config.limits.storage_bytes;
        let storage = &config.quota.storage;
        storage.check(services, &config.tenant, limit, bytes).await
    }

    /// Holds the entries to the unsigned parts of the delivery with this digest, if there is one.
    async fn compare_with(&self, digest: Hash, entries: &mut [Entry<'_>]) -> Result<()> {
        let Route { config, name, hook } = self.route;
        if !hook.reads_unsigned_parts() {
            return Ok(());
        }
        let store = &self.services().store;
        let known = store
            .known_deliveries(&config.tenant, name, &[digest])
            .await?;
        let Some(first) = known.get(&digest) else {
            return Ok(());
        };
        let agrees = self.fingerprint.agrees_with(&first.variant);
        for entry in entries {
            if agrees || entry.answer.is_some() {
                self.repeat(&mut entry.row, first)?;
            } else {
                entry.answer = Some(self.keep_variant(&mut entry.row).await?);
            }
        }
        Ok(())
    }

    /// Makes `row` a repeat of `first`, which the store then lets it replace.
    fn repeat(&self, row: &mut NewDelivery, first: &KnownDelivery) -> Result<()> {
        let mut request: Request = decode(&row.request)?;
        let earlier = first.request.as_deref().map(decode).transpose()?;
        self.fingerprint
            .restore(self.route.hook, &mut request, &first.variant, earlier);
        row.request = encode(&request);
        row.variant.clone_from(&first.variant);
        Ok(())
    }

    async fn store(&self, entries: &mut [&mut Entry<'_>]) -> Result<()> {
        let Route { config, name, .. } = self.route;
        if entries.is_empty() {
            return Ok(());
        }
        let store = &self.services().store;
        let mut epoch = config.epoch;
        for _ in 0..MOST_CONFLICTS {
            let rows = Vec::from_iter(entries.iter().map(|entry| &entry.row));
            if let Some(stored) = store
                .insert_deliveries(&config.tenant, epoch, name, &rows)
                .await?
            {
                for (entry, is_stored) in entries.iter_mut().zip(stored) {
                    entry.is_stored = is_stored;
                }
                return Ok(());
            }
            // The worker reads it by the new settings, so it is enough that the hook is still there.
            let catalog = &self.workers.taker.instances.environment.catalog;
            let current = catalog.current(&config.tenant).await?;
            if current.incarnation != config.incarnation || !current.hooks.contains_key(name) {
                return Err(Error::not_found("hook", name));
            }
            epoch = current.epoch;
        }
        Err(Error::unavailable(
            "the tenant's configuration keeps changing; send the delivery again",
        ))
    }

    /// Of those whose signed bytes were known, counts the plain repeats and keeps the variants.
    /// One that differs only in what the hook does not read is a plain repeat.
    async fn sort_repeats(&self, entries: &mut [Entry<'_>]) -> Result<()> {
        let Route { config, name, .. } = self.route;
        let is_repeat = |entry: &&mut Entry<'_>| !entry.is_stored && entry.answer.is_none();
        let repeats = Vec::from_iter(entries.iter_mut().filter(is_repeat));
        let digests = Vec::from_iter(repeats.iter().map(|entry| entry.row.digest));
        let store = &self.services().store;
        let known = store
            .known_deliveries(&config.tenant, name, &digests)
            .await?;
        let mut agreeing = Vec::new();
        for entry in repeats {
            match known.get(&entry.row.digest) {
                Some(first) if first.variant == entry.row.variant => {
                    self.count(Outcome::Duplicate, "", "")
                }
                Some(first) if self.fingerprint.agrees_with(&first.variant) => {
                    self.repeat(&mut entry.row, first)?;
                    agreeing.push(entry);
                }
                Some(_) => entry.answer = Some(self.keep_variant(&mut entry.row).await?),
                None => {
                    return Err(Error::unavailable(
                        "the hook's deliveries were being removed; send this one again",
                    ));
                }
            }
        }
        self.store(&mut agreeing).await?;
        for _ in agreeing.iter().filter(|entry| !entry.is_stored) {
            self.count(Outcome::Duplicate, "", "");
        }
        Ok(())
    }

    /// It may be a forgery, or a provider's second event with the same body. Only a person can tell.
    async fn keep_variant(&self, row: &mut NewDelivery) -> Result<Sent> {
        let Route { config, name, .. } = self.route;
        let Services { store, clock, .. } = self.services();
        let tenant = &config.tenant;
        let cause = Cause::Duplicate;
        let reason = cause.because(
            "the same signed bytes came before, with other unsigned headers or parameters",
        );
        let answer = duplicate(Sent::refused(&reason.clone().into()));
        row.digest = short_hash(&[
            &hex::encode(row.digest),
            &self.fingerprint.of_what_is_read(),
        ]);
        let known = store.known_deliveries(tenant, name, &[row.digest]).await?;
        if !known.is_empty() {
            self.count(Outcome::Duplicate, "", "");
            return Ok(answer);
        }
        if store.count_deliveries_with(tenant, name, cause).await? >= MOST_VARIANTS {
            return Err(Error::overloaded(format!(
                "the same signed bytes came before with other unsigned parts, and the hook keeps \
                 {MOST_VARIANTS} such deliveries already; see the tenant's tasks"
            )));
        }
        row.status = DeliveryStatus::Kept;
        row.is_lasting = false;
        row.routed.record.reason = Some(reason);
        let question = question(tenant, name, cause);
        if store
            .keep_new_delivery(tenant, name, row, &question, clock.now())
            .await?
        {
            self.count(Outcome::Kept, cause.as_str(), "");
        }
        Ok(answer)
    }

    async fn answer(&self, entry: Entry<'_>) -> Sent {
        if let Some(answer) = entry.answer {
            return answer;
        }
        let sent = match entry.waiter {
            None => Sent::stored(None),
            Some(waiter) => {
                let decided = self.decided(&entry.row, waiter);
                let decided = tokio::time::timeout(WAIT_FOR_DECISION, decided).await;
                decided.unwrap_or_else(|_| Sent::stored(None))
            }
        };
        if entry.is_stored {
            sent
        } else {
            duplicate(sent)
        }
    }

    async fn decided(&self, row: &NewDelivery, mut waiter: Waiter<'_>) -> Sent {
        let stopped = self.workers.start(&self.address(row), None);
        let obstacle = tokio::select! {
            biased;
            Ok(sent) = &mut waiter.answer => return sent,
            obstacle = stopped => obstacle.ok().flatten(),
        };
        // It is behind an obstacle, or is a repeat, or another host has taken it.
        if let Some(sent) = self.handled(row).await {
            return sent;
        }
        let Route { config, name, .. } = self.route;
        let store = &self.services().store;
        match store
            .delivery_by_digest(&config.tenant, name, row.digest)
            .await
        {
            Ok(Some((DeliveryStatus::Taken, Some(record)))) => self.taken_as(&record).await,
            Ok(Some((DeliveryStatus::Taken, None))) => Sent::taken_before(),
            Ok(Some((DeliveryStatus::Kept, Some(record)))) => {
                let refusal = record.reason.map(Error::from);
                refusal.map_or_else(|| Sent::stored(None), |refusal| Sent::refused(&refusal))
            }
            Ok(Some((DeliveryStatus::Ignored, _))) => Sent::refused(&repeat_without_run().into()),
            Ok(None | Some((_, None))) => Sent::erased(true),
            Ok(Some(_)) | Err(_) => Sent::stored(obstacle.as_ref()),
        }
    }

    /// What the instance that took it says. The hook may have had another `key` or `id` then.
    async fn taken_as(&self, record: &DeliveryRecord) -> Sent {
        let id = record.id.as_deref().unwrap_or_default();
        let address = record.address(&self.route.config.tenant);
        match self.services().store.load(&address, &[id], None).await {
            Ok(loaded) => loaded
                .handled(id)
                .map_or_else(Sent::taken_before, Sent::handled),
            Err(error) => Sent::stored(Some(&error)),
        }
    }

    /// What the instance says, if it has taken an event with this id.
    async fn handled(&self, row: &NewDelivery) -> Option<Sent> {
        let id = row.routed.record.id.as_deref()?;
        let store = &self.services().store;
        let loaded = store.load(&self.address(row), &[id], None).await.ok()?;
        let sent = Sent::handled(loaded.handled(id)?);
        (sent.outcome != EventOutcome::Refused.as_str()).then_some(sent)
    }

    fn address(&self, row: &NewDelivery) -> Address {
        row.routed.record.address(&self.route.config.tenant)
    }

    fn count(&self, outcome: Outcome, reason: &'static str, detail: &str) {
        let Route { config, name, .. } = self.route;
        let counts = &self.workers.taker.counts;
        counts.add(&config.tenant, name, outcome, reason, detail);
    }
}

fn duplicate(sent: Sent) -> Sent {
    Sent {
        duplicate: true,
        ..sent
    }
}

/// One answer for a list: that of an item which is still queued, or else was applied, or else of
/// the first.
fn summary(answers: Vec<Sent>) -> Sent {
    let with = |outcome: EventOutcome| {
        let has_it = move |sent: &&Sent| sent.outcome == outcome.as_str();
        answers
            .iter()
            .filter(has_it)
            .min_by_key(|sent| sent.duplicate)
    };
    let chosen = with(EventOutcome::Queued)
        .or_else(|| with(EventOutcome::Applied))
        .or(answers.first());
    let empty = || Sent::refused(&Error::invalid("the list has no items"));
    Sent {
        state: None,
        revision: None,
        ..chosen.cloned().unwrap_or_else(empty)
    }
}
