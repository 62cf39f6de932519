//! `If-Match` and `If-None-Match`, as in section 13 of RFC 9110.

use std::sync::Arc;

use stateward_base::{Error, ErrorKind, Result};
use stateward_rules::name::quote;

/// What a write demands of the resource that it changes. The default demands nothing.
#[derive(Clone, Debug, Default)]
pub(crate) struct Precondition {
    if_match: Option<Tags>,
    if_none_match: Option<Tags>,
}

#[derive(Clone, Debug, PartialEq)]
enum Tags {
    Any,
    OneOf(Arc<[String]>),
    Malformed,
}

const SYNTAX: &str = "must be `*`, or tags in double quotes as `ETag` gives them";

impl Precondition {
    /// From the values of the two headers.
    pub fn new(if_match: Option<&str>, if_none_match: Option<&str>) -> Self {
        Self {
            if_match: if_match.map(Tags::parse),
            if_none_match: if_none_match.map(Tags::parse),
        }
    }

    pub fn is_none(&self) -> bool {
        self.if_match.is_none() && self.if_none_match.is_none()
    }

    /// `current` is the resource's tag, if it exists. Call it under the lock or the compare-and-set
    /// of the write.
    pub fn check(&self, what: &str, name: &str, current: Option<String>) -> Result<()> {
        let current = current.as_deref();
        let failed = |why: String| {
            let detail = format!("the {what} {} {why}", quote(name));
            Err(Error::new(ErrorKind::PreconditionFailed, detail))
        };
        match (&self.if_match, &self.if_none_match) {
            (Some(Tags::Malformed), _) => failed(format!("was not changed: `If-Match` {SYNTAX}")),
            // The RFC would let the write through, which is what its sender meant to prevent.
            (_, Some(Tags::Malformed)) => Err(Error::new(
                ErrorKind::Malformed,
                format!("`If-None-Match` {SYNTAX}"),
            )),
            (Some(_), _) if current.is_none() => {
                failed("does not exist any more, so nothing was stored".into())
            }
            (Some(wanted), _) if !wanted.include(current) => failed(
                "has changed since it was read, so nothing was stored; read it again, and repeat \
                 the change"
                    .into(),
            ),
            (_, Some(unwanted)) if unwanted.include(current) => {
                failed("exists already, so nothing was stored".into())
            }
            _ => Ok(()),
        }
    }
}

impl Tags {
    fn parse(text: &str) -> Self {
        match text.trim() {
            "*" => Self::Any,
            list => parse_list(list).map_or(Self::Malformed, |tags| Self::OneOf(tags.into())),
        }
    }

    fn include(&self, current: Option<&str>) -> bool {
        current.is_some_and(|current| match self {
            Self::Any => true,
            Self::OneOf(tags) => tags.iter().any(|tag| tag == current),
            Self::Malformed => false,
        })
    }
}

/// A weak tag counts as the strong one: the host gives out none, so it comes from a proxy that has
/// compressed the answer.
fn parse_list(mut rest: &str) -> Option<Vec<String>> {
    let mut tags = Vec::new();
    loop {
        rest = rest.trim_start_matches([' ', '\t', ',']);
        if rest.is_empty() {
            return (!tags.is_empty()).then_some(tags);
        }
        let quoted = rest.strip_prefix("W/").unwrap_or(rest);
        let (opaque, after) = quoted.strip_prefix('"')?.split_once('"')?;
        tags.push(format!("\"{opaque}\""));
        rest = after.trim_start_matches([' ', '\t']);
        if !rest.is_empty() && !rest.starts_with(',') {
            return None;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_may_have_weak_tags_commas_within_tags_and_empty_elements() {
        let tags = [r#""a""#, r#""b,c""#, r#""""#].map(String::from);
        assert_eq!(
            Tags::parse(", W/\"a\" ,,\t\"b,c\",\"\","),
            Tags::OneOf(tags.into())
        );
    }

    #[test]
    fn anything_else_is_malformed() {
        for text in [
            "",
            ",",
            "a",
            "\"a",
            "\"a\"b",
            "\"a\" \"b\"",
            "*, \"a\"",
            "w/\"a\"",
            "W/*",
        ] {
            assert_eq!(Tags::parse(text), Tags::Malformed, "{text}");
        }
    }
}
