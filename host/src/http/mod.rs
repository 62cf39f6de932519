//! The HTTP API: `routes` says who may call each handler, which reads a bounded body and calls the
//! library.

mod audit;
mod body;
mod budget;
mod bulk;
mod call;
mod clock;
mod config;
mod connections;
mod console;
mod dependencies;
mod etags;
mod find;
mod health;
mod hooks;
mod identity;
mod instances;
mod memory;
mod notifications;
mod openapi;
mod operation;
mod operator;
mod pauses;
mod people;
mod query;
mod repair;
mod reply;
mod router;
mod routes;
mod schedules;
mod secrets;
mod server;
mod service;
mod sso;
mod stream;
mod subjects;
mod task_links;
mod tasks;
mod tls;
mod unpack;
mod waiting;
mod waiting_room;
mod workflows;

pub use service::HttpService;
pub use tls::TlsCertificate;
