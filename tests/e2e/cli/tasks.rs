//! `tasks`, and the tokens of those who act on them.

use super::*;

#[tokio::test]
async fn an_approval_shows_its_payload_and_facts_and_needs_their_intent() {
    let (host, acme, workflow) = start().await;
    let mail = acme
        .connector("mail", json!({"approval": {"valid_for": "1h"}}))
        .await;
    let orders = acme.source("orders", json!({})).await;
    let propose = async |key: &str| {
        orders.set(key, json!({"status": "delivered"}));
        let script = json!({
            "reads": [{"source": "orders"}],
            "effects": [{"kind": "send", "payload": {"to": key}}],
        });
        workflow.instance(key).apply("go", script).await;
        acme.until_items("tasks?type=approval", json!([{"key": key}]))
            .await[0]
            .take()
    };

    let task = propose("ada").await;
    let approve = format!("tasks approve {}", text(&task["id"]));
    let intent = text(&task["intent"]);
    pipe(&host, "y\n", &approve).await.fails(
        2,
        &[
            r#"{"to":"ada"}"#,
            "delivered",
            &format!("--intent {intent}"),
        ],
    );
    run(&host, &format!("{approve} --intent other"))
        .await
        .fails(4, &["intent"]);
    run(&host, &format!("{approve} --intent {intent}"))
        .await
        .ok();
    let effects = workflow
        .instance("ada")
        .until_items("effects", json!([{"status": "succeeded"}]))
        .await;
    let timeline = run(&host, &format!("show w ada {}", text(&effects[0]["id"])))
        .await
        .ok();
    assert_mentions(
        timeline,
        &["approved by `root`", "attempted #1", "the gate passed"],
    );

    let task = propose("ben").await;
    orders.set("ben", json!({"status": "fraud_review"}));
    run(&host, &format!("tasks approve {} --yes", text(&task["id"])))
        .await
        .fails(4, &["CHANGED", "fraud_review"]);
    assert_mentions(
        run(&host, "show w ben").await.ok(),
        &["not sent: orders/ben changed"],
    );

    run(
        &host,
        &format!("tasks deny {}", text(&propose("cleo").await["id"])),
    )
    .await
    .ok();
    assert_has(
        &workflow.instance("cleo").effects().await,
        json!([{"reason": "approval_denied"}]),
    );
    assert_eq!(mail.payloads(), json!([{"to": "ada"}]));
}

#[tokio::test]
async fn a_handoff_goes_from_hand_to_hand_under_tokens_that_can_be_revoked() {
    let host = Host::start().await;
    let acme = host.tenant("acme").await;
    let puppet = Puppet::standard().with(json!({"effects": {"send": {"connector": "host:human"}}}));
    let instance = acme.deploy("w", &puppet.wasm()).await.instance("k");
    instance
        .apply(
            "go",
            json!({"effects": [{"kind": "send", "payload": {"question": "Call?"}}]}),
        )
        .await;
    let task = acme.only_task(json!({"type": "handoff"})).await;
    let id = text(&task["id"]);
    assert_mentions(run(&host, "tasks").await.ok(), &[id, "w k", "Call?"]);
    assert_eq!(
        run(&host, "tasks list --type approval").await.ok(),
        "No task matches.\n"
    );

    let dana = run(&host, "token create dana --role operate,send --expires 30d")
        .await
        .ok()
        .trim_end()
        .to_owned();
    run(&host, &format!("tasks assign {id} dana")).await.ok();
    assert_eq!(
        run_as(&host, &dana, &format!("tasks decline {id}"))
            .await
            .ok(),
        "The task is open.\n"
    );
    run(&host, &format!("tasks assign {id} dana")).await.ok();
    run(&host, &format!("tasks accept {id}"))
        .await
        .fails(5, &["`dana`"]);
    run_as(
        &host,
        &dana,
        &format!("tasks accept {id} --at 2999-01-01T09:00:00Z"),
    )
    .await
    .ok();
    run_as(
        &host,
        &dana,
        &format!("tasks complete {id} 18446744073709551617"),
    )
    .await
    .ok();
    let shown = run(&host, &format!("tasks show {id}")).await.ok();
    assert_mentions(
        shown,
        &[
            "completed by `dana`",
            "2999-01-01T09:00:00Z",
            "18446744073709551617",
        ],
    );

    let token = &run(&host, "token list --json").await.json()["items"][0];
    assert_eq!(time(&token["expires_at"]), host.now().await + span("30d"));
    run(&host, &format!("token revoke {}", text(&token["id"])))
        .await
        .ok();
    run_as(&host, &dana, "tasks")
        .await
        .fails(5, &["revoked", "STATEWARD_TOKEN"]);
}

