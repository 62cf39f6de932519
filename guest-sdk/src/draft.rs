//! What a handler has declared, until its step ends.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::{
    error::Result,
    json,
    time::{Timestamp, Window},
    wire,
};

pub(crate) struct Draft {
    pub(crate) kind: &'static str,
    pub(crate) label: String,
    /// An error surfaces when the step ends, which spares every `declare` a `?`.
    pub(crate) payload: Result<String>,
    pub(crate) options: Options,
}

impl Draft {
    pub(crate) fn finish(self) -> Result<wire::Effect> {
        Ok(wire::Effect {
            kind: self.kind.to_owned(),
            label: self.label,
            payload: self.payload?,
            options: unless_empty(&self.options)?,
        })
    }
}

pub(crate) fn unless_empty(options: &impl Serialize) -> Result<Option<String>> {
    Ok(Some(json::encode(options, "the options")?).filter(|options| options != "{}"))
}

#[derive(Default, Serialize)]
pub(crate) struct ProposalOptions {
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) groups: BTreeSet<String>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) more: BTreeSet<String>,
}

#[derive(Default, Serialize)]
pub(crate) struct Options {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) not_before: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) expires_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) window: Option<Window>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) after: Option<After>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) attach: Vec<Attachment>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) group: Option<String>,
}

#[derive(Serialize)]
pub(crate) struct After {
    pub(crate) kind: &'static str,
    pub(crate) label: String,
}

#[derive(Serialize)]
pub(crate) struct Attachment {
    pub(crate) source: &'static str,
    pub(crate) key: String,
    pub(crate) fields: Vec<String>,
}
