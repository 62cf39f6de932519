//! `stateward export`: a step that blocks an instance on a host fails in the same way under `check`.

use super::*;

/// What `stateward export flow KEY` prints.
async fn export(host: &Host, key: &str) -> String {
    let mut command = host.cli("acme");
    let ran = command
        .args(["export", "flow", key])
        .output()
        .await
        .unwrap();
    assert!(ran.status.success(), "{ran:?}");
    String::from_utf8(ran.stdout).unwrap()
}

/// The failure of the file's scenario, if it fails.
async fn replay(puppet: &Puppet, file: &str) -> Option<Finding> {
    let check = check(&puppet.wasm()).effort(0).scenarios("bug.toml", file);
    let report = check.run().await.unwrap();
    let found = report.findings().iter().find(|it| it.file.is_some())?;
    assert_eq!(found.code, "scenario", "{report}\n{file}");
    Some(found.clone())
}

/// Adds an expectation to the file's last step.
fn expecting(file: &str, pointer: &str, json: &str) -> String {
    format!(
        "{file}expect.data.{pointer} = {{ \"$json\" = {} }}\n",
        json!(json)
    )
}

#[tokio::test]
async fn a_timers_step_fails_as_on_the_host_until_the_guest_is_mended() {
    let reads = json!([{"source": "orders"}, {"source": "orders", "key": "none"}]);
    let divides =
        json!({"read": "/seats", "is": 0, "then": {"panic": "attempt to divide by zero"}});
    let broken = Puppet::standard()
        .with(json!({"states": {"b": {"timers": {"tick": "1d"}}}}))
        .on("timer:tick", json!({"reads": reads, "when": [divides]}));
    let (host, acme, flow) = deployed(&broken.wasm()).await;
    let orders = acme.source("orders", json!({})).await;
    let awkward = r#"{"seats":0,"none":null,"big":18446744073709551617,"tiny":1.50e-30,"minus":-0,"text":"\u202e\n\"'\u007f"}"#;
    let special = r#"{"odd":{"$effect":"send"},"odder":{"$json":"1"},"revised":null}"#;
    let key = "k \"1\"";
    orders.set(key, awkward);
    let instance = flow.instance(key);
    let later = json!({"not_before": host.now().await + span("9d")});
    let effects = json!([{"kind": "send", "label": "later", "options": later}]);
    let script = json!({"state": "b", "raw_data": special, "effects": effects});
    instance.apply("go", script).await;
    let entered_at = host.now().await;
    let now = host.advance("25h").await;
    instance.reaches(json!({"status": "blocked"})).await;
    host.advance("1h").await;
    orders.set(key, json!({"seats": 3}));

    let file = export(&host, key).await;
    let found = replay(&broken, &file).await.unwrap();
    let stall = &instance.view().await["stall"];
    assert_mentions(&found.detail, &["the instance is blocked", "trapped"]);
    assert_eq!(found.log.unwrap(), text(&stall["log"]).trim());

    let mended = broken.on("timer:tick", json!({"reads": reads, "echo": true}));
    let effect = &instance.effects().await[0]["id"];
    let given = json!({
        "key": key,
        "state": "b",
        "entered_at": entered_at.millis(),
        "open_effects": [{"id": effect, "label": "later", "status": "pending"}],
    });
    let event = json!({"id": stall["event"]["id"], "data": null, "received_at": now.millis()});
    let seen = format!(
        r#"{{"now":{},"instance":{given},"event":{event},"reads":[{awkward},null]}}"#,
        now.millis()
    );
    let file = format!("{file}expect.data = {{ \"$json\" = {} }}\n", json!(seen));
    let data = format!(
        "\n[[scenario.steps]]\n{}",
        expecting("", "instance.data", special)
    );
    let failure = replay(&mended, &(file + &data)).await;
    assert!(failure.is_none(), "{failure:?}");
}

#[tokio::test]
async fn the_guest_gets_the_random_numbers_that_it_had_on_the_host() {
    let schema = json!({"type": ["object", "null"], "properties": {"random": {"type": "string"}}});
    let broken = Puppet::standard().with(json!({"data_schema": schema}));
    let (host, _acme, flow) = deployed(&broken.wasm()).await;
    let instance = flow.instance("1");
    instance
        .send("go", json!({"probe": ""}))
        .await
        .queued("blocked");
    let file = export(&host, "1").await;
    assert_mentions(
        replay(&broken, &file).await.unwrap().detail,
        &["`data_schema`"],
    );

    flow.upload(&Puppet::standard().wasm()).await.ok();
    let random = &instance
        .reaches(json!({"status": "active", "data": {}}))
        .await["data"]["random"];
    let file = expecting(&file, "random", &random.to_string());
    let failure = replay(&Puppet::standard(), &file).await;
    assert!(failure.is_none(), "{failure:?}");
}

#[tokio::test]
async fn an_ending_is_exported_with_its_response_and_the_tenants_limits() {
    let declined =
        json!({"event": "/response/code", "is": "no_funds", "then": {"data": "x".repeat(2000)}});
    let broken = Puppet::standard()
        .edge(json!({"from": "*", "on": "effect:send:failed", "effects": ["send"]}))
        .on("effect:send:failed", json!({"when": [declined]}));
    let (host, acme, flow) = deployed(&broken.wasm()).await;
    acme.limit(json!({"data_bytes": 1024})).await;
    let mail = acme.connector("mail", json!({})).await;
    mail.always(Reply::status(402).json(json!({"code": "no_funds"})));
    let instance = flow.instance("1");
    instance
        .apply("go", json!({"effects": [{"kind": "send"}]}))
        .await;
    let blocked = instance.reaches(json!({"status": "blocked"})).await;

    let file = export(&host, "1").await;
    let found = replay(&broken, &file).await.unwrap();
    assert_mentions(found.detail, &[text(&blocked["stall"]["detail"])]);
    // Its new effect would need a provider and records, so nothing runs after the step.
    let resends = json!({"effects": [{"kind": "send"}]});
    assert!(
        replay(&broken.on("effect:send:failed", resends), &file)
            .await
            .is_none()
    );

    flow.instance("2").apply("go", json!({})).await;
    let refused = host
        .cli("acme")
        .args(["export", "flow", "2"])
        .output()
        .await
        .unwrap();
    assert_eq!(
        (refused.status.code(), &refused.stdout[..]),
        (Some(4), &[][..])
    );
}
