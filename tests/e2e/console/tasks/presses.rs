//! One press does one thing, whatever takes the place of its target.

use super::*;

at_both_sizes!(
    a_double_press_on_a_row_or_on_approve_approves_nothing_unseen,
    a_double_press_on_assign_to_me_only_assigns,
    a_held_or_doubled_key_does_not_confirm_the_dialog_that_it_opens,
);

async fn a_double_press_on_a_row_or_on_approve_approves_nothing_unseen(mut desk: Desk) {
    let keys = desk.approvals(12).await;
    desk.open("acme/tasks").await;
    desk.browser.click(&title(&keys[0])).await;
    let approve = desk.browser.place_of("Approve").await;

    // The next task's button takes the place of this one's.
    let under = desk.browser.press_twice(&approve, &title(&keys[1])).await;
    assert_eq!(under, "Approve");

    // The host is slow, and the person presses again just as it answers.
    desk.browser.click_and_hold("Approve").await;
    let third = title(&keys[2]);
    let under = desk.browser.release_and_press(&approve, &third).await;
    assert_eq!(under, "Approve");
    desk.deny().await;

    desk.browser.press(&["u"]).await;
    desk.browser.sees(&["9 tasks"]).await;
    desk.browser.evaluate("scrollTo(0, 0)").await;
    let under = (desk.browser)
        .press_twice(&approve, "What would be sent")
        .await;
    assert_eq!(under, "Approve");
    desk.deny().await;

    let finished = desk.acme.items("tasks?status=completed").await;
    let mut resolutions = column(&finished, "/resolution");
    resolutions.sort();
    let [approved, denied] = ["approved by `dana`", "denied by `dana`"];
    assert_eq!(resolutions, [approved, approved, denied, denied]);
}

async fn a_double_press_on_assign_to_me_only_assigns(mut desk: Desk) {
    let task = desk.handoff("1", json!({"question": "Call back"})).await;
    desk.open(&page_of(&task)).await;
    let place = desk.browser.place_of("Assign to me").await;
    let under = (desk.browser)
        .press_twice(&place, "This is assigned to you")
        .await;
    assert!(under.is_string(), "no button has taken its place");

    desk.browser.click("Decline").await;
    desk.browser.sees(&["Nobody has this yet"]).await;
    let told = ["go", "task:ask:assigned", "task:ask:declined"];
    let steps = Value::from(told.map(|it| json!({"event": {"type": it}})));
    desk.flow.instance("1").until_items("history", steps).await;
}

async fn a_held_or_doubled_key_does_not_confirm_the_dialog_that_it_opens(mut desk: Desk) {
    const ASKED: &str = "Deny this effect?";
    let task = desk.approval("1", 12900).await;
    desk.open(&page_of(&task)).await;
    desk.browser.sees(&["What would be sent"]).await;
    desk.browser.press(&["a", "Tab"]).await;
    desk.browser.hold_key("Enter", ASKED).await;
    desk.browser.click("Cancel").await;
    desk.browser.strike_twice("Enter", ASKED).await;
    desk.browser.click("Cancel").await;
    desk.browser.hold_key("d", ASKED).await;
    assert_eq!(desk.browser.entered("Reason").await, "");
    assert_eq!(desk.current(&task).await["status"], "open");

    desk.browser.write("duplicate").await;
    desk.browser.press(&["Enter"]).await;
    desk.browser.sees(&["The reason: duplicate"]).await;
}

#[tokio::test]
async fn a_double_click_elsewhere_in_the_console_does_one_thing() {
    let Some(mut desk) = Desk::start().await else {
        return;
    };
    let path = "schedules/hourly-reconciliation-of-orders";
    let schedule = json!({"every": "1h", "workflow": "flow", "key": "1", "type": "go"});
    desk.acme.put(path, schedule).await.ok();
    desk.acme
        .post(&format!("{path}/pause"), json!({}))
        .await
        .ok();
    desk.open(&format!("acme/{path}")).await;
    let place = desk.browser.place_of("Resume").await;
    let under = desk.browser.press_twice(&place, "Backfill…").await;
    assert!(under.is_string(), "no button has taken its place");

    // An open dialog would hide this button, and a second pause would have replaced it.
    desk.browser.click("Pause").await;
    desk.acme.until(path, json!({"paused": true})).await;
}
