//! The stages of erasing a person. Each batch works on one, and may be repeated.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use stateward_base::{Address, ErrorKind, Hash, Result};
use stateward_rules::Intervention;
use stateward_store::{
    Edit, Kind, decode, encode,
    subjects::{Person, Redaction, ScanCursor},
};

use super::{
    deliveries,
    inventory::{instances_about, people_named},
    report::{HeldBack, MOST_LISTED, Report},
};
use crate::{
    access::Caller,
    catalog::Config,
    engine::Engine,
    operations::{contacts, erasure::erase_in_series, people},
};

const INSTANCES_AT_ONCE: u64 = 25;
const PAGES_AT_ONCE: usize = 20;
/// How often a stage waits for what may never happen, such as the answer to an attempt.
const PATIENCE: u32 = 15;
/// The same for what only a long read or a busy host delays.
const LONG_PATIENCE: u32 = 150;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Progress {
    More,
    /// Ask again in a fifth of a second.
    Waiting,
    Done,
}

#[derive(Serialize, Deserialize)]
pub(super) struct State {
    pub value: String,
    force: bool,
    /// What its instances are counted under.
    series: Hash,
    stage: Stage,
    /// How often this stage has waited.
    waits: u32,
    /// The instances that doubt has held back.
    held: BTreeSet<Hash>,
}

#[derive(Clone, Serialize, Deserialize)]
enum Stage {
    /// First, since they could make instances.
    Deliveries(ScanCursor),
    /// Before the indexed ones, which they would join by taking their first event.
    Unindexed(ScanCursor),
    Instances {
        after: Option<Hash>,
    },
    Contacts {
        keys: Vec<String>,
    },
    /// Before the mentions, since reopening their tasks names them once more.
    People,
    /// Parents and children hear of it, and tombstones of an earlier release are keyed.
    Links,
    Mentions(ScanCursor),
    Wal,
}

impl State {
    pub fn new(value: &str, force: bool, series: Hash) -> Self {
        Self {
            value: value.to_owned(),
            force,
            series,
            stage: Stage::Deliveries(ScanCursor::default()),
            waits: 0,
            held: BTreeSet::new(),
        }
    }

    fn begin(&mut self, stage: Stage) -> Progress {
        self.stage = stage;
        self.waits = 0;
        Progress::More
    }

    /// Counts a wait, unless there have been too many.
    fn may_wait(&mut self, patience: u32) -> bool {
        self.waits += 1;
        self.waits <= patience
    }
}

pub(super) struct Batch<'a> {
    pub engine: &'a Engine,
    pub config: &'a Config,
    pub caller: &'a Caller,
    pub person: Person,
    pub state: State,
    pub report: Report,
}

