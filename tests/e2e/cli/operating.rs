//! Pausing, shadowing and repairing from the command line.

use super::*;
use crate::shadows::{Shadowed, generous};

#[tokio::test]
async fn a_workflow_and_a_connector_are_paused_listed_and_resumed() {
    let (host, acme, workflow) = start().await;
    let _mail = acme.connector("mail", json!({})).await;
    assert_eq!(run(&host, "pause").await.ok(), "Nothing is paused.\n");
    run(&host, "pause w --reason incident").await.ok();
    run(&host, "pause --connector mail").await.ok();
    let listed = run(&host, "pause").await.ok();
    assert_mentions(listed, &["connectors/mail", "workflows/w", "incident"]);
    assert_mentions(run(&host, "show").await.ok(), &["paused"]);
    workflow
        .instance("1")
        .send("go", json!({}))
        .await
        .queued("paused");

    run(&host, "resume").await.fails(2, &["--connector"]);
    run(&host, "resume w").await.ok();
    run(&host, "resume --connector mail").await.ok();
    assert_eq!(acme.items("pauses").await, json!([]));
}

#[tokio::test]
async fn a_shadow_is_deployed_read_and_promoted() {
    let rig = Shadowed::by(&Puppet::standard()).await;
    let host = &rig.host;
    run(host, "shadow flow --end").await.ok();
    run(host, "shadow flow").await.fails(3, &["no shadow"]);
    let deployed = pipe(host, generous().wasm(), "deploy - --name flow --shadow").await;
    assert_mentions(deployed.ok(), &["Version 3", "shadow of version 1"]);
    rig.go(&["late-1", "on-time"]).await;
    rig.until(json!({"steps": 2})).await;

    let shown = run(host, "shadow flow").await.ok();
    assert_mentions(
        shown,
        &["differing  1", "+1", "late-1", r#"/state: "a" -> "b""#],
    );
    let promoted = run(host, "shadow flow --promote").await.ok();
    assert_eq!(promoted, "Version 3 of `flow` is active.\n");
}

#[tokio::test]
async fn a_blocked_instance_shows_its_panic_and_is_repaired_and_terminated() {
    let (host, acme, workflow) = start().await;
    let mail = acme.connector("mail", json!({})).await;
    mail.script([Reply::status(422)]);
    let order = workflow.instance("1");
    order
        .apply("go", json!({"effects": [{"kind": "send"}]}))
        .await;
    let failed = order
        .until_items("effects", json!([{"status": "failed"}]))
        .await;
    run(&host, &format!("resend w 1 {}", text(&failed[0]["id"])))
        .await
        .ok();
    mail.until_requests(2).await;

    let due = host.now().await + span("2h");
    let repair = r#"--json repair w 1 --state b --data {"n":1} --timer tick=2h"#;
    let expected = json!({"state": "b", "data": {"n": 1}, "timers": [{"at": due}]});
    assert_has(&run(&host, repair).await.json(), expected);
    run(&host, "repair w 1 --timer tick=soon")
        .await
        .fails(2, &["remind=2h"]);
    assert_has(
        &run(&host, "--json fire w 1 tick").await.json(),
        json!({"timers": []}),
    );

    let bad = json!({"panic": "out of cheese", "note": "the payload"});
    order.send("go", bad).await.queued("blocked");
    let shown = run(&host, "show w 1").await.ok();
    assert_mentions(shown, &["| out of cheese", "the payload"]);
    let history = run(&host, "history w 1").await.ok();
    assert_mentions(
        history,
        &["(blocked)", "| out of cheese", "fired the timer"],
    );
    let ended = run(&host, "terminate w 1 --reason hopeless").await.ok();
    assert_mentions(ended, &["final", "hopeless"]);
}
