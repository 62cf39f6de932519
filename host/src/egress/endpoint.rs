//! A configured URL with its headers, and how values are put into them. No value can change where it leads.

use std::collections::BTreeMap;

use reqwest::{
    Method, Request,
    header::{AUTHORIZATION, HeaderName, HeaderValue},
};
use secrecy::ExposeSecret;
use stateward_rules::{Cause, EffectId, Reason, json::Tree, name::quote};
use url::Url;

use super::OAuth;
use crate::{
    template::{Hole, Part, Template, escape_for_url},
    vault::{Keyring, SecretUse},
};

/// Headers that say where a request goes or where it ends.
const RESERVED_HEADERS: [&str; 5] = ["host", "content-length", "transfer-encoding", "connection", "upgrade"];

#[derive(Clone, Debug)]
pub struct Endpoint {
    url: Template,
    headers: Vec<(HeaderName, Template)>,
    /// The URL's scheme, host and port, which no placeholder is part of.
    pub base: Url,
    oauth: Option<OAuth>,
}

/// The values for one request.
#[derive(Clone, Copy)]
pub struct Filling<'a> {
    pub tenant: &'a str,
    pub workflow: &'a str,
    pub key: &'a str,
    pub effect: Option<(&'a EffectId, &'a Tree)>,
}

/// Why a request could not be made.
#[derive(Debug)]
pub(crate) enum Unfilled {
    /// A value is missing or unfit, and will stay so.
    Invalid(String),
    /// A secret cannot be had now.
    Unavailable(Reason),
    /// The token endpoint turned the credentials down.
    Unauthorized(Reason),
}

impl Endpoint {
    /// `words` are the placeholders that have values here.
    pub fn new(url: Template, headers: BTreeMap<String, Template>, words: &[&str]) -> Result<Self, String> {
        url.only("url", words)?;
        let base = base_of(&url)?;
        let header = |(name, value): (String, Template)| {
            value.only("headers", words)?;
            let parsed = header_name(&name)?;
            let literal = value.render(|_, _| Ok::<_, String>(String::new()))?;
            HeaderValue::from_bytes(literal.as_bytes())
                .map_err(|_| format!("the header {} holds a line break or a control character", quote(&name)))?;
            Ok((parsed, value))
        };
        Ok(Self { url, headers: headers.into_iter().map(header).collect::<Result<_, String>>()?, base, oauth: None })
    }

    /// The same endpoint, with a bearer token from `oauth` on each request.
    pub fn with_oauth(self, oauth: Option<OAuth>) -> Result<Self, String> {
        oauth.iter().try_for_each(|oauth| oauth.check().map(drop))?;
        if oauth.is_some() && self.headers.iter().any(|(name, _)| name == AUTHORIZATION) {
            return Err("`oauth` sets the `Authorization` header; leave one of the two out".into());
        }
        Ok(Self { oauth, ..self })
    }

    pub fn oauth(&self) -> Option<&OAuth> {
        self.oauth.as_ref()
    }

    pub fn origin(&self) -> String {
        self.base.origin().ascii_serialization()
    }

    pub fn secrets(&self) -> Vec<SecretUse> {
        let holes = self.url.holes().chain(self.headers.iter().flat_map(|(_, value)| value.holes()));
        let named = holes.filter_map(|hole| if let Hole::Secret(name) = hole { Some(self.secret(name)) } else { None });
        named.chain(self.oauth.iter().flat_map(|oauth| oauth.secrets(&self.origin()))).collect()
    }

    pub fn secret(&self, name: &str) -> SecretUse {
        SecretUse { name: name.to_owned(), origin: self.origin() }
    }

    /// A request with its credentials. Send it with the same `keyring`.
    pub async fn request(
        &self,
        method: Method,
        filling: Filling<'_>,
        keyring: &mut Keyring<'_>,
    ) -> Result<Request, Unfilled> {
        let mut request = self.fill(method, filling, keyring)?;
        if let Some(oauth) = &self.oauth {
            let token = keyring.access_token(oauth, &self.origin()).await?;
            let unfit = |_| {
                Unfilled::Unavailable(Cause::NotConfigured.because("the OAuth access token cannot stand in a header"))
            };
            request
                .headers_mut()
                .insert(AUTHORIZATION, HeaderValue::try_from(format!("Bearer {token}")).map_err(unfit)?);
        }
        Ok(request)
    }

