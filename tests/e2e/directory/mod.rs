//! People and their groups, and what follows when someone is removed.

mod approvals;
mod erasure;
mod records;
mod reviews;
mod tasks;

use crate::harness::*;

/// Anyone may approve `pay_any`, one of `finance` `pay`, and it takes two of them for `pay_large`.
/// Dana may always approve `pay_named`. `ask` is a handoff, of which it hears.
fn puppet() -> Vec<u8> {
    let on_mail = |approval| json!({"connector": "mail", "valid_in": "*", "approval": approval});
    let effects = json!({
        "pay_any": on_mail(json!({"valid_for": "1h"})),
        "pay": on_mail(json!({"approvers": ["group:finance"]})),
        "pay_named": on_mail(json!({"approvers": ["group:finance", "dana"]})),
        "pay_large": on_mail(json!({"needs": 2, "approvers": ["group:finance"]})),
        "ask": {"connector": "host:human", "valid_in": "*"},
    });
    Puppet::standard()
        .with(json!({"effects": effects}))
        .edge(json!({
            "from": "*", "on": "go", "to": ["a"],
            "effects": ["send", "pay_any", "pay", "pay_named", "pay_large", "ask"],
        }))
        .edge(json!({"from": "*", "on": "task:ask:declined", "to": ["b"]}))
        .on("task:ask:declined", json!({"echo": true, "state": "b"}))
        .wasm()
}

pub struct Company {
    pub host: Host,
    pub acme: Tenant,
    pub dana: Tenant,
    lee: Tenant,
    mail: Endpoint,
    order: Instance,
}

impl Company {
    /// Dana and Lee are in `finance`, and Sam is in `support`. The first two have a token each.
    pub async fn start() -> Self {
        let company = Self::without_people().await;
        for (subject, group) in [("dana", "finance"), ("lee", "finance"), ("sam", "support")] {
            company.put(subject, &[group]).await;
        }
        company
    }

    async fn without_people() -> Self {
        let (host, acme, flow) = deployed(&puppet()).await;
        host.set_clock("2040-03-01T09:00:00Z").await;
        Self {
            dana: acme.member("dana", &["operate"]).await,
            lee: acme.member("lee", &["operate"]).await,
            mail: acme.connector("mail", json!({})).await,
            order: flow.instance("4821"),
            host,
            acme,
        }
    }

    async fn put(&self, subject: &str, groups: &[&str]) -> Value {
        let person = json!({"email": format!("{subject}@acme.example"), "groups": groups});
        self.acme.put(&path(subject), person).await.ok()
    }

    async fn remove(&self, subject: &str) -> Value {
        let path = format!("{}?report=true", path(subject));
        self.acme.delete(&path).await.ok()
    }

    /// Returns the task of a payment that cannot be sent before 09:30.
    async fn propose(&self, kind: &str) -> Value {
        let later = json!({"not_before": "2040-03-01T09:30:00Z"});
        let effects = json!([{"kind": kind, "options": later}]);
        self.order.apply("go", json!({"effects": effects})).await;
        self.acme.only_task(json!({"type": "approval"})).await
    }

    pub async fn hand_to(&self, owner: &str) -> Value {
        let ask = json!({"kind": "ask", "payload": {"question": "Call?", "owner": owner}});
        self.order.apply("go", json!({"effects": [ask]})).await;
        self.acme.only_task(json!({"owner": owner})).await
    }

    async fn task(&self, task: &Value) -> Value {
        let path = format!("tasks/{}", text(&task["id"]));
        self.acme.get(&path).await.ok()
    }

    /// Waits until the workflow has heard that `owner` no longer has the handoff.
    async fn hears_of_losing(&self, owner: &str) {
        let event = json!({"type": "task:ask:declined", "data": {"owner": owner}});
        self.order.reaches(json!({"data": {"event": event}})).await;
    }
}

fn path(subject: &str) -> String {
    format!("people/{}", encode(subject))
}

async fn approve(person: &Tenant, task: &Value) -> Answer {
    let intent = json!({"intent": task["intent"]});
    person.act(task, "approve", intent).await
}

pub async fn subjects(tenant: &Tenant, query: &str) -> Vec<String> {
    column(&tenant.items(&format!("people{query}")).await, "/subject")
}

fn unowned() -> Value {
    json!({"status": "open", "owner": null})
}
