//! Those who send events to a family's members, and erase them.

use std::sync::Arc;

use stateward_engine::{
    access::Caller,
    operations::{erasure, events},
};
use stateward_rules::{Event, Json};

use crate::{
    cluster::Cluster,
    family::{FAMILIES, MEMBERS, member},
    workflow::TENANT,
};

/// Begins a member, and a little later does something to one of the same family.
pub async fn visit(cluster: Arc<Cluster>) {
    let chaos = &cluster.world.chaos;
    let family = chaos.below(FAMILIES);
    let first = chaos.below(MEMBERS);
    send(&cluster, family, first, "begin").await;
    for _ in 0..3 {
        tokio::time::sleep(chaos.millis_below(1_500)).await;
        let other = chaos.below(MEMBERS);
        let number = chaos.pick(&[first, other]);
        match chaos.pick(&["begin", "begin", "withdraw", "finish", "finish", "erase"]) {
            "erase" => erase(&cluster, family, number).await,
            event_type => send(&cluster, family, number, event_type).await,
        }
    }
}

async fn send(cluster: &Cluster, family: u64, number: u64, event_type: &str) {
    let event = Event {
        id: format!("{:x}", cluster.world.chaos.dice().bits()),
        event_type: event_type.into(),
        data: Json::null(),
    };
    let request = cluster.request(move |engine| async move {
        let permit = engine.catalog.recent(TENANT).await?.quota.admit_event()?;
        events::send(&engine, &member(family, number), event, "shop", permit).await
    });
    request.await.ok();
}

async fn erase(cluster: &Cluster, family: u64, number: u64) {
    let address = member(family, number);
    let world = &cluster.world;
    world.ledgers.lock().people.erasures.insert(address.hash);
    let request = cluster.request(move |engine| async move {
        erasure::erase_instance(&engine, &Caller::operator("root"), &address, true).await
    });
    request.await.ok();
}
