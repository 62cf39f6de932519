//! A configured URL with its headers, and how values are put into them. No value can change where
//! it leads.

use std::collections::BTreeMap;

use base64::{Engine as _, prelude::BASE64_STANDARD};
use reqwest::{
    Method, Request,
    header::{AUTHORIZATION, CACHE_CONTROL, HeaderName, HeaderValue},
};
use secrecy::ExposeSecret;
use serde::Deserialize;
use stateward_rules::{
    Cause, EffectId,
    json::Tree,
    name::{self, quote},
};
use url::Url;

use crate::{
    keyring::Keyring,
    oauth::OAuth,
    secret_use::SecretUse,
    secrets::RequestError,
    template::{Placeholder, PlaceholderKind, Template, base_of, escape_for_url},
};

/// Headers that say where a request goes or where it ends.
const RESERVED_HEADERS: [&str; 5] = [
    "host",
    "content-length",
    "transfer-encoding",
    "connection",
    "upgrade",
];

#[derive(Clone, Debug)]
pub struct Endpoint {
    url: Template,
    headers: Vec<(HeaderName, Template)>,
    /// The URL's scheme, host and port, which no placeholder is part of.
    pub base: Url,
    oauth: Option<OAuth>,
    basic: Option<Basic>,
}

/// The setting `basic`: HTTP Basic authentication.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Basic {
    /// It may hold a secret, for a provider that takes its API key here.
    pub username: Template,
    /// The name of a secret. Without one the password is empty.
    pub password: Option<String>,
}

impl Basic {
    fn check(&self) -> Result<(), String> {
        let allowed = [
            PlaceholderKind::Secret,
            PlaceholderKind::Tenant,
            PlaceholderKind::Workflow,
        ];
        self.username.only("basic.username", &allowed)?;
        let literal = self
            .username
            .render(|_, _| Ok::<_, String>(String::new()))?;
        if literal.contains(|letter: char| letter == ':' || letter.is_control()) {
            return Err("`basic.username` cannot hold a colon or a control character".into());
        }
        match &self.password {
            // The error does not quote it, since it may be the password itself.
            Some(secret) if name::check("secret", secret).is_err() => {
                Err("`basic.password` takes the name of a secret, without braces".into())
            }
            None if !self.has_secret_username() => Err(
                "`basic` needs the name of a secret as its `password`, or a `username` such as \
                 `{secret:key}`"
                    .into(),
            ),
            _ => Ok(()),
        }
    }

    fn has_secret_username(&self) -> bool {
        self.username
            .placeholders()
            .any(|placeholder| matches!(placeholder, Placeholder::Secret(_)))
    }
}

/// The values for one request.
#[derive(Clone, Copy)]
pub struct TemplateValues<'a> {
    pub tenant: &'a str,
    pub workflow: &'a str,
    pub key: &'a str,
    pub effect: Option<(&'a EffectId, &'a Tree)>,
}

impl Endpoint {
    /// `allowed` are the placeholders that have values here.
    pub fn new(
        url: Template,
        headers: BTreeMap<String, Template>,
        allowed: &[PlaceholderKind],
    ) -> Result<Self, String> {
        url.only("url", allowed)?;
        let base = base_of(&url)?;
        let header = |(name, value): (String, Template)| {
            value.only("headers", allowed)?;
            let parsed = header_name(&name)?;
            let literal = value.render(|_, _| Ok::<_, String>(String::new()))?;
            HeaderValue::from_bytes(literal.as_bytes()).map_err(|_| {
                format!(
                    "the header {} holds a line break or a control character",
                    quote(&name)
                )
            })?;
            Ok((parsed, value))
        };
        Ok(Self {
            url,
            headers: headers
                .into_iter()
                .map(header)
                .collect::<Result<_, String>>()?,
            base,
            oauth: None,
            basic: None,
        })
    }

    /// The same endpoint, with a bearer token from `oauth` on each request.
    pub fn with_oauth(self, oauth: Option<OAuth>) -> Result<Self, String> {
        oauth.iter().try_for_each(|oauth| oauth.check().map(drop))?;
        Self { oauth, ..self }.with_one_authorization()
    }

    /// The same endpoint, with a user name and a password on each request.
    pub fn with_basic(self, basic: Option<Basic>) -> Result<Self, String> {
        basic.iter().try_for_each(Basic::check)?;
        Self { basic, ..self }.with_one_authorization()
    }

    fn with_one_authorization(self) -> Result<Self, String> {
        let has_header = self.headers.iter().any(|(name, _)| name == AUTHORIZATION);
        let conflict = match (self.oauth.is_some(), self.basic.is_some(), has_header) {
            (true, true, _) => "`oauth` and `basic` both set",
            (true, _, true) => "`oauth` sets",
            (_, true, true) => "`basic` sets",
            _ => return Ok(self),
        };
        Err(format!(
            "{conflict} the `Authorization` header; leave one of the two out"
        ))
    }

