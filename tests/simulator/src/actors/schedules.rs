//! An admin who keeps changing the schedule, and asks it for runs.

use std::{sync::Arc, time::Duration};

use serde_json::json;
use stateward_engine::{
    access::Caller,
    operations::schedules::{self, Wanted},
};
use stateward_rules::{Span, schedule::Settings};

use crate::{
    chaos::Chaos,
    cluster::Cluster,
    scheduled::{EVENT, EVERY, SCHEDULE, WORKFLOW},
    workflow::TENANT,
};

pub async fn act(cluster: Arc<Cluster>) {
    let chaos = &cluster.world.chaos;
    let exists = cluster.world.model.lock().schedule.settings.is_some();
    let choice = if exists { chaos.below(10) } else { 0 };
    let settings = settings(chaos);
    let id = chaos.below(2).to_string();
    let request = cluster.request(|engine| async move {
        let engine = &engine;
        let caller = &Caller::operator("root");
        let to = engine.clock().now();
        let wanted = match choice {
            0..4 => {
                return schedules::put_if(engine, caller, TENANT, SCHEDULE, &settings, |_| Ok(()))
                    .await
                    .map(drop);
            }
            4 | 5 => {
                let paused = choice == 4;
                let set =
                    schedules::set_paused_if(engine, caller, TENANT, SCHEDULE, paused, |_| Ok(()));
                return set.await.map(drop);
            }
            6 => return schedules::delete_if(engine, caller, TENANT, SCHEDULE, |_| Ok(())).await,
            7 => Wanted::Now(Some(id)),
            _ => Wanted::Backfill {
                from: to.before(Span::seconds(12)),
                to,
            },
        };
        schedules::run(engine, caller, TENANT, SCHEDULE, wanted)
            .await
            .map(drop)
    });
    request.await.ok();
}

fn settings(chaos: &Chaos) -> Settings {
    // A manual clock jumps by hours, which `all` would take long to make up.
    let missed = &["latest", "skip", "all"][..if chaos.parameters.manual_clock { 2 } else { 3 }];
    let settings = json!({
        "every": EVERY,
        "workflow": WORKFLOW,
        "key": chaos.pick(&["a-{due}", "b-{due}", "{date}"]),
        "type": EVENT,
        "data": chaos.chance(20),
        "missed": chaos.pick(missed),
        "overlap": chaos.pick(&["allow", "allow", "skip"]),
    });
    serde_json::from_str(&settings.to_string()).unwrap()
}

/// Sees the schedule catch up, and then pauses it, so that the history can end.
pub async fn wind_up(cluster: &Cluster) {
    const TICK: Duration = Duration::from_millis(500);
    const MOST_TICKS: u32 = 240;
    let now = loop {
        if let Ok(now) = cluster
            .request(|engine| async move { Ok(engine.clock().now()) })
            .await
        {
            break now;
        }
    };
    let mut ticks = 0..MOST_TICKS;
    while cluster.world.model.lock().schedule.owes(now) {
        assert!(ticks.next().is_some(), "stuck: the schedule is behind");
        tokio::time::sleep(TICK).await;
    }
    while cluster.world.model.lock().schedule.is_active() {
        let pause = cluster.request(|engine| async move {
            let root = &Caller::operator("root");
            schedules::set_paused_if(&engine, root, TENANT, SCHEDULE, true, |_| Ok(())).await
        });
        pause.await.ok();
    }
}
