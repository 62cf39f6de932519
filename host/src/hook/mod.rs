//! Inbound webhooks: a signed delivery becomes an event, by the same path as one sent through the API.

#[cfg(feature = "http")]
mod delivery;

use serde::Deserialize;
use stateward_rules::{Json, json, name};
use url::Url;

#[cfg(feature = "http")]
pub use self::delivery::Delivery;
use crate::{
    catalog::Config,
    signature::Scheme,
    store::Kind,
    template::{Part, Template},
    vault::SecretUse,
};

/// Stands among a secret's origins for the tenant's hooks. No URL has it as its origin.
const HOOKS: &str = "hooks";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Hook {
    verify: Verify,
    workflow: String,
    key: Template,
    id: Template,
    #[serde(rename = "type")]
    event_type: Template,
    /// The id of an effect that the delivery proves applied.
    settles: Option<Template>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Verify {
    scheme: Scheme,
    /// A secret's name.
    secret: String,
    header: Option<String>,
    /// The hook's URL as the sender knows it, where a proxy changes the path.
    url: Option<String>,
}

impl Hook {
    /// The value goes nowhere, but it must count as used, or a connector could claim it and send it anywhere.
    pub fn secret_use(&self) -> SecretUse {
        SecretUse { name: self.verify.secret.clone(), origin: HOOKS.into() }
    }

    /// What would keep its deliveries from being applied.
    pub fn warnings(&self, config: &Config) -> Vec<String> {
        let needs = [(Kind::Workflow, &self.workflow), (Kind::Secret, &self.verify.secret)];
        let missing = needs.into_iter().filter(|(kind, name)| config.record(*kind, name).is_none());
        let mut warnings: Vec<_> =
            missing.map(|(kind, name)| format!("there is no {} {} yet", kind.as_str(), name::quote(name))).collect();
        if let ([Part::Text(event_type)], Ok(workflow)) = (self.event_type.parts(), config.workflow(&self.workflow))
            && !workflow.active.definition.takes(event_type)
        {
            let hint = name::suggest(event_type, workflow.active.definition.edges.iter().map(|edge| &edge.on));
            warnings
                .push(format!("no edge takes {}, so every delivery would be refused; {hint}", name::quote(event_type)));
        }
        warnings
    }

    pub fn parse(config: &Json) -> Result<Self, String> {
        let hook: Self = json::read(config)?;
        name::check("workflow", &hook.workflow)?;
        name::check("secret", &hook.verify.secret)
            .map_err(|error| format!("`verify.secret` is a secret's name, and {error}"))?;
        let templates = [("key", &hook.key), ("id", &hook.id), ("type", &hook.event_type)];
        for (place, template) in templates.into_iter().chain(hook.settles.iter().map(|settles| ("settles", settles))) {
            template.only(place, &["body", "query", "header"])?;
        }
        if hook.id.holes().next().is_none() {
            return Err("`id` has no placeholder, so every delivery would count as a repeat of the first".into());
        }
        match &hook.verify {
            Verify { scheme, header: Some(_), .. } if *scheme != Scheme::HmacSha256 => {
                Err("`verify.header` is only for `hmac-sha256`".into())
            }
            Verify { scheme, url: Some(_), .. } if *scheme != Scheme::Twilio => {
                Err("`verify.url` is only for `twilio`".into())
            }
            Verify { url: Some(url), .. } if Url::parse(url).is_err() || url.contains('?') => {
                Err("`verify.url` must be a URL without a query".into())
            }
            _ => Ok(hook),
        }
    }
}