    /// A request with its placeholders filled, which asks nobody for anything.
    pub fn fill(&self, method: Method, filling: Filling<'_>, keyring: &mut Keyring<'_>) -> Result<Request, Unfilled> {
        let mut value = |hole: &Hole| match hole {
            Hole::Secret(name) => {
                Ok(keyring.open(&self.secret(name)).map_err(Unfilled::Unavailable)?.expose_secret().to_owned())
            }
            _ => filling.value(hole),
        };
        let url = self.url.render(|hole, before| match value(hole)? {
            // However they are escaped, these would name the folder or its parent.
            dots if !before.contains('?') && matches!(dots.as_str(), "" | "." | "..") => {
                Err(Unfilled::Invalid(format!("{hole} is {}, which cannot stand in a URL's path", quote(&dots))))
            }
            text => Ok(escape_for_url(&text)),
        })?;
        let url = Url::parse(&url).map_err(|error| Unfilled::Invalid(format!("the URL cannot be used: {error}")))?;
        let mut request = Request::new(method, url);
        for (name, template) in &self.headers {
            let text = template.render(|hole, _| match value(hole)? {
                text if HeaderValue::from_bytes(text.as_bytes()).is_ok() => Ok(text),
                _ => Err(unfit_for_header(hole)),
            })?;
            request.headers_mut().insert(
                name,
                HeaderValue::from_bytes(text.as_bytes()).map_err(|error| Unfilled::Invalid(error.to_string()))?,
            );
        }
        Ok(request)
    }
}

/// The name of a header that a configuration may set.
pub fn header_name(name: &str) -> Result<HeaderName, String> {
    let parsed = HeaderName::try_from(name).map_err(|_| format!("{} is not a header's name", quote(name)))?;
    if RESERVED_HEADERS.contains(&parsed.as_str()) {
        return Err(format!("the header {} is set by the host; leave it out", quote(name)));
    }
    Ok(parsed)
}

fn unfit_for_header(hole: &Hole) -> Unfilled {
    let detail = format!("{hole} holds a line break or a control character, which cannot stand in a header");
    if matches!(hole, Hole::Secret(_)) {
        Unfilled::Unavailable(Cause::NotConfigured.because(detail))
    } else {
        Unfilled::Invalid(detail)
    }
}

fn base_of(url: &Template) -> Result<Url, String> {
    let [Part::Text(start), rest @ ..] = url.parts() else { return Err("the URL is empty".into()) };
    let after_scheme = ["http://", "https://"]
        .iter()
        .find_map(|scheme| start.get(..scheme.len())?.eq_ignore_ascii_case(scheme).then(|| &start[scheme.len()..]));
    let after_scheme = after_scheme.ok_or("the URL must begin with http:// or https://")?;
    if !rest.is_empty() && !after_scheme.trim_start_matches(['/', '\\']).contains(['/', '?']) {
        return Err("a placeholder may stand in the URL's path or query, not in its host or port".into());
    }
    let base = Url::parse(start).map_err(|error| format!("the URL cannot be used: {error}"))?;
    if !base.username().is_empty() || base.password().is_some() {
        return Err("the URL holds credentials; put them in a secret, and use it in an `Authorization` header".into());
    }
    Ok(base)
}

impl Filling<'_> {
    /// The value for any hole but a secret.
    pub fn value(&self, hole: &Hole) -> Result<String, Unfilled> {
        let value = match (hole, self.effect) {
            (Hole::Tenant, _) => self.tenant,
            (Hole::Workflow, _) => self.workflow,
            (Hole::Key, _) => self.key,
            (Hole::Effect, Some((id, _))) => &id.0,
            (Hole::Payload(pointer), Some((_, payload))) => {
                let missing =
                    || Unfilled::Invalid(format!("the payload has no string, number or boolean at {}", quote(pointer)));
                payload.at(pointer).and_then(Tree::scalar).ok_or_else(missing)?
            }
            _ => return Err(Unfilled::Invalid(format!("{hole} has no value here"))),
        };
        Ok(value.to_owned())
    }
}

impl Unfilled {
    /// As a reason to wait, with `cause` if it has none of its own.
    pub fn into_reason(self, cause: Cause) -> Reason {
        match self {
            Self::Invalid(detail) => cause.because(detail),
            Self::Unavailable(reason) | Self::Unauthorized(reason) => reason,
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::seeded::{self, text};

    proptest! {
        #![proptest_config(seeded::config())]

        #[test]
        fn no_value_changes_the_origin(host in "(shop\\.example(:81)?/?)?", before in text(), value in text()) {
            let url = Template::parse(&format!("https://{host}{before}{{key}}"));
            if let Ok(endpoint) = url.and_then(|url| Endpoint::new(url, BTreeMap::new(), &["key"])) {
                let filled = endpoint.url.render(|_, _| Ok::<_, String>(escape_for_url(&value))).unwrap();
                prop_assert_eq!(Url::parse(&filled).unwrap().origin(), endpoint.base.origin());
            }
        }
    }
}
