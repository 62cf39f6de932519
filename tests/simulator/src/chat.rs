//! The chat service that gets a notification's messages.

use std::time::Duration;

use reqwest::{Request, StatusCode, header::HeaderMap};
use serde_json::Value;
use stateward_connect::egress::NoAnswer;
use tokio::time::sleep;

use crate::world::World;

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
