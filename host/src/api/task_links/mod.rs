//! A tenant's settings for the links in its notifications.

pub use stateward_engine::task_links::LinkSettings;
use stateward_engine::{
    catalog::Config,
    task_links::{SETTING, settings},
};
use stateward_store::{Edit, Kind, encode};

use super::etags::{Tagged, tag_of};
use crate::{Error, Result, Span, Tenant};

const LONGEST_VALIDITY: Span = Span::days(30);

impl Tagged for LinkSettings {
    fn etag(&self) -> String {
        tag_of(self)
    }
}

impl Tenant {
    /// The settings for links to tasks, which are the defaults until some are put.
    pub async fn link_settings(&self) -> Result<LinkSettings> {
        settings(&*self.config().await?)
    }

    /// Replaces them. `require_sign_in` also applies to the links that have been sent, and
    /// `valid_for` only to new ones.
    pub async fn put_link_settings(&self, given: LinkSettings) -> Result<LinkSettings> {
        if given.valid_for == Span::ZERO || given.valid_for > LONGEST_VALIDITY {
            return Err(Error::invalid(format!(
                "`valid_for` must be more than 0s and at most {LONGEST_VALIDITY}"
            )));
        }
        self.store_link_settings(Some(encode(&given))).await?;
        Ok(given)
    }

    /// Goes back to the defaults.
    pub async fn reset_link_settings(&self) -> Result<()> {
        self.store_link_settings(None).await
    }

    async fn store_link_settings(&self, record: Option<String>) -> Result<()> {
        let plan = |config: &Config| {
            let tag = settings(config).ok().map(|current| current.etag());
            self.precondition.check("setting", SETTING, tag)?;
            let path = Kind::Setting.path(SETTING);
            let edits = match &record {
                _ if record.as_ref() == config.record(Kind::Setting, SETTING) => Vec::new(),
                Some(record) => vec![
                    Edit::Put(Kind::Setting, SETTING.into(), record.clone()),
                    self.audit("put", path, record.clone()),
                ],
                None => vec![
                    Edit::Delete(Kind::Setting, SETTING.into()),
                    self.audit("delete", path, String::new()),
                ],
            };
            Ok((edits, ()))
        };
        self.configure(plan).await
    }
}
