//! What an admin can see of a blocked instance, and do to any.

mod amending;
mod debugging;
mod resending;
mod terminating;

use crate::harness::*;

/// `send` is valid only in `a`, where `nudge` is set for an hour. The data is an object.
fn puppet() -> Puppet {
    Puppet::standard()
        .with(json!({
            "states": {"a": {"timers": {"nudge": "1h"}}},
            "effects": {"send": {"valid_in": ["a"]}},
            "data_schema": {"type": "object"},
        }))
        .edge(json!({"from": ["a"], "on": "timer:nudge", "effects": ["send"]}))
        .on("timer:nudge", send())
}

fn send() -> Value {
    json!({"effects": [{"kind": "send", "label": "mail", "payload": {"to": "buyer"}}]})
}

async fn until_effects(instance: &Instance, statuses: &[&str]) -> Value {
    let expected = statuses.iter().map(|status| json!({"status": status}));
    instance.until_items("effects", expected.collect()).await
}

async fn last_step(instance: &Instance) -> Value {
    instance.get("history?order=newest").await.ok()["items"][0].take()
}
