//! Callers who wait for an instance, by itself or after an event, and who follow its stream.

use std::{future::pending, sync::Arc, time::Duration};

use stateward_base::{Address, Result};
use stateward_engine::{
    Engine,
    access::Caller,
    operations::{
        events,
        following::{Follower, StreamId, Update},
        waiting::Waiter,
    },
};
use stateward_rules::Span;
use tokio::time::timeout;

use super::senders::Outgoing;
use crate::{
    cluster::Cluster,
    oracle::{Asked, Goal},
    workflow::{Phase, TENANT, WORKFLOW},
    world::World,
};

const CONNECTIONS: usize = 4;

fn address(key: &str) -> Address {
    Address::new(TENANT, WORKFLOW, key)
}

fn ask(world: &World, key: &str) -> Asked {
    let chaos = &world.chaos;
    Asked {
        instance: address(key).hash,
        goal: chaos.pick(&[
            Goal::In(Phase::New),
            Goal::In(Phase::Open),
            Goal::In(Phase::Paused),
            Goal::In(Phase::Paused),
            Goal::Final,
            Goal::Settled,
        ]),
        since: chaos.now(),
        time: Span::from_millis(chaos.pick(&[0, 300, 3_000, 10_000])),
    }
}

async fn admit(engine: &Arc<Engine>, key: &str, asked: Asked) -> Result<Waiter> {
    let config = engine.catalog.current(TENANT).await?;
    let until = match asked.goal {
        Goal::In(phase) => phase.name(config.workflow(WORKFLOW)?.active.version),
        Goal::Final => "final",
        Goal::Settled => "settled",
    };
    let caller = Caller::operator("root").into();
    let until = [until.to_owned()];
    Waiter::admit(engine, &config, &caller, &address(key), asked.time, &until)
}

pub async fn wait(cluster: Arc<Cluster>, key: &'static str) {
    let world = &cluster.world;
    let asked = ask(world, key);
    let request = cluster.request(|engine| async move {
        let waiter = admit(&engine, key, asked).await?;
        Ok(waiter.wait(pending()).await?.0)
    });
    if let Ok(verdict) = request.await {
        world.judge(|judge| judge.waited(asked, None, &verdict));
    }
}

/// Repeats an event, which may not have arrived yet, and waits from its step.
pub async fn send_and_wait(cluster: Arc<Cluster>, outgoing: Outgoing) {
    let Outgoing {
        key, event, sender, ..
    } = outgoing;
    let world = &cluster.world;
    let asked = ask(world, key);
    let id = event.id.clone();
    *(world.ledgers.lock().people.sends.entry(id.clone())).or_default() += 1;
    let request = cluster.request(|engine| async move {
        let waiter = admit(&engine, key, asked).await?;
        let permit = engine.catalog.recent(TENANT).await?.quota.admit_event()?;
        let id = event.id.clone();
        let mut sent = events::send(&engine, &address(key), event, sender, permit).await?;
        let ended = waiter.wait_after(&id, &mut sent, pending()).await?;
        Ok((sent, ended.result))
    });
    if let Ok((sent, verdict)) = request.await {
        world.judge(|judge| {
            judge.answer(&id, &sent);
            judge.waited(asked, Some(&id), &verdict);
        });
    }
}

/// Reads a stream from its start, a little at a time, and resumes on any host.
pub async fn follow(cluster: Arc<Cluster>, key: &'static str) {
    let world = &cluster.world;
    let mut last = StreamId::default();
    let mut told = 0;
    for _ in 0..CONNECTIONS {
        let request = cluster.request(|engine| async move {
            let config = engine.catalog.current(TENANT).await?;
            let caller = Caller::operator("root").into();
            let address = address(key);
            let follower = Follower::start(&engine, &config, &caller, &address, Some(last));
            let mut follower = follower.await?;
            let mut updates = Vec::new();
            for _ in 0..3 {
                let next = timeout(Duration::from_secs(2), follower.next()).await;
                updates.extend(next.unwrap_or(Ok(Vec::new()))?);
            }
            Ok(updates)
        });
        let updates = request.await.unwrap_or_default();
        if told > 0 && !updates.is_empty() {
            world.chaos.count("stream_resumed");
        }
        for update in updates {
            let id = match update {
                Update::Entry(id, entry) => {
                    told += 1;
                    assert_eq!(entry.number, told, "broken stream: a gap or a repeat");
                    id
                }
                Update::Position(id, position) => {
                    let entries = position.instance.counts.entries;
                    assert!(entries >= told, "broken stream: a position out of date");
                    id
                }
                // The manual clock can pass the week for which history is kept, but not the limit.
                Update::Gap(gap) => panic!("broken stream: {gap:?}"),
            };
            last = id.to_string().parse().unwrap();
        }
    }
}
