//! Paths of the API, built so that a name or a key is always exactly one segment.

use std::fmt;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use stateward_rules::{Span, name};

use crate::failure::{Failure, Result};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');

/// An encoded path and query.
#[derive(Clone, Debug)]
pub struct Route {
    path: String,
    query: String,
    /// How long it asks the host to wait before it answers.
    pub wait: Span,
}

impl Route {
    pub fn v1() -> Self {
        Self {
            path: "/v1".into(),
            query: String::new(),
            wait: Span::ZERO,
        }
    }

    /// Adds a segment that the API fixes.
    pub fn at(&self, segment: &str) -> Self {
        Self {
            path: format!("{}/{}", self.path, utf8_percent_encode(segment, RESERVED)),
            ..self.clone()
        }
    }

    /// Adds a name that a tenant chose. `what` says which, as in "workflow".
    pub fn name(&self, what: &str, name: &str) -> Result<Self> {
        name::check(what, name).map_err(Failure::usage)?;
        Ok(self.at(name))
    }

    /// Adds a key or an id.
    pub fn key(&self, what: &str, key: &str) -> Result<Self> {
        name::check_path_key(what, key).map_err(Failure::usage)?;
        Ok(self.at(key))
    }

    /// Adds a query parameter, if it has a value.
    pub fn query(mut self, name: &str, value: Option<impl ToString>) -> Self {
        if let Some(value) = value {
            let separator = if self.query.is_empty() { '?' } else { '&' };
            self.query += &format!(
                "{separator}{name}={}",
                utf8_percent_encode(&value.to_string(), RESERVED)
            );
        }
        self
    }

    pub fn waiting(mut self, wait: Option<Span>) -> Self {
        self.wait = wait.unwrap_or_default();
        self.query("wait", wait)
    }

    pub fn flag(self, name: &str, is_set: bool) -> Self {
        self.query(name, is_set.then_some(true))
    }
}

impl fmt::Display for Route {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.path, self.query)
    }
}

#[cfg(test)]
mod tests {
    use percent_encoding::percent_decode_str;
    use url::Url;

    use super::*;

    #[test]
    fn an_awkward_key_survives_a_url_parser_as_one_segment() {
        for key in [
            "a/b", "a b?", "../x", "%2e%2e", "...", "a#b", "a\\b", "a\tb\n", "+&=", "größe",
        ] {
            let route = Route::v1()
                .key("key", key)
                .unwrap()
                .query("key", Some(key))
                .flag("dry_run", true);
            let url = Url::parse(&format!("http://127.0.0.1{route}")).unwrap();
            let segments: Vec<_> = url
                .path_segments()
                .unwrap()
                .map(|s| percent_decode_str(s).decode_utf8_lossy())
                .collect();
            assert_eq!(segments, ["v1", key]);
            let pairs: Vec<_> = url.query_pairs().collect();
            assert_eq!(
                pairs,
                [
                    ("key".into(), key.into()),
                    ("dry_run".into(), "true".into())
                ]
            );
        }
    }

    #[test]
    fn a_key_that_would_name_another_resource_is_refused() {
        for key in ["", ".", ".."] {
            assert!(
                Route::v1().key("key", key).is_err() && Route::v1().name("workflow", key).is_err(),
                "{key:?}"
            );
        }
    }
}
