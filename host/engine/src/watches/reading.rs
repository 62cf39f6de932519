//! An instance as one read found it. All its waiters share that, and whatever else they must read
//! because of it.

use std::{
    any::Any,
    collections::{BTreeSet, VecDeque},
    sync::Arc,
};

use parking_lot::Mutex;
use stateward_base::{Address, Error, Result};
use stateward_rules::{Active, Changes, Entry, Instance, JournalRecord, Machine, Snapshot};
use stateward_store::{Head, PageCursor, Stamps};
use tokio::sync::{OnceCell, Semaphore};

use super::cursor::{Cursor, digest};
use crate::{
    access::Caller,
    catalog::{Catalog, Config},
    services::Services,
};

/// Waiters that keep up all ask for the same page. The other places are for those that catch up.
const PAGES_KEPT: usize = 4;
const STEPS_AT_ONCE: u64 = 256;

/// What a watch reads, and with what.
pub(super) struct Reader {
    pub services: Arc<Services>,
    pub catalog: Arc<Catalog>,
    pub address: Address,
    /// The tenant's permits for the reads of its watches.
    pub permits: Arc<Semaphore>,
}

pub struct Reading {
    /// No older than the instance, so a token that it has was valid when that was read.
    config: Arc<Config>,
    pub active: Arc<Active>,
    /// `None` if the instance does not exist.
    pub position: Option<Arc<Position>>,
    /// The end of its journal.
    pub end: Cursor,
    pub(super) stamps: Stamps,
    reader: Arc<Reader>,
    pages: Mutex<VecDeque<(Cursor, SharedPage)>>,
    states_left: OnceCell<BTreeSet<String>>,
    view: Mutex<Arc<OnceCell<Box<dyn Any + Send + Sync>>>>,
}

type SharedPage = Arc<OnceCell<Option<Arc<Page>>>>;

pub struct Position {
    /// As the active version finds it.
    pub instance: Instance,
    pub is_settled: bool,
    /// Changes with each commit and each activation.
    pub digest: u32,
}

/// The entries that follow a cursor, each with the cursor after it.
pub struct Page {
    /// Why they do not follow it directly.
    pub gap: Option<Gap>,
    pub entries: Vec<(Cursor, Entry)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Gap {
    /// The entries up to the page's first are no longer kept.
    Pruned,
    /// The cursor is from an instance that was erased, or from history that a restore has lost. The
    /// page is empty.
    Replaced,
}

impl Reader {
    /// The caller holds one of the permits.
    pub async fn read(self: &Arc<Self>) -> Result<Reading> {
        let Services {
            store, clock, salt, ..
        } = &*self.services;
        // Tokens expire by workflow time.
        clock.follow(store).await?;
        let (epoch, head) = store.head(&self.address).await?;
        let config = self.catalog.at(&self.address.tenant, epoch).await?;
        let workflow = config.workflow(&self.address.workflow)?.clone();
        let stamps = Stamps {
            epoch: Some(config.epoch),
            instance: head.as_ref().map(|head| head.stamp),
        };
        let last_entry = head.as_ref().and_then(|head| head.last_entry);
        let upgraded = |head: Head| {
            let mut snapshot = Snapshot::stored(head.instance, Vec::new(), Vec::new());
            let context = config.rules_context(&workflow, &self.services);
            Machine::new(&mut snapshot, &mut Changes::default(), context);
            Position {
                instance: snapshot.instance,
                is_settled: head.is_settled,
                digest: digest(salt, head.stamp as u64, workflow.active.generation.into()),
            }
        };
        Ok(Reading {
            position: head.map(upgraded).map(Arc::new),
            end: last_entry.map_or_else(Cursor::default, |entry| Cursor::after(entry, salt)),
            active: workflow.active.clone(),
            config,
            stamps,
            reader: self.clone(),
            pages: Mutex::default(),
            states_left: OnceCell::new(),
            view: Mutex::default(),
        })
    }
}

impl Reading {
    /// Refuses a caller whose token was revoked before this reading, or has expired.
    pub(crate) fn check_token(&self, caller: &Caller) -> Result<()> {
        let Some(id) = caller.token_in(&self.config.tenant) else {
            return Ok(());
        };
        let now = self.reader.services.clock.now();
        match self.config.tokens.get(id) {
            Some(token) if token.expires_at.is_none_or(|at| now < at) => Ok(()),
            _ => Err(Error::unauthenticated(
                "the token has been revoked, or has expired",
            )),
        }
    }

