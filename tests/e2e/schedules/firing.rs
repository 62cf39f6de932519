//! Which due times give an event, and which are passed over.

use super::*;

#[tokio::test]
async fn monthly_schedule_shows_its_coming_times_and_sends_at_each() {
    let monthly =
        json!({"every": null, "cron": "0 9 1 * *", "zone": "Europe/Berlin", "key": "run-{date}"});
    let rig = Rig::start(monthly.clone()).await;
    let next = ["01-01T08", "02-01T08", "03-01T08", "04-01T07", "05-01T07"];
    let next = next.map(|hour| format!("2100-{hour}:00:00Z"));
    assert_has(
        &rig.put(monthly).await,
        json!({"next": next, "missed": "latest", "paused": false}),
    );

    rig.advance("28799999ms").await;
    assert_eq!(rig.flow.items("instances").await, json!([]));
    rig.advance("1ms").await;
    rig.advance("31d").await;
    for (key, due) in ["run-2100-01-01", "run-2100-02-01"].iter().zip(&next) {
        let event = json!({"id": format!("schedule:tick:{due}"), "type": "go"});
        assert_has(
            &rig.flow.instance(key).history().await,
            json!([{"event": event, "at": due}]),
        );
    }
    let runs = json!([{"key": "run-2100-02-01", "outcome": "applied"}, {"due": next[0]}]);
    assert_has(&rig.tick.items("runs").await, runs);
}

#[tokio::test]
async fn missed_says_what_follows_downtime() {
    for (missed, hours, skipped) in [
        ("latest", &[3][..], 2),
        ("all", &[1, 2, 3], 0),
        ("skip", &[], 3),
    ] {
        let mut rig = Rig::start(json!({"missed": missed})).await;
        let now = rig.host.restart_after("210m").await;
        rig.settles(now).await;
        assert_eq!(rig.hours().await, hours);
        let listed = json!({"from": rig.hour(1), "to": rig.hour(skipped), "count": skipped, "reason": "missed"});
        assert_eq!(
            rig.tick.view().await["skipped"],
            json!(Vec::from_iter((skipped > 0).then_some(listed)))
        );
        rig.advance("30m").await;
        assert_eq!(rig.hours().await, [hours, &[4]].concat());
    }
}

#[tokio::test]
async fn long_backlog_is_sent_in_order_and_once_across_a_crash() {
    let mut rig = Rig::start(json!({"missed": "all", "key": "one"})).await;
    let now = rig.host.advance("250h").await;
    rig.flow
        .instance("one")
        .reaches(json!({"state": "a"}))
        .await;
    rig.host.restart().await;
    rig.settles(now).await;
    let ids = (1..=250).map(|hour| format!("schedule:tick:{}", rig.hour(hour)));
    assert_eq!(
        column(&rig.flow.instance("one").history().await, "/event/id"),
        Vec::from_iter(ids)
    );
}

#[tokio::test]
async fn restart_and_identical_put_shift_repeat_and_lose_nothing() {
    let mut rig = Rig::start(json!({})).await;
    rig.advance("90m").await;
    let before = rig.tick.view().await;
    rig.host.restart().await;
    assert_eq!(rig.tick.put("", before.clone()).await.ok(), before);
    let now = rig.host.advance("30m").await;
    rig.put(json!({})).await;
    rig.settles(now).await;
    assert_eq!(rig.hours().await, [1, 2]);
    let audit = rig.acme.items("audit?resource=schedules/tick").await;
    assert_has(
        &audit,
        json!([{"action": "put", "detail": "every 1h in UTC: go to flow"}]),
    );
}

