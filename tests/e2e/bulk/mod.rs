//! Jobs: one action on a whole selection.

mod access;
mod actions;
mod crashes;
mod forgetting;
mod requests;
mod selecting;
mod stopping;

use crate::harness::*;

/// How many items a job has under way at a time.
pub const AT_ONCE: usize = 16;

/// The standard puppet with two indexes. Only the state `a` takes `nudge`, `pay` needs an approval,
/// and `text` goes to another connector.
pub fn puppet() -> Puppet {
    let effects = json!({
        "pay": {"connector": "mail", "valid_in": "*", "approval": {"valid_for": "1h"}},
        "text": {"connector": "sms", "valid_in": ["a"]},
    });
    let kinds = ["send", "pay", "text"];
    let go = json!({"from": "*", "on": "go", "to": ["a", "b", "c", "done"], "effects": kinds});
    let indexed = json!({"email": "/email", "total": "/total"});
    Puppet::standard()
        .with(json!({"effects": effects, "indexed": indexed, "subjects": ["/email"]}))
        .edge(go)
        .edge(json!({"from": ["a"], "on": "nudge", "to": ["b"]}))
        .event_schema("nudge", json!({"type": "object"}))
}

/// A host whose workflow `flow` has this many instances in the state `a`.
pub async fn with_instances(count: usize) -> (Host, Tenant, Workflow) {
    let (host, acme, flow) = deployed(&puppet().wasm()).await;
    let instances = Vec::from_iter((0..count).map(|number| flow.instance(&key(number))));
    for some in instances.chunks(50) {
        join_all(some.iter().map(|instance| instance.apply("go", json!({})))).await;
    }
    (host, acme, flow)
}

/// Keys sort as their numbers do.
pub fn key(number: usize) -> String {
    format!("k{number:04}")
}

/// A job that sends `go` with this script to all of `flow`.
pub fn sending(script: Value) -> Value {
    json!({"select": {"workflow": "flow"}, "send": {"type": "go", "data": script}})
}

/// A job that moves the instances in `a` to `b`, each after a read of `orders`.
pub fn reading() -> Value {
    let script = json!({"reads": [{"source": "orders"}], "state": "b"});
    merged(sending(script), json!({"select": {"state": "a"}}))
}

/// Configures `orders` to answer this many reads, and to hold the others at the gate.
pub async fn holding_after(acme: &Tenant, reads: usize) -> (Source, Gate) {
    let orders = acme.source("orders", json!({"timeout": "1m"})).await;
    let gate = Gate::closed();
    orders.script(vec![Reply::usual(); reads]);
    orders.always(Reply::usual().after(&gate));
    (orders, gate)
}

/// A client at the new job's path.
pub async fn start(tenant: &Tenant, request: Value) -> Client {
    let job = tenant.post("jobs", request).await.ok();
    tenant.at(&format!("jobs/{}", text(&job["id"])))
}

async fn finished(job: &Client) -> Value {
    job.until("", json!({"status": "done"})).await
}

pub async fn run(tenant: &Tenant, request: Value) -> Value {
    finished(&start(tenant, request).await).await
}

async fn dry_run(tenant: &Tenant, request: Value) -> Value {
    tenant.post("jobs?dry_run=true", request).await.ok()
}

async fn keys(flow: &Workflow, query: &str) -> Vec<String> {
    let path = format!("instances?limit=1000&{query}");
    column(&flow.items(&path).await, "/key")
}

/// A host without workers, in place of another. Jobs that it starts stand still until it is left.
struct Idle {
    host: stateward::Host,
    acme: stateward::Tenant,
}

impl Idle {
    async fn replacing(host: &mut Host) -> Self {
        host.stop().await;
        let builder = host.database().builder().workers(false);
        let host = builder.start().await.unwrap();
        let acme = host.tenant("acme");
        Self { host, acme }
    }

    async fn start(&self, id: &str, request: Value) -> stateward::BulkJobView {
        let request = merged(request, json!({"id": id})).to_string();
        let request = serde_json::from_str(&request).unwrap();
        self.acme.jobs().start(&request).await.unwrap()
    }

    fn instance(&self, key: &str) -> stateward::Instance {
        self.acme.workflow("flow").instance(key)
    }

    async fn go(&self, key: &str, script: Value) {
        let id = format!("idle-{:016x}", rand::random::<u64>());
        let instance = self.instance(key);
        let sent = instance.send(&id, "go", stateward::Json::of(&script));
        sent.await.unwrap();
    }

    async fn give_way_to(self, host: &mut Host) {
        self.host.shutdown().await;
        drop(self);
        host.restart().await;
    }
}
