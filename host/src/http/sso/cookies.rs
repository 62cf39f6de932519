//! The host's cookies, which no script can read and which only its public URL gets.

use axum::http::{HeaderMap, HeaderValue, header::COOKIE};
use cookie::{Cookie, SameSite, time::Duration};
use stateward_rules::Span;
use url::Url;

pub const SESSION: &str = "session";

/// One request's cookies, by their names without the host's prefix.
pub struct Cookies<'a> {
    /// The host's public URL.
    pub base: &'a Url,
    pub request: &'a HeaderMap,
}

impl Cookies<'_> {
    /// In the browser's order, which is oldest first.
    pub fn all(&self) -> Vec<(String, String)> {
        let lines = self.request.get_all(COOKIE).into_iter();
        let lines = lines.map(|line| String::from_utf8_lossy(line.as_bytes()));
        let own = |cookie: Cookie<'_>| {
            let name = cookie.name().strip_prefix(self.prefix())?;
            Some((name.to_owned(), cookie.value().to_owned()))
        };
        let cookies = lines.flat_map(Cookie::split_parse).flatten();
        cookies.filter_map(own).collect()
    }

    pub fn get(&self, name: &str) -> Option<String> {
        let found = self.all().into_iter().find(|(own, _)| own == name);
        found.map(|(_, value)| value)
    }

    /// A value for `Set-Cookie`. `Lax`, since people arrive from the provider and from their mail.
    pub fn set(&self, name: &str, value: &str, lifetime: Span) -> HeaderValue {
        let cookie = Cookie::build((format!("{}{name}", self.prefix()), value))
            .path(self.base.path())
            .http_only(true)
            .same_site(SameSite::Lax)
            .secure(self.is_secure())
            .max_age(Duration::seconds(lifetime.millis().div_ceil(1000) as i64));
        let mut header = HeaderValue::try_from(cookie.to_string())
            .expect("names, base64 and the paths of URLs are ASCII");
        header.set_sensitive(true);
        header
    }

    pub fn clear(&self, name: &str) -> HeaderValue {
        self.set(name, "", Span::ZERO)
    }

    fn is_secure(&self) -> bool {
        self.base.scheme() == "https"
    }

    /// A browser lets no sibling domain set a `__Host-` cookie, and no plain HTTP a `__Secure-` one.
    fn prefix(&self) -> &'static str {
        match (self.is_secure(), self.base.path()) {
            (true, "/") => "__Host-stateward-",
            (true, _) => "__Secure-stateward-",
            (false, _) => "stateward-",
        }
    }
}