impl Batch<'_> {
    pub async fn run(&mut self) -> Result<Progress> {
        match self.state.stage.clone() {
            Stage::Deliveries(cursor) => self.erase_deliveries(cursor).await,
            Stage::Unindexed(cursor) => self.erase_unindexed(cursor).await,
            Stage::Instances { after } => self.erase_instances(after).await,
            Stage::Contacts { keys } => self.erase_contacts(&keys).await,
            Stage::People => self.remove_people().await,
            Stage::Links => self.await_links().await,
            Stage::Mentions(cursor) => self.redact_mentions(cursor).await,
            Stage::Wal => Ok(self.truncate_wal().await),
        }
    }

    async fn erase_deliveries(&mut self, mut cursor: ScanCursor) -> Result<Progress> {
        let store = self.engine.store();
        let tenant = &*self.config.tenant;
        for _ in 0..PAGES_AT_ONCE {
            let page = deliveries::next_page(store, tenant, &self.person, &cursor).await?;
            let Some((found, next)) = page else {
                return Ok(self.state.begin(Stage::Unindexed(ScanCursor::default())));
            };
            let mut positions = Vec::new();
            for delivery in found {
                // It may be the receipt that settles the doubt.
                let address = delivery.record.address(tenant);
                if self.state.force || store.effect_in_doubt(&address).await?.is_none() {
                    positions.push(delivery.position);
                }
            }
            let now = self.engine.clock().now();
            store.erase_deliveries(tenant, &positions, now).await?;
            self.report.deliveries += positions.len() as u64;
            cursor = next;
        }
        self.state.stage = Stage::Deliveries(cursor);
        Ok(Progress::More)
    }

    async fn erase_unindexed(&mut self, mut cursor: ScanCursor) -> Result<Progress> {
        let store = self.engine.store();
        let tenant = &*self.config.tenant;
        for _ in 0..PAGES_AT_ONCE {
            let page = store.unindexed_instances(tenant, &self.person, &cursor);
            let Some((found, next)) = page.await? else {
                return Ok(self.state.begin(Stage::Instances { after: None }));
            };
            for address in &found {
                if !self.erase_or_hold(address).await? {
                    return Ok(Progress::Waiting);
                }
            }
            cursor = next;
            self.state.stage = Stage::Unindexed(cursor.clone());
            if !found.is_empty() {
                break;
            }
        }
        Ok(Progress::More)
    }

    async fn erase_instances(&mut self, after: Option<Hash>) -> Result<Progress> {
        let store = self.engine.store();
        let tenant = &*self.config.tenant;
        // The fill may add instances behind the cursor, so the pass begins again.
        if store.is_indexing_subjects(tenant).await? {
            self.state.stage = Stage::Instances { after: None };
            return Ok(Progress::Waiting);
        }
        let value = &self.state.value;
        let found = instances_about(store, self.config, value, after, INSTANCES_AT_ONCE).await?;
        let mut progress = Progress::More;
        for address in &found {
            if !self.erase_or_hold(address).await? {
                progress = Progress::Waiting;
                break;
            }
            self.state.stage = Stage::Instances {
                after: Some(address.hash),
            };
        }
        self.report.instances = store.count_erasures(tenant, self.state.series).await?;
        // Their parents and children have messages on the agenda.
        self.engine.services.rescan(tenant).await;
        if progress == Progress::More && (found.len() as u64) < INSTANCES_AT_ONCE {
            let keys = store.contact_keys(tenant, &self.person).await?;
            self.state.begin(Stage::Contacts { keys });
        }
        Ok(progress)
    }

    /// False if it is worth waiting for the answer to an attempt.
    async fn erase_or_hold(&mut self, address: &Address) -> Result<bool> {
        let State { force, series, .. } = self.state;
        if self.state.held.contains(&address.hash) {
            return Ok(true);
        }
        match erase_in_series(self.engine, self.caller, address, force, None, Some(series)).await {
            Err(error) if error.kind() == ErrorKind::InDoubt => {}
            erased => return erased.map(|_| true),
        }
        let Some(effect) = self.engine.store().effect_in_doubt(address).await? else {
            return Ok(false);
        };
        if effect.is_in_flight && self.state.may_wait(PATIENCE) {
            return Ok(false);
        }
        self.state.held.insert(address.hash);
        self.report.held += 1;
        if self.report.held_back.len() < MOST_LISTED {
            self.report.held_back.push(HeldBack {
                workflow: address.workflow.to_string(),
                effect: effect.id,
            });
        }
        Ok(true)
    }

    async fn erase_contacts(&mut self, existing: &[String]) -> Result<Progress> {
        let store = self.engine.store();
        let tenant = &*self.config.tenant;
        // Even with no contact, a tombstone stops the writes that other instances have decided.
        let keys = existing.iter().map(String::as_str);
        let keys = BTreeSet::from_iter(keys.chain(self.person.keys()));
        let mut addresses = Vec::new();
        for key in keys {
            contacts::forget(self.engine, tenant, self.caller, key, |_| Ok(())).await?;
            let workflows = self.config.workflows.keys();
            addresses.extend(workflows.map(|name| Address::new(tenant, &**name, key).hash));
        }
        addresses.retain(|address| !self.state.held.contains(address));
        store.forget_deliveries_to(tenant, &addresses).await?;
        let now = self.engine.clock().now();
        store.announce_subject(tenant, &self.person, now).await?;
        self.report.contacts = existing.len() as u64;
        Ok(self.state.begin(Stage::People))
    }

    async fn remove_people(&mut self) -> Result<Progress> {
        let mut named = people_named(self.config, &self.person);
        // Their removal would revoke the token that the job runs on. The report names what is left.
        named.retain(|subject| subject != self.caller.subject());
        let tenant = &self.config.tenant;
        for subject in &named {
            match people::remove(self.engine, tenant, self.caller, subject, |_| Ok(())).await {
                Ok(_) => self.report.people += 1,
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                Err(error) => return Err(error),
            }
        }
        Ok(self.state.begin(Stage::Links))
    }

    async fn await_links(&mut self) -> Result<Progress> {
        let store = self.engine.store();
        let tenant = &*self.config.tenant;
        let now = self.engine.clock().now();
        if store.key_old_tombstones(Some(tenant), now).await? {
            return Ok(Progress::More);
        }
        if store.has_news_of_erasure(tenant).await? && self.state.may_wait(LONG_PATIENCE) {
            return Ok(Progress::Waiting);
        }
        let value = self.person.normal();
        store.forget_in_bulk_failures(tenant, value).await?;
        // They would bring their details back.
        self.engine.delivery_counts.write(tenant).await?;
        self.redact_pauses().await?;
        let now = self.engine.clock().now();
        store.withhold_from_shadows(tenant, now).await?;
        Ok(self.state.begin(Stage::Mentions(ScanCursor::default())))
    }

    /// A pause is configuration, so its reason changes under a new epoch.
    async fn redact_pauses(&mut self) -> Result<()> {
        let plan = |config: &Config| {
            let mut edits = Vec::new();
            for (path, record) in config.records.get(&Kind::Pause).into_iter().flatten() {
                let mut pause: Intervention = decode(record)?;
                let reason = pause
                    .reason
                    .as_deref()
                    .map(|it| self.person.redact_text(it));
                if reason != pause.reason {
                    pause.reason = reason;
                    edits.push(Edit::Put(Kind::Pause, path.clone(), encode(&pause)));
                }
            }
            let count = edits.len() as u64;
            Ok((edits, count))
        };
        let redacted = self
            .engine
            .catalog
            .configure(&self.config.tenant, plan)
            .await?;
        self.report.redacted += redacted;
        Ok(())
    }

    async fn redact_mentions(&mut self, mut cursor: ScanCursor) -> Result<Progress> {
        for _ in 0..PAGES_AT_ONCE {
            let redaction = Redaction {
                store: self.engine.store(),
                tenant: &self.config.tenant,
                person: &self.person,
                spared: &self.state.held,
                now: self.engine.clock().now(),
            };
            let Some(page) = redaction.page(&cursor).await? else {
                return Ok(self.state.begin(Stage::Wal));
            };
            self.report.redacted += page.redacted;
            if page.is_changing && self.state.may_wait(PATIENCE) {
                return Ok(Progress::Waiting);
            }
            for mention in page.remaining {
                self.report.add_remaining(mention);
            }
            cursor = page.next;
            self.state.stage = Stage::Mentions(cursor.clone());
        }
        Ok(Progress::More)
    }

    async fn truncate_wal(&mut self) -> Progress {
        let is_empty = self.engine.store().truncate_wal().await;
        match !is_empty && self.state.may_wait(LONG_PATIENCE) {
            true => Progress::Waiting,
            false => Progress::Done,
        }
    }
}
