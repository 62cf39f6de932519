//! Who must approve, what they are shown, and what a task tells of its sequel.

mod reassigning;
mod rules;
mod searching;
mod sequels;
mod summaries;

use crate::harness::*;

/// A shop with three operators. Its puppet declares `refund` and the handoff `ask`, and keeps the
/// latest news of either as its data.
struct Shop {
    host: Host,
    acme: Tenant,
    dana: Tenant,
    lee: Tenant,
    max: Tenant,
    orders: Source,
    pay: Endpoint,
}

impl Shop {
    /// `kind` has more members for the kind `refund`, and `connector` for its connector.
    async fn start(kind: Value, connector: Value) -> Self {
        let host = Host::start().await;
        host.set_clock("2040-03-01T09:00:00Z").await;
        let acme = host.tenant("acme").await;
        acme.deploy("orders", &puppet(kind)).await;
        let orders = acme.source("orders", json!({})).await;
        orders.set("4821", json!({"status": "delivered", "buyer": "Ana"}));
        Self {
            dana: acme.member("dana", &["operate", "send"]).await,
            lee: acme.member("lee", &["operate"]).await,
            max: acme.member("max", &["operate"]).await,
            pay: acme.connector("pay", connector).await,
            orders,
            acme,
            host,
        }
    }

    async fn with_approval(approval: Value) -> Self {
        Self::start(json!({"approval": approval}), json!({})).await
    }

    fn order(&self, key: &str) -> Instance {
        self.acme.workflow("orders").instance(key)
    }

    /// Declares a refund, and returns its approval task.
    async fn ask(&self, key: &str, payload: Value) -> Value {
        self.order(key).apply("go", refund(payload)).await;
        self.task_of(key).await
    }

    async fn task_of(&self, key: &str) -> Value {
        let path = format!("tasks?key={key}");
        self.acme.until_items(&path, json!([{}])).await[0].clone()
    }

    async fn until_refund(&self, key: &str, expected: Value) {
        self.order(key)
            .until_items("effects", json!([expected]))
            .await;
    }
}

fn puppet(kind: Value) -> Vec<u8> {
    let effects = json!({
        "refund": merged(json!({"connector": "pay", "valid_in": "*"}), kind),
        "ask": {"connector": "host:human", "valid_in": "*"},
    });
    let go = json!({"from": "*", "on": "go", "effects": ["refund", "ask"]});
    let mut puppet = Puppet::standard()
        .with(json!({"effects": effects}))
        .edge(go);
    let of_tasks =
        ["assigned", "accepted", "declined", "overdue"].map(|it| format!("task:ask:{it}"));
    for news in of_tasks
        .iter()
        .map(String::as_str)
        .chain(["effect:refund:failed"])
    {
        let edge = json!({"from": "*", "on": news});
        puppet = puppet.edge(edge).on(news, json!({"echo": true}));
    }
    let stale = json!({"from": "*", "on": "effect:refund:stale"});
    puppet
        .edge(stale)
        .on("effect:refund:stale", json!({}))
        .wasm()
}

/// The step that reads an order's status, and declares a refund.
fn refund(payload: Value) -> Value {
    json!({
        "reads": [{"source": "orders", "fields": ["/status"]}],
        "effects": [{"kind": "refund", "payload": payload}],
    })
}

async fn approve(person: &Tenant, task: &Value) -> Answer {
    let body = json!({"intent": task["intent"]});
    person.act(task, "approve", body).await
}

async fn open(person: &Tenant, task: &Value) -> Value {
    person
        .get(&format!("tasks/{}", text(&task["id"])))
        .await
        .ok()
}
