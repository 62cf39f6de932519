//! Where the host is, which tenant is meant, and which token speaks for the user.

use std::{env, fs, io::ErrorKind, path::PathBuf};

use clap::Args;
use reqwest::{Certificate, header::HeaderValue};
use stateward_rules::name::quote;
use url::{Host, Url};

use crate::failure::{Exit, Failure, Result};

/// Where a host listens and keeps its files, unless it is told otherwise.
pub const ADDRESS: &str = "127.0.0.1:7070";
pub const DATA_DIR: &str = "stateward-data";

/// Where a token is looked for, in this order.
pub const TOKEN: &str = "STATEWARD_TOKEN";
pub const ROOT_TOKEN: &str = "STATEWARD_ROOT_TOKEN";
pub const ROOT_TOKEN_FILE: &str = "stateward-data/root-token";

#[derive(Args)]
#[command(next_help_heading = "Client settings")]
pub struct Settings {
    /// The host's address
    #[arg(long, global = true, env = "STATEWARD_URL", hide_env_values = true)]
    #[arg(default_value = "http://127.0.0.1:7070")]
    url: String,
    /// Trust only the authorities in this PEM file, for a host with a private certificate
    #[arg(long, global = true, value_name = "FILE")]
    #[arg(env = "STATEWARD_CA_CERT", hide_env_values = true)]
    ca_cert: Option<PathBuf>,
    /// The tenant to work in
    #[arg(
        long,
        global = true,
        env = "STATEWARD_TENANT",
        hide_env_values = true,
        default_value = "default"
    )]
    pub tenant: String,
    /// Print one line of JSON instead of text
    #[arg(long, global = true)]
    pub json: bool,
}

pub struct Credential {
    pub header: HeaderValue,
    /// The variable or file that it came from.
    pub origin: &'static str,
}

impl Settings {
    pub fn url(&self) -> Result<Url> {
        parse_url(&self.url)
    }

    /// The authorities to trust in place of the system's, if any are given.
    pub fn authorities(&self) -> Result<Option<Vec<Certificate>>> {
        let Some(path) = &self.ca_cert else {
            return Ok(None);
        };
        let unusable = |problem: String| {
            Failure::usage(format!("{} {problem}", path.display()))
                .hint("set STATEWARD_CA_CERT or --ca-cert to the authority's certificate")
        };
        let pem = fs::read(path).map_err(|error| unusable(format!("cannot be read: {error}")))?;
        match Certificate::from_pem_bundle(&pem) {
            Ok(authorities) if !authorities.is_empty() => Ok(Some(authorities)),
            _ => Err(unusable("holds no certificate in PEM".into())),
        }
    }
}

/// A variable that is empty is not set.
pub fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

fn parse_url(text: &str) -> Result<Url> {
    let unusable = |problem: &str| {
        Failure::usage(format!("the host's URL {problem}"))
            .hint("set STATEWARD_URL or --url, like http://127.0.0.1:7070")
    };
    let url = Url::parse(text)
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"));
    let url = url.ok_or_else(|| {
        unusable(&format!(
            "{} is not an http:// or https:// address",
            quote(text)
        ))
    })?;
    if !url.username().is_empty()
        || url.password().is_some()
        || url.query().is_some()
        || url.fragment().is_some()
    {
        return Err(unusable(
            "may not have a user, a password, a query or a fragment",
        ));
    }
    Ok(url)
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        Some(Host::Domain(name)) => name == "localhost",
        None => false,
    }
}

/// The token for `url`. A root token that is merely lying about never leaves this machine.
pub fn credential(url: &Url) -> Result<Credential> {
    let given =
        |name| env::var_os(name).map(|token| Credential::new(&token.to_string_lossy(), name));
    let missing = || Failure::new(Exit::NotAllowed, "there is no token");
    if let Some(credential) = given(TOKEN) {
        return credential;
    }
    if !is_loopback(url) {
        return Err(missing().hint("set STATEWARD_TOKEN"));
    }
    given(ROOT_TOKEN).unwrap_or_else(|| match fs::read_to_string(ROOT_TOKEN_FILE) {
        Ok(token) => Credential::new(&token, ROOT_TOKEN_FILE),
        Err(error) if error.kind() == ErrorKind::NotFound => Err(missing().hint(format!(
            "set STATEWARD_TOKEN, or work in the folder where `stateward serve` or `dev` made \
             {ROOT_TOKEN_FILE}"
        ))),
        Err(error) => Err(missing().hint(format!(
            "set STATEWARD_TOKEN; {ROOT_TOKEN_FILE} cannot be read: {error}"
        ))),
    })
}

impl Credential {
    /// An empty token is an error, so that a script which lost its token does not go on as root.
    fn new(token: &str, origin: &'static str) -> Result<Self> {
        let unusable = |problem| Failure::new(Exit::NotAllowed, format!("{origin} {problem}"));
        let token = token.trim_start_matches('\u{feff}').trim();
        if token.is_empty() {
            return Err(unusable("is empty"));
        }
        let mut header = HeaderValue::try_from(format!("Bearer {token}")).map_err(|_| {
            unusable("has a line break or a control character, so it is not a token")
        })?;
        header.set_sensitive(true);
        Ok(Self { header, origin })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_this_machine_counts_as_loopback() {
        let loopback = |text| is_loopback(&parse_url(text).unwrap());
        assert!(
            [
                "http://127.0.0.1:7070",
                "http://127.8.0.1",
                "http://[::1]",
                "http://LOCALHOST"
            ]
            .into_iter()
            .all(loopback)
        );
        assert!(
            ![
                "http://localhost.example",
                "http://127.0.0.1.example",
                "http://192.0.2.1"
            ]
            .into_iter()
            .any(loopback)
        );
    }

    #[test]
    fn a_url_is_a_plain_http_address() {
        for text in [
            "",
            "localhost:7070",
            "127.0.0.1:7070",
            "ftp://a.example",
            "http://a.example/?x",
            "http://u:pw@a.example",
        ] {
            let failure = parse_url(text).unwrap_err();
            assert_eq!(failure.exit, Exit::Usage, "{text}");
            assert!(!failure.output().as_str().contains("pw"));
        }
    }

    #[test]
    fn a_token_saved_by_an_editor_is_read_clean_and_an_empty_one_is_refused() {
        assert_eq!(
            Credential::new("\u{feff}abc\r\n", "file").unwrap().header,
            "Bearer abc"
        );
        assert!(Credential::new(" \n", "file").is_err());
    }
}
