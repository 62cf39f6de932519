//! Approving and denying from a link.

use super::desk::*;
use crate::harness::*;

const APPROVE: &str = ">Approve</button>";

#[tokio::test]
async fn two_people_approve_from_their_links_which_then_show_only_the_ending() {
    let (_host, desk) = Desk::start().await;
    let [dana, lee] = desk.ask_to_pay().await;
    let shown = [
        "Pay €7,500.00 to Ada Ltd",
        "Connectorbank",
        "\"cents\": 750000",
        "statusdelivered",
        "needs 2 more",
    ];
    dana.open().await.shows(200, &shown);
    // Lee's page is older than Dana's approval.
    let lees_form = lee.open().await.form("Approve", &[]);
    (dana.press("Approve", &[]).await)
        .shows(200, &["You have approved this", "needs 1 more"])
        .lacks(&[APPROVE]);
    lee.open().await.shows(200, &["dana has approved"]);
    assert!(desk.bank.requests().is_empty());

    let ending = "Approved by dana and lee";
    let page = lee.post(&lees_form).await;
    page.shows(200, &[ending]).tells_nothing();
    let paid = json!([{"status": "succeeded"}]);
    desk.order.until_items("effects", paid).await;
    let reads = desk.orders.requests().len();
    for page in [dana.open().await, lee.post(&lees_form).await] {
        page.shows(410, &[ending, "has been sent"]).tells_nothing();
    }
    assert_eq!(desk.orders.requests().len(), reads);
    assert_eq!(desk.bank.requests().len(), 1);
}

#[tokio::test]
async fn opening_changes_nothing_and_nothing_keeps_the_link_or_the_facts() {
    let setup = Setup::fresh().await.env("STATEWARD_LOG", "trace");
    let (host, desk) = Desk::on(setup.start().await).await;
    let [dana, _] = desk.ask_to_pay().await;
    let form = dana.open().await.form("Approve", &[]);
    let before = desk.task().await;
    desk.orders.set("4821", json!({"status": "fraud_review"}));
    for method in [Method::GET, Method::HEAD] {
        let eager = desk.link_at(&format!("{}?{form}", dana.path));
        let answer = Answer::to(eager.request(method)).await;
        assert_eq!(answer.status, 200);
        assert_eq!(answer.header("cache-control"), Some("no-store"));
        assert_eq!(answer.header("referrer-policy"), Some("no-referrer"));
        assert_mentions(
            answer.header("content-security-policy").unwrap(),
            &["default-src 'none'", "frame-ancestors 'none'"],
        );
    }
    assert_eq!(desk.task().await, before);

    dana.post(&form).await.shows(409, &[]);
    let metrics = host.get("/metrics").await.text;
    for secret in [dana.token(), "fraud_review"] {
        assert!(!host.log().contains(secret) && !metrics.contains(secret));
        assert!(!host.database().holds(secret).await);
    }
}

#[tokio::test]
async fn many_taps_at_once_approve_once() {
    let (_host, desk) = Desk::start().await;
    let [dana, _] = desk.ask_to_pay().await;
    let form = dana.open().await.form("Approve", &[]);
    let mut pages = join_all((0..4).map(|_| dana.post(&form))).await;
    pages.sort_by_key(|page| page.0.status);
    pages[0].shows(200, &["You have approved this"]);
    for page in &pages[1..] {
        page.shows(409, &["You had already approved this"]);
    }
    let once = json!({"status": "open", "approvals": [{"by": "dana"}]});
    assert_has(&desk.task().await, once);
}

#[tokio::test]
async fn changed_facts_are_marked_and_refuse_an_approval_from_an_older_page() {
    let (_host, desk) = Desk::start().await;
    let [dana, lee] = desk.ask_to_pay().await;
    dana.press("Approve", &[]).await.shows(200, &[]);
    let form = lee.open().await.form("Approve", &[]);
    desk.orders.set("4821", json!({"status": "fraud_review"}));
    (lee.open().await)
        .shows(200, &["The facts have changed", "Changed", "fraud_review"])
        .lacks(&[APPROVE]);
    let page = lee.post(&form).await;
    page.shows(409, &["The facts have changed"]).tells_nothing();
    let page = dana.open().await;
    page.shows(410, &["nothing was sent"]).tells_nothing();
    assert_has(&desk.order.effects().await, json!([{"status": "stale"}]));
    assert!(desk.bank.requests().is_empty());
}

