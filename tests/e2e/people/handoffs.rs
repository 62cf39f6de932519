//! Assigned is not accepted: who may take a handoff, for when, and what its workflow hears.

use super::{event_types, office::Office, open};
use crate::harness::*;

const TWO_PM: &str = "2040-03-01T14:00:00Z";

/// Hands off to Dana, and returns the task once the workflow has heard of it.
async fn ask_dana(office: &Office) -> Value {
    let payload = json!({
        "question": "Call <them>?",
        "requested_at": TWO_PM,
        "owner": "dana",
        "accept_within": "30m",
    });
    office
        .declare(json!({"kind": "ask", "label": "call", "payload": payload}))
        .await;
    heard(office, "assigned").await;
    office
        .acme
        .only_task(json!({"type": "handoff", "status": "assigned", "owner": "dana"}))
        .await
}

/// Waits until this is the workflow's latest news, and returns the event's data.
async fn heard(office: &Office, news: &str) -> Value {
    let event = json!({"type": format!("task:ask:{news}")});
    office
        .order
        .reaches(json!({"data": {"event": event}}))
        .await["data"]["event"]["data"]
        .take()
}

#[tokio::test]
async fn a_handoff_is_assigned_accepted_and_completed_by_its_assignee_alone() {
    let office = Office::start().await;
    office
        .declare(json!({
            "kind": "ask",
            "label": "call",
            "payload": {"question": "Call?", "requested_at": TWO_PM},
        }))
        .await;
    let task = office
        .acme
        .only_task(json!({"status": "open", "owner": null, "actions": ["assign"]}))
        .await;
    assert_mentions(
        office
            .dana
            .act(&task, "accept", json!({}))
            .await
            .problem(409, "task_conflict"),
        &["assign"],
    );

    office
        .lee
        .act(&task, "assign", json!({"owner": "dana"}))
        .await
        .ok();
    assert_has(
        &heard(&office, "assigned").await,
        json!({"id": task["id"], "label": "call", "owner": "dana", "at": null}),
    );
    office
        .dana
        .act(&task, "complete", json!({}))
        .await
        .problem(409, "task_conflict");
    for other in [&office.lee, &office.acme] {
        assert_mentions(
            other
                .act(&task, "accept", json!({}))
                .await
                .problem(403, "not_yours"),
            &["dana"],
        );
        other
            .act(&task, "decline", json!({}))
            .await
            .problem(403, "not_yours");
    }
    assert!(office.mail.requests().is_empty());

    assert_has(
        &office.dana.act(&task, "accept", json!({})).await.ok(),
        json!({"status": "accepted", "at": TWO_PM}),
    );
    assert_has(
        &heard(&office, "accepted").await,
        json!({"owner": "dana", "at": TWO_PM}),
    );
    office
        .until_effects(json!([{"status": "pending", "reason": "person"}, {"status": "succeeded"}]))
        .await;
    office
        .dana
        .act(&task, "accept", json!({}))
        .await
        .problem(409, "task_conflict");
    office
        .lee
        .act(&task, "assign", json!({"owner": "dana"}))
        .await
        .problem(409, "task_conflict");
    office
        .lee
        .act(&task, "complete", json!({}))
        .await
        .problem(403, "not_yours");

    office
        .dana
        .act(&task, "complete", json!({"answer": {"reached": true}}))
        .await
        .ok();
    assert_eq!(
        heard(&office, "completed").await["answer"],
        json!({"reached": true})
    );
    office
        .until_effects(json!([{"status": "succeeded"}, {"status": "succeeded"}]))
        .await;
    assert_eq!(office.mail.applied().len(), 1);
    assert_eq!(office.acme.items("tasks").await, json!([]));
}

#[tokio::test]
async fn a_handoff_cannot_be_accepted_for_a_time_that_is_past() {
    let office = Office::start().await;
    let task = ask_dana(&office).await;
    office.host.set_clock("2040-03-01T14:00:00.001Z").await;
    for body in [json!({}), json!({"at": "2040-03-01T14:59:00+01:00"})] {
        assert_mentions(
            office
                .dana
                .act(&task, "accept", body)
                .await
                .problem(409, "task_conflict"),
            &["past", "`at`"],
        );
    }
    assert_has(
        &open(&office.dana, &task).await,
        json!({"status": "assigned", "at": null}),
    );
    office
        .dana
        .act(&task, "accept", json!({"at": "2040-03-01T17:00:00+01:00"}))
        .await
        .ok();
    assert_eq!(
        heard(&office, "accepted").await["at"],
        "2040-03-01T16:00:00Z"
    );
}

#[tokio::test]
async fn declining_reopens_the_task_and_calls_off_a_confirmation_not_yet_sent() {
    let office = Office::start().await;
    let task = ask_dana(&office).await;
    office.mail.always(Reply::status(429));
    office.dana.act(&task, "accept", json!({})).await.ok();
    office
        .until_effects(json!([{}, {"kind": "confirm", "reason": "retrying"}]))
        .await;

    let reopened = office.dana.act(&task, "decline", json!({})).await.ok();
    assert_has(
        &reopened,
        json!({"status": "open", "owner": null, "at": null}),
    );
    assert_eq!(heard(&office, "declined").await["owner"], "dana");
    office
        .until_effects(
            json!([{"status": "pending"}, {"status": "cancelled", "reason": "state_left"}]),
        )
        .await;
    assert!(office.mail.applied().is_empty());

    office.mail.come_back();
    office
        .dana
        .act(&task, "assign", json!({"owner": "lee"}))
        .await
        .ok();
    office
        .dana
        .act(&task, "accept", json!({}))
        .await
        .problem(403, "not_yours");
    office.lee.act(&task, "accept", json!({})).await.ok();
    office
        .until_effects(json!([{}, {"status": "cancelled"}, {"status": "succeeded"}]))
        .await;
    assert_eq!(office.mail.applied().len(), 1);
}

