//! Storage: named operations on SQLite or PostgreSQL. It holds no workflow logic.
//!
//! There is one store. What differs between the databases is behind `db`, and wherever
//! `is_postgres` is asked. Its API is not promised to other programs.

#![deny(unsafe_code)]

mod access_tokens;
mod activation;
mod agenda;
pub mod audit;
mod backlog;
mod backup;
pub mod bulk;
mod commit;
mod common;
mod config;
mod contacts;
mod copy;
mod db;
mod deliveries;
mod doubts;
mod erase;
mod erasure_reports;
mod faults;
mod feed;
pub mod find;
mod footprints;
mod format;
mod health;
mod incidents;
mod instances;
pub mod jobs;
mod lane;
mod limits;
mod lineage;
mod links;
mod listing;
mod lock;
mod members;
mod migrate;
mod new_version;
mod notes;
mod notifying;
pub mod overview;
mod page;
mod postgres;
mod pruning;
mod removal;
mod resources;
mod scan;
mod schedules;
mod sessions;
mod settings;
pub mod shadows;
mod simulated;
mod sql;
mod sqlite;
mod state_counts;
mod store;
pub mod subjects;
pub mod upcoming;
mod usage;
mod versions;
mod watching;

pub use activation::{Activation, NewComponent};
pub use agenda::Item;
pub use backlog::Backlog;
pub use backup::{StoredTable, backup};
pub use commit::{
    AuditEntry, Commit, Committed, Handled, IdBloomFilter, Loaded, StoredIndex, Usage,
};
pub use contacts::{ContactFacts, StoredFact, contact_hash};
pub use copy::copy_to_postgres;
pub use deliveries::{
    DeliveryCount, DeliveryRecord, DeliveryStatus, Disposal, KnownDelivery, NewDelivery, Routed,
    StoredDelivery,
};
pub use feed::{FeedPosition, FeedRow};
pub use incidents::Incident;
pub use lane::LaneKey;
pub use limits::{LedgerTx, StoredAccount};
pub use lineage::{Lineage, Loss, Place, file_identity, hold_sending};
pub use links::Parent;
pub use listing::TaskFilter;
pub use lock::COMMON;
pub use members::MemberFilter;
pub use new_version::NewVersion;
pub use notes::{NoteRecord, StoredNote};
pub use notifying::{MessagePlace, OpenTask, Outboxes, Swept};
pub use page::{Fetched, MOST_PAGE_BYTES, PageCursor};
pub use resources::{Edit, Kind, StoredTenant};
pub use scan::InstanceScan;
pub use schedules::{
    DueSchedules, SCHEDULE_RUNS_KEPT, ScheduleEdit, ScheduleKey, StoredSchedule, schedule_path,
};
pub use simulated::{SimulatedDatabase, SimulatedTransaction, Statement};
pub use sql::{decode, encode};
pub use state_counts::StateCount;
pub use store::Store;
pub use watching::{EntryKey, Head, JournalEnd, Stamps};
