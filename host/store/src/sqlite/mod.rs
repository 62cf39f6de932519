//! SQLite: one connection that writes, one that checkpoints, and as many as are reading.

mod buffered_vfs;
mod connection;
mod database;
pub mod files;
pub mod statement;
mod transaction;
mod wal;
mod wiping;

pub use connection::read_only;
pub use database::Sqlite;
pub use transaction::Transaction;
