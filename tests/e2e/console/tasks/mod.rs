//! The task screens.

/// Makes two tests of each function that takes a [`Desk`]: on a desktop, and on a phone.
macro_rules! at_both_sizes {
    ($($test:ident),+ $(,)?) => {
        $(mod $test {
            #[tokio::test]
            async fn on_a_desktop() {
                if let Some(desk) = super::Desk::start().await {
                    super::$test(desk).await;
                }
            }

            #[tokio::test]
            async fn on_a_phone() {
                if let Some(mut desk) = super::Desk::start().await {
                    desk.browser.become_a_phone().await;
                    super::$test(desk).await;
                }
            }
        })+
    };
}

mod approvals;
mod clearing;
mod everyday;
mod handoffs;
mod outcomes;
mod presses;

use super::*;

/// Dana at her browser, and a workflow whose payments above €5,000 need two of `group:finance`.
struct Desk {
    browser: Browser,
    host: Host,
    acme: Tenant,
    dana: Tenant,
    flow: Workflow,
    orders: Source,
    payments: Endpoint,
}

impl Desk {
    async fn start() -> Option<Self> {
        let browser = Browser::start().await?;
        let (host, acme, flow) = deployed(&refunds()).await;
        Some(Self {
            browser,
            dana: acme.member("dana", &["operate"]).await,
            orders: acme.source("orders", json!({})).await,
            payments: acme.connector("payments", json!({})).await,
            host,
            acme,
            flow,
        })
    }

    /// Dana and Lee are in `finance`, and Sam is in `support`.
    async fn add_people(&self) {
        for (subject, group) in [("dana", "finance"), ("lee", "finance"), ("sam", "support")] {
            let person = json!({"groups": [group]});
            let path = format!("people/{subject}");
            self.acme.put(&path, person).await.ok();
        }
    }

    async fn open(&mut self, page: &str) {
        self.browser.sign_in(&self.dana, page).await;
    }

    async fn visit(&mut self, page: &str) {
        self.browser.visit(&self.dana, page).await;
    }

    /// The task that an event with this script opens.
    async fn task_from(&self, key: &str, script: Value) -> Value {
        // It is applied, or else queued because it blocks.
        _ = self.flow.instance(key).send("go", script).await;
        self.task_of(key).await
    }

    async fn task_of(&self, key: &str) -> Value {
        let path = format!("tasks?key={key}");
        self.acme.until_items(&path, json!([{}])).await[0].take()
    }

    async fn approval(&self, key: &str, cents: u64) -> Value {
        self.task_from(key, pay(cents)).await
    }

    /// One that rests on the order with its key.
    async fn approval_on_facts(&self, key: &str, cents: u64) -> Value {
        self.orders.set(key, json!({"status": "delivered"}));
        let reads = json!({"reads": [{"source": "orders"}]});
        self.task_from(key, merged(pay(cents), reads)).await
    }

    /// Approvals for `order-000` and so on. Returns their keys in the list's order.
    async fn approvals(&self, count: usize) -> Vec<String> {
        for number in 0..count {
            let order = self.flow.instance(&format!("order-{number:03}"));
            order.apply("go", pay(12900)).await;
        }
        let all = Value::from(vec![json!({}); count]);
        let listed = self.acme.until_items("tasks?limit=1000", all).await;
        column(&listed, "/key")
    }

    async fn handoff(&self, key: &str, payload: Value) -> Value {
        let script = json!({"effects": [{"kind": "ask", "payload": payload}]});
        self.task_from(key, script).await
    }

    async fn blocked(&self, key: &str) -> Value {
        self.task_from(key, json!({"fault": "out of cheese"})).await
    }

    async fn current(&self, task: &Value) -> Value {
        let path = format!("tasks/{}", text(&task["id"]));
        self.acme.get(&path).await.ok()
    }

    /// Denies the approval in view, which shows that nothing has approved it.
    async fn deny(&mut self) {
        self.browser.click("Deny…").await;
        self.browser.click("Deny").await;
        self.browser.sees(&["Denied"]).await;
    }
}

fn pay(cents: u64) -> Value {
    json!({"effects": [{"kind": "pay", "payload": {"cents": cents}}]})
}

/// The title of one of [`Desk::approvals`].
fn title(key: &str) -> String {
    format!("Refund €129.00 for {key}")
}

/// A payment that goes stale is proposed again, for €99.
fn refunds() -> Vec<u8> {
    let second_signature = json!({
        "needs": 2, "above": {"/cents": 500_000}, "approvers": ["group:finance"],
        "exclude_sender": true,
    });
    let effects = json!({
        "send": null,
        "pay": {
            "connector": "payments", "valid_in": "*",
            "summary": "Refund {payload:/cents|money:EUR} for {key}",
            "approval": [{"valid_for": "1h"}, second_signature],
        },
        "ask": {"connector": "host:human", "valid_in": "*"},
    });
    let events = [
        "go",
        "effect:pay:stale",
        "effect:pay:failed",
        "task:ask:assigned",
        "task:ask:accepted",
        "task:ask:declined",
    ];
    let puppet = Puppet::standard()
        .with(json!({"effects": effects}))
        .without("timer:tick")
        .on("effect:pay:stale", pay(9900));
    let edge = |on| json!({"from": "*", "on": on, "to": ["a", "b", "c", "done"], "effects": ["pay", "ask"]});
    let edges = events.into_iter().map(edge);
    edges.fold(puppet, Puppet::edge).wasm()
}
