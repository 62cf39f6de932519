//! `GET I/stream`.

use super::*;

#[tokio::test]
async fn stream_gives_the_position_and_then_each_change() {
    let (_host, acme, order) = start().await;
    order.get("stream").await.problem(404, "not_found");
    order.apply("go", json!({"data": 1})).await;
    let mut stream = EventSource::open(&order, None).await;
    for (name, value) in [
        ("content-type", "text/event-stream"),
        ("cache-control", "no-store, no-transform"),
        ("x-accel-buffering", "no"),
    ] {
        assert_eq!(stream.response.headers()[name], value);
    }
    assert_has(
        &stream.expect("instance").await,
        json!({"state": "a", "status": "active", "data": 1, "settled": true}),
    );

    order.send_as("place", "go", sending()).await.ok();
    assert_has(
        &stream.expect("step").await,
        json!({"type": "step", "number": 2, "event": "place", "outcome": "applied", "to": "a"}),
    );
    assert_eq!(stream.expect("instance").await["settled"], false);
    let _mail = acme.connector("mail", json!({})).await;
    assert_has(
        &stream.skip_to("ending").await,
        json!({"kind": "send", "label": "place", "status": "succeeded"}),
    );
    assert_eq!(stream.skip_to("step").await["to"], "b");
    assert_eq!(stream.skip_to("step").await["to"], "c");
    order
        .send("go", json!({"fault": "no"}))
        .await
        .queued("blocked");
    assert_eq!(stream.skip_to("task").await["task_type"], "exception");
    assert_eq!(stream.expect("instance").await["status"], "blocked");
}

#[tokio::test]
async fn resuming_after_any_event_gives_exactly_the_rest() {
    let (mut host, _acme, order) = start().await;
    // More than a page, with some entries that are read by themselves.
    let retaining = puppet().with(json!({"events": {"go": {"retain": true}}}));
    let flow = host
        .tenant("acme")
        .await
        .deploy("flow", &retaining.wasm())
        .await;
    let script = |step| json!({"note": "x".repeat(if step % 100 == 0 { 50_000 } else { 1 })});
    join_all((0..300).map(|step| order.apply("go", script(step)))).await;

    let mut whole = EventSource::open(&order, Some("0")).await;
    let mut ids = Vec::new();
    for number in 1..=300 {
        assert_eq!(whole.expect("step").await["number"], number);
        ids.push(whole.last_id.clone());
    }
    whole.expect("instance").await;
    host.restart().await;
    for last in [1, 44, 45, 299, 300] {
        let mut rest = EventSource::open(&order, Some(&ids[last - 1])).await;
        for id in &ids[last..] {
            rest.expect("step").await;
            assert_eq!(rest.last_id, *id);
        }
        rest.expect("instance").await;
        assert_eq!(rest.last_id, whole.last_id);
    }
    let mut rest = EventSource::open(&order, Some(&whole.last_id)).await;
    flow.instance("1").apply("go", json!({})).await;
    assert_eq!(rest.expect("step").await["number"], 301);
}

#[tokio::test]
async fn erasure_ends_a_stream_and_resuming_on_a_new_instance_says_so() {
    let (_host, _acme, order) = start().await;
    order.apply("go", json!({})).await;
    order.apply("go", json!({})).await;
    let mut stream = EventSource::open(&order, None).await;
    stream.expect("instance").await;
    order.delete("").await.expect(204);
    assert_eq!(stream.expect("end").await["code"], "not_found");
    assert_eq!(stream.next().await, None);

    // With a shorter history than the old one, one as long, and a longer one, all at the same time.
    for steps in 1..=3 {
        order.apply("go", json!({})).await;
        let mut resumed = EventSource::open(&order, Some(&stream.last_id)).await;
        assert_eq!(resumed.expect("reset").await, json!({"reason": "replaced"}));
        for number in 1..=steps {
            assert_eq!(resumed.expect("step").await["number"], number);
        }
        resumed.expect("instance").await;
    }
}

#[tokio::test]
async fn id_that_no_stream_gave_is_refused() {
    let (_host, _acme, order) = start().await;
    order.apply("go", json!({})).await;
    for id in ["1", "x", "1-2", "0-00000001", "1-00000000-", "-1-00000000"] {
        let request = order.request(Method::GET, "stream");
        let answer = Answer::to(request.header("last-event-id", id)).await;
        assert_mentions(&answer.problem(422, "invalid")["detail"], &["`0`"]);
    }
}

#[tokio::test]
async fn users_text_cannot_forge_a_field() {
    let (_host, _acme, order) = start().await;
    let forged = "x\n\nid: 9\revent: end\r\ndata: {}\n\n";
    let data = format!("[\r\n\r{}\n\n]", json!(forged));
    let script = json!({"raw_data": data});
    order.send_as(forged, "go", script).await.ok();
    let mut stream = EventSource::open(&order, Some("0")).await;
    assert_eq!(stream.expect("step").await["event"], forged);
    assert_eq!(stream.expect("instance").await["data"], json!([forged]));
    assert!(stream.last_id.starts_with("1-"));
}

#[tokio::test]
async fn idle_stream_gets_comments_and_outlasts_the_client_timeout() {
    let setup = Setup::fresh().await.flag("--client-timeout", "1s");
    let host = setup.start().await;
    let flow = host
        .tenant("acme")
        .await
        .deploy("flow", &puppet().wasm())
        .await;
    let order = flow.instance("1");
    let waiting = begin_post(&host, &order, "b", go("first", json!({}))).await;
    let mut stream = EventSource::open(&order, None).await;
    stream.expect("instance").await;
    while stream.comments < 3 {
        stream.line().await.expect("the stream has ended");
    }
    order.apply("go", to("b")).await;
    assert_eq!(stream.expect("step").await["to"], "b");
    assert_eq!(waiting.await.unwrap().ok()["reached"], true);
}

#[tokio::test]
async fn slow_reader_gets_every_step_and_is_spared_the_positions_that_it_has_missed() {
    const STEPS: usize = 60;
    let (_host, acme, order) = start().await;
    acme.limit(json!({"data_bytes": 1 << 20})).await;
    order.apply("go", json!({})).await;
    let mut slow = EventSource::open(&order, None).await;
    let mut quick = EventSource::open(&order, None).await;
    quick.expect("instance").await;
    for _ in 0..STEPS {
        order
            .apply("go", json!({"data": "x".repeat(400_000)}))
            .await;
        quick.skip_to("instance").await;
    }
    let mut steps = 0;
    let mut positions = 0;
    while steps < STEPS {
        match slow.next().await.unwrap().0.as_str() {
            "step" => steps += 1,
            _ => positions += 1,
        }
    }
    assert!(positions < STEPS * 3 / 4, "{positions} were kept for it");
}
