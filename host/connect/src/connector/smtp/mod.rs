//! The connector that hands mail to an SMTP server, which has no idempotency key and no lookup.

mod address;
mod connection;
mod email;
mod login;
mod reply;
mod server;
mod session;

use async_trait::async_trait;
use lettre::message::Mailbox;
use serde::{Deserialize, de::IgnoredAny};
use stateward_rules::{ApprovalRules, CheckResult, ConnectorTerms, Json, RateLimits, Span, json};

pub use self::{address::mail_address, session::is_about_recipient};
use self::{email::Email, login::Login, server::Server, session::Session};
use super::{
    AttemptContext, ConnectorDriver, Prepared, SendOptions, checked_concurrency,
    driver::renewing_access,
};
use crate::{
    destinations::Destinations, oauth::OAuth, settings::checked_timeout, template::Template,
};

/// Mail servers allow a client few connections.
const DEFAULT_CONCURRENCY: usize = 4;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Settings {
    #[serde(rename = "kind")]
    _kind: IgnoredAny,
    url: String,
    from: String,
    username: Option<Template>,
    password: Option<String>,
    oauth: Option<OAuth>,
    ca: Option<String>,
    client_name: Option<String>,
    auto_submitted: Option<bool>,
    timeout: Option<Span>,
    #[serde(default)]
    approval: ApprovalRules,
    max_concurrent: Option<usize>,
    limits: Option<Json>,
}

pub struct SmtpConnector {
    server: Server,
    from: Mailbox,
    login: Option<Login>,
    client_name: String,
    auto_submitted: bool,
    max_concurrent: usize,
    terms: ConnectorTerms,
}

impl SmtpConnector {
    pub fn parse(config: &Json) -> Result<Self, String> {
        let settings: Settings = json::read(config)?;
        settings.approval.check()?;
        let from = address::mailbox("from", &settings.from)?;
        let domain = from.email.domain();
        let client_name = match &settings.client_name {
            Some(name) => address::client_name(name).ok_or(
                "`client_name` must be a domain like `app.shop.example`, or an IP address",
            )?,
            None => address::client_name(domain).unwrap_or_else(|| domain.to_owned()),
        };
        Ok(Self {
            server: Server::new(&settings.url, settings.ca.as_deref())?,
            from,
            login: Login::new(settings.username, settings.password, settings.oauth)?,
            client_name,
            auto_submitted: settings.auto_submitted.unwrap_or(true),
            max_concurrent: checked_concurrency(
                settings.max_concurrent.unwrap_or(DEFAULT_CONCURRENCY),
            )?,
            terms: ConnectorTerms {
                timeout: checked_timeout(
                    settings.timeout.unwrap_or(Span::minutes(1)),
                    Span::minutes(10),
                )?,
                approval: settings.approval,
                limits: RateLimits::of_connector(
                    settings.limits.as_ref(),
                    settings.max_concurrent,
                )?,
                fingerprint: "smtp".into(),
                ..ConnectorTerms::default()
            },
        })
    }

    fn email(&self, context: AttemptContext<'_>) -> Result<Email, CheckResult> {
        let mut email = Email::new(&self.from, context.id, context.payload).map_err(|error| {
            CheckResult::Unsendable(format!("in the payload for a mail, {error}"))
        })?;
        // The host's own mail is automatic, whoever else writes through this connector.
        if self.auto_submitted || stateward_rules::is_built_in(&context.address.workflow) {
            email.mark_automatic();
        }
        Ok(email)
    }
}

#[async_trait]
impl ConnectorDriver for SmtpConnector {
    fn terms(&self) -> &ConnectorTerms {
        &self.terms
    }

    fn destinations(&self) -> Destinations {
        let mut destinations = match &self.login {
            Some(login) => login.destinations(&self.server.origin),
            None => Destinations::default(),
        };
        destinations.urls.insert(0, self.server.url.clone());
        destinations
    }

    fn max_concurrent(&self) -> usize {
        self.max_concurrent
    }

    fn message(&self, context: AttemptContext<'_>) -> Result<Option<String>, CheckResult> {
        let bytes = self.email(context)?.dated(context.real_now);
        Ok(Some(String::from_utf8_lossy(&bytes).into_owned()))
    }

    async fn prepare<'a>(
        &'a self,
        context: AttemptContext<'a>,
    ) -> Result<Prepared<'a>, CheckResult> {
        let email = self.email(context)?;
        let mut keyring = context.keyring();
        let credentials = match &self.login {
            Some(login) => Some(login.open(&self.server.origin, &mut keyring).await?),
            None => None,
        };
        let secrets = keyring.opened.clone();
        let send = move |options: SendOptions| async move {
            let session = Session {
                server: &self.server,
                policy: &context.egress.policy,
                client_name: &self.client_name,
                credentials,
                scrubber: &keyring.scrubber,
            };
            let outcome = session
                .deliver(&email, options.first_due_at, options.timeout)
                .await;
            renewing_access(outcome, &keyring).await
        };
        Ok(Prepared {
            secrets,
            ..Prepared::new(send)
        })
    }
}
