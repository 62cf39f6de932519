//! Text with placeholders, such as `/orders/{payload:/order}`. A value fills one placeholder and is
//! never read as a template.

use std::fmt;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Deserializer};
use stateward_rules::{
    json,
    name::{self, quote},
};
use url::Url;

#[derive(Clone, Debug, PartialEq)]
pub enum Placeholder {
    Tenant,
    Workflow,
    Key,
    /// `{key:path}`: the key, with its slashes kept in a URL.
    KeyPath,
    Effect,
    Payload(String),
    Secret(String),
    Body(String),
    Query(String),
    Header(String),
}

/// A [`Placeholder`] without what follows its colon.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PlaceholderKind {
    Tenant,
    Workflow,
    Key,
    Effect,
    Payload,
    Secret,
    Body,
    Query,
    Header,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Part {
    Text(String),
    Placeholder(Placeholder),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Template(Vec<Part>);

impl PlaceholderKind {
    const ALL: [Self; 9] = [
        Self::Tenant,
        Self::Workflow,
        Self::Key,
        Self::Effect,
        Self::Payload,
        Self::Secret,
        Self::Body,
        Self::Query,
        Self::Header,
    ];

    fn as_str(self) -> &'static str {
        match self {
            Self::Tenant => "tenant",
            Self::Workflow => "workflow",
            Self::Key => "key",
            Self::Effect => "effect",
            Self::Payload => "payload",
            Self::Secret => "secret",
            Self::Body => "body",
            Self::Query => "query",
            Self::Header => "header",
        }
    }

    fn parse(word: &str) -> Result<Self, String> {
        let unknown = || {
            format!(
                "there is no placeholder {}; {} (a member is named like `{{payload:/order}}`, or in \
                 a hook `{{body:/order}}`; write `{{{{` for a brace)",
                quote(word),
                name::suggest(word, Self::ALL.map(Self::as_str))
            )
        };
        Self::ALL
            .into_iter()
            .find(|kind| kind.as_str() == word)
            .ok_or_else(unknown)
    }
}

impl Placeholder {
    fn parse(inside: &str) -> Result<Self, String> {
        let pointer = |pointer: &str| json::check_pointer(pointer).map(|()| pointer.to_owned());
        let (word, argument) = inside
            .split_once(':')
            .map_or((inside, None), |(word, argument)| (word, Some(argument)));
        match (PlaceholderKind::parse(word)?, argument) {
            (PlaceholderKind::Tenant, None) => Ok(Self::Tenant),
            (PlaceholderKind::Workflow, None) => Ok(Self::Workflow),
            (PlaceholderKind::Key, None) => Ok(Self::Key),
            (PlaceholderKind::Key, Some("path")) => Ok(Self::KeyPath),
            (PlaceholderKind::Key, Some(_)) => {
                Err("write `{key}`, or `{key:path}` to keep the key's slashes in a URL".into())
            }
            (PlaceholderKind::Effect, None) => Ok(Self::Effect),
            (PlaceholderKind::Payload, Some(at)) => pointer(at).map(Self::Payload),
            (PlaceholderKind::Body, Some(at)) => pointer(at).map(Self::Body),
            (PlaceholderKind::Secret, Some(secret)) => {
                name::check("secret", secret).map(|()| Self::Secret(secret.to_owned()))
            }
            (PlaceholderKind::Query, Some(parameter)) => Ok(Self::Query(parameter.to_owned())),
            (PlaceholderKind::Header, Some(header)) => {
                Ok(Self::Header(header.to_ascii_lowercase()))
            }
            (_, None) => Err(format!("`{{{word}}}` must say which, after a colon")),
            (_, Some(_)) => Err(format!("`{{{word}}}` takes nothing after a colon")),
        }
    }

    fn spelling(&self) -> (PlaceholderKind, Option<&str>) {
        match self {
            Self::Tenant => (PlaceholderKind::Tenant, None),
            Self::Workflow => (PlaceholderKind::Workflow, None),
            Self::Key => (PlaceholderKind::Key, None),
            Self::KeyPath => (PlaceholderKind::Key, Some("path")),
            Self::Effect => (PlaceholderKind::Effect, None),
            Self::Payload(pointer) => (PlaceholderKind::Payload, Some(pointer)),
            Self::Secret(name) => (PlaceholderKind::Secret, Some(name)),
            Self::Body(pointer) => (PlaceholderKind::Body, Some(pointer)),
            Self::Query(name) => (PlaceholderKind::Query, Some(name)),
            Self::Header(name) => (PlaceholderKind::Header, Some(name)),
        }
    }
}

impl fmt::Display for Placeholder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (kind, argument) = self.spelling();
        let word = kind.as_str();
        match argument {
            None => write!(f, "{{{word}}}"),
            Some(argument) => write!(f, "{{{word}:{argument}}}"),
        }
    }
}

impl Template {
    /// `{{` and `}}` stand for braces.
    pub fn parse(source: &str) -> Result<Self, String> {
        let mut parts = Vec::new();
        let mut text = String::new();
        let mut rest = source;
        while let Some(brace) = rest.find(['{', '}']) {
            text.push_str(&rest[..brace]);
            rest = &rest[brace..];
            if rest.starts_with("{{") || rest.starts_with("}}") {
                text.push_str(&rest[..1]);
                rest = &rest[2..];
                continue;
            }
            let placeholder = rest.strip_prefix('{').and_then(|open| open.split_once('}'));
            let (inside, after) = placeholder
                .ok_or("a brace has no partner; write `{{` or `}}` for a brace of its own")?;
            parts.extend([
                Part::Text(std::mem::take(&mut text)),
                Part::Placeholder(Placeholder::parse(inside)?),
            ]);
            rest = after;
        }
        parts.push(Part::Text(text + rest));
        Ok(Self(parts))
    }

