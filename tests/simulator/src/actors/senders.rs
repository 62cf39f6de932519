//! Senders of events, and providers that deliver events and receipts to hooks.

use std::{sync::Arc, time::Duration};

use reqwest::header::HeaderMap;
use serde_json::json;
use stateward_base::{Address, ErrorClass, Result};
use stateward_connect::signature::Verified;
use stateward_engine::operations::{
    events,
    webhooks::{Received, Webhook},
};
use stateward_rules::{EffectId, Event, Json};

use crate::{
    cluster::Cluster,
    workflow::{APPROVERS, FORGED_KEY, KEYS, Phase, TENANT, WORKFLOW},
    world::World,
};

#[derive(Clone)]
pub struct Outgoing {
    pub key: &'static str,
    pub event: Event,
    pub sender: &'static str,
    pub is_webhook: bool,
}

impl Outgoing {
    pub fn new(world: &World, key: &'static str, number: usize) -> Self {
        let phase = world
            .model
            .lock()
            .instances
            .get(&address(key).hash)
            .map_or(Phase::New, |instance| instance.phase);
        let has_runs = world.chaos.parameters.has_runs;
        let event_type = match (phase, world.chaos.below(200)) {
            (Phase::New, 0..170) => "start",
            (Phase::Done, 0..100) | (_, 118..130) if has_runs => "start",
            (_, 130..142) if has_runs => "close",
            (Phase::Paused, 0..60) => "resume",
            (_, 0..142) => "work",
            (_, 142..150) => "move",
            (_, 150..160) => "withdraw",
            (_, 160..174) => "pause",
            (_, 174..186) => "resume",
            (_, 186..199) => "early",
            _ => "close",
        };
        let id = format!("e{number}");
        let sender = world.chaos.pick(&["shop", APPROVERS[0], APPROVERS[1]]);
        let is_webhook = world.chaos.chance(25);
        if !is_webhook {
            let senders = &mut world.ledgers.lock().people.senders;
            senders.insert(id.clone(), sender);
        }
        Self {
            key,
            sender,
            is_webhook,
            event: Event {
                data: Json::of(&id),
                id,
                event_type: event_type.into(),
            },
        }
    }
}

fn address(key: &str) -> Address {
    Address::new(TENANT, WORKFLOW, key)
}

/// Sends an event until a host says what became of it.
pub async fn send(
    cluster: Arc<Cluster>,
    Outgoing {
        key,
        event,
        sender,
        is_webhook,
    }: Outgoing,
) {
    if is_webhook {
        return deliver_event(&cluster, key, &event).await;
    }
    let world = &cluster.world;
    let id = &event.id;
    loop {
        *world
            .ledgers
            .lock()
            .people
            .sends
            .entry(id.clone())
            .or_default() += 1;
        let event = event.clone();
        let request = cluster.request(|engine| async move {
            let permit = engine.catalog.recent(TENANT).await?.quota.admit_event()?;
            events::send(&engine, &address(key), event, sender, permit).await
        });
        let answer = request.await;
        world
            .chaos
            .trace(format_args!("the sender of {id} is told {answer:?}"));
        match answer {
            Ok(sent) => return world.judge(|judge| judge.answer(id, &sent)),
            Err(error) if error.kind().class() == ErrorClass::Rejected => {
                return world.judge(|judge| judge.refusal(id));
            }
            Err(_) => tokio::time::sleep(Duration::from_millis(500)).await,
        }
    }
}

/// Delivers an event until it is acknowledged. Sometimes an eavesdropper then sends the same signed
/// bytes to another instance.
async fn deliver_event(cluster: &Cluster, key: &str, event: &Event) {
    let world = &cluster.world;
    let query = |key: &str| format!("key={key}&type={}", event.event_type);
    let body = event.data.to_string();
    loop {
        if let Ok(Received::Event(sent)) =
            deliver(cluster, "events", query(key), body.clone()).await
        {
            world.judge(|judge| judge.acknowledged_delivery(&event.id, &sent));
            break;
        }
        tokio::time::sleep(Duration::from_millis(500)).await;
    }
    if world.chaos.chance(10) {
        world.chaos.count("forged_delivery");
        deliver(cluster, "events", query(FORGED_KEY), body)
            .await
            .ok();
    }
}

/// A provider reports through the hook that it has applied an effect.
pub async fn deliver_receipt(cluster: Arc<Cluster>, effect: EffectId) {
    cluster.world.chaos.count("receipt");
    let body = json!({"effect": effect, "key": KEYS[0]}).to_string();
    deliver(&cluster, "receipts", String::new(), body)
        .await
        .ok();
}

/// With a good signature of the body.
async fn deliver(
    cluster: &Cluster,
    name: &'static str,
    query: String,
    body: String,
) -> Result<Received> {
    let request = cluster.request(|engine| async move {
        let config = engine.catalog.current(TENANT).await?;
        let webhook = Webhook {
            engine: &engine,
            config: &config,
            name,
            hook: &config.hooks[name],
            headers: &HeaderMap::new(),
            path: "/",
            query: Some(&query),
            body: body.as_bytes(),
            packed: None,
        };
        let verified = Verified {
            digest: body.clone(),
            message_id: None,
        };
        webhook.accept(&verified).await
    });
    request.await
}
