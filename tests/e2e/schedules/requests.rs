//! A run now, and backfills.

use super::*;

#[tokio::test]
async fn run_now_sends_once_for_each_id_and_leaves_the_due_times_alone() {
    let rig = Rig::start(json!({})).await;
    let asked_at = rig.host.advance("10m").await;
    let first = rig.tick.post("run", json!({"id": "once"})).await.ok();
    let run = json!({"key": asked_at, "event": "schedule:tick:run:once", "outcome": "applied"});
    assert_has(&first, json!({"runs": [run], "already_ran": 0}));

    rig.advance("50m").await;
    let again = rig.tick.post("run", json!({"id": "once"})).await.ok();
    assert_has(&again, json!({"runs": first["runs"], "already_ran": 1}));
    assert_eq!(rig.hours().await, [0, 1]);
    rig.host.advance("1m").await;
    rig.tick.post_raw("run", "").await.ok();
    assert_eq!(rig.hours().await, [0, 1, 1]);
    let audit = rig.acme.items("audit?resource=schedules/tick").await;
    assert_eq!(column(&audit, "/action"), ["put", "run", "run"]);
}

#[tokio::test]
async fn backfill_repeats_no_run_even_when_its_instance_and_its_ids_are_gone() {
    let puppet = Puppet::standard().with(json!({"keep_for": "1d"}));
    let rig = Rig::with(puppet, json!({"data": {"state": "done"}})).await;
    rig.advance("1h").await;
    rig.advance("3h").await;
    rig.flow
        .instance(&rig.hour(1).to_string())
        .delete("")
        .await
        .expect(204);
    rig.tick.post("pause", json!({})).await.ok();
    for (wait, table) in [("2d", "instances"), ("46d", "receipts")] {
        rig.host.advance(wait).await;
        let database = rig.host.database();
        eventually("retention has run", async || {
            database.count(table).await == 0
        })
        .await;
    }
    rig.put(json!({"key": "again-{due}"})).await;

    let filled = [0, 2, 3, 5].map(|hour| json!({"due": rig.hour(hour), "outcome": "applied"}));
    assert_has(
        &rig.backfill(0, 5).await,
        json!({"runs": filled, "already_ran": 2}),
    );
    assert_eq!(
        rig.backfill(0, 5).await,
        json!({"runs": [], "already_ran": 6})
    );
    assert_has(
        &rig.acme.get("usage").await.ok(),
        json!({"steps": 6, "instances": 4}),
    );
}

#[tokio::test]
async fn backfill_stops_at_now_and_says_what_is_wrong_with_a_period() {
    let rig = Rig::start(json!({})).await;
    rig.advance("2h").await;
    rig.backfill(1, 9_000).await;
    assert_eq!(rig.hours().await, [1, 2]);
    for (request, cause) in [
        (
            json!({"from": "2099-01-01T00:00:00Z", "to": rig.start}),
            "at most 1000",
        ),
        (
            json!({"from": rig.hour(2), "to": rig.hour(1)}),
            "after `to`",
        ),
        (
            json!({"from": rig.hour(3), "to": rig.hour(4)}),
            "only the past",
        ),
        (json!({"from": rig.start}), "both `from` and `to`"),
        (json!({"from": "2100-01-01", "to": rig.start}), "RFC 3339"),
        (
            json!({"id": "x", "from": rig.start, "to": rig.start}),
            "no `id`",
        ),
        (json!({"id": "x".repeat(129)}), "128 bytes"),
    ] {
        let problem = rig.tick.post("run", request).await.problem(422, "invalid");
        assert_mentions(&problem["detail"], &[cause]);
    }
    rig.acme
        .post("schedules/other/run", json!({}))
        .await
        .problem(404, "not_found");
}

#[tokio::test]
async fn embedder_puts_runs_pauses_and_deletes_a_schedule() {
    let database = Database::fresh().await;
    let host = database.builder().start().await.unwrap();
    let acme = host.tenant("acme");
    acme.put(None).await.unwrap();
    let flow = acme.workflow("flow");
    flow.deploy(Puppet::standard().wasm()).await.unwrap();
    let schedules = acme.schedules();
    let settings = stateward::Json::of(&hourly(json!({"every": "3650d", "key": "one"})));
    assert_eq!(
        schedules.put("tick", &settings).await.unwrap().next.len(),
        5
    );

    let asked = schedules.run("tick", Some("first")).await.unwrap();
    assert_eq!(asked.runs[0].outcome, "applied");
    assert_eq!(flow.instance("one").get().await.unwrap().state, "a");
    assert!(schedules.pause("tick").await.unwrap().paused);
    schedules.delete("tick").await.unwrap();
    assert!(
        schedules
            .list(&Default::default())
            .await
            .unwrap()
            .items
            .is_empty()
    );
    host.shutdown().await;
}
