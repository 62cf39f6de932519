//! The tenant's admin and the host's operator: configuration, deployments and the manual clock.

use std::sync::Arc;

use stateward_base::Result;
use stateward_engine::{
    access::Caller,
    operations::deploy::{DeployOptions, Deployment},
};
use stateward_rules::Time;
use stateward_store::{Edit, Kind};

use crate::{
    cluster::Cluster,
    family, notified, scheduled,
    workflow::{self, CONNECTORS, SOURCES, TENANT, WORKFLOW},
};

pub async fn set_up(cluster: &Cluster) -> Result<()> {
    cluster
        .request(|engine| async move { engine.store().create_tenant(TENANT).await })
        .await?;
    configure(cluster, || {
        let sources = SOURCES.map(|name| {
            Edit::Put(
                Kind::Source,
                name.into(),
                workflow::source(name).to_string(),
            )
        });
        let connectors = CONNECTORS.map(|name| put_connector(name, 0, false));
        let hooks = [
            ("receipts", workflow::receipts_hook()),
            ("events", workflow::events_hook()),
        ];
        let hooks = hooks.map(|(name, hook)| Edit::Put(Kind::Hook, name.into(), hook.to_string()));
        sources.into_iter().chain(connectors).chain(hooks).collect()
    })
    .await?;
    if cluster.world.chaos.parameters.has_notification {
        let put = cluster.request(|engine| async move {
            let plan = |_: &_| Ok((notified::edits(), ()));
            engine.catalog.configure(TENANT, plan).await
        });
        put.await?;
    }
    deploy(cluster, scheduled::WORKFLOW, scheduled::COMPONENT, None).await?;
    deploy(cluster, WORKFLOW, 1, None).await?;
    deploy(cluster, family::FAMILY, family::COMPONENT, None).await
}

pub async fn configure(
    cluster: &Cluster,
    edits: impl Fn() -> Vec<Edit> + Send + Sync + 'static,
) -> Result<()> {
    let has_limits = cluster.world.chaos.parameters.has_limits;
    let limited = move |edit| match edit {
        Edit::Put(kind @ (Kind::Source | Kind::Connector), name, record) if has_limits => {
            let config = workflow::limited(&name, record.parse().unwrap());
            Edit::Put(kind, name, config.to_string())
        }
        other => other,
    };
    let edits = move || edits().into_iter().map(limited).collect();
    cluster
        .request(|engine| async move {
            engine
                .catalog
                .configure(TENANT, |_| Ok((edits(), ())))
                .await
        })
        .await
}

fn put_connector(name: &str, account: u64, demands_approval: bool) -> Edit {
    Edit::Put(
        Kind::Connector,
        name.into(),
        workflow::connector(name, account, demands_approval).to_string(),
    )
}

/// Removes a connector, or puts it back, perhaps with another account or with a demand for
/// approval.
pub async fn change_connector(cluster: Arc<Cluster>, name: &'static str) {
    let chaos = &cluster.world.chaos;
    let is_removed = chaos.fault("fault:connector_removed", 1);
    // A host takes the attempts of lost history to have gone to the account that the connector has
    // now.
    let is_moved = !chaos.parameters.has_restore && chaos.fault("fault:account_changed", 1);
    let account = if is_moved { chaos.below(3) } else { 0 };
    let demands_approval = name == "both" && chaos.chance(50);
    let edit = move || match is_removed {
        true => vec![Edit::Delete(Kind::Connector, name.into())],
        false => vec![put_connector(name, account, demands_approval)],
    };
    configure(&cluster, edit).await.ok();
}

pub async fn put_back_connectors(cluster: &Cluster) -> Result<()> {
    let is_missing = |name: &&str| {
        !cluster
            .world
            .model
            .lock()
            .resources
            .contains_key(&format!("connector/{name}"))
    };
    let missing = Vec::from_iter(CONNECTORS.into_iter().filter(is_missing));
    configure(cluster, move || {
        missing
            .iter()
            .map(|name| put_connector(name, 0, false))
            .collect()
    })
    .await
}

/// From version 1 to 2, and then to 3 and 2 in turn.
fn next_version(cluster: &Cluster) -> u8 {
    let model = cluster.world.model.lock();
    let is_at_two = model.resources[&format!("workflow/{WORKFLOW}")].contains(r#""version":2"#);
    if is_at_two { 3 } else { 2 }
}

pub async fn upgrade(cluster: Arc<Cluster>) {
    let deployed = deploy(&cluster, WORKFLOW, next_version(&cluster), None);
    if deployed.await.is_ok() {
        cluster.world.chaos.count("upgrade");
    }
}

pub async fn shadow(cluster: &Cluster) -> Result<()> {
    deploy(cluster, WORKFLOW, next_version(cluster), Some(1.0)).await
}

async fn deploy(
    cluster: &Cluster,
    workflow: &'static str,
    version: u8,
    shadow: Option<f64>,
) -> Result<()> {
    let mut options = DeployOptions::default();
    options.shadow = shadow;
    let request = cluster.request(move |engine| async move {
        let config = engine.catalog.current(TENANT).await?;
        let caller = Caller::operator("root").into();
        let deployment = Deployment {
            engine,
            tenant: TENANT.into(),
            workflow: workflow.into(),
            caller,
            guard: Arc::new(|_| Ok(())),
        };
        deployment
            .upload(&config, vec![version].into(), options)
            .await
            .map(drop)
    });
    request.await
}

/// Moves the manual clock to `target(now)`.
pub async fn move_clock(
    cluster: Arc<Cluster>,
    target: impl Fn(Time) -> Time + Send + Sync + 'static,
) {
    cluster
        .request(|engine| async move { engine.clock().advance(engine.store(), target).await })
        .await
        .ok();
}
