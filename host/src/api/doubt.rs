//! What changing or deleting a connector does to its effects in doubt.

use schemars::JsonSchema;
use serde::Serialize;
use stateward_engine::{Engine, catalog::Config};
use stateward_rules::{ConnectorTerms, Effect};

use crate::Result;

/// What deleting a source, a connector or a hook would do.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct DeletionView {
    /// How many effects in doubt it would leave to people. Only a connector has any.
    pub new_tasks: u64,
    /// The same as a sentence, if there are any.
    pub warnings: Vec<String>,
}

impl DeletionView {
    pub(super) fn new(new_tasks: u64) -> Self {
        let warning = (new_tasks > 0).then(|| {
            format!(
                "{} in doubt cannot be settled without this connector; each becomes a task for a \
                 person once its retry budget is spent",
                effects(new_tasks)
            )
        });
        Self {
            new_tasks,
            warnings: Vec::from_iter(warning),
        }
    }
}

pub(super) fn change_warning(new_tasks: u64) -> Option<String> {
    (new_tasks > 0).then(|| {
        format!(
            "{} in doubt can be neither resent nor looked up with these settings; each becomes a \
             task for a person",
            effects(new_tasks)
        )
    })
}

fn effects(count: u64) -> String {
    format!("{count} effect{}", if count == 1 { "" } else { "s" })
}

/// How many effects the host can settle with the connector as it is, and could not with the `new`
/// terms or with none.
pub(super) async fn new_tasks(
    engine: &Engine,
    config: &Config,
    connector: &str,
    new: Option<&ConnectorTerms>,
) -> Result<u64> {
    let now = engine.clock().real_now();
    let old = config.connector(connector).ok();
    let is_handed_over = |effect: &Effect| {
        let needs_person =
            |terms: &ConnectorTerms| effect.needs_person(terms, &config.directory, now);
        // A first attempt in flight is no cause for doubt until its answer is lost.
        effect.doubt.as_ref().is_some_and(|doubt| doubt.sticky)
            && new.is_none_or(needs_person)
            && !old.as_ref().is_some_and(|old| needs_person(old.terms()))
    };
    let tenant = (!config.is_common()).then_some(&*config.tenant);
    let store = engine.store();
    store.count_doubts(tenant, connector, is_handed_over).await
}
