//! The page tells what came of an action, also if the answer is lost.

use super::{super::browser::Loss, *};

at_both_sizes!(
    a_retry_says_that_it_failed_again_and_why_or_that_it_worked,
    a_lost_answer_to_approve_is_found_out,
    a_lost_answer_to_any_other_action_is_found_out,
    a_lost_request_is_told_from_a_lost_connection,
);

async fn a_retry_says_that_it_failed_again_and_why_or_that_it_worked(mut desk: Desk) {
    desk.acme.limit(json!({"data_bytes": 4})).await;
    let first = desk.task_from("1", json!({"data": "too long"})).await;
    desk.open(&page_of(&first)).await;
    desk.browser.click("Retry").await;
    desk.browser.sees(&["It failed again"]).await;
    let told = desk.browser.texts(".toast .callout.bad").await;
    assert_mentions(&told[0], &["data", "4"]);
    assert_eq!(desk.browser.texts(".good").await, [""; 0]);
    let second = desk.task_of("1").await;
    let address = desk.browser.evaluate("location.hash").await;
    assert_eq!(address, format!("#/{}", page_of(&second)));
    desk.browser.screenshot("failed-again").await;

    desk.visit(&page_of(&first)).await;
    (desk.browser)
        .sees(&["This was retried, and failed again", "Open the new task"])
        .await;
    assert_eq!(desk.browser.texts(".good").await, [""; 0]);

    desk.visit(INSTANCE_PAGE).await;
    desk.browser.sees(&["This instance is blocked"]).await;
    desk.browser.click("Retry").await;
    desk.browser.sees(&["It failed again"]).await;

    desk.acme.limit(json!({"data_bytes": 100})).await;
    desk.visit(&page_of(&desk.task_of("1").await)).await;
    desk.browser.sees(&["What happened"]).await;
    desk.browser.click("Retry").await;
    desk.browser.sees(&["The retry worked"]).await;
}

async fn a_lost_answer_to_approve_is_found_out(mut desk: Desk) {
    desk.open("acme/usage").await;
    for (cents, loss) in [(1, Loss::Answer), (2, Loss::Gateway), (3, Loss::Repeat)] {
        let key = format!("order-{cents}");
        let task = desk.approval(&key, cents).await;
        desk.visit(&page_of(&task)).await;
        desk.browser.sees(&[&key]).await;
        desk.browser.lose_next_change(loss).await;
        desk.browser.click("Approve").await;
        until_told(&mut desk, "Approved").await;
        (desk.browser)
            .sees(&["Approved by dana", "It was then sent"])
            .await;
    }
    let once_each = json!([{"cents": 1}, {"cents": 2}, {"cents": 3}]);
    assert_eq!(desk.payments.payloads(), once_each);
}

async fn a_lost_answer_to_any_other_action_is_found_out(mut desk: Desk) {
    let handoff = desk.handoff("1", json!({"question": "Call back"})).await;
    desk.open(&page_of(&handoff)).await;
    for (buttons, told) in [
        (&["Assign to me"][..], "Assigned to dana"),
        (&["Decline"], "Declined, and open again"),
        (&["Assign to me"], "Assigned to dana"),
        (&["Accept"], "Accepted"),
        (&["Complete…", "Complete"], "Completed"),
    ] {
        act_unanswered(&mut desk, buttons, told).await;
    }

    desk.visit(&page_of(&desk.approval("2", 100).await)).await;
    act_unanswered(&mut desk, &["Deny…", "Deny"], "Denied").await;

    desk.visit(&page_of(&desk.blocked("3").await)).await;
    act_unanswered(&mut desk, &["Retry"], "It failed again").await;
    act_unanswered(&mut desk, &["Skip…", "Skip the event"], "Skipped").await;

    desk.payments.script([Reply::hang_up()]);
    let approval = desk.approval("4", 100).await;
    let intent = json!({"intent": approval["intent"]});
    desk.dana.act(&approval, "approve", intent).await.ok();
    let doubt = desk.acme.only_task(json!({"reason": "needs_human"})).await;
    desk.visit(&page_of(&doubt)).await;
    let buttons = ["It was applied…", "Record as applied"];
    act_unanswered(&mut desk, &buttons, "Recorded").await;
}

async fn a_lost_request_is_told_from_a_lost_connection(mut desk: Desk) {
    let task = desk.approval("1", 12900).await;
    desk.open(&page_of(&task)).await;
    act_despite(&mut desk, Loss::Request, &["Approve"]).await;
    until_told(&mut desk, "That has not been done").await;
    assert_eq!(desk.current(&task).await["status"], "open");

    act_despite(&mut desk, Loss::Connection, &["Approve"]).await;
    until_told(&mut desk, "It is not known yet whether that was done").await;
    desk.browser.reconnect().await;
    until_told(&mut desk, "Approved").await;
    desk.browser.sees(&["It was then sent"]).await;
    assert_eq!(desk.payments.payloads(), json!([{"cents": 12900}]));
}

async fn act_despite(desk: &mut Desk, loss: Loss, buttons: &[&str]) {
    desk.browser.lose_next_change(loss).await;
    for button in buttons {
        desk.browser.click(button).await;
    }
}

async fn act_unanswered(desk: &mut Desk, buttons: &[&str], told: &str) {
    act_despite(desk, Loss::Answer, buttons).await;
    until_told(desk, told).await;
}

async fn until_told(desk: &mut Desk, title: &str) {
    let is_told = async || desk.browser.texts(".toast strong").await == [title];
    eventually(title, is_told).await;
}
