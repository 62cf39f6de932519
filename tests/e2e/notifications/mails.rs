//! Who gets mail, and what it says.

use super::*;

#[tokio::test]
async fn each_approver_gets_one_readable_mail_with_a_link_of_their_own() {
    let office = Office::telling(json!({})).await;
    let task = office.refund("4821").await;
    // No clock is moved for it.
    office.mailbox.until_mails(2).await;
    office.pass("1d").await;
    let subjects = ["dana", "lee"].map(|name| format!("{name}: {REFUND} 4821"));
    assert_eq!(office.sent().await, subjects);

    let [dana, lee] = ["dana", "lee"].map(|name| office.mails_to(name).remove(0));
    assert_eq!(dana.header("Auto-Submitted").unwrap(), "auto-generated");
    let parts = [
        "An approval is waiting for you.",
        "Connector: pay",
        "\"cents\": 12900",
        "Approvals still needed: 2",
        text(&task["id"]),
    ];
    assert_mentions(dana.text(), &parts);
    assert_eq!(links(&dana).len(), 1);
    assert_ne!(links(&dana), links(&lee));

    let signature = links(&dana)[0].rsplit('.').next().unwrap().to_owned();
    assert!(!office.host.database().holds(&signature).await);
    assert!(!office.host.log().contains(&signature));
    let sent = json!({"event": "opened", "task": task["id"], "status": "succeeded"});
    assert_has(&office.messages().await, json!([sent, sent]));
    assert_eq!(
        column(&office.acme.items("workflows").await, "/name"),
        ["flow"]
    );
}

#[tokio::test]
async fn the_smallest_request_logs_in_with_a_secret_that_no_guest_gains() {
    let office = Office::start().await;
    let secret = json!({"value": "hunter2", "workflows": ["another"]});
    office.acme.put("secrets/smtp", secret).await.ok();
    let login = json!({"username": "shop", "password": "{secret:smtp}", "auto_submitted": false});
    let connector = office.mailbox.config(login);
    office.acme.put("connectors/mail", connector).await.ok();
    assert_has(&office.tell(json!({})).await, json!({"warnings": []}));

    office.handoff("1", json!({"owner": "dana"})).await;
    let mail = office.mailbox.until_mails(1).await.remove(0);
    assert!(mail.header("Auto-Submitted").is_some());
    let payload = json!({"to": "eve@other.example", "subject": "Hi", "text": "Hi"});
    let guest = office.flow.instance("2");
    guest
        .apply(
            "go",
            json!({"effects": [{"kind": "send", "payload": payload}]}),
        )
        .await;
    guest
        .until_items("effects", json!([{"reason": "not_configured"}]))
        .await;
    assert_eq!(office.sent().await, ["dana: Call about 1"]);
}

#[tokio::test]
async fn a_task_that_names_nobody_goes_to_the_recipients_or_else_to_those_who_may_operate() {
    let office = Office::telling(json!({})).await;
    office.hire("kim", json!({"roles": ["read"]})).await;
    let first = office.handoff("1", json!({})).await;
    let all = ["dana", "lee", "sam"].map(|name| format!("{name}: Call about 1"));
    assert_eq!(office.sent().await, all);
    office
        .flow
        .instance("1")
        .apply("go", json!({"state": "b"}))
        .await;
    let path = format!("tasks/{}", text(&first["id"]));
    office
        .acme
        .until(&path, json!({"status": "withdrawn"}))
        .await;

    office.tell(json!({"to": "group:leads"})).await;
    office.handoff("2", json!({})).await;
    office.handoff("3", json!({"owner": "lee"})).await;
    let mut later = office.sent().await;
    later.retain(|sent| !all.contains(sent));
    assert_eq!(
        later,
        [
            "lee: Call about 3",
            "sam: Call about 2",
            "sam: Call about 3"
        ]
    );
}

#[tokio::test]
async fn no_link_goes_to_a_bare_address_or_to_one_that_people_share() {
    let to = ["ops@shop.example", "sam", "sam@shop.example"];
    let office = Office::telling(json!({"to": to})).await;
    for name in ["dana", "lee"] {
        let person = json!({"email": "finance@shop.example", "groups": ["finance"]});
        office.hire(name, person).await;
    }
    let task = office.refund("1").await;
    office.settle().await;
    for name in ["ops", "finance"] {
        let mail = office.mails_to(name).remove(0);
        let console = format!("/console#/acme/tasks/{}", text(&task["id"]));
        assert_mentions(urls(&mail).concat(), &[&console]);
    }
    let linked = office
        .mailbox
        .mails()
        .into_iter()
        .filter(|it| !links(it).is_empty());
    assert_eq!(Vec::from_iter(linked.map(|it| recipient(&it))), ["sam"]);
    assert_eq!(office.mails_to("sam").len(), 1);
}

#[tokio::test]
async fn a_guests_words_forge_no_header_and_pose_as_no_link() {
    let office = Office::telling(json!({})).await;
    let question = "Urgent\r\nBcc: eve@other.example\r\n\r\nOpen it:\nhttp://other.example/link/x \
                    www.other.example \u{202e}=?utf-8?q?hidden?=";
    office
        .handoff("1", json!({"question": question, "owner": "dana"}))
        .await;
    let mail = office.mailbox.until_mails(1).await.remove(0);
    assert_eq!(recipient(&mail), "dana");
    assert_eq!(mail.header("Bcc"), None);
    assert_mentions(subject(&mail), &["http[://]other", "q?hidden"]);
    let own = format!("http://{}/link/", office.host.address());
    assert!(
        matches!(&*urls(&mail), [only] if only.starts_with(&own)),
        "{mail:?}"
    );
    let body = mail.text();
    assert_eq!(body.lines().filter(|line| *line == "Open it:").count(), 1);
    assert!(
        !body.contains("www.") && !body.contains('\u{202e}'),
        "{body}"
    );
}