#[tokio::test]
async fn a_blocked_instance_shows_why_and_its_event_can_be_retried_or_skipped() {
    let (host, acme, workflow) = start().await;
    assert_mentions(
        run(&host, r#"send w k go {"fault":"broken"}"#).await.ok(),
        &["queued", "broken"],
    );
    let first = acme.only_task(json!({"type": "exception"})).await;
    assert_mentions(
        run(&host, "show w k").await.ok(),
        &["blocked", "broken", text(&first["id"])],
    );

    let retried = run(&host, &format!("tasks retry {}", text(&first["id"]))).await;
    let second = acme.only_task(json!({"type": "exception"})).await;
    assert_ne!(first["id"], second["id"]);
    retried.fails(1, &["it failed again", "broken", text(&second["id"])]);
    run(&host, &format!("tasks skip {}", text(&second["id"])))
        .await
        .ok();
    workflow
        .instance("k")
        .reaches(json!({"status": "active", "queued": 0}))
        .await;
}

#[tokio::test]
async fn an_effect_in_doubt_is_sent_again_only_when_resolved_as_not_applied() {
    let (host, acme, workflow) = start().await;
    let mail = acme.connector("mail", json!({})).await;
    for (key, finding, attempts) in [("a", "--applied", 1), ("b", "--not-applied", 2)] {
        mail.script([Reply::status(500)]);
        workflow
            .instance(key)
            .apply("go", json!({"effects": [{"kind": "send"}]}))
            .await;
        let task = acme.only_task(json!({"key": key})).await;
        run(
            &host,
            &format!("tasks resolve {} {finding}", text(&task["id"])),
        )
        .await
        .ok();
        workflow
            .instance(key)
            .until_items(
                "effects",
                json!([{"status": "succeeded", "attempts": attempts}]),
            )
            .await;
    }
}

#[tokio::test]
async fn a_retry_that_works_says_so() {
    let (host, acme, workflow) = start().await;
    acme.limit(json!({"data_bytes": 4})).await;
    let sent = workflow
        .instance("k")
        .send("go", json!({"data": "too long"}))
        .await;
    sent.queued("blocked");
    let task = acme.only_task(json!({})).await;
    acme.limit(json!({"data_bytes": 100})).await;
    let retried = run(&host, &format!("tasks retry {}", text(&task["id"]))).await;
    assert_mentions(retried.ok(), &["The retry worked"]);
}

#[tokio::test]
async fn approvals_are_found_by_a_part_counted_and_denied_with_a_reason() {
    let host = Host::start().await;
    let acme = host.tenant("acme").await;
    let kind = json!({
        "summary": "Refund {payload:/cents|money:EUR}",
        "approval": {"needs": 2, "approvers": ["group:finance"]},
    });
    let puppet = Puppet::standard().with(json!({"effects": {"send": kind}}));
    let workflow = acme.deploy("w", &puppet.wasm()).await;
    let _mail = acme.connector("mail", json!({})).await;
    let join_finance = async |subject: &str| {
        let person = json!({"groups": ["finance"]});
        acme.put(&format!("people/{subject}"), person).await.ok();
        acme.member(subject, &["operate"]).await.token().to_owned()
    };
    let dana = join_finance("dana").await;
    let lee = join_finance("lee").await;
    let propose = async |key: &str| {
        let script = json!({"effects": [{"kind": "send", "payload": {"cents": 12900}}]});
        workflow.instance(key).apply("go", script).await;
        let found = acme
            .until_items(&format!("tasks?key={key}"), json!([{}]))
            .await;
        text(&found[0]["id"]).to_owned()
    };
    let north = propose("north-1").await;
    let south = propose("south-1").await;
    let keys = async |line| column(&run(&host, line).await.json()["items"], "/key");
    assert_eq!(keys("tasks search ORTH --json").await, ["north-1"]);

    let approve = format!("tasks approve {north} --yes");
    run(&host, &approve).await.fails(5, &["group:finance"]);
    let first = run_as(&host, &dana, &approve).await.ok();
    assert_mentions(first, &["1 of 2 approvals", "1 more approval"]);
    assert_eq!(keys("tasks --for dana --json").await, ["south-1"]);
    let show = format!("tasks show {north}");
    let shown = [
        "Refund €129.00",
        "`send` on the connector `mail`",
        r#"{"cents":12900}"#,
        "2 of group:finance, and has 1",
        "`dana` at",
        "can approve  lee",
        "you have approved it already",
    ];
    assert_mentions(run_as(&host, &dana, &show).await.ok(), &shown);

    run_as(&host, &lee, &approve).await.ok();
    let sent = json!([{"status": "succeeded"}]);
    let effects = workflow
        .instance("north-1")
        .until_items("effects", sent)
        .await;
    let finished = ["`dana` at", "`lee` at", text(&effects[0]["explanation"])];
    assert_mentions(run(&host, &show).await.ok(), &finished);

    let deny = format!("tasks deny {south} --reason duplicate");
    let denied = run_as(&host, &lee, &deny).await.ok();
    assert_mentions(denied, &["denied by `lee`: duplicate"]);
}