    /// The next entries on the way from `cursor`, which is not the end, to the end. `None` if the
    /// instance has been erased since this reading.
    pub async fn page_after(&self, cursor: Cursor) -> Result<Option<Arc<Page>>> {
        let page = self.shared_page(cursor);
        let read = async || Ok(self.read_page(cursor).await?.map(Arc::new));
        page.get_or_try_init(read).await.cloned()
    }

    fn shared_page(&self, cursor: Cursor) -> SharedPage {
        let mut pages = self.pages.lock();
        let known = pages.iter().position(|(after, _)| *after == cursor);
        let known = known.and_then(|place| pages.remove(place));
        let page = known.map(|(_, page)| page).unwrap_or_default();
        pages.push_front((cursor, page.clone()));
        pages.truncate(PAGES_KEPT);
        page
    }

    async fn read_page(&self, cursor: Cursor) -> Result<Option<Page>> {
        let replaced = Page {
            gap: Some(Gap::Replaced),
            entries: Vec::new(),
        };
        if cursor.number >= self.end.number {
            return Ok(Some(replaced));
        }
        let Services { store, salt, .. } = &*self.reader.services;
        let _permit = self.reader.permits.acquire().await;
        let entries = store.entries(&self.reader.address, cursor.number, self.end.number);
        let entries = entries.await?.into_iter();
        let mut entries = entries
            .map(|(key, entry)| (Cursor::after(key, salt), entry))
            .peekable();
        let at_cursor = entries.next_if(|(after, _)| after.number == cursor.number);
        let entries = Vec::from_iter(entries);
        let is_foreign = |after: &Cursor| after.number == self.end.number && *after != self.end;
        if entries.last().is_none_or(|(after, _)| is_foreign(after)) {
            return Ok(None);
        }
        let gap = match at_cursor {
            Some((after, _)) if after != cursor => return Ok(Some(replaced)),
            None if entries[0].0.number > 1 => Some(Gap::Pruned),
            _ => None,
        };
        Ok(Some(Page { gap, entries }))
    }

    /// The states that the current run has taken a step from, as far as its history is kept.
    pub async fn states_left(&self) -> Result<&BTreeSet<String>> {
        let read = || self.read_states_left();
        self.states_left.get_or_try_init(read).await
    }

    async fn read_states_left(&self) -> Result<BTreeSet<String>> {
        let Reader {
            services,
            address,
            permits,
            ..
        } = &*self.reader;
        let run = self.position.as_ref().map(|it| it.instance.run);
        let mut states = BTreeSet::new();
        let mut before = self.end.number + 1;
        loop {
            let _permit = permits.acquire().await;
            let cursor = PageCursor::Before(before);
            let page = services.store.steps(address, cursor, STEPS_AT_ONCE).await?;
            for entry in &page.items {
                before = entry.number;
                let JournalRecord::Step(step) = &entry.record else {
                    continue;
                };
                if Some(step.run) != run {
                    return Ok(states);
                }
                states.insert(self.active.recorded_state(&step.from).to_owned());
            }
            if !page.is_cut && (page.items.len() as u64) < STEPS_AT_ONCE {
                return Ok(states);
            }
        }
    }

    /// A view also shows other instances, which may have changed although this one has not.
    pub(super) fn forget_view(&self) {
        *self.view.lock() = Arc::default();
    }

    /// The instance's view, which the first who asks reads for all. Its type is the library's.
    pub async fn view<T: Any + Clone + Send + Sync>(
        &self,
        read: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let read = async {
            let _permit = self.reader.permits.acquire().await;
            Ok::<Box<dyn Any + Send + Sync>, Error>(Box::new(read.await?))
        };
        let view = self.view.lock().clone();
        let view = view.get_or_try_init(|| read).await?;
        let view = view.downcast_ref().cloned();
        view.ok_or_else(|| Error::internal("an instance's waiters asked for different views"))
    }
}
