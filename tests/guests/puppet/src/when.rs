//! Lets a script depend on what the step was given.

use serde::Deserialize;
use serde_json::Value;

use crate::{Script, bindings::stateward::workflow::types::Instance};

/// A script to follow instead, if the value at one JSON pointer is as described.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct When {
    /// A pointer into the event's data.
    event: Option<String>,
    /// A pointer into the instance's data.
    data: Option<String>,
    /// A pointer into the answer to the first read.
    read: Option<String>,
    /// A pointer into the instance's `extra`.
    extra: Option<String>,
    is: Option<Value>,
    /// Whether it is missing or null.
    is_absent: Option<bool>,
    pub then: Script,
}

impl When {
    pub fn holds(&self, event: &str, instance: &Instance, read: Option<&str>) -> bool {
        let places = [
            (&self.event, event),
            (&self.data, &instance.data),
            (&self.extra, instance.extra.as_deref().unwrap_or("null")),
            (&self.read, read.unwrap_or("null")),
        ];
        let (pointer, text) = places
            .into_iter()
            .find_map(|(at, text)| Some((at.as_ref()?, text)))
            .expect("a pointer");
        let document: Value = serde_json::from_str(text).expect("the host gives JSON");
        let value = document.pointer(pointer).unwrap_or(&Value::Null);
        self.is.as_ref().is_none_or(|wanted| wanted == value)
            && self
                .is_absent
                .is_none_or(|absent| absent == value.is_null())
    }
}