    pub fn basic(&self) -> Option<&Basic> {
        self.basic.as_ref()
    }

    pub fn oauth(&self) -> Option<&OAuth> {
        self.oauth.as_ref()
    }

    pub fn origin(&self) -> String {
        self.base.origin().ascii_serialization()
    }

    pub fn secrets(&self) -> Vec<SecretUse> {
        let placeholders = [&self.url]
            .into_iter()
            .chain(self.headers.iter().map(|(_, value)| value))
            .chain(self.basic.iter().map(|basic| &basic.username))
            .flat_map(Template::placeholders);
        let password = self.basic.iter().flat_map(|basic| &basic.password);
        let named = placeholders.filter_map(|placeholder| {
            if let Placeholder::Secret(name) = placeholder {
                Some(self.secret(name))
            } else {
                None
            }
        });
        named
            .chain(password.map(|name| self.secret(name)))
            .chain(
                self.oauth
                    .iter()
                    .flat_map(|oauth| oauth.secrets(&self.origin())),
            )
            .collect()
    }

    pub fn secret(&self, name: &str) -> SecretUse {
        SecretUse {
            name: name.to_owned(),
            origin: self.origin(),
        }
    }

    /// A request with its credentials. Send it with the same `keyring`.
    pub async fn request(
        &self,
        method: Method,
        values: TemplateValues<'_>,
        keyring: &mut Keyring<'_>,
    ) -> Result<Request, RequestError> {
        let mut request = self.fill(method, values, keyring)?;
        if let Some(oauth) = &self.oauth {
            let token = keyring.access_token(oauth, &self.origin()).await?;
            let unfit = |_| {
                RequestError::Unavailable(
                    Cause::NotConfigured.because("the OAuth access token cannot stand in a header"),
                )
            };
            request.headers_mut().insert(
                AUTHORIZATION,
                HeaderValue::try_from(format!("Bearer {token}")).map_err(unfit)?,
            );
        }
        Ok(request)
    }

    /// A `GET` of this endpoint, or of a later `page` of it, that no cache on the way may answer.
    pub async fn read_request(
        &self,
        page: Option<Url>,
        values: TemplateValues<'_>,
        keyring: &mut Keyring<'_>,
    ) -> Result<Request, RequestError> {
        let mut request = self.request(Method::GET, values, keyring).await?;
        request
            .headers_mut()
            .entry(CACHE_CONTROL)
            .or_insert(HeaderValue::from_static("no-cache"));
        if let Some(url) = page {
            *request.url_mut() = url;
        }
        Ok(request)
    }

    /// A request with its placeholders filled, which asks nobody for anything.
    pub fn fill(
        &self,
        method: Method,
        values: TemplateValues<'_>,
        keyring: &mut Keyring<'_>,
    ) -> Result<Request, RequestError> {
        let mut value = |placeholder: &Placeholder| self.value(placeholder, values, keyring);
        let url = self
            .url
            .render(|placeholder, before| for_url(placeholder, &value(placeholder)?, before))?;
        let url = Url::parse(&url)
            .map_err(|error| RequestError::Invalid(format!("the URL cannot be used: {error}")))?;
        let mut request = Request::new(method, url);
        for (name, template) in &self.headers {
            let text = template.render(|placeholder, _| match value(placeholder)? {
                text if HeaderValue::from_bytes(text.as_bytes()).is_ok() => Ok(text),
                _ => Err(unfit_for_header(placeholder)),
            })?;
            request.headers_mut().insert(
                name,
                HeaderValue::from_bytes(text.as_bytes())
                    .map_err(|error| RequestError::Invalid(error.to_string()))?,
            );
        }
        if let Some(basic) = &self.basic {
            let credentials = self.basic_credentials(basic, values, keyring)?;
            request.headers_mut().insert(AUTHORIZATION, credentials);
        }
        Ok(request)
    }

    fn value(
        &self,
        placeholder: &Placeholder,
        values: TemplateValues<'_>,
        keyring: &mut Keyring<'_>,
    ) -> Result<String, RequestError> {
        let Placeholder::Secret(name) = placeholder else {
            return values.value(placeholder);
        };
        let secret = keyring
            .open(&self.secret(name))
            .map_err(RequestError::Unavailable)?;
        Ok(secret.expose_secret().to_owned())
    }

