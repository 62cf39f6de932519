//! Checking a notification against the rest of its tenant, and clearing up after a change to one.

use stateward_base::Address;
use stateward_rules::{
    group_named,
    name::{quote, suggest},
};
use stateward_store::{Kind, Outboxes};

use crate::{
    catalog::Config,
    engine::Engine,
    notifications::{Notification, Settings, is_address, outbox},
    notifier::Medium,
};

/// What to store for `settings`, in place of any notification of this name.
pub fn revise(
    engine: &Engine,
    config: &Config,
    name: &str,
    settings: Settings,
) -> Result<Notification, String> {
    settings.check()?;
    if Medium::of(config, &settings.connector) == Some(Medium::Model) {
        return Err(format!(
            "the connector {} is a model, and reaches nobody; name an `smtp` or an `http` connector",
            quote(&settings.connector)
        ));
    }
    let earlier = config.notifications.get(name);
    let same = earlier.filter(|it| it.settings.connector == settings.connector);
    Ok(Notification {
        id: same.map_or_else(|| engine.services.system.random() as u32, |it| it.id),
        settings,
    })
}

/// Has the outboxes of a notification that was deleted, or got another connector, withdraw their
/// messages. If that fails, the gate drops each message when it next comes due.
pub async fn withdraw_unwanted(engine: &Engine, config: &Config, name: &str) {
    let outboxes = Outboxes {
        tenant: &config.tenant,
        workflow: outbox::WORKFLOW,
        prefix: &outbox::key_prefix(name),
    };
    let keys = engine.store().live_outboxes(outboxes).await;
    for key in keys.unwrap_or_default() {
        let address = Address::new(config.tenant.clone(), outbox::WORKFLOW, key);
        let event = outbox::review_event(config.epoch);
        engine
            .instances
            .deliver_own(&address, event, None)
            .await
            .ok();
    }
}

/// What keeps it from working as it is probably meant to.
pub fn warnings(engine: &Engine, config: &Config, settings: &Settings) -> Vec<String> {
    let mut warnings = of_connector(config, &settings.connector);
    warnings.extend(of_filters(config, settings));
    match Medium::of(config, &settings.connector) {
        Some(Medium::Mail) => {
            warnings.extend(of_recipients(config, settings));
            if engine.services.public_url.is_none() {
                warnings.push("the host has no `--public-url`, so mails have no links".into());
            }
        }
        Some(Medium::Slack { has_channel: false }) if settings.channel.is_none() => {
            warnings.push("Slack needs a channel; add `channel`, as in `#approvals`".into());
        }
        Some(_) if !settings.to.is_empty() => {
            warnings.push("`to` is only for mail, and this connector is not `smtp`".into());
        }
        _ => {}
    }
    warnings
}

fn of_connector(config: &Config, name: &str) -> Vec<String> {
    let Ok(connector) = config.connector(name) else {
        let known = config.connectors.keys();
        let known = known.chain(config.offered_names(Kind::Connector));
        return vec![format!(
            "the connector {} is not configured, and nothing is sent until it is; {}",
            quote(name),
            suggest(name, known.filter(|it| !stateward_rules::is_built_in(it)))
        )];
    };
    let owner = config.owner(Kind::Connector, name);
    let secrets = connector.destinations().secrets.into_iter();
    let missing = secrets.filter_map(|used| owner.granted(outbox::WORKFLOW, &used).err());
    let mut warnings = Vec::from_iter(missing.map(|reason| reason.detail));
    if !connector.terms().approval.is_empty() {
        warnings.push(format!(
            "the connector {} demands approval, so each message waits for one; use a connector \
             that does not",
            quote(name)
        ));
    }
    warnings
}

fn of_filters(config: &Config, settings: &Settings) -> Vec<String> {
    let workflows = config.workflows.values();
    let kinds = workflows.flat_map(|it| it.active.definition.effects.keys());
    let filters = [
        (
            "workflow",
            &settings.workflow,
            Vec::from_iter(config.workflows.keys()),
        ),
        ("effect kind", &settings.kind, Vec::from_iter(kinds)),
    ];
    let mut warnings = Vec::new();
    for (noun, names, known) in filters {
        for name in names.iter().filter(|name| !known.contains(name)) {
            let hint = suggest(name, &known);
            warnings.push(format!("there is no {noun} {}; {hint}", quote(name)));
        }
    }
    warnings
}

fn of_recipients(config: &Config, settings: &Settings) -> Vec<String> {
    let problem = |name: &String| match (config.people.get(name), group_named(name)) {
        (Some(person), _) => {
            (person.email.is_none()).then(|| format!("{} has no `email`", quote(name)))
        }
        (None, Some(_)) if !config.directory.members(name).is_empty() => None,
        (None, None) if is_address(name) => None,
        _ => {
            let unknown = config.directory.check_owner(name).err();
            Some(unknown.unwrap_or_else(|| format!("there is no person or group {}", quote(name))))
        }
    };
    let mut warnings = Vec::from_iter(settings.named().filter_map(problem));
    if settings.to.is_empty() && config.people.values().all(|it| it.email.is_none()) {
        warnings.push("nobody would get mail; add people with an `email`, or give `to`".into());
    }
    warnings
}
