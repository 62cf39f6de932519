//! A manual clock that stops wherever something is due.

use super::*;

/// Each `tick` sends a mail and sets the next, three days on.
fn chasing() -> Vec<u8> {
    let script = merged(set_tick("3d"), json!({"effects": [{"kind": "send"}]}));
    Puppet::standard().on("timer:tick", script).wasm()
}

async fn step(host: &Host, body: Value) -> Value {
    host.post("/v1/clock", body).await.ok()
}

fn finished(stops: u64) -> Value {
    json!({"stepped": {"stops": stops, "finished": true}})
}

/// The exit code, and all that `stateward clock ARGUMENTS` prints.
async fn clock(host: &Host, arguments: &str) -> (i32, String) {
    let mut command = host.cli("acme");
    let ran = command.arg("clock").args(arguments.split(' ')).output();
    let ran = patiently("the command ends", ran).await.unwrap();
    let printed = String::from_utf8([ran.stdout, ran.stderr].concat()).unwrap();
    (ran.status.code().unwrap(), printed)
}

#[tokio::test]
async fn a_step_runs_each_timer_at_its_own_time_and_a_jump_does_not() {
    let (host, acme, flow) = deployed(&chasing()).await;
    let mail = acme.connector("mail", json!({})).await;
    let order = flow.instance("1");
    order.apply("go", set_tick("3d")).await;
    let start = host.now().await;

    let (code, printed) = clock(&host, "advance 10d --step").await;
    assert_eq!(code, 0, "{printed}");
    assert_mentions(printed, &["3 due times"]);
    assert_eq!(mail.requests().len(), 3);
    assert_eq!(host.now().await, start + span("10d"));
    let times = [0, 3, 6, 9].map(|days| (start + Span::days(days)).to_string());
    assert_eq!(column(&order.history().await, "/at"), times);

    clock(&host, "advance 10d").await;
    let moved = step(&host, json!({"advance": "0s", "step": true})).await;
    assert_has(&moved, finished(0));
    assert_eq!(mail.requests().len(), 4);
}

#[tokio::test]
async fn next_goes_to_a_retry_a_timer_and_a_schedule_in_turn() {
    let (host, acme, flow) = deployed(&Puppet::standard().wasm()).await;
    assert_mentions(clock(&host, "next").await.1, &["Nothing came due."]);
    let start = host.set_clock("2100-01-01T00:00:00Z").await;
    let mail = acme.connector("mail", json!({})).await;
    mail.script([Reply::status(429).header("Retry-After", "600")]);
    let daily = json!({"every": "1d", "workflow": "flow", "key": "daily", "type": "go"});
    acme.put("schedules/daily", daily).await.ok();
    let order = flow.instance("1");
    order
        .apply(
            "go",
            merged(set_tick("5h"), json!({"effects": [{"kind": "send"}]})),
        )
        .await;

    let next = async |after: &str| {
        let moved = step(&host, json!({"next": true})).await;
        assert_has(
            &moved,
            merged(finished(1), json!({"now": start + span(after)})),
        );
    };
    next("10m").await;
    assert_has(&order.effects().await, json!([{"status": "succeeded"}]));
    next("5h").await;
    assert_has(
        &order.history().await,
        json!([{}, {"event": {"type": "timer:tick"}}]),
    );
    next("1d").await;
    assert_has(&flow.instance("daily").history().await, json!([{}]));
}

#[tokio::test]
async fn a_step_stops_where_a_limit_has_room_again() {
    let (host, acme, flow) = deployed(&Puppet::standard().wasm()).await;
    let mail = acme
        .connector("mail", json!({"limits": [{"max": 1, "per": "1d"}]}))
        .await;
    let effects = ["a", "b", "c", "d"].map(|label| json!({"kind": "send", "label": label}));
    flow.instance("1")
        .apply("go", json!({"effects": effects}))
        .await;
    let moved = step(&host, json!({"advance": "50h", "step": true})).await;
    assert_has(&moved, json!({"stepped": {"finished": true}}));
    assert_eq!(mail.requests().len(), 3);
}

