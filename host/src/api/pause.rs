//! Pausing and resuming a workflow or a connector.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use stateward_engine::operations::pauses;
use stateward_rules::{Intervention, Time};
use stateward_store::Kind;

use crate::{Page, PageRequest, Result, Tenant};

/// A pause that is in force.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct PauseView {
    /// `workflows/NAME` or `connectors/NAME`.
    pub resource: String,
    /// Who paused it.
    pub by: String,
    /// When.
    pub at: Time,
    /// Why, if they said.
    pub reason: Option<String>,
}

impl PauseView {
    pub(super) fn of(kind: Kind, name: &str, pause: &Intervention) -> Self {
        Self {
            resource: kind.path(name),
            by: pause.by.clone(),
            at: pause.at,
            reason: pause.reason.clone(),
        }
    }
}

impl Tenant {
    /// Makes no request through this connector for this tenant, until [`Self::resume_connector`].
    /// Steps go on, and their effects wait.
    pub async fn pause_connector(&self, name: &str, reason: Option<&str>) -> Result<PauseView> {
        self.pause(Kind::Connector, name, reason).await
    }

    /// Ends its pause, if it has one. Each effect that has waited goes through the gate.
    pub async fn resume_connector(&self, name: &str) -> Result<()> {
        self.resume(Kind::Connector, name).await
    }

    /// The connectors and then the workflows that are paused, by name.
    pub async fn pauses(&self, page: &PageRequest) -> Result<Page<PauseView>> {
        let config = self.config().await?;
        let mut all = BTreeMap::new();
        for (kind, paused) in [
            (Kind::Connector, &config.pauses.connectors),
            (Kind::Workflow, &config.pauses.workflows),
        ] {
            for (name, pause) in paused {
                all.insert(kind.path(name), PauseView::of(kind, name, pause));
            }
        }
        page.of_map(&all, |_, view| view.clone())
    }

    pub(super) async fn pause(
        &self,
        kind: Kind,
        name: &str,
        reason: Option<&str>,
    ) -> Result<PauseView> {
        self.config().await?;
        let reason = reason.map(str::to_owned);
        let pause = pauses::pause(&self.engine, &self.name, &self.caller, (kind, name), reason);
        Ok(PauseView::of(kind, name, &pause.await?))
    }

    pub(super) async fn resume(&self, kind: Kind, name: &str) -> Result<()> {
        self.config().await?;
        pauses::resume(&self.engine, &self.name, &self.caller, (kind, name)).await
    }
}