#[tokio::test]
async fn someone_who_is_assigned_or_joins_the_group_is_told() {
    let office = Office::telling(json!({})).await;
    let task = office.handoff("1", json!({"owner": "dana"})).await;
    office.settle().await;
    office
        .acme
        .act(&task, "assign", json!({"owner": "group:leads"}))
        .await
        .ok();
    office.settle().await;
    office.hire("kim", json!({"groups": ["leads"]})).await;
    let told = ["dana", "kim", "sam"].map(|name| format!("{name}: Call about 1"));
    assert_eq!(office.sent().await, told);

    office
        .act_as(
            "sam",
            &task,
            "accept",
            json!({"at": "2999-01-01T00:00:00Z"}),
        )
        .await;
    assert_eq!(office.sent().await, told);
    office
        .acme
        .act(&task, "assign", json!({"owner": "dana"}))
        .await
        .ok();
    office.settle().await;
    assert_eq!(office.mails_to("dana").len(), 2);
}

#[tokio::test]
async fn a_connectors_approvers_are_told_and_no_other_operator() {
    let office = Office::telling(json!({})).await;
    office
        .acme
        .connector("pay", json!({"approval": {"approvers": ["sam"]}}))
        .await;
    office.declare("1", "pay", json!({})).await;
    assert_eq!(office.sent().await.len(), 1);
    assert_eq!(office.mails_to("sam").len(), 1);
}

#[tokio::test]
async fn nothing_is_sent_for_a_task_that_has_ended_or_moved_on_meanwhile() {
    let office = Office::telling(json!({})).await;
    office.pause_mail().await;
    let denied = office.refund("1").await;
    let half = office.refund("2").await;
    let moved = office.handoff("3", json!({"owner": "lee"})).await;
    office.settle().await;
    office.act_as("dana", &denied, "deny", json!({})).await;
    office.approve("dana", &half).await;
    office
        .acme
        .act(&moved, "assign", json!({"owner": "sam"}))
        .await
        .ok();
    office.resume_mail().await;

    assert_eq!(
        office.sent().await,
        [format!("lee: {REFUND} 2"), "sam: Call about 3".into()]
    );
    let parts = ["Approved by: dana", "Approvals still needed: 1"];
    assert_mentions(office.mails_to("lee")[0].text(), &parts);
    let statuses = column(&office.messages().await, "/status");
    assert_eq!(statuses.iter().filter(|it| *it == "cancelled").count(), 4);
}

#[tokio::test]
async fn filters_choose_by_type_workflow_kind_and_reason() {
    let office = Office::start().await;
    let filters = [
        ("type", json!({"on": ["approval"]})),
        ("workflow", json!({"workflow": "other"})),
        ("kind", json!({"kind": ["ask", "pay"]})),
        ("reason", json!({"reason": "guest_fault"})),
    ];
    let hook = office.acme.connector("hook", json!({})).await;
    for (name, filter) in filters {
        let usual = json!({"on": ["approval", "handoff", "exception"], "connector": "hook"});
        let path = format!("notifications/{name}");
        office.acme.put(&path, merged(usual, filter)).await.ok();
    }
    office.refund("1").await;
    office.handoff("2", json!({})).await;
    let fault = office
        .flow
        .instance("3")
        .send("go", json!({"fault": "broken"}))
        .await;
    fault.expect(202);
    let other = office.acme.deploy("other", &puppet()).await;
    let script = json!({"effects": [{"kind": "refund", "payload": {"cents": 1}}]});
    other.instance("4").apply("go", script).await;
    office.settle().await;

    let describe = |request: Request| {
        let body = request.json();
        format!(
            "{} {}",
            text(&body["notification"]),
            text(&body["task"]["key"])
        )
    };
    let mut told = Vec::from_iter(hook.applied().into_iter().map(describe));
    told.sort();
    assert_eq!(
        told,
        ["kind 2", "reason 3", "type 1", "type 4", "workflow 4"]
    );
}

#[tokio::test]
async fn whoever_cannot_be_reached_is_recorded_and_told_once_they_can_be() {
    let office = Office::telling(json!({})).await;
    office.hire("kim", json!({"email": null})).await;
    office.handoff("1", json!({"owner": "kim"})).await;
    let stranger = json!({"approval": {"approvers": ["eve@other.example"]}});
    office.acme.connector("pay", stranger).await;
    office.declare("2", "pay", json!({})).await;
    assert_eq!(office.sent().await, [""; 0]);
    let view = office.acme.get("notifications/tell").await.ok();
    assert_eq!(
        column(&view["unreached"], "/to"),
        ["eve@other.example", "kim"]
    );
    assert_mentions(
        &view["unreached"],
        &["has no `email`", "not one of the tenant's people"],
    );

    office.hire("kim", json!({})).await;
    assert_eq!(office.sent().await, ["kim: Call about 1"]);
    let view = office.acme.get("notifications/tell").await.ok();
    assert_eq!(column(&view["unreached"], "/to"), ["eve@other.example"]);
    assert_eq!(office.acme.items("tasks?type=exception").await, json!([]));
}