    fn basic_credentials(
        &self,
        basic: &Basic,
        values: TemplateValues<'_>,
        keyring: &mut Keyring<'_>,
    ) -> Result<HeaderValue, RequestError> {
        let username = basic
            .username
            .render(|placeholder, _| self.value(placeholder, values, keyring))?;
        let open = |name: &String| match basic.has_secret_username() {
            true => keyring.open_possible_filler(&self.secret(name)),
            false => keyring.open(&self.secret(name)),
        };
        let password = basic.password.as_ref().map(open).transpose();
        let password = password.map_err(RequestError::Unavailable)?;
        let password = password.as_ref().map_or("", ExposeSecret::expose_secret);
        let encoded = BASE64_STANDARD.encode(format!("{username}:{password}"));
        keyring.scrubber.learn_whole(&encoded);
        keyring.scrubber.learn_whole(encoded.trim_end_matches('='));
        HeaderValue::try_from(format!("Basic {encoded}"))
            .map_err(|error| RequestError::Invalid(error.to_string()))
    }
}

/// The name of a header that a configuration may set.
pub fn header_name(name: &str) -> Result<HeaderName, String> {
    let parsed = HeaderName::try_from(name)
        .map_err(|_| format!("{} is not a header's name", quote(name)))?;
    if RESERVED_HEADERS.contains(&parsed.as_str()) {
        return Err(format!(
            "the header {} is set by the host; leave it out",
            quote(name)
        ));
    }
    Ok(parsed)
}

/// A placeholder's value as it stands in a URL, after the text `before`.
fn for_url(placeholder: &Placeholder, value: &str, before: &str) -> Result<String, RequestError> {
    let segments = match placeholder {
        Placeholder::KeyPath => value.split('/').collect(),
        _ => vec![value],
    };
    // However they are escaped, these would name the folder or its parent.
    let is_dots = |segment: &&str| matches!(*segment, "" | "." | "..");
    if !before.contains('?') && segments.iter().any(is_dots) {
        return Err(RequestError::Invalid(format!(
            "{placeholder} is {}, which cannot stand in a URL's path",
            quote(value)
        )));
    }
    Ok(Vec::from_iter(segments.into_iter().map(escape_for_url)).join("/"))
}

fn unfit_for_header(placeholder: &Placeholder) -> RequestError {
    let detail = format!(
        "{placeholder} holds a line break or a control character, which cannot stand in a header"
    );
    if matches!(placeholder, Placeholder::Secret(_)) {
        RequestError::Unavailable(Cause::NotConfigured.because(detail))
    } else {
        RequestError::Invalid(detail)
    }
}

impl TemplateValues<'_> {
    /// The value for any placeholder but a secret.
    pub fn value(&self, placeholder: &Placeholder) -> Result<String, RequestError> {
        let value = match (placeholder, self.effect) {
            (Placeholder::Tenant, _) => self.tenant,
            (Placeholder::Workflow, _) => self.workflow,
            (Placeholder::Key | Placeholder::KeyPath, _) => self.key,
            (Placeholder::Effect, Some((id, _))) => &id.0,
            (Placeholder::Payload(pointer), Some((_, payload))) => {
                let missing = || {
                    RequestError::Invalid(format!(
                        "the payload has no string, number or boolean at {}",
                        quote(pointer)
                    ))
                };
                payload
                    .at(pointer)
                    .and_then(Tree::scalar)
                    .ok_or_else(missing)?
            }
            _ => {
                return Err(RequestError::Invalid(format!(
                    "{placeholder} has no value here"
                )));
            }
        };
        Ok(value.to_owned())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::seeded::{self, text};

    #[test]
    fn a_key_as_a_path_cannot_leave_its_folder() {
        for key in ["..", "a/../../b", "a/./b", "/a", "a//b", "a/"] {
            assert!(for_url(&Placeholder::KeyPath, key, "/repos/").is_err());
        }
        let escaped = for_url(&Placeholder::KeyPath, r"%2e%2e/..\a?b#c", "/repos/");
        assert_eq!(escaped.ok().unwrap(), "%252e%252e/..%5Ca%3Fb%23c");
    }

    proptest! {
        #![proptest_config(seeded::config())]

        #[test]
        fn no_value_changes_the_origin(
            host in "(shop\\.example(:81)?/?)?",
            before in text(),
            value in text(),
        ) {
            let url = Template::parse(&format!("https://{host}{before}{{key}}"));
            let allowed = [PlaceholderKind::Key];
            let endpoint = url.and_then(|url| Endpoint::new(url, BTreeMap::new(), &allowed));
            if let Ok(endpoint) = endpoint {
                let escaped = escape_for_url(&value);
                let filled = endpoint.url.render(|_, _| Ok::<_, String>(escaped.clone())).unwrap();
                prop_assert_eq!(Url::parse(&filled).unwrap().origin(), endpoint.base.origin());
            }
        }
    }
}
