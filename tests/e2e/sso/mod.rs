//! Single sign-on, sessions and HTTPS.

mod accounts;
mod company;
mod cookies;
mod protocol;
mod sessions;
mod settings;
mod tls;

pub use company::Company;
use company::Visitor;

use crate::harness::*;

const DANA: &str = "dana@acme.example";

/// A provider, and a host whose tenant `acme` signs in through it. `finance` may operate.
async fn start() -> Option<(Company, Host, Tenant)> {
    start_on(Setup::fresh().await).await
}

async fn start_on(setup: Setup) -> Option<(Company, Host, Tenant)> {
    let (company, host) = tokio::join!(Company::start(), setup.start());
    let company = company?;
    let acme = host.tenant("acme").await;
    company.connect(&acme, json!({})).await;
    Some((company, host, acme))
}

/// Changes some of the sign-in settings.
async fn change(tenant: &Tenant, settings: Value) -> Value {
    let current = tenant.get("sso").await.ok();
    tenant.put("sso", merged(current, settings)).await.ok()
}

/// Asserts that a sign-in has failed for this reason, and has set no session's cookie.
#[track_caller]
fn assert_refused(answer: &Answer, status: u16, reason: &str) {
    assert_mentions(text(&answer.expect(status)["detail"]), &[reason]);
    let mut cookies = answer.headers.get_all("set-cookie").iter();
    assert!(!cookies.any(|it| it.to_str().unwrap().contains("stateward-session")));
}

/// A workflow whose `pay` needs this approval, and the task of one such payment.
async fn awaiting_approval(acme: &Tenant, approval: Value) -> (Endpoint, Instance, Value) {
    let pay = json!({"connector": "payments", "valid_in": "*", "approval": approval});
    let puppet = Puppet::standard()
        .with(json!({"effects": {"pay": pay}}))
        .edge(json!({"from": "*", "on": "go", "to": ["a"], "effects": ["send", "pay"]}));
    let payments = acme.connector("payments", json!({})).await;
    let order = acme.deploy("flow", &puppet.wasm()).await.instance("1");
    order
        .apply("go", json!({"effects": [{"kind": "pay"}]}))
        .await;
    let task = acme.only_task(json!({"type": "approval"})).await;
    (payments, order, task)
}

async fn approve(visitor: &Visitor, acme: &Tenant, task: &Value) -> Answer {
    let path = format!("tasks/{}/approve", text(&task["id"]));
    let body = json!({"intent": task["intent"]});
    Answer::to(visitor.request(acme, Method::POST, &path).json(&body)).await
}
