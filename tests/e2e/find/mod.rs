//! Finding instances by their values, effects across instances, and anything by one search.

mod cost;
mod effects;
mod queries;
mod search;
mod selections;
mod upkeep;

use crate::harness::*;

/// The standard puppet, with indexes and a subject.
pub fn indexing() -> Puppet {
    Puppet::standard().with(json!({
        "indexed": {
            "email": "/customer/email",
            "total": "/total",
            "due": "/due",
            "tag": "/tags",
            "sku": "/items/*/sku",
        },
        "subjects": ["/customer/email"],
    }))
}

/// Gives the instance `key` this data.
pub async fn store(flow: &Workflow, key: &str, data: Value) {
    flow.instance(key).apply("go", json!({"data": data})).await;
}

pub fn order(email: &str, total: u32) -> Value {
    json!({"customer": {"email": email}, "total": total})
}

/// Over all pages.
async fn keys(flow: &Workflow, query: &str) -> Vec<String> {
    column(&flow.items(&format!("instances?{query}")).await, "/key")
}

const NONE: [&str; 0] = [];