#[tokio::test]
async fn the_workflow_hears_once_that_a_handoff_is_overdue() {
    let mut office = Office::start().await;
    let task = ask_dana(&office).await;
    assert_has(
        &task,
        json!({"overdue": false, "accept_by": "2040-03-01T09:30:00Z"}),
    );
    office.host.advance("30m").await;
    heard(&office, "overdue").await;
    office.host.restart().await;
    office.host.advance("1h").await;
    office.dana.act(&task, "decline", json!({})).await.ok();
    office
        .dana
        .act(&task, "assign", json!({"owner": "lee"}))
        .await
        .ok();
    office.host.advance("1h").await;
    office
        .acme
        .only_task(json!({"overdue": true, "owner": "lee"}))
        .await;
    assert_eq!(
        office.lee.act(&task, "accept", json!({})).await.ok()["overdue"],
        false
    );
    heard(&office, "accepted").await;
    let news = ["assigned", "overdue", "declined", "assigned", "accepted"]
        .map(|news| format!("task:ask:{news}"));
    assert_eq!(event_types(&office.order).await[1..], news);
}

#[tokio::test]
async fn a_handoff_accepted_in_time_is_not_overdue_before_its_time() {
    let office = Office::start().await;
    let task = ask_dana(&office).await;
    office.dana.act(&task, "accept", json!({})).await.ok();
    office.host.advance("4h").await;
    office.acme.only_task(json!({"overdue": false})).await;
    office.dana.act(&task, "complete", json!({})).await.ok();
    heard(&office, "completed").await;
    assert_eq!(
        event_types(&office.order).await,
        [
            "go",
            "task:ask:assigned",
            "task:ask:accepted",
            "task:ask:completed"
        ]
    );
}

#[tokio::test]
async fn an_acceptance_queued_behind_a_change_never_confirms_it() {
    let changes = [
        ("revised", json!({"data": {"revised": 1}})),
        ("withdrawn", json!({"withdraw": ["call"]})),
        ("state_left", json!({"state": "c"})),
    ];
    for (reason, change) in changes {
        let office = Office::start().await;
        let task = ask_dana(&office).await;
        office.orders.go_down();
        office
            .order
            .send(
                "go",
                merged(change, json!({"reads": [{"source": "orders"}]})),
            )
            .await
            .queued("source_unavailable");
        office.dana.act(&task, "accept", json!({})).await.ok();
        office.orders.come_back();
        office.host.advance("5m").await;

        office.order.reaches(json!({"queued": 0})).await;
        assert_has(
            &office.order.effects().await,
            json!([{"status": "cancelled", "reason": reason}]),
        );
        assert_eq!(
            event_types(&office.order).await,
            ["go", "task:ask:assigned", "go"]
        );
        assert_eq!(open(&office.dana, &task).await["status"], "withdrawn");
        office
            .dana
            .act(&task, "complete", json!({}))
            .await
            .problem(409, "task_conflict");
        assert!(office.mail.requests().is_empty());
    }
}

#[tokio::test]
async fn a_wrong_action_is_explained_and_changes_nothing() {
    let office = Office::start().await;
    let task = ask_dana(&office).await;
    for (action, body, status, code, hint) in [
        ("acept", json!({}), 404, "not_found", "accept"),
        (
            "accept",
            json!({"at": "tomorrow"}),
            422,
            "invalid",
            "tomorrow",
        ),
        ("assign", json!({"onwer": "lee"}), 422, "invalid", "`owner`"),
        ("assign", json!({"owner": ""}), 422, "invalid", "owner"),
        ("assign", json!({"owner": "a\0b"}), 422, "invalid", "owner"),
        ("decline", json!({"why": "busy"}), 422, "invalid", "why"),
        (
            "approve",
            json!({"intent": "x"}),
            409,
            "task_conflict",
            "accept",
        ),
        (
            "resolve",
            json!({"applied": true}),
            409,
            "task_conflict",
            "accept",
        ),
        ("skip", json!({}), 409, "task_conflict", "accept"),
        (
            "complete",
            json!({"answer": "x".repeat(300_000)}),
            413,
            "too_large",
            "limit",
        ),
    ] {
        assert_mentions(
            &office
                .dana
                .act(&task, action, body)
                .await
                .problem(status, code)["detail"],
            &[hint],
        );
    }
    office
        .dana
        .act(&json!({"id": "task_0"}), "accept", json!({}))
        .await
        .problem(404, "not_found");
    assert_eq!(office.acme.items("tasks").await, json!([task]));
    assert_eq!(
        office
            .dana
            .post_raw(&format!("tasks/{}/accept", text(&task["id"])), "")
            .await
            .ok()["status"],
        "accepted"
    );
}
