//! What form of message a connector takes.

use stateward_rules::{Json, Time, json::Tree};
use stateward_store::{Kind, OpenTask, decode};

use crate::{
    catalog::Config,
    notifications::{Settings, audience::Audience},
};

#[derive(Clone, Copy, PartialEq)]
pub enum Medium {
    Mail,
    Slack {
        /// Whether the connector itself says which channel.
        has_channel: bool,
    },
    Json,
    /// It reaches nobody.
    Model,
}

impl Medium {
    /// `None` if there is no such connector.
    pub fn of(config: &Config, connector: &str) -> Option<Self> {
        config.connector(connector).ok()?;
        let record = (config.owner(Kind::Connector, connector)).record(Kind::Connector, connector);
        let Some(record) = record.filter(|_| !config.is_registered(Kind::Connector, connector))
        else {
            return Some(Self::Json);
        };
        let settings = decode::<Json>(record).ok()?.tree();
        let text = |pointer| settings.at(pointer).and_then(Tree::scalar);
        // A preset is written out when it is put, so only the URL still tells.
        let url = text("/url").unwrap_or_default();
        let is_webhook = url.starts_with("https://hooks.slack.com/");
        Some(match text("/kind") {
            Some("smtp") => Self::Mail,
            Some("model") => Self::Model,
            _ if is_webhook || url.contains("/chat.postMessage") => Self::Slack {
                has_channel: is_webhook || settings.at("/inject/~1channel").is_some(),
            },
            _ => Self::Json,
        })
    }

    pub(super) fn audience<'a>(
        self,
        config: &'a Config,
        settings: &'a Settings,
        open: &'a OpenTask,
        now: Time,
    ) -> Audience<'a> {
        Audience {
            settings,
            is_mail: self == Self::Mail,
            people: &config.people,
            directory: &config.directory,
            open,
            now,
        }
    }
}