#[tokio::test]
async fn what_comes_due_while_it_is_paused_or_deleted_is_never_made_up() {
    let rig = Rig::start(json!({"missed": "all"})).await;
    rig.advance("1h").await;
    assert_has(
        &rig.put(json!({"missed": "all", "paused": true})).await,
        json!({"next": []}),
    );
    rig.advance("2h").await;
    let skipped = json!({"skipped": [{"from": rig.hour(2), "count": 2, "reason": "paused"}]});
    assert_has(&rig.tick.view().await, skipped.clone());
    rig.tick
        .post("run", json!({}))
        .await
        .problem(409, "conflict");
    assert_has(&rig.tick.post("resume", json!({})).await.ok(), skipped);
    rig.advance("1h").await;

    rig.tick.delete("").await.expect(204);
    rig.tick.get("").await.problem(404, "not_found");
    rig.advance("2h").await;
    rig.put(json!({"missed": "all"})).await;
    rig.advance("1h").await;
    assert_eq!(rig.hours().await, [1, 4, 7]);
    assert_eq!(rig.backfill(1, 7).await["already_ran"], 3);
    assert_eq!(rig.hours().await, [1, 2, 3, 4, 5, 6, 7]);
}

#[tokio::test]
async fn overlap_skip_passes_over_runs_until_the_last_instance_is_final_or_erased() {
    let rig = Rig::start(json!({"overlap": "skip"})).await;
    let instance = |hour| rig.flow.instance(&rig.hour(hour).to_string());
    for _ in 0..3 {
        rig.advance("1h").await;
    }
    let skipped =
        json!([{"from": rig.hour(2), "to": rig.hour(3), "count": 2, "reason": "overlap"}]);
    assert_eq!(rig.tick.view().await["skipped"], skipped);
    let asked = rig.tick.post("run", json!({})).await.ok();
    assert_has(
        &asked["runs"],
        json!([{"outcome": "skipped", "reason": "overlap"}]),
    );

    instance(1).apply("go", json!({"state": "done"})).await;
    rig.advance("1h").await;
    instance(4).delete("").await.expect(204);
    rig.advance("1h").await;
    rig.advance("1h").await;
    let keys = column(&rig.flow.items("instances").await, "/key");
    assert_eq!(keys.len(), 2);
    assert_eq!(instance(5).view().await["status"], "active");
}

#[tokio::test]
async fn constant_key_gets_a_new_run_each_time_that_its_instance_is_final() {
    let starting = Puppet::standard().with(json!({"events": {"go": {"starts": true}}}));
    let rig = Rig::with(starting, json!({"overlap": "skip", "key": "one"})).await;
    let one = rig.flow.instance("one");
    let finish = async || one.apply("go", json!({"state": "done"})).await;
    rig.advance("1h").await;
    rig.advance("1h").await;
    finish().await;
    rig.advance("1h").await;
    assert_has(&one.view().await, json!({"run": 2, "status": "active"}));

    // Somebody else begins the third run.
    finish().await;
    one.apply("go", json!({})).await;
    rig.advance("1h").await;
    let outcomes = column(&rig.tick.items("runs").await, "/outcome");
    assert_eq!(outcomes, ["skipped", "applied", "skipped", "applied"]);
}

#[tokio::test]
async fn idle_schedules_write_nothing_and_many_that_are_due_together_all_fire() {
    let rig = Rig::start(json!({"key": "tick"})).await;
    for number in 0..90 {
        let settings = hourly(json!({"key": number.to_string()}));
        rig.acme
            .put(&format!("schedules/{number}"), settings)
            .await
            .ok();
    }
    let database = rig.host.database();
    database
        .execute("CREATE TABLE stamps AS SELECT stamp FROM schedules")
        .await;
    rig.advance("59m").await;
    assert_eq!(
        rig.acme
            .items("schedules?limit=40")
            .await
            .as_array()
            .unwrap()
            .len(),
        91
    );
    assert_eq!(
        database
            .count("schedules WHERE stamp IN (SELECT stamp FROM stamps)")
            .await,
        91
    );
    rig.advance("1m").await;
    assert_has(
        &rig.acme.get("usage").await.ok(),
        json!({"steps": 91, "instances": 91}),
    );

    rig.acme.delete("").await.expect(204);
    assert_eq!(
        [
            database.count("schedules").await,
            database.count("schedule_runs").await
        ],
        [0, 0]
    );
}
