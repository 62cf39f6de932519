//! The options that a guest can give an effect.

use serde::{Deserialize, Serialize};

use crate::{Identity, Read, Time, Window, is_default};

/// The `options` of a declared effect.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "an options object")]
pub struct Options {
    #[serde(skip_serializing_if = "is_default")]
    pub not_before: Option<Time>,
    #[serde(skip_serializing_if = "is_default")]
    pub expires_at: Option<Time>,
    #[serde(skip_serializing_if = "is_default")]
    pub window: Option<Window>,
    #[serde(skip_serializing_if = "is_default")]
    pub after: Option<Identity>,
    #[serde(skip_serializing_if = "is_default")]
    pub attach: Option<Vec<Read>>,
    #[serde(skip_serializing_if = "is_default")]
    pub group: Option<String>,
}