    pub fn constant(text: &str) -> Self {
        Self(vec![Part::Text(text.to_owned())])
    }

    /// Text and placeholders by turns, beginning and ending with text.
    pub fn parts(&self) -> &[Part] {
        &self.0
    }

    pub fn placeholders(&self) -> impl Iterator<Item = &Placeholder> {
        self.0.iter().filter_map(|part| {
            if let Part::Placeholder(placeholder) = part {
                Some(placeholder)
            } else {
                None
            }
        })
    }

    /// Refuses any placeholder whose kind is not in `allowed`. `place` says where the template
    /// stands.
    pub fn only(&self, place: &str, allowed: &[PlaceholderKind]) -> Result<(), String> {
        match self
            .placeholders()
            .find(|placeholder| !allowed.contains(&placeholder.spelling().0))
        {
            Some(placeholder) => Err(format!(
                "{} has no value in `{place}`, which can use {}",
                quote(&placeholder.to_string()),
                name::list(allowed.iter().map(|kind| kind.as_str()))
            )),
            None => Ok(()),
        }
    }

    /// Fills each placeholder with what `fill` gives for it. `fill` also sees the text before the
    /// placeholder.
    pub fn render<E>(
        &self,
        mut fill: impl FnMut(&Placeholder, &str) -> Result<String, E>,
    ) -> Result<String, E> {
        self.0
            .iter()
            .try_fold(String::new(), |rendered, part| match part {
                Part::Text(text) => Ok(rendered + text),
                Part::Placeholder(placeholder) => {
                    fill(placeholder, &rendered).map(|value| rendered + &value)
                }
            })
    }
}

impl<'de> Deserialize<'de> for Template {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::parse(&String::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}

/// Leaves only the characters that mean nothing anywhere in a URL.
pub fn escape_for_url(value: &str) -> String {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
        .remove(b'-')
        .remove(b'.')
        .remove(b'_')
        .remove(b'~');
    utf8_percent_encode(value, ESCAPED).to_string()
}

/// The scheme, host and port of a URL, in which no placeholder may stand.
pub fn base_of(url: &Template) -> Result<Url, String> {
    let [Part::Text(start), rest @ ..] = url.parts() else {
        return Err("the URL is empty".into());
    };
    let after_scheme = ["http://", "https://"].iter().find_map(|scheme| {
        start
            .get(..scheme.len())?
            .eq_ignore_ascii_case(scheme)
            .then(|| &start[scheme.len()..])
    });
    let after_scheme = after_scheme.ok_or("the URL must begin with http:// or https://")?;
    if !rest.is_empty()
        && !after_scheme
            .trim_start_matches(['/', '\\'])
            .contains(['/', '?'])
    {
        return Err(
            "a placeholder may stand in the URL's path or query, not in its host or port".into(),
        );
    }
    let base = Url::parse(start).map_err(|error| format!("the URL cannot be used: {error}"))?;
    if !base.username().is_empty() || base.password().is_some() {
        return Err(
            "the URL holds credentials; put them in a secret, and use it in an `Authorization` \
             header"
                .into(),
        );
    }
    Ok(base)
}

#[cfg(test)]
mod tests {
    use percent_encoding::percent_decode_str;
    use proptest::{collection::vec, prelude::*};

    use super::*;
    use crate::seeded::{self, text};

    fn literal(text: &str) -> String {
        text.replace('{', "{{").replace('}', "}}")
    }

    proptest! {
        #![proptest_config(seeded::config())]

        #[test]
        fn any_text_is_refused_or_reads_back_as_written(source in text()) {
            if let Ok(template) = Template::parse(&source) {
                let write = |part: &Part| match part {
                    Part::Text(text) => literal(text),
                    Part::Placeholder(placeholder) => placeholder.to_string(),
                };
                prop_assert_eq!(template.parts().iter().map(write).collect::<String>(), source);
            }
        }

        #[test]
        fn values_fill_their_placeholders_and_are_never_read_as_templates(
            pairs in vec((text(), text()), 0..4),
        ) {
            let source: String = pairs.iter().map(|(text, _)| literal(text) + "{key}").collect();
            let mut values = pairs.iter().map(|(_, value)| value.clone());
            let template = Template::parse(&source).unwrap();
            let rendered = template.render(|_, _| values.next().ok_or("a placeholder too many"));
            let expected = pairs.iter().map(|(text, value)| format!("{text}{value}")).collect();
            prop_assert_eq!(rendered, Ok(expected));
        }

        #[test]
        fn escaped_value_stays_one_segment_and_one_parameter(value in text()) {
            let escaped = escape_for_url(&value);
            let url = format!("https://shop.example/a{escaped}/b?q={escaped}&r=1");
            let url = Url::parse(&url).unwrap();
            let decode = |segment| percent_decode_str(segment).decode_utf8().unwrap().into_owned();
            let segments = Vec::from_iter(url.path_segments().unwrap().map(decode));
            prop_assert_eq!(segments, [format!("a{value}"), "b".into()]);
            let query = Vec::from_iter(url.query_pairs().into_owned());
            prop_assert_eq!(query, [("q".into(), value), ("r".into(), "1".into())]);
        }
    }
}
