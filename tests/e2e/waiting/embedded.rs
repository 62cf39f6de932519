//! Waiting through the library, and behind an embedder's authentication.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::SeqCst},
};

use futures_util::{StreamExt, TryStreamExt};
use stateward::{Caller, Change, Error, Json, Role, StreamEvent, Wait};

use super::*;

async fn embed(database: &Database) -> (stateward::Host, stateward::Instance) {
    let host = database.builder().start().await.unwrap();
    host.tenant("acme").put(None).await.unwrap();
    let flow = host.tenant("acme").workflow("flow");
    flow.deploy(puppet().wasm()).await.unwrap();
    (host, flow.instance("1"))
}

async fn until_waiters(host: &stateward::Host, count: usize) {
    let gauge = format!("stateward_waiters {count}\n");
    eventually(&gauge, async || host.metrics().await.contains(&gauge)).await;
}

#[tokio::test]
async fn library_waits_and_streams_until_the_host_shuts_down() {
    let database = Database::fresh().await;
    let (host, order) = embed(&database).await;
    let until = |state: &str| Wait::new(Wait::LONGEST, [state]);
    let script = Json::of(&json!({"data": 7, "timers": [{"name": "tick", "after_ms": 0}]}));
    let sent = order
        .send_and_wait("first", "go", script, &until("c"))
        .await;
    let sent = sent.unwrap();
    assert_eq!((sent.reached, sent.data), (true, Some(Json::of(&7))));
    let waited = order.wait(&until("settled")).await.unwrap();
    assert_eq!((waited.reached, &*waited.instance.state), (true, "c"));
    let nothing = Wait::new(Span::ZERO, [""; 0]);
    assert_eq!(order.wait(&nothing).await.unwrap_err().code(), "invalid");

    let mut stream = order.stream(Some("0")).await.unwrap();
    let first = stream.try_next().await.unwrap().unwrap();
    let mut rest = order.stream(first.id()).await.unwrap();
    assert!(matches!(
        rest.try_next().await.unwrap(),
        Some(StreamEvent::Change { change: Change::Step { to, .. }, .. }) if to == "c"
    ));

    order.send("second", "go", Json::null()).await.unwrap();
    let done = until("done");
    let waiting = order.send_and_wait("second", "go", Json::null(), &done);
    let stop = async {
        until_waiters(&host, 3).await;
        order.send("third", "go", Json::null()).await.unwrap();
        host.shutdown().await;
    };
    let (waited, ()) = tokio::join!(waiting, stop);
    assert_eq!(waited.unwrap().stopped, Some("unavailable"));
    let last = patiently("the stream ends", rest.collect::<Vec<_>>())
        .await
        .pop();
    assert_eq!(last.unwrap().unwrap_err().code(), "unavailable");
}

#[tokio::test]
async fn embedder_is_asked_again_before_more_is_told_and_can_end_the_waits() {
    let database = Database::fresh().await;
    let (host, order) = embed(&database).await;
    order.send("first", "go", Json::null()).await.unwrap();
    let is_signed_in = Arc::new(AtomicBool::new(true));
    let session = is_signed_in.clone();
    let api = host.http().authenticate_with(move |_| {
        std::future::ready(match session.load(SeqCst) {
            true => Ok(Caller::member("acme", "ann", [Role::Admin])),
            false => Err(Error::unauthenticated("signed out")),
        })
    });
    let client = Client::serving(api.clone().router()).await;
    let ann = client.at("/v1/tenants/acme/workflows/flow/instances/1");

    let mut stream = EventSource::open(&ann, None).await;
    stream.expect("instance").await;
    let sign_out = async {
        until_waiters(&host, 3).await;
        is_signed_in.store(false, SeqCst);
        order.send("next", "go", Json::of(&to("b"))).await.unwrap();
    };
    let posted = post(&ann, LONG, "b", go("first", Value::Null));
    let (got, posted, ()) = tokio::join!(get(&ann, LONG, "b"), posted, sign_out);
    got.problem(401, "unauthenticated");
    assert_has(
        &posted.ok(),
        json!({"state": "a", "stopped": "unauthenticated"}),
    );
    assert_eq!(stream.expect("end").await["detail"], "signed out");

    is_signed_in.store(true, SeqCst);
    until_waiters(&host, 0).await;
    let end = async {
        until_waiters(&host, 1).await;
        api.end_waits();
    };
    let (got, ()) = tokio::join!(get(&ann, LONG, "c"), end);
    assert_eq!(got.ok()["stopped"], "unavailable");
}
