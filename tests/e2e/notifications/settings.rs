//! Storing, changing and deleting a notification, and who may.

use super::*;

#[tokio::test]
async fn a_notification_is_stored_shown_tagged_audited_and_deleted() {
    let office = Office::start().await;
    let acme = &office.acme;
    let path = "notifications/tell";
    let smallest = json!({"on": ["approval"], "connector": "mail"});
    acme.put(&format!("{path}?dry_run=true"), smallest.clone())
        .await
        .ok();
    acme.get(path).await.problem(404, "not_found");
    let operator = acme.member("dana", &["operate"]).await;
    operator
        .put(path, smallest.clone())
        .await
        .problem(403, "forbidden");

    let put = acme.put(path, smallest.clone()).await;
    let shown = operator.get(path).await;
    assert_has(
        &shown.ok(),
        merged(
            smallest,
            json!({"name": "tell", "digest": {"after": 5, "every": "1m"}}),
        ),
    );
    let tag = put.header("etag").unwrap();
    assert_eq!(shown.header("etag"), Some(tag));
    assert_has(
        &acme.items("notifications").await,
        json!([{"name": "tell", "etag": tag}]),
    );
    acme.put(path, shown.ok()).await.ok();
    office.tell(json!({"to": "sam"})).await;
    let stale = acme.request(Method::DELETE, path).header("if-match", tag);
    Answer::to(stale).await.problem(412, "precondition_failed");

    acme.delete(path).await.expect(204);
    let audit = acme.items("audit?resource=notifications/tell").await;
    assert_eq!(column(&audit, "/action"), ["put", "put", "delete"]);
    acme.get("notifications/tell/messages")
        .await
        .problem(404, "not_found");
}

#[tokio::test]
async fn mistakes_are_refused_and_what_is_missing_is_a_warning() {
    let office = Office::start().await;
    let refused = [
        (json!({"on": ["aproval"]}), "approval"),
        (json!({"on": []}), "`on` is empty"),
        (json!({"connector": "host:human"}), "contains `:`"),
        (json!({"reminds": {}}), "remind"),
        (json!({"remind": {"every": "0s"}}), "at least 1s"),
        (
            json!({"reason": "need_human"}),
            "did you mean `needs_human`",
        ),
        (
            json!({"to": "a@shop.example, b@shop.example"}),
            "one bare address",
        ),
        (
            json!({"escalate": {"after": "1h", "to": []}}),
            "`escalate.to` is empty",
        ),
        (json!({"digest": {"after": 101}}), "from 0 to 100"),
    ];
    for (mistake, hint) in refused {
        let settings = merged(json!({"on": ["approval"], "connector": "mail"}), mistake);
        let answer = office.acme.put("notifications/tell", settings).await;
        assert_mentions(&answer.problem(422, "invalid")["detail"], &[hint]);
    }
    let missing = [
        (json!({"connector": "mial"}), "did you mean `mail`"),
        (
            json!({"to": "group:finanse"}),
            "did you mean `group:finance`",
        ),
        (json!({"workflow": "flwo"}), "did you mean `flow`"),
        (json!({"kind": "refnud"}), "did you mean `refund`"),
        (json!({"connector": "pay", "to": "sam"}), "only for mail"),
    ];
    for (settings, hint) in missing {
        assert_mentions(&office.tell(settings).await["warnings"], &[hint]);
    }
}

#[tokio::test]
async fn an_edit_repeats_nothing_and_another_connector_takes_over_what_is_open() {
    let office = Office::telling(json!({})).await;
    office.handoff("1", json!({"owner": "dana"})).await;
    office.settle().await;
    office.tell(json!({"remind": {"every": "1d"}})).await;
    assert_eq!(office.sent().await.len(), 1);

    office.pause_mail().await;
    office.handoff("2", json!({"owner": "dana"})).await;
    office.settle().await;
    office.tell(json!({"connector": "later"})).await;
    office.resume_mail().await;
    office.settle().await;
    let later = office.acme.mailbox("later").await;
    assert_eq!(office.sent().await.len(), 1);
    assert_eq!(later.mails().len(), 2);
}

#[tokio::test]
async fn deleting_the_last_notification_drops_what_it_has_not_sent() {
    let office = Office::telling(json!({"digest": {"after": 1}})).await;
    office.pause_mail().await;
    for key in ["1", "2"] {
        office.refund(key).await;
        office.settle().await;
    }
    office.acme.delete("notifications/tell").await.expect(204);
    office.resume_mail().await;
    office.pass("1h").await;
    assert_eq!(office.sent().await, [""; 0]);
    let outboxes = office
        .acme
        .items("workflows/host:notifications/instances")
        .await;
    assert_eq!(column(&outboxes, "/status"), ["final"; 2]);
    assert_eq!(office.acme.items("tasks?type=exception").await, json!([]));
}

#[tokio::test]
async fn neither_a_sender_nor_a_guest_can_make_up_a_notice() {
    let office = Office::telling(json!({})).await;
    let outbox = office
        .acme
        .workflow("host:notifications")
        .instance("tell:dana");
    outbox
        .send("notice", json!({}))
        .await
        .problem(422, "invalid");
    let message = json!({"workflow": "host:notifications", "key": "tell:dana", "type": "notice"});
    let script = json!({"effects": [{"kind": "message", "payload": message}]});
    let guest = office.flow.instance("1");
    guest.apply("go", script).await;
    guest
        .until_items(
            "effects",
            json!([{"status": "failed", "reason": "invalid_request"}]),
        )
        .await;
}

#[tokio::test]
async fn messages_are_paged_newest_first_and_the_command_shows_them() {
    let office = Office::start().await;
    let run = async |arguments: &[&str]| {
        let mut command = office.host.cli("acme");
        let output = command
            .arg("notifications")
            .args(arguments)
            .output()
            .await
            .unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    };
    assert_mentions(run(&[]).await, &["There are no notifications."]);
    let settings = json!({"on": ["handoff"], "connector": "mail", "remind": {"every": "9h"}});
    run(&["set", "tell", &settings.to_string()]).await;
    office.hire("kim", json!({"email": null})).await;
    for owner in ["dana", "kim", "lee"] {
        office.handoff(owner, json!({"owner": owner})).await;
        office.pass("1s").await;
    }
    let paged = office
        .acme
        .items("notifications/tell/messages?limit=1")
        .await;
    assert_eq!(column(&paged, "/to"), ["lee", "kim", "dana"]);
    assert_mentions(run(&[]).await, &["tell", "handoff", "mail"]);
    assert_mentions(
        run(&["show", "tell"]).await,
        &["every 9h", "NOT REACHED", "kim"],
    );
    assert_mentions(
        run(&["messages", "tell"]).await,
        &["dana", "assigned", "succeeded"],
    );
    assert_mentions(run(&["delete", "tell"]).await, &["Deleted"]);
}

#[tokio::test]
async fn an_embedder_stores_one_and_reads_its_messages() {
    let database = Database::fresh().await;
    let host = database.builder().start().await.unwrap();
    let acme = host.tenant("acme");
    acme.put(None).await.unwrap();
    let notifications = acme.notifications();
    let settings = stateward::Json::of(&json!({"on": ["overdue"], "connector": "mail"}));
    let view = notifications.put("tell", &settings).await.unwrap();
    assert_eq!(view.on, ["overdue"]);
    let messages = notifications.messages("tell", &Default::default()).await;
    assert!(messages.unwrap().items.is_empty());
    host.shutdown().await;
}
