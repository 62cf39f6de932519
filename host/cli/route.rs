//! Paths of the API, built so that a name or a key is always exactly one segment.

use std::fmt;

use clap::Args;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use stateward_rules::{Span, name};

use crate::failure::{Failure, Result};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');

/// An encoded path and query, and what a write to it demands.
#[derive(Clone, Debug)]
pub struct Route {
    path: String,
    query: String,
    /// How long it asks the host to wait before it answers.
    pub wait: Span,
    /// The name and the value of a header.
    pub precondition: Option<(&'static str, String)>,
}

/// The flag of a command that changes one resource.
#[derive(Args, Clone)]
pub struct IfMatch {
    /// Only if it still has this entity tag, which `list --json` or `show --json` gives as `etag`
    #[arg(long, value_name = "TAG", value_parser = quoted_tag)]
    if_match: Option<String>,
}

impl IfMatch {
    pub fn tag(&self) -> Option<String> {
        self.if_match.clone()
    }
}

/// A shell may have taken the quotes off.
fn quoted_tag(text: &str) -> std::result::Result<String, &'static str> {
    let opaque = text.strip_prefix("W/").unwrap_or(text).trim_matches('"');
    let is_tag = !opaque.is_empty() && opaque.bytes().all(|it| it.is_ascii_graphic() && it != b'"');
    match opaque {
        "*" => Ok(opaque.into()),
        _ if is_tag => Ok(format!("\"{opaque}\"")),
        _ => Err("give one tag, as the host gave it"),
    }
}

impl Route {
    pub fn v1() -> Self {
        Self {
            path: "/v1".into(),
            query: String::new(),
            wait: Span::ZERO,
            precondition: None,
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

    /// Makes a write fail unless the resource has this tag, if there is one.
    pub fn if_match(mut self, tag: Option<String>) -> Self {
        self.precondition = tag.map(|tag| ("if-match", tag));
        self
    }

    /// Makes a write fail if the resource exists.
    pub fn if_absent(mut self) -> Self {
        self.precondition = Some(("if-none-match", "*".into()));
        self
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