#[tokio::test]
async fn changed_facts_can_go_back_to_the_workflow_which_never_approves() {
    let (_host, desk) = Desk::start().await;
    let [dana, _] = desk.ask_to_pay().await;
    let seen = dana.open().await;
    seen.lacks(&["Send it back"]);
    let task = desk.task().await;
    let unchanged = desk.acme.act(&task, "recheck", json!({})).await;
    assert_mentions(
        unchanged.problem(409, "task_conflict"),
        &["approve it or deny it"],
    );
    assert_has(
        &desk.task().await,
        json!({"status": "open", "approvals": []}),
    );

    desk.orders.set("4821", json!({"status": "returned"}));
    let page = dana.press("Send it back to the workflow", &[]).await;
    page.shows(200, &["nothing was sent"]);
    let stale = json!([{"status": "stale", "reason": "evidence_changed"}]);
    assert_has(&desk.order.effects().await, stale);
}

#[tokio::test]
async fn nothing_is_approved_while_a_source_is_down() {
    let (_host, desk) = Desk::start().await;
    let [dana, _] = desk.ask_to_pay().await;
    let form = dana.open().await.form("Approve", &[]);
    desk.orders.go_down();
    (dana.post(&form).await)
        .shows(503, &["Cannot be read", "Nobody has approved yet"])
        .lacks(&[APPROVE]);
    let tasks = desk.acme.items("tasks?type=approval").await;
    assert_has(&tasks, json!([{"approvals": []}]));
}

#[tokio::test]
async fn a_denial_carries_its_reason() {
    let (_host, desk) = Desk::start().await;
    let [dana, lee] = desk.ask_to_pay().await;
    let reason = "Ada was paid already";
    dana.press("Deny", &[("reason", reason)]).await;
    let denial = json!({"denial": {"by": "dana", "reason": reason}});
    assert_has(&desk.task().await, denial);
    lee.open()
        .await
        .shows(410, &["dana denied it"])
        .tells_nothing();
}

#[tokio::test]
async fn a_post_that_is_not_the_pages_own_form_does_nothing() {
    let (_host, desk) = Desk::start().await;
    let [dana, _] = desk.ask_to_pay().await;
    let before = desk.task().await;
    let form = dana.open().await.form("Approve", &[]);
    for (body, status) in [
        ("", 422),
        ("action=approve", 409),
        ("action=deny&intent=0000", 409),
        (&"x".repeat(4 << 20), 413),
    ] {
        dana.post(body).await.shows(status, &["That was refused"]);
    }
    for (name, value) in [
        ("sec-fetch-site", "cross-site"),
        ("sec-fetch-site", "same-site"),
        ("origin", "https://other.example"),
    ] {
        let page = dana.with(name, value).post(&form).await;
        page.shows(403, &["Nothing was done"]).tells_nothing();
    }
    assert_eq!(desk.task().await, before);
}

#[tokio::test]
async fn one_who_has_left_the_approving_group_cannot_approve() {
    let (_host, desk) = Desk::start().await;
    let [dana, _] = desk.ask_to_pay().await;
    let form = dana.open().await.form("Approve", &[]);
    let person = json!({"email": "dana@acme.example", "groups": []});
    desk.acme.put("people/dana", person).await.ok();
    dana.post(&form).await.shows(403, &[]).lacks(&["<form"]);
}

#[tokio::test]
async fn one_who_is_removed_while_the_facts_are_read_does_not_approve() {
    let (_host, desk) = Desk::start().await;
    let [dana, _] = desk.ask_to_pay().await;
    let form = dana.open().await.form("Approve", &[]);
    let gate = desk.orders.hold_next_answer();
    let replace_her = async {
        gate.reached().await;
        desk.acme.delete("people/dana").await.expect(204);
        let namesake = json!({"groups": ["finance"]});
        desk.acme.put("people/dana", namesake).await.ok();
        gate.open();
    };
    let (page, ()) = tokio::join!(dana.post(&form), replace_her);
    page.shows(403, &["revoked"]).tells_nothing();
    assert_has(&desk.task().await, json!({"approvals": []}));
}

#[tokio::test]
async fn a_workflows_text_stays_text() {
    let (_host, desk) = Desk::start().await;
    let markup = "</pre><img src=x>\u{202e}";
    desk.orders.set("4821", json!({markup: markup}));
    desk.declare("pay", json!({"cents": 1, "to": markup})).await;
    (desk.link("dana").await.open().await)
        .shows(200, &["&lt;/pre&gt;&lt;img src=x&gt;\\u202e"])
        .lacks(&["<img", "\u{202e}"]);
}
