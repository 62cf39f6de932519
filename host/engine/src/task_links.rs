//! Signed links, each of which opens one task for one person. Nothing is stored for a link.
//!
//! A link is a credential, so its types have no `Debug`, and no error quotes it.

use base64::{Engine as _, prelude::BASE64_URL_SAFE_NO_PAD};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use stateward_base::Result;
use stateward_rules::{Span, TaskId, Time, json};
use stateward_store::{Kind, decode};

use crate::{
    access::Caller, catalog::Config, person::PersonRecord, services::Services, vault::Vault,
};

/// The name of the tenant's setting.
pub const SETTING: &str = "links";
/// What a link's signature is for.
const PURPOSE: &str = "task link";

/// A tenant's settings for the links in its notifications.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "an object")]
#[non_exhaustive]
pub struct LinkSettings {
    /// How long a new link works, in workflow time. By default `4d`, and at most `30d`.
    pub valid_for: Span,
    /// Whether a link works only while its person is also signed in.
    pub require_sign_in: bool,
}

impl Default for LinkSettings {
    fn default() -> Self {
        Self {
            // A mail from Friday morning still works on Monday evening.
            valid_for: Span::days(4),
            require_sign_in: false,
        }
    }
}

/// Settings that cannot be read are an error, since they may require sign-in.
pub fn settings(config: &Config) -> Result<LinkSettings> {
    let stored = config.record(Kind::Setting, SETTING);
    stored.map_or_else(|| Ok(LinkSettings::default()), |stored| decode(stored))
}

pub struct Link {
    pub url: String,
    pub expires_at: Time,
}

/// `None` without a public URL, or if `subject` is no person who may act on tasks.
pub fn mint(services: &Services, config: &Config, task: &TaskId, subject: &str) -> Option<Link> {
    let base = services.public_url.as_ref()?;
    let person = config.people.get(subject).filter(|it| it.may_operate())?;
    let claims = Claims {
        tenant: config.tenant.to_string(),
        task: task.clone(),
        expires_at: services.clock.now() + settings(config).ok()?.valid_for,
        membership: person.membership.id,
        holder: holder_hash(config, subject, person),
    };
    let text = claims.encode();
    // The signature is hex and comes last, since mail programs cut a final `-` or `_` off a URL.
    let signature = services.vault.sign(&[PURPOSE, &text]);
    Some(Link {
        url: format!("{base}link/{text}.{signature}"),
        expires_at: claims.expires_at,
    })
}

/// Where the console shows a task. It holds no credential.
pub fn console_url(services: &Services, tenant: &str, task: &TaskId) -> Option<String> {
    let base = services.public_url.as_ref()?;
    let mut place = base.clone();
    let segments = [tenant, "tasks", &task.0];
    place.path_segments_mut().ok()?.clear().extend(segments);
    Some(format!("{base}console#{}", place.path()))
}

/// What a link says.
pub struct Claims {
    pub tenant: String,
    pub task: TaskId,
    pub expires_at: Time,
    membership: u32,
    /// In place of the subject, which may be an address and would end up in proxies' logs.
    holder: [u8; 8],
}

impl Claims {
    /// From the last segment of a link, if this host signed exactly that.
    pub fn verify(vault: &Vault, token: &str) -> Option<Self> {
        let (text, signature) = token.split_once('.')?;
        let is_signed = vault.has_signed(&[PURPOSE, text], signature);
        is_signed.then_some(text).and_then(Self::decode)
    }

    /// The person whom it was made for, unless since then they have been removed, lost the role
    /// `operate` or got another address.
    pub fn holder(&self, config: &Config) -> Option<Caller> {
        let (subject, person) = config.people.iter().find(|(subject, person)| {
            person.membership.id == self.membership
                && holder_hash(config, subject, person) == self.holder
        })?;
        (person.may_operate()).then(|| person.caller(&config.tenant, subject))
    }

    fn encode(&self) -> String {
        let names = format!("{}:{}", self.tenant, self.task);
        let parts: [&[u8]; 4] = [
            &self.expires_at.millis().to_le_bytes(),
            &self.membership.to_le_bytes(),
            &self.holder,
            names.as_bytes(),
        ];
        BASE64_URL_SAFE_NO_PAD.encode(parts.concat())
    }

    fn decode(text: &str) -> Option<Self> {
        let bytes = BASE64_URL_SAFE_NO_PAD.decode(text).ok()?;
        let (expires_at, rest) = bytes.split_first_chunk()?;
        let (membership, rest) = rest.split_first_chunk()?;
        let (holder, names) = rest.split_first_chunk()?;
        let (tenant, task) = str::from_utf8(names).ok()?.split_once(':')?;
        Some(Self {
            tenant: tenant.to_owned(),
            task: TaskId(task.to_owned()),
            expires_at: Time::from_millis(u64::from_le_bytes(*expires_at)),
            membership: u32::from_le_bytes(*membership),
            holder: *holder,
        })
    }
}

/// It changes with the address, so that correcting one ends the links that went to the wrong place.
fn holder_hash(config: &Config, subject: &str, person: &PersonRecord) -> [u8; 8] {
    let link_id = person.link_id.to_string();
    let hash = json::hash(&[PURPOSE, &config.incarnation, subject, &link_id]);
    std::array::from_fn(|place| hash[place])
}
