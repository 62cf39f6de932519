//! A notifying connector that is itself in trouble.

use super::*;

#[tokio::test]
async fn an_outage_is_one_task_that_another_connector_reports_and_the_backlog_follows_it() {
    let office = Office::telling(json!({"on": ["exception"], "to": "sam"})).await;
    let hook = office.acme.connector("hook", json!({})).await;
    hook.always(Reply::status(429));
    let chat = json!({"on": ["approval", "exception"], "connector": "hook"});
    office.acme.put("notifications/chat", chat).await.ok();
    for key in 0..8 {
        office.refund(&key.to_string()).await;
        office.pass("20s").await;
    }
    let outage = json!([{"reason": "connector_unavailable", "resource": "connectors/hook"}]);
    office
        .acme
        .until_items("tasks?type=exception", outage.clone())
        .await;
    let report = office.mailbox.until_mails(1).await.remove(0);
    assert_mentions(report.text(), &["About: connectors/hook"]);
    office.pass("10m").await;
    assert_has(
        &office.acme.items("tasks?type=exception&status=all").await,
        outage,
    );
    let messages = office.acme.items("notifications/chat/messages").await;
    assert_eq!(column(&messages, "/id").len(), 6);

    office
        .flow
        .instance("0")
        .apply("go", json!({"state": "b"}))
        .await;
    hook.come_back();
    office.host.advance("5m").await;
    office
        .acme
        .until_items("tasks?type=exception", json!([]))
        .await;
    office.pass("1h").await;
    assert_eq!(
        told_to(&hook),
        column(&office.acme.items("tasks").await, "/id")
    );
    assert_eq!(office.sent().await.len(), 1);
}

#[tokio::test]
async fn a_mail_in_doubt_is_not_sent_again_and_its_task_is_told_to_nobody() {
    let office = Office::telling(json!({})).await;
    office.mailbox.stumble(".", Misstep::HangUp);
    office.handoff("1", json!({"owner": "dana"})).await;
    let doubt = json!([{"reason": "needs_human", "workflow": "host:notifications"}]);
    let tasks = office.acme.until_items("tasks?type=exception", doubt).await;
    office.handoff("2", json!({"owner": "dana"})).await;
    office.pass("1d").await;
    let sent = ["dana: Call about 1", "dana: Call about 2"];
    assert_eq!(office.sent().await, sent);

    office
        .acme
        .act(&tasks[0], "resolve", json!({"applied": true}))
        .await
        .ok();
    assert_eq!(office.sent().await, sent);
    assert_eq!(
        column(&office.messages().await, "/status"),
        ["succeeded"; 2]
    );
}

#[tokio::test]
async fn messages_that_all_end_in_doubt_come_ever_more_slowly() {
    let office = Office::start().await;
    let hook = office.acme.connector("hook", json!({})).await;
    hook.always(Reply::hang_up());
    office
        .tell(json!({"connector": "hook", "digest": {"after": 1}}))
        .await;
    for key in 0..15 {
        office.refund(&key.to_string()).await;
        office.pass("5m").await;
    }
    let doubts = column(&office.acme.items("tasks?type=exception").await, "/id");
    assert!((2..=5).contains(&doubts.len()), "{doubts:?}");
}

#[tokio::test]
async fn a_refused_mail_opens_no_task_and_its_record_holds_no_link() {
    let office = Office::telling(json!({})).await;
    let refusal = format!(
        "554 spam: http://{}/link/echoed.signature",
        office.host.address()
    );
    office.mailbox.stumble(".", Misstep::Reply(refusal));
    office.handoff("1", json!({"owner": "dana"})).await;
    office.pass("1d").await;
    let view = office.acme.get("notifications/tell").await.ok();
    assert_has(
        &view["unreached"],
        json!([{"to": "dana", "reason": "rejected"}]),
    );
    assert_mentions(&view["unreached"], &["spam: [a link]"]);
    assert!(!office.host.database().holds("echoed.signature").await);
    assert_eq!(office.acme.items("tasks?type=exception").await, json!([]));
    assert_eq!(office.mailbox.offered().len(), 1);
}

#[tokio::test]
async fn a_connector_that_demands_approval_gets_it_and_makes_no_loop() {
    let office = Office::start().await;
    let connector = office.mailbox.config(json!({"approval": {}}));
    office.acme.put("connectors/mail", connector).await.ok();
    assert_mentions(
        &office.tell(json!({})).await["warnings"],
        &["demands approval"],
    );
    office.handoff("1", json!({"owner": "dana"})).await;
    office.pass("1d").await;
    let path = "tasks?type=approval";
    let tasks = office.acme.items(path).await;
    assert_has(&tasks, json!([{"workflow": "host:notifications"}]));
    assert_eq!(office.sent().await, [""; 0]);
    office.approve("sam", &tasks[0]).await;
    assert_eq!(office.sent().await, ["dana: Call about 1"]);

    office.handoff("2", json!({"owner": "dana"})).await;
    office.acme.until_items(path, json!([{}])).await;
    office.acme.delete("notifications/tell").await.expect(204);
    assert_eq!(office.acme.items(path).await, json!([]));
}

#[tokio::test]
async fn a_connectors_limit_counts_by_the_mails_own_recipient() {
    let office = Office::telling(json!({})).await;
    let limits = json!([{"max": 1, "per": "1h", "by": "{payload:/to}"}]);
    let connector = office.mailbox.config(json!({"limits": limits}));
    office.acme.put("connectors/mail", connector).await.ok();
    office.refund("1").await;
    office.refund("2").await;
    office.settle().await;
    assert_eq!([office.counts("dana"), office.counts("lee")], [[1], [1]]);
    office.pass("2h").await;
    assert_eq!(office.sent().await.len(), 4);
}

#[tokio::test]
async fn one_full_mailbox_is_no_outage() {
    let office = Office::telling(json!({})).await;
    for _ in 0..15 {
        let full = Misstep::Reply("452 4.2.2 mailbox full".into());
        office.mailbox.stumble("RCPT", full);
    }
    office.handoff("1", json!({"owner": "dana"})).await;
    office.pass("1d").await;
    assert_eq!(office.sent().await.len(), 1);
    let exceptions = office.acme.items("tasks?type=exception&status=all").await;
    assert_eq!(exceptions, json!([]));
}
