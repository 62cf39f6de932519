//! `host:child`: an effect that starts another instance, and stays open until that is final.

mod cancelling;
mod crashes;
mod erasure;
mod groups;
mod runs;
mod showing;
mod starting;

use crate::harness::*;

/// One workflow that plays parents and children.
///
/// `start` is valid in `a` and `b`, `keep` everywhere, and `vetted` needs an approval. The data
/// echoes each ending of a `start`. Only `a` takes `host:cancelled`, which it echoes on the way to
/// `c`. The event `later` is held until `b`.
pub fn kin() -> Puppet {
    let mut puppet = Puppet::standard()
        .with(json!({
            "events": {"later": {"early": "hold"}},
            "effects": {
                "start": {"connector": "host:child", "valid_in": ["a", "b"]},
                "keep": {"connector": "host:child", "valid_in": "*", "retain": true},
                "vetted": {
                    "connector": "host:child",
                    "valid_in": "*",
                    "approval": {"valid_for": "1h"},
                },
            },
        }))
        .edge(json!({
            "from": "*", "on": "go", "to": ["a", "b", "c", "done"],
            "effects": ["send", "start", "keep", "vetted"],
        }))
        .edge(json!({"from": ["b"], "on": "later", "to": ["done"]}))
        .edge(json!({"from": ["a"], "on": "host:cancelled", "to": ["c"]}))
        .on("host:cancelled", json!({"echo": true, "state": "c"}));
    for status in ["succeeded", "failed", "stale", "cancelled"] {
        let ending = format!("effect:start:{status}");
        puppet = puppet
            .edge(json!({"from": "*", "on": ending}))
            .on(&ending, json!({"echo": true}));
    }
    puppet
}

/// The effect that has the child `key` follow `script`.
pub fn start(key: &str, script: Value) -> Value {
    json!({
        "kind": "start",
        "label": "child",
        "payload": {"workflow": "flow", "key": key, "type": "go", "data": script},
    })
}

pub fn declare(effect: Value) -> Value {
    json!({"effects": [effect]})
}

fn with_kind(kind: &str, effect: Value) -> Value {
    merged(effect, json!({"kind": kind}))
}

fn finish(data: Value) -> Value {
    json!({"state": "done", "data": data})
}

/// A script that waits for as long as the source `orders` holds its answer.
fn slowly(script: Value) -> Value {
    merged(script, json!({"reads": [{"source": "orders"}]}))
}

fn waiting() -> Value {
    json!({"status": "pending", "reason": "child"})
}

async fn event_types(instance: &Instance) -> Vec<String> {
    column(&instance.history().await, "/event/type")
}

pub struct Family {
    pub host: Host,
    pub acme: Tenant,
    pub flow: Workflow,
    pub parent: Instance,
    pub child: Instance,
    orders: Source,
}

impl Family {
    async fn new() -> Self {
        let (host, acme, flow) = deployed(&kin().wasm()).await;
        Self {
            orders: acme.source("orders", json!({})).await,
            parent: flow.instance("parent"),
            child: flow.instance("child"),
            host,
            acme,
            flow,
        }
    }

    /// The parent waits for the child, which is in `a`.
    pub async fn started() -> Self {
        let family = Self::new().await;
        family.declare(start("child", json!({}))).await;
        family.until(waiting()).await;
        family
    }

    async fn declare(&self, effect: Value) {
        self.parent.apply("go", declare(effect)).await;
    }

    /// Waits until the parent's only effect is like this, and returns it.
    async fn until(&self, effect: Value) -> Value {
        self.parent.until_items("effects", json!([effect])).await[0].take()
    }

    /// Keeps the parent busy with a step on `script`, until the gate is opened.
    async fn hold_parent(&self, script: Value) -> Gate {
        let gate = self.orders.hold_next_answer();
        let parent = self.parent.clone();
        let event = json!({"id": "busy", "type": "go", "data": slowly(script)});
        tokio::spawn(async move { parent.try_post("events", event).await });
        gate.reached().await;
        gate
    }

    async fn until_idle(&self) {
        eventually("nothing is on the agenda", async || {
            self.host.database().count("agenda").await == 0
        })
        .await;
    }

    async fn assert_no_task(&self) {
        assert_eq!(self.acme.items("tasks").await, json!([]));
    }
}
