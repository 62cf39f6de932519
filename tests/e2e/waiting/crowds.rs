//! Many waiters, and the limits that they meet or must not meet.

use tokio::net::TcpStream;

use super::*;

fn waits(count: usize) -> impl Iterator<Item = String> {
    std::iter::repeat_n(format!("?wait={LONG}&until=b"), count)
}

#[tokio::test]
async fn five_thousand_waiters_leave_room_for_others_and_are_all_answered() {
    let setup = Setup::fresh().await.flag("--client-timeout", "1s");
    let host = setup.start().await;
    let acme = host.tenant("acme").await;
    let flow = acme.deploy("flow", &puppet().wasm()).await;
    let paths = (0..5_000).map(|waiter| {
        let key = if waiter < 4_500 { 0 } else { waiter };
        format!("instances/{key}?wait={LONG}&until=b")
    });
    let crowd = Crowd::ask(&host, &flow, paths).await;

    let bystander = flow.instance("bystander");
    let answer = post(&bystander, LONG, "b", go("first", to("b"))).await;
    assert_eq!(answer.ok()["reached"], true);
    for key in [0].into_iter().chain(4_500..5_000) {
        let script = json!({"state": "b", "data": key});
        flow.instance(&key.to_string()).apply("go", script).await;
    }
    let answers = crowd.answers().await;
    assert_eq!(answers.len(), 5_000);
    for (waiter, answer) in answers.iter().enumerate() {
        let key = if waiter < 4_500 { 0 } else { waiter };
        assert_has(answer, json!({"reached": true, "data": key}));
    }
    host.until_waiters(0).await;
}

#[tokio::test]
async fn waiter_holds_no_event_permit_and_is_freed_when_its_client_goes() {
    let (host, acme, order) = start().await;
    acme.limit(json!({"concurrent_events": 1, "waiters": 3}))
        .await;
    let first = begin_post(&host, &order, "b", go("first", json!({}))).await;
    let second = begin_post(&host, &order, "b", go("second", json!({}))).await;
    let stream = EventSource::open(&order, None).await;

    let refused = post(&order, LONG, "b", go("third", json!({}))).await;
    assert_mentions(
        &refused.problem(429, "overloaded")["detail"],
        &["`waiters`"],
    );
    order.get("events/third").await.problem(404, "not_found");
    order.get("stream").await.problem(429, "overloaded");
    let other = host
        .tenant("other")
        .await
        .deploy("flow", &puppet().wasm())
        .await;
    let answer = post(&other.instance("1"), LONG, "b", go("first", to("b"))).await;
    assert_eq!(answer.ok()["reached"], true);

    first.abort();
    drop(stream);
    host.until_waiters(1).await;
    order.apply("go", to("b")).await;
    assert_eq!(second.await.unwrap().ok()["reached"], true);
}

#[tokio::test]
async fn waiters_keep_their_connections_at_the_limit_and_leave_some_for_others() {
    // There is room for 100 connections, 90 of them waiting, and 68 of those for one tenant.
    let setup = Setup::fresh().await.open_files(200);
    let host = setup.flag("--client-timeout", "10m").start().await;
    let mut orders = Vec::new();
    for name in ["acme", "other"] {
        let flow = host
            .tenant(name)
            .await
            .deploy("flow", &puppet().wasm())
            .await;
        flow.instance("1").apply("go", json!({})).await;
        orders.push(flow.instance("1"));
    }
    let mut stream = EventSource::open(&orders[0], None).await;
    let crowd = Crowd::ask(&host, &orders[0], waits(67)).await;
    let refused = get(&orders[0], LONG, "b").await.problem(429, "overloaded");
    assert_mentions(&refused["detail"], &["share of the host's connections"]);
    let others = Crowd::ask(&host, &orders[1], waits(10)).await;

    let mut idle = Vec::new();
    for _ in 0..30 {
        idle.push(TcpStream::connect(host.address()).await.unwrap());
    }
    let health = host.exchange("GET /healthz HTTP/1.1\r\nConnection: close\r\n\r\n");
    assert_mentions(health.await, &["200 OK"]);
    assert_mentions(host.log(), &["which is the limit"]);
    drop(idle);
    for order in &orders {
        order.apply("go", to("b")).await;
    }
    for answer in [crowd.answers().await, others.answers().await].concat() {
        assert_eq!(answer["reached"], true);
    }
    assert_eq!(stream.skip_to("step").await["to"], "b");
}
