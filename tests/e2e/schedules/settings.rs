//! What a put refuses.

use super::*;

#[tokio::test]
async fn settings_that_cannot_work_are_refused_with_the_cause_and_change_nothing() {
    let schema = json!({"type": "object", "properties": {"note": {"type": "string"}}});
    let rig = Rig::with(Puppet::standard().event_schema("go", schema), json!({})).await;
    let before = rig.tick.view().await;
    let cron = |cron: &str| json!({"every": null, "cron": cron});
    for (patch, causes) in [
        (cron("0 9 * *"), ["`0 9 * *`", "fields"]),
        (cron("0 25 * * *"), ["invalid", "out of bounds"]),
        (cron("0 0 30 2 *"), ["`0 0 30 2 *`", "never fires"]),
        (json!({"cron": "@daily"}), ["both", "`every`"]),
        (json!({"every": null}), ["`cron`", "`every`"]),
        (json!({"every": "0s"}), ["`every`", "at least 1s"]),
        (json!({"every": "hourly"}), ["`hourly`", "duration"]),
        (json!({"zone": "Europe/Atlantis"}), ["Atlantis", "IANA"]),
        (json!({"key": "run-{day}"}), ["`{day}`", "`{date}`"]),
        (json!({"key": ""}), ["key", "empty"]),
        (json!({"key": "{due}".repeat(30)}), ["key", "512"]),
        (json!({"data": {"note": "{dat}"}}), ["`{dat}`", "`{date}`"]),
        (json!({"data": {"note": 1}}), ["schema", "note"]),
        (
            json!({"workflow": "flwo"}),
            ["no workflow `flwo`", "did you mean `flow`"],
        ),
        (json!({"type": "og"}), ["no edge", "did you mean `go`"]),
        (
            json!({"type": "timer:tick"}),
            ["`timer:tick`", "host alone"],
        ),
        (json!({"missed": "none"}), ["none", "latest"]),
        (json!({"overlpa": "skip"}), ["overlpa", "overlap"]),
    ] {
        let problem = rig
            .tick
            .put("", hourly(patch))
            .await
            .problem(422, "invalid");
        assert_mentions(&problem["detail"], &causes);
    }
    let tried = rig
        .tick
        .put("?dry_run=true", hourly(json!({"every": "2h"})))
        .await
        .ok();
    assert_eq!(tried["next"][0], json!(rig.hour(2)));
    assert_eq!(rig.tick.view().await, before);
}

#[tokio::test]
async fn tenant_has_only_so_many_schedules() {
    let rig = Rig::start(json!({})).await;
    rig.acme.limit(json!({"resources": 1})).await;
    let other = rig.acme.at("schedules/other");
    other
        .put("", hourly(json!({})))
        .await
        .problem(409, "conflict");
    rig.put(json!({"every": "2h"})).await;
    rig.tick.delete("").await.expect(204);
    rig.tick.delete("").await.problem(404, "not_found");
    other.put("", hourly(json!({}))).await.ok();
}

#[tokio::test]
async fn deploy_warns_of_a_schedule_whose_event_the_new_version_would_refuse() {
    let rig = Rig::start(json!({})).await;
    let stricter =
        Puppet::standard().event_schema("go", json!({"type": "object", "required": ["note"]}));
    let deployed = rig.flow.upload(&stricter.wasm()).await.ok();
    assert_mentions(
        &deployed["warnings"],
        &["the schedule `tick` would be refused", "note"],
    );
    rig.advance("1h").await;
    rig.acme.only_task(json!({"reason": "invalid_event"})).await;
}
