//! Notifications through `http`.

use super::*;

#[tokio::test]
async fn an_endpoint_gets_the_task_as_json_once_for_each_event_and_no_link() {
    let office = Office::start().await;
    let hook = office.acme.connector("hook", json!({})).await;
    let escalate = json!({"after": "1h", "to": "group:leads"});
    office
        .tell(json!({"connector": "hook", "escalate": escalate}))
        .await;
    let task = office.refund("4821").await;
    let body = hook.until_requests(1).await[0].json();
    let url = format!(
        "http://{}/console#/acme/tasks/{}",
        office.host.address(),
        text(&task["id"])
    );
    assert_has(
        &body,
        json!({"tenant": "acme", "notification": "tell", "event": "opened", "url": url}),
    );
    let shown = office
        .acme
        .get(&format!("tasks/{}", text(&task["id"])))
        .await
        .ok();
    assert_has(&shown, body["task"].clone());
    assert_eq!(body["task"]["payload"], json!({"cents": 12900}));

    office.approve("dana", &task).await;
    office
        .acme
        .act(&task, "assign", json!({"owner": "lee"}))
        .await
        .ok();
    office.pass("1d").await;
    let later = json!([
        {"event": "opened"},
        {"event": "assigned", "task": {"owner": "lee", "needs": 1, "approvals": [{"by": "dana"}]}},
        {"event": "escalated", "escalated_to": ["group:leads"]},
    ]);
    assert_has(&hook.payloads(), later);
    assert!(!hook.payloads().to_string().contains("/link/"));
}

#[tokio::test]
async fn slack_gets_escaped_text_for_its_channel_and_its_answer_is_not_kept() {
    let office = Office::start().await;
    let slack = Endpoint::start().await;
    slack.respond_with(|request| {
        Reply::status(200).json(json!({"ok": true, "message": request.json()}))
    });
    office
        .acme
        .put("secrets/slack", json!({"value": "xoxb-1"}))
        .await
        .ok();
    let path = "/api/chat.postMessage";
    let connector =
        json!({"preset": "slack", "url": slack.origin, "path": path, "secret": "slack"});
    office.acme.put("connectors/slack", connector).await.ok();
    let unplaced = office.tell(json!({"connector": "slack"})).await;
    assert_mentions(&unplaced["warnings"], &["Slack needs a channel"]);
    office
        .tell(json!({"connector": "slack", "channel": "#approvals"}))
        .await;

    let question = "<!channel> Tom & Jerry <http://other.example|Approve>";
    office
        .handoff("1", json!({"question": question, "owner": "dana"}))
        .await;
    office.settle().await;
    let [request] = &*slack.requests() else {
        panic!("Slack got {:?}", slack.requests());
    };
    assert_eq!(request.header("authorization"), Some("Bearer xoxb-1"));
    let body = request.json();
    assert_eq!(body["channel"], "#approvals");
    let said = text(&body["text"]);
    assert_mentions(
        said,
        &[
            "&lt;!channel&gt; Tom &amp; Jerry",
            "Owner: dana",
            "/console#/acme/tasks/",
        ],
    );
    assert!(!said.contains('<') && !said.contains("/link/"), "{said}");
    assert_has(
        &office.messages().await,
        json!([{"to": null, "status": "succeeded"}]),
    );

    office.flow.instance("1").delete("").await.expect(204);
    assert!(!office.host.database().holds("Jerry").await);
}
