//! The ways an effect reaches the outside. A connector reports what it knows and decides nothing.

mod classify;
mod context;
mod driver;
mod form;
mod http;
mod lookup;
mod model;
mod request_body;
mod response_headers;
mod smtp;

use std::sync::Arc;

pub use context::{AttemptContext, EffectDetails, FactReader};
pub use driver::{
    AttemptResult, ConnectorDriver, DEFAULT_CONCURRENCY, Prepared, SendOptions, Tokens,
    checked_concurrency,
};
pub use smtp::{is_about_recipient, mail_address};
use stateward_rules::Json;

use crate::settings::kind_of;

#[derive(Clone, Copy)]
enum Kind {
    Http,
    Model,
    Smtp,
}

const KINDS: [(&str, Kind); 3] = [
    ("http", Kind::Http),
    ("model", Kind::Model),
    ("smtp", Kind::Smtp),
];

/// Reads a connector's configuration.
pub fn parse(config: &Json) -> Result<Arc<dyn ConnectorDriver>, String> {
    Ok(match kind_of(config, &KINDS)? {
        Kind::Model => Arc::new(model::ModelConnector::parse(config)?),
        Kind::Smtp => Arc::new(smtp::SmtpConnector::parse(config)?),
        Kind::Http => Arc::new(http::HttpConnector::parse(config)?),
    })
}
