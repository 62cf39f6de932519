//! Schedules, and timers that recur. Unless a test says otherwise, the schedule `tick` is due each
//! hour, and gives each due time an instance of its own.

mod firing;
mod hosts;
mod refusals;
mod requests;
mod settings;
mod timers;

use crate::harness::*;

pub fn hourly(patch: Value) -> Value {
    let usual =
        json!({"every": "1h", "workflow": "flow", "key": "{due}", "type": "go", "data": {}});
    merged(usual, patch)
}

/// Moves the clock to a midnight, and returns that.
pub async fn at_midnight(host: &Host) -> Time {
    host.set_clock("2100-01-01T00:00:00Z").await
}

struct Rig {
    host: Host,
    acme: Tenant,
    flow: Workflow,
    tick: Client,
    start: Time,
}

impl Rig {
    async fn start(patch: Value) -> Self {
        Self::with(Puppet::standard(), patch).await
    }

    async fn with(puppet: Puppet, patch: Value) -> Self {
        let (host, acme, flow) = deployed(&puppet.wasm()).await;
        let rig = Self {
            start: at_midnight(&host).await,
            tick: acme.at("schedules/tick"),
            host,
            acme,
            flow,
        };
        rig.put(patch).await;
        rig
    }

    async fn put(&self, patch: Value) -> Value {
        self.tick.put("", hourly(patch)).await.ok()
    }

    fn hour(&self, hour: u64) -> Time {
        self.start + Span::hours(hour)
    }

    /// Moves the clock, and waits until the schedule has dealt with all that came due.
    async fn advance(&self, by: &str) {
        let now = self.host.advance(by).await;
        self.settles(now).await;
    }

    async fn settles(&self, now: Time) {
        let due = format!("schedules WHERE due_at <= {}", now.millis());
        let database = self.host.database();
        eventually("nothing is due", async || database.count(&due).await == 0).await;
    }

    /// The hours that have an instance, each of which must have had one event.
    async fn hours(&self) -> Vec<u64> {
        let mut keys = column(&self.flow.items("instances?limit=1000").await, "/key");
        keys.sort();
        assert_eq!(self.acme.get("usage").await.ok()["steps"], keys.len());
        let hour = |key: &String| time(&json!(key)).since(self.start).millis() / 3_600_000;
        keys.iter().map(hour).collect()
    }

    async fn backfill(&self, from: u64, to: u64) -> Value {
        let period = json!({"from": self.hour(from), "to": self.hour(to)});
        self.tick.post("run", period).await.ok()
    }
}