#[tokio::test]
async fn a_step_passes_by_what_is_paused() {
    let (host, acme, flow) = deployed(&chasing()).await;
    let mail = acme.connector("mail", json!({})).await;
    flow.instance("1").apply("go", set_tick("3d")).await;
    for resource in ["connectors/mail", "workflows/flow"] {
        acme.post(&format!("{resource}/pause"), json!({}))
            .await
            .ok();
        let moved = step(&host, json!({"advance": "4d", "step": true})).await;
        assert_has(&moved, json!({"stepped": {"finished": true}}));
    }
    assert!(mail.requests().is_empty());
}

#[tokio::test]
async fn a_provider_that_hangs_keeps_the_clock_at_its_stop() {
    let (host, acme, flow) = deployed(&chasing()).await;
    let mail = acme.connector("mail", json!({"timeout": "1m"})).await;
    let answer = mail.hold_next_answer();
    flow.instance("1").apply("go", set_tick("3d")).await;
    let due = host.advance("3d").await;
    answer.reached().await;

    let (code, printed) = clock(&host, "advance 10d --step --wait 100ms").await;
    assert_eq!(code, 7, "{printed}");
    assert_mentions(printed, &["a provider has not answered"]);
    assert_eq!(host.now().await, due);
    answer.open();
    let moved = step(&host, json!({"set": due + span("3d"), "step": true})).await;
    assert_has(&moved, finished(1));
}

#[tokio::test]
async fn a_timer_that_repeats_for_ever_cannot_keep_a_step_going() {
    let (host, _acme, flow) = deployed(&Puppet::standard().wasm()).await;
    let timer = json!({"name": "tick", "options": {"cron": "* * * * *"}});
    flow.instance("1")
        .apply("go", json!({"timers": [timer]}))
        .await;
    let start = host.now().await;
    let moved = step(
        &host,
        json!({"advance": "3650d", "step": true, "wait": "300ms"}),
    )
    .await;
    assert_has(&moved, json!({"stepped": {"finished": false}}));
    let stops = moved["stepped"]["stops"].as_u64().unwrap();
    assert!(time(&moved["now"]) <= start + Span::minutes(stops));
}

#[tokio::test]
async fn a_move_that_makes_no_sense_is_refused() {
    let host = Host::start().await;
    for (body, words) in [
        (json!({"next": true, "advance": "1d"}), "give either"),
        (json!({"step": true}), "give either"),
        (json!({"advance": "1d", "wait": "1s"}), "`wait` goes with"),
        (json!({"next": true, "wait": "6m"}), "at most 5m"),
        (
            json!({"set": "2001-01-01T00:00:00Z", "step": true}),
            "only moves forward",
        ),
    ] {
        let problem = host.post("/v1/clock", body).await.expect(422);
        assert_mentions(&problem["detail"], &[words]);
    }
}

#[tokio::test]
async fn an_embedder_steps_a_manual_clock_and_no_other() {
    let database = Database::fresh().await;
    let wait = span("1m");
    let host = database.builder().start().await.unwrap();
    let acme = host.tenant("acme");
    acme.put(None).await.unwrap();
    let flow = acme.workflow("flow");
    flow.deploy(Puppet::standard().on("timer:tick", set_tick("3d")).wasm())
        .await
        .unwrap();
    let data = stateward::Json::of(&set_tick("3d"));
    flow.instance("1").send("e-1", "go", data).await.unwrap();
    let start = host.now();

    assert_eq!(host.step_clock_to_next(wait).await.unwrap().stops, 1);
    assert_eq!(host.step_clock(span("7d"), wait).await.unwrap().stops, 2);
    let stepped = host.step_clock_to(start + span("12d"), wait).await.unwrap();
    assert_eq!((stepped.stops, stepped.finished), (1, true));
    assert_eq!(host.now(), start + span("12d"));
    host.shutdown().await;

    let real = database
        .builder()
        .manual_clock(false)
        .start()
        .await
        .unwrap();
    assert_mentions(
        real.step_clock_to_next(wait).await.unwrap_err(),
        &["the clock is real"],
    );
    real.shutdown().await;
}
