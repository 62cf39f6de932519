//! `stateward sso`: shows, sets up, tests and turns off a tenant's single sign-on.

use clap::{Args, Subcommand};
use serde::Deserialize;
use serde_json::json;
use stateward::{Role, SsoSettings, SsoView};
use stateward_rules::{Json, Span, name::quote};

use crate::{
    client::{Answer, Client},
    failure::{Exit, Failure, Result},
    output::{Output, Report},
    terminal,
    text::{count, join},
};

#[derive(Args)]
pub struct Sso {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(Subcommand)]
enum Action {
    /// Set it up, or change some of its settings; a change ends every session
    Set(Box<Change>),
    /// Have the host read the provider's metadata and keys
    Test,
    /// End every session, and withdraw the roles that the provider's groups gave
    Off,
}

/// What is left out stays as it is.
#[derive(Args)]
struct Change {
    /// The provider's issuer URL
    #[arg(long, value_name = "URL")]
    issuer: Option<String>,
    /// What the provider calls this host
    #[arg(long, value_name = "ID")]
    client_id: Option<String>,
    /// The name under which `stateward secret set` has the client secret; empty for none
    #[arg(long, value_name = "NAME")]
    secret: Option<String>,
    /// What to ask for besides openid, separated by commas [default: email,profile]
    #[arg(long, value_name = "SCOPES", value_delimiter = ',')]
    scopes: Option<Vec<String>>,
    /// The claim that names a person [default: email]
    #[arg(long, value_name = "CLAIM")]
    subject_claim: Option<String>,
    /// The claim that lists their groups; empty for none [default: groups]
    #[arg(long, value_name = "CLAIM")]
    groups_claim: Option<String>,
    /// The roles of a group, as in finance=operate,send; with none it is dropped; may be repeated
    #[arg(long = "role", value_name = "GROUP=ROLES", value_parser = group_roles)]
    roles: Vec<(String, Vec<Role>)>,
    /// How long a session lasts [default: 8h]
    #[arg(long, value_name = "DURATION")]
    session_lifetime: Option<Span>,
}

#[derive(Deserialize)]
struct Tested {
    authorization_endpoint: String,
    keys: u64,
}

/// At the last `=`, since a group's name may be an LDAP path.
fn group_roles(text: &str) -> std::result::Result<(String, Vec<Role>), String> {
    let (group, roles) = text
        .rsplit_once('=')
        .ok_or("write it like finance=operate")?;
    let role = |word: &str| {
        serde_json::from_value(json!(word.trim())).map_err(|_| {
            format!(
                "{} is none of admin, deploy, send, operate and read",
                quote(word)
            )
        })
    };
    let roles = roles.split(',').filter(|word| !word.is_empty()).map(role);
    Ok((
        group.to_owned(),
        roles.collect::<std::result::Result<_, _>>()?,
    ))
}

impl Sso {
    pub async fn run(self, client: &Client) -> Result<Report> {
        let route = client.tenant.at("sso");
        let hint = |failure: Failure| match failure.exit {
            Exit::NotFound => failure.hint("set it up with `stateward sso set`"),
            _ => failure,
        };
        match self.action {
            None => client.get(&route).await.map(show).map_err(hint),
            Some(Action::Set(change)) => {
                client.ensure_tenant().await?;
                let (current, route) = client.read_to_write::<SsoView>(route).await?;
                let settings = change.apply_to(current.map(|view| view.settings))?;
                client.put(&route, &settings).await.map(show)
            }
            Some(Action::Test) => {
                let answer = client.post::<Tested>(&route.at("test"), &json!({})).await;
                let Answer { json, view } = answer.map_err(hint)?;
                let output = Output::of(format!(
                    "The provider answers. It publishes {}, and people sign in at {}.",
                    count(view.keys, "key"),
                    view.authorization_endpoint
                ));
                Ok(Report { json, output })
            }
            Some(Action::Off) => {
                client.delete(&route).await.map_err(hint)?;
                Ok(Report {
                    json: Json::of(&json!({"deleted": "sso"})),
                    output: Output::of("Single sign-on is off, and every session has ended."),
                })
            }
        }
    }
}

impl Change {
    fn apply_to(self, current: Option<SsoSettings>) -> Result<SsoSettings> {
        let first = || {
            Some(SsoSettings::new(
                self.issuer.clone()?,
                self.client_id.clone()?,
            ))
        };
        let mut settings = current.or_else(first).ok_or_else(|| {
            Failure::usage("single sign-on is not set up yet").hint("give --issuer and --client-id")
        })?;
        let unless_empty = |text: String| Some(text).filter(|text| !text.is_empty());
        settings.issuer = self.issuer.unwrap_or(settings.issuer);
        settings.client_id = self.client_id.unwrap_or(settings.client_id);
        settings.client_secret = self.secret.map_or(settings.client_secret, unless_empty);
        settings.scopes = self.scopes.unwrap_or(settings.scopes);
        settings.scopes.retain(|scope| !scope.is_empty());
        settings.subject_claim = self.subject_claim.unwrap_or(settings.subject_claim);
        settings.groups_claim = (self.groups_claim).map_or(settings.groups_claim, unless_empty);
        settings.session_lifetime = self.session_lifetime.unwrap_or(settings.session_lifetime);
        for (group, roles) in self.roles {
            match roles.is_empty() {
                true => settings.roles.remove(&group),
                false => settings.roles.insert(group, roles.into_iter().collect()),
            };
        }
        Ok(settings)
    }
}

fn show(Answer { json, view }: Answer<SsoView>) -> Report {
    terminal::warn(&view.warnings);
    let settings = view.settings;
    let or_none = |text: Option<String>| text.unwrap_or_else(|| "none".into());
    let mut output = Output::new();
    output.fields([
        ("Issuer", settings.issuer),
        ("Client id", settings.client_id),
        ("Secret", or_none(settings.client_secret)),
        ("Redirect URL", or_none(view.redirect_url)),
        ("Scopes", join(settings.scopes)),
        ("Subject claim", settings.subject_claim),
        ("Groups claim", or_none(settings.groups_claim)),
        ("Session lifetime", settings.session_lifetime.to_string()),
    ]);
    let word = |role: Role| Json::of(&role).as_str().replace('"', "");
    let rows = settings.roles.into_iter();
    let rows = rows.map(|(group, roles)| [group, join(roles.into_iter().map(word))]);
    output.table(["GROUP", "ROLES"], rows);
    Report { json, output }
}
