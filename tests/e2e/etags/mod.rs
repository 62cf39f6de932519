//! Entity tags and conditional writes, and what an admin can learn of a configuration before and
//! after changing it.

mod audit;
mod conditions;
mod dependencies;
mod doubts;
mod embedded;
mod losses;
mod races;
mod tags;

use crate::harness::*;

const ADA: &str = "contacts/ada@example.com";

fn endpoint(path: &str) -> Value {
    json!({"kind": "http", "url": format!("http://127.0.0.1:1/{path}")})
}

fn language(value: &str) -> Value {
    json!({"facts": {"language": {"kind": "preference", "value": value}}})
}

fn hourly(key: &str) -> Value {
    json!({"every": "1h", "workflow": "flow", "key": key, "type": "go", "data": {}})
}

/// A resource's path, and a body that differs for each number.
type Resource = (&'static str, fn(u64) -> Value);

/// One of each kind that has a `PUT`, by its path from the tenant `acme`.
const RESOURCES: [Resource; 11] = [
    ("sources/orders", |n| endpoint(&format!("{n}/{{key}}"))),
    ("connectors/mail", |n| endpoint(&n.to_string())),
    ("hooks/shop", |n| {
        let verify = json!({"scheme": "stripe", "secret": "signing"});
        json!({"verify": verify, "workflow": "flow", "key": {"constant": n.to_string()}})
    }),
    ("secrets/pay", |n| json!({"value": format!("key-{n}")})),
    ("notes/policy", |n| json!({"days": n})),
    (ADA, |n| language(&n.to_string())),
    ("schedules/tick", |n| hourly(&n.to_string())),
    ("/v1/sources/rates", |n| endpoint(&format!("{n}/{{key}}"))),
    ("/v1/connectors/sms", |n| endpoint(&n.to_string())),
    ("/v1/secrets/sms", |n| json!({"value": format!("key-{n}")})),
    (
        "/v1/tenants/globex",
        |n| json!({"limits": {"events_per_second": 100 + n}}),
    ),
];

#[track_caller]
fn tag(answer: &Answer) -> String {
    answer.ok();
    let tag = answer.header("etag");
    tag.unwrap_or_else(|| panic!("no ETag in {answer:?}"))
        .into()
}

async fn tag_at(client: &Client, path: &str) -> String {
    tag(&client.get(path).await)
}

async fn put_if(client: &Client, path: &str, tag: &str, body: Value) -> Answer {
    let request = client.request(Method::PUT, path).header("if-match", tag);
    Answer::to(request.json(&body)).await
}

async fn post_if(client: &Client, path: &str, tag: &str, body: Value) -> Answer {
    let request = client.request(Method::POST, path).header("if-match", tag);
    Answer::to(request.json(&body)).await
}

async fn create(client: &Client, path: &str, body: Value) -> Answer {
    let request = client.request(Method::PUT, path);
    Answer::to(request.header("if-none-match", "*").json(&body)).await
}

async fn delete_if(client: &Client, path: &str, tag: &str) -> Answer {
    Answer::to(client.request(Method::DELETE, path).header("if-match", tag)).await
}

#[track_caller]
fn assert_refused(answer: &Answer, why: &str) {
    assert_mentions(
        &answer.problem(412, "precondition_failed")["detail"],
        &[why],
    );
}

fn sending() -> Value {
    json!({"effects": [{"kind": "send"}]})
}
