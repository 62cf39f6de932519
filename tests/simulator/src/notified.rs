//! A notification of every task, and the chat service that gets its messages.

use std::{sync::LazyLock, time::Duration};

use reqwest::{Request, StatusCode, header::HeaderMap};
use serde_json::{Value, json};
use stateward_base::{Address, Hash};
use stateward_connect::egress::NoAnswer;
use stateward_engine::notifications::outbox;
use stateward_store::{Edit, Kind};
use tokio::time::sleep;

use crate::{workflow::TENANT, world::World};

pub const CONNECTOR: &str = "chat";
pub const HOST: &str = "chat.test";
const NAME: &str = "tell";

/// The connector has no key and no lookup, as mail has none.
pub fn edits() -> Vec<Edit> {
    let url = format!("https://{HOST}/messages");
    let connector = json!({"kind": "http", "url": url, "timeout": "2s"});
    let on = ["approval", "handoff", "exception"];
    let settings = json!({"on": on, "connector": CONNECTOR, "digest": {"after": 3, "every": "1s"}});
    let notification = json!({"id": 1, "settings": settings});
    vec![
        Edit::Put(Kind::Connector, CONNECTOR.into(), connector.to_string()),
        Edit::Put(Kind::Notification, NAME.into(), notification.to_string()),
    ]
}

pub fn is_outbox(instance: &Hash) -> bool {
    static OUTBOX: LazyLock<Hash> =
        LazyLock::new(|| Address::new(TENANT, outbox::WORKFLOW, outbox::key_prefix(NAME)).hash);
    *instance == *OUTBOX
}

/// The service takes a message as it leaves, unless it asks for a wait.
pub async fn receive(
    world: &World,
    request: &Request,
) -> Result<(StatusCode, HeaderMap, Vec<u8>), NoAnswer> {
    let chaos = &world.chaos;
    if chaos.fault("fault:status_429", 2) {
        return Ok((StatusCode::TOO_MANY_REQUESTS, HeaderMap::new(), Vec::new()));
    }
    let body = request.body().and_then(|body| body.as_bytes()).unwrap();
    let message: Value = serde_json::from_slice(body).unwrap();
    let effect = request.headers()["idempotency-key"].to_str().unwrap();
    world.judge(|judge| judge.message(effect, &message));
    sleep(Duration::from_millis(chaos.below(60))).await;
    if chaos.fault("fault:lost_answer", 6) {
        return Err(NoAnswer::MaybeSent(
            "no answer: the connection was reset".into(),
        ));
    }
    Ok((StatusCode::NO_CONTENT, HeaderMap::new(), Vec::new()))
}
