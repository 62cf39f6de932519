//! Starting events, and the runs that they begin on one key.

mod dunning;
mod lifetime;

use crate::harness::*;

/// The standard puppet, which `begin` starts. `early` is held until the state `b`, and an edge
/// takes a failure of `send`.
pub fn starting() -> Puppet {
    let begin = json!({"from": ["a"], "on": "begin", "to": ["b", "done"], "effects": ["send"]});
    Puppet::standard()
        .edge(begin)
        .edge(json!({"from": ["b"], "on": "early"}))
        .edge(json!({"from": "*", "on": "effect:send:failed"}))
        .with(json!({
            "events": {"begin": {"starts": true}, "early": {"early": "hold"}},
            "effects": {"send": {"once": "instance"}},
            "keep_for": "30d",
        }))
}

/// The same, with no starting type.
fn plain() -> Puppet {
    starting().with(json!({"events": {"begin": null}}))
}

/// A step to `state` that declares `send`, always with the same label.
pub fn sending(state: &str) -> Value {
    json!({"state": state, "effects": [{"kind": "send", "label": "only"}]})
}

fn done() -> Value {
    json!({"state": "done"})
}

async fn assert_no_tasks(tenant: &Tenant) {
    assert_eq!(tenant.items("tasks").await, json!([]));
}
