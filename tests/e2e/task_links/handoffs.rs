//! Handoffs and exceptions, from a link.

use super::desk::*;
use crate::harness::*;

#[tokio::test]
async fn a_handoff_is_accepted_for_a_local_time_and_completed_with_an_answer() {
    let (_host, desk) = Desk::start().await;
    let handoff = json!({"question": "Is there parking?", "owner": "dana"});
    desk.declare("ask", handoff).await;
    let dana = desk.link("dana").await;
    let page = dana.open().await;
    page.shows(200, &["parking?", "UTC+05:30 (now 14:30)"]);
    let at = |at| page.form("Accept for this time", &[("at", at), ("offset", "+05:30")]);
    (dana.post(&at("2040-03-01T14:00")).await).shows(409, &["already past"]);
    (dana.post(&at("soon")).await).shows(422, &["not a time"]);
    let form = at("2040-03-01T16:00");
    dana.post(&form).await.shows(200, &["You have accepted"]);
    let again = dana.post(&form).await;
    again.shows(409, &["had already changed", "You have accepted"]);
    assert_has(&desk.task().await, json!({"at": "2040-03-01T10:30:00Z"}));

    let answer = |spaces| {
        let note = ("answer-1", "Behind\r\nthe <house>");
        [("answer-0", "true"), note, ("answer-2", spaces)]
    };
    let refused = dana.press("Complete", &answer("-1")).await;
    refused.shows(422, &["spaces", "the &lt;house&gt;"]);
    (dana.press("Complete", &answer("2")).await)
        .shows(200, &["Completed by dana"])
        .lacks(&["parking", "house"]);
    let given = json!({"has_parking": true, "note": "Behind\nthe <house>", "spaces": 2});
    assert_eq!(desk.task().await["answer"], given);
}

#[tokio::test]
async fn a_handoff_is_taken_declined_and_passed_on_only_as_it_was_shown() {
    let (_host, desk) = Desk::start().await;
    let handoff = json!({"question": "Is there parking?"});
    desk.declare("ask", handoff).await;
    let [dana, lee] = [desk.link("dana").await, desk.link("lee").await];
    let lees_form = lee.open().await.form("Assign to me", &[]);
    dana.press("Assign to me", &[]).await.shows(200, &[]);
    (lee.post(&lees_form).await)
        .shows(409, &["This is assigned to dana"])
        .lacks(&["Accept<", "Decline<"]);
    (dana.press("Decline", &[]).await).shows(200, &["Nobody has this yet"]);
    (dana.press("Assign", &[("owner", "leee")]).await).shows(422, &["did you mean lee"]);
    dana.press("Assign", &[("owner", "lee")]).await;
    lee.press("Accept", &[]).await;
    let accepted = json!({"status": "accepted", "owner": "lee"});
    assert_has(&desk.task().await, accepted);
}

#[tokio::test]
async fn a_member_accepts_a_handoff_of_their_group() {
    let (_host, desk) = Desk::start().await;
    let handoff = json!({"question": "Is there parking?", "owner": "group:finance"});
    desk.declare("ask", handoff).await;
    desk.link("lee").await.press("Accept", &[]).await;
    let accepted = json!({"status": "accepted", "owner": "lee"});
    assert_has(&desk.task().await, accepted);
}

#[tokio::test]
async fn a_retry_says_that_it_failed_again_and_the_next_link_skips_the_event() {
    let (_host, desk) = Desk::start().await;
    let stuck = desk.order.send("go", json!({"fault": "no price"})).await;
    stuck.queued("blocked");
    let first = desk.link("dana").await;
    (first.press("Retry", &[]).await).shows(200, &["It failed again", "no price"]);
    (first.open().await).shows(410, &["It failed again", "Open the new task"]);
    let second = desk.link_at(&link_in(&desk.mailbox, "dana", 2).await);
    (second.press("Skip", &[]).await).shows(200, &["Skipped by dana"]);
    desk.order.reaches(json!({"status": "active"})).await;
}

#[tokio::test]
async fn an_effect_in_doubt_is_resolved() {
    let (_host, desk) = Desk::start().await;
    desk.bank.script([Reply::apply_then_hang_up()]);
    let task = desk.declare("wire", json!({"cents": 1})).await;
    let dana = desk.link("dana").await;
    (dana.open().await).shows(200, &["Was this effect applied?", text(&task["effect"])]);
    dana.press("Record as applied", &[]).await.shows(200, &[]);
    let effects = desk.order.effects().await;
    assert_has(&effects, json!([{"status": "succeeded"}]));
    assert_eq!(desk.bank.requests().len(), 1);
}
