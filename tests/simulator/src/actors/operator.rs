//! An operator who pauses, tries a version in the shadow, fires a timer, and sends failed effects
//! again.

use std::sync::Arc;

use stateward_base::{Address, Result};
use stateward_engine::{
    access::Caller,
    operations::{pauses, repair::Repairing},
};
use stateward_rules::{Effect, EffectId};
use stateward_store::Kind;
use tokio::time::sleep;

use super::admin;
use crate::{
    cluster::Cluster,
    workflow::{TENANT, WORKFLOW},
};

pub async fn act(cluster: Arc<Cluster>, key: &'static str) {
    let chaos = &cluster.world.chaos;
    let connector = chaos.pick(&chaos.parameters.kinds).connector;
    let address = Address::new(TENANT, WORKFLOW, key);
    let acted = match chaos.below(10) {
        0 => pause_briefly(&cluster, Kind::Workflow, WORKFLOW).await,
        1 => pause_briefly(&cluster, Kind::Connector, connector).await,
        2 => admin::shadow(&cluster).await,
        3..6 => repair(&cluster, address, None).await,
        _ => count_shadowed(&cluster).await,
    };
    chaos.trace(format_args!("the operator is told {acted:?}"));
}

/// Few effects fail, so this is tried in every history.
pub async fn send_again(cluster: Arc<Cluster>, key: &'static str) {
    let address = Address::new(TENANT, WORKFLOW, key);
    if let Some(effect) = failed_effect(&cluster, &address) {
        let sent = repair(&cluster, address, Some(effect)).await;
        let chaos = &cluster.world.chaos;
        chaos.trace(format_args!("the operator is told {sent:?}"));
    }
}

async fn pause_briefly(cluster: &Cluster, kind: Kind, name: &'static str) -> Result<()> {
    let pause = cluster.request(move |engine| async move {
        pauses::pause(&engine, TENANT, &root(), (kind, name), None).await
    });
    pause.await?;
    sleep(cluster.world.chaos.millis_below(6_000)).await;
    resume(cluster, kind, name.to_owned()).await
}

async fn resume(cluster: &Cluster, kind: Kind, name: String) -> Result<()> {
    let resume = cluster.request(move |engine| async move {
        pauses::resume(&engine, TENANT, &root(), (kind, &name)).await
    });
    resume.await
}

/// Ends the pauses whose resume was lost.
pub async fn resume_all(cluster: &Cluster) -> Result<()> {
    let paths = Vec::from_iter(cluster.world.model.lock().resources.keys().cloned());
    for kind in [Kind::Workflow, Kind::Connector] {
        let prefix = format!("pause/{}", kind.path(""));
        for name in paths.iter().filter_map(|path| path.strip_prefix(&prefix)) {
            resume(cluster, kind, name.to_owned()).await?;
        }
    }
    Ok(())
}

fn failed_effect(cluster: &Cluster, address: &Address) -> Option<EffectId> {
    let model = cluster.world.model.lock();
    let own = (model.effects.values()).filter(|effect| effect.instance == address.hash);
    let failed = own.filter_map(|effect| effect.stored.as_ref().filter(|it| it.can_resend()));
    let latest = failed.max_by_key(|effect| effect.number);
    latest.map(|Effect { id, .. }| id.clone())
}

/// Sends the effect again, or without one fires the timer.
async fn repair(cluster: &Cluster, address: Address, effect: Option<EffectId>) -> Result<()> {
    let repair = cluster.request(move |engine| async move {
        let repairing = Repairing {
            engine: &engine,
            caller: &root(),
            address: &address,
            guard: None,
        };
        match effect {
            Some(effect) => repairing.resend(&effect).await.map(drop),
            None => repairing.fire_timer("poke").await,
        }
    });
    repair.await
}

async fn count_shadowed(cluster: &Cluster) -> Result<()> {
    let read =
        cluster.request(|engine| async move { engine.store().shadow(TENANT, WORKFLOW).await });
    if read.await?.0.steps > 0 {
        cluster.world.chaos.count("shadowed");
    }
    Ok(())
}

fn root() -> Caller {
    Caller::operator("root")
}
