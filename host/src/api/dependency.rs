//! The sources, connectors, hooks and secrets that a tenant has or needs, and what uses each.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::Serialize;
use stateward_connect::secret_use::SecretUse;
use stateward_engine::{catalog::Config, operations::sessions};
use stateward_rules::{ConnectorTerms, Span, is_built_in};
use stateward_store::Kind;

use crate::{Page, PageRequest, Result, Tenant};

const KINDS: [Kind; 4] = [Kind::Connector, Kind::Hook, Kind::Secret, Kind::Source];

/// Which resources to list. The default is all.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct DependencyQuery {
    /// Only `connector`, `hook`, `secret` or `source`.
    pub kind: Option<String>,
}

/// A resource, what it uses, and what uses it.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct DependencyView {
    /// Its path, such as `connectors/pay`.
    pub resource: String,
    /// `connector`, `hook`, `secret` or `source`.
    pub kind: &'static str,
    /// Its name.
    pub name: String,
    /// Whose is in force under this name: `tenant`, `operator`, or the embedding `program`. `None`
    /// if something needs it and there is none.
    pub owner: Option<&'static str>,
    /// The approval rules of a connector.
    pub approval: Vec<ApprovalDemand>,
    /// What a connector does when an answer is lost: `repeat`, `look_up`, `resend` under the same
    /// key, or `ask` a person.
    pub if_lost: Option<&'static str>,
    /// The names of the secrets that it uses. A tenant is not told the operator's.
    pub secrets: Vec<String>,
    /// The paths of the resources that use it, and of the workflows whose active version does.
    pub used_by: Vec<String>,
}

/// One approval rule of a connector.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct ApprovalDemand {
    /// How long an approval lasts.
    pub valid_for: Span,
    /// Who may approve, if not every operator.
    pub approvers: Option<Vec<String>>,
    /// How many different people must.
    pub needs: u32,
    /// By pointer into the payload, the largest amount that it does not apply to.
    pub above: BTreeMap<String, crate::Json>,
    /// Whether the sender of the event may not approve.
    pub exclude_sender: bool,
}

impl Tenant {
    /// Its own resources, the common ones that it may use, and those that it lacks, by path.
    pub async fn dependencies(
        &self,
        query: &DependencyQuery,
        page: &PageRequest,
    ) -> Result<Page<DependencyView>> {
        let config = self.config().await?;
        let known = |word| super::filter_word("kind", word, &KINDS.map(Kind::as_str));
        let wanted = query.kind.as_deref().map(known).transpose()?;
        let users = users(&config);
        let is_listed = |(kind, name): &&(Kind, String)| {
            wanted.is_none_or(|wanted| wanted == kind.as_str()) && !is_built_in(name)
        };
        let listed = users.keys().filter(is_listed);
        let by_path = BTreeMap::from_iter(listed.map(|it| (it.0.path(&it.1), it)));
        page.of_map(&by_path, |_, resource| {
            view(&config, resource.0, &resource.1, &users[*resource])
        })
    }
}

/// Every resource that exists or is needed, with the paths of what uses it.
fn users(config: &Config) -> BTreeMap<(Kind, String), BTreeSet<String>> {
    let mut users = BTreeMap::<_, BTreeSet<String>>::new();
    for kind in KINDS {
        let own = config
            .records
            .get(&kind)
            .into_iter()
            .flat_map(BTreeMap::keys);
        for name in own.chain(config.offered_names(kind)) {
            users.entry((kind, name.clone())).or_default();
            for secret in own_secrets(config, kind, name) {
                let of_secret = users.entry((Kind::Secret, secret)).or_default();
                of_secret.insert(kind.path(name));
            }
        }
    }
    if let Some(used) = sessions::secret_use(config) {
        let of_secret = users.entry((Kind::Secret, used.name)).or_default();
        of_secret.insert(sessions::SSO.to_owned());
    }
    for (name, notification) in &config.notifications {
        let connector = (Kind::Connector, notification.settings.connector.clone());
        let of_connector = users.entry(connector).or_default();
        of_connector.insert(Kind::Notification.path(name));
    }
    for (workflow, deployed) in &config.workflows {
        let definition = &deployed.active.definition;
        let sources = definition.sources.iter().map(|name| (Kind::Source, name));
        let effects = definition.effects.values();
        let connectors = effects.map(|effect| (Kind::Connector, &effect.connector));
        for (kind, name) in sources.chain(connectors) {
            let of_resource = users.entry((kind, name.clone())).or_default();
            of_resource.insert(Kind::Workflow.path(workflow));
        }
    }
    users
}

/// Those of the resource that `config` itself has under this name, and never a common one's.
fn own_secrets(config: &Config, kind: Kind, name: &str) -> BTreeSet<String> {
    let uses: Option<Vec<SecretUse>> = match kind {
        Kind::Source => (config.sources.get(name)).map(|it| it.destinations().secrets),
        Kind::Connector => (config.connectors.get(name)).map(|it| it.destinations().secrets),
        Kind::Hook => config.hooks.get(name).map(|hook| vec![hook.secret_use()]),
        _ => None,
    };
    uses.into_iter().flatten().map(|used| used.name).collect()
}

fn view(config: &Config, kind: Kind, name: &str, used_by: &BTreeSet<String>) -> DependencyView {
    let connector = config.connector(name).ok();
    let connector = connector.filter(|_| kind == Kind::Connector);
    let terms = connector.as_ref().map(|connector| connector.terms());
    let approval = terms.into_iter().flat_map(|terms| terms.approval.0.clone());
    DependencyView {
        resource: kind.path(name),
        kind: kind.as_str(),
        name: name.to_owned(),
        owner: owner(config, kind, name),
        approval: approval
            .map(|rule| ApprovalDemand {
                valid_for: rule.valid_for,
                approvers: rule.approvers,
                needs: rule.needs,
                above: rule.above,
                exclude_sender: rule.exclude_sender,
            })
            .collect(),
        if_lost: terms.map(if_lost),
        secrets: Vec::from_iter(own_secrets(config, kind, name)),
        used_by: used_by.iter().cloned().collect(),
    }
}

fn owner(config: &Config, kind: Kind, name: &str) -> Option<&'static str> {
    if config.is_registered(kind, name) {
        Some("program")
    } else if config.is_shadowed(kind, name) {
        Some("operator")
    } else {
        let own = if config.is_common() {
            "operator"
        } else {
            "tenant"
        };
        config.record(kind, name).map(|_| own)
    }
}

fn if_lost(terms: &ConnectorTerms) -> &'static str {
    match (terms.repeatable, terms.settle, terms.honoured_for) {
        (true, ..) => "repeat",
        (_, Some(_), _) => "look_up",
        (.., Some(_)) => "resend",
        _ => "ask",
    }
}
