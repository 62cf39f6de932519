//! Working through a long list.

use super::*;

at_both_sizes!(
    twenty_of_three_hundred_are_cleared_by_keyboard_and_the_list_keeps_its_place,
    tasks_are_found_by_a_part_and_approved_together_once_each_is_shown,
    a_batch_is_assigned_denied_and_retried_and_tells_what_failed,
);

/// The title of the row that has the focus, and how far down the window it is.
async fn focused_row(browser: &mut Browser) -> (String, f64) {
    let row =
        "[document.activeElement.textContent, document.activeElement.getBoundingClientRect().top]";
    serde_json::from_value(browser.evaluate(row).await).unwrap()
}

async fn assert_focus_is_on(browser: &mut Browser, title: &str, top: f64) {
    let found = focused_row(browser).await;
    assert_eq!(found.0, title);
    assert!(
        (found.1 - top).abs() < 2.0,
        "it is at {}, not {top}",
        found.1
    );
}

async fn assert_toast_covers_nothing(browser: &mut Browser) {
    let is_apart = "{
        const [toast, main] = ['.toast', 'main'].map((it) => document.querySelector(it).getBoundingClientRect());
        toast.height > 0 && (toast.right <= main.left || toast.bottom <= main.top);
    }";
    assert_eq!(browser.evaluate(is_apart).await, true);
}

async fn twenty_of_three_hundred_are_cleared_by_keyboard_and_the_list_keeps_its_place(
    mut desk: Desk,
) {
    let keys = desk.approvals(300).await;
    let titles = Vec::from_iter(keys.iter().map(|key| title(key)));
    desk.open("acme/tasks?type=approval").await;
    desk.browser.click("Show more").await;
    desk.browser.sees(&[&titles[99]]).await;
    let go_to_row = "document.querySelectorAll('.row-link')[88].focus()";
    desk.browser.evaluate(go_to_row).await;
    desk.browser.press(&["j", "j"]).await;
    let (first, top) = focused_row(&mut desk.browser).await;
    assert_eq!(first, titles[90]);

    // These go on past the end of what the list has shown.
    desk.browser.press(&["Enter"]).await;
    desk.browser.sees(&["What would be sent"]).await;
    for next in &titles[91..=110] {
        desk.browser.press(&["a", "Enter"]).await;
        desk.browser.sees(&[next]).await;
    }
    assert_eq!(desk.browser.texts(".toast .about").await, [&*titles[109]]);
    assert_toast_covers_nothing(&mut desk.browser).await;
    desk.browser.screenshot("next-task").await;
    for (key, row) in [("j", 111), ("k", 110)] {
        desk.browser.press(&[key]).await;
        desk.browser.sees(&[&titles[row]]).await;
    }

    desk.browser.evaluate("history.back()").await;
    desk.browser.sees(&["Select all"]).await;
    assert_focus_is_on(&mut desk.browser, &titles[110], top).await;
    assert_eq!(desk.browser.entered("Type").await, "approval");
    let approved = desk.acme.items("tasks?status=completed").await;
    assert_eq!(column(&approved, "/key"), keys[90..110]);

    // A colleague clears one further up.
    let first = desk.task_of(&keys[0]).await;
    desk.acme.act(&first, "deny", json!({})).await.ok();
    desk.browser.loses(&titles[0]).await;
    assert_focus_is_on(&mut desk.browser, &titles[110], top).await;
}

async fn tasks_are_found_by_a_part_and_approved_together_once_each_is_shown(mut desk: Desk) {
    desk.add_people().await;
    desk.approval("south-1", 1).await;
    for (key, cents) in [("north-1", 1100), ("north-2", 750_000), ("north-3", 3300)] {
        desk.approval_on_facts(key, cents).await;
    }
    desk.handoff("north-4", json!({"question": "Call back"}))
        .await;
    desk.orders
        .set("north-3", json!({"status": "fraud_review"}));
    desk.open("acme/tasks").await;
    desk.browser.sees(&["south-1"]).await;
    desk.browser.press(&["f"]).await;
    desk.browser.write("ORTH").await;
    desk.browser.loses("south-1").await;
    desk.browser.sees(&["4 tasks"]).await;
    desk.browser.press(&["ArrowDown", "x"]).await;
    desk.browser.sees(&["1 selected"]).await;
    desk.browser.screenshot("selection").await;
    desk.browser.press(&["*", "a", "Enter"]).await;

    let shown = ["Approve 2 tasks", "orders/north-3 has changed"];
    desk.browser.sees(&shown).await;
    let mut payloads = desk.browser.texts(".batch .fields dd").await;
    payloads.sort();
    assert_eq!(payloads, ["1100", "750000"]);
    let rows = desk.browser.texts(".batch li").await.concat();
    assert_mentions(rows, &["Refund €7,500.00 for north-2", "pay on payments"]);
    assert_eq!(desk.browser.texts(".batch .badge").await, ["Left out"; 2]);
    desk.browser.assert_fits_its_window().await;
    desk.browser.screenshot("approve-many").await;
    assert!(desk.payments.requests().is_empty());

    desk.browser.click("Approve 2 tasks").await;
    (desk.browser)
        .sees(&[
            "Approved 2 tasks",
            "1 must be approved by others too",
            "2 selected",
        ])
        .await;
    assert_eq!(desk.browser.entered("Search tasks").await, "ORTH");
    let mut left = column(&desk.acme.items("tasks").await, "/key");
    left.sort();
    assert_eq!(left, ["north-2", "north-3", "north-4", "south-1"]);
}

async fn a_batch_is_assigned_denied_and_retried_and_tells_what_failed(mut desk: Desk) {
    desk.approvals(2).await;
    desk.open("acme/tasks").await;
    desk.browser.click("Select all").await;
    desk.browser.click("Assign…").await;
    desk.browser.click("Assign 2 tasks").await;
    desk.browser.sees(&["Assigned 2 tasks", "with dana"]).await;

    desk.browser.click("Select all").await;
    desk.browser.click("Deny…").await;
    desk.browser.fill("Reason", "duplicates").await;
    desk.browser.click("Deny 2 tasks").await;
    desk.browser.sees(&["Nothing waits for a person"]).await;
    let denied = json!({"owner": "dana", "denial": {"reason": "duplicates"}});
    let finished = desk.acme.items("tasks?status=completed").await;
    assert_has(&finished, json!([denied, denied]));

    desk.blocked("broken").await;
    desk.acme.limit(json!({"data_bytes": 4})).await;
    desk.task_from("mended", json!({"data": "too long"})).await;
    desk.acme.limit(json!({"data_bytes": 100})).await;
    desk.visit("acme/tasks?type=exception").await;
    desk.browser.click("Retry all…").await;
    desk.browser.click("Retry 2 tasks").await;
    desk.browser
        .sees(&["1 of 2 tasks needs another look"])
        .await;
    let rows = desk.browser.texts(".batch li").await.concat();
    assert_mentions(rows, &["flow / broken", "It failed again", "out of cheese"]);
    desk.acme.only_task(json!({"key": "broken"})).await;
}
