//! What an approval says: what is approved, by whom, and what came of it.

use super::*;

at_both_sizes!(
    two_approvals_are_counted_and_the_finished_task_tells_who_approved_what,
    a_connectors_approvers_are_named,
    a_replaced_approval_links_to_the_new_one,
    changed_facts_go_back_to_the_workflow,
    a_denials_reason_is_kept_and_shown_as_text,
);

async fn two_approvals_are_counted_and_the_finished_task_tells_who_approved_what(mut desk: Desk) {
    desk.add_people().await;
    let task = desk.approval_on_facts("order-7", 750_000).await;
    desk.open(&page_of(&task)).await;
    let asked = [
        "The effect pay on the connector payments",
        "750000",
        "2 approvals are needed",
        "2 different people",
        "group:finance dana, lee",
    ];
    desk.browser.sees(&asked).await;
    let summary = ["Refund €7,500.00 for order-7"];
    assert_eq!(desk.browser.texts("h1").await, summary);

    desk.browser.click("Approve").await;
    let progress = [
        "Approved so far by dana. 1 more approval is needed",
        "1 of 2 approvals",
        "You cannot approve this",
    ];
    desk.browser.sees(&progress).await;
    let buttons = desk.browser.texts(".decision button").await;
    assert!(!buttons.contains(&"Approve".into()), "{buttons:?}");
    desk.browser.assert_fits_its_window().await;
    desk.browser.screenshot("one-of-two").await;
    assert!(desk.payments.requests().is_empty());

    let lee = desk.acme.member("lee", &["operate"]).await;
    let intent = json!({"intent": task["intent"]});
    lee.act(&task, "approve", intent).await.ok();
    desk.browser.reload().await;
    (desk.browser)
        .sees(&["It was then sent", "on the connector payments"])
        .await;
    assert_eq!(desk.browser.texts("h1").await, summary);
    assert_eq!(desk.browser.texts(".rule .medium").await, ["dana", "lee"]);
    desk.browser.screenshot("approved").await;

    desk.browser.click("flow / order-7").await;
    desk.browser.unfold("Payload and evidence").await;
    desk.browser.sees(&["By dana at", "By lee at"]).await;
    desk.visit("acme/workflows/flow").await;
    let rules = [
        "Any operator, valid for 1h",
        "2 of group:finance if /cents is above 500000, but not the sender, valid for",
    ];
    desk.browser.sees(&rules).await;
}

async fn a_connectors_approvers_are_named(mut desk: Desk) {
    let tiers = json!([{"approvers": ["lee", "sam"]}, {"needs": 3, "above": {"/cents": 900}}]);
    let connector = desk.payments.config(json!({"approval": tiers}));
    desk.acme.put("connectors/payments", connector).await.ok();
    let task = desk.approval("1", 100).await;
    desk.open(&page_of(&task)).await;
    desk.browser.sees(&["You cannot approve this"]).await;
    assert_mentions(&desk.browser.texts(".decision p").await[0], &["lee", "sam"]);
    assert_eq!(desk.browser.texts(".rule .chip").await, ["lee", "sam"]);
    let page = desk.browser.texts("main").await.concat();
    assert!(!page.contains("Any operator"), "{page}");
    let buttons = desk.browser.texts(".decision button").await;
    assert_eq!(buttons, ["Assign to me", "Assign…"]);

    desk.browser.switch_to_tab(1).await;
    desk.browser.sign_in(&desk.acme, "acme/connectors").await;
    let rules = [
        "lee or sam, valid for",
        "Any 3 operators if /cents is above 900",
    ];
    desk.browser.sees(&rules).await;
}

async fn a_replaced_approval_links_to_the_new_one(mut desk: Desk) {
    let task = desk.approval_on_facts("order-7", 12900).await;
    desk.open(&page_of(&task)).await;
    desk.browser.sees(&["delivered"]).await;
    desk.orders.set("order-7", json!({"status": "returned"}));
    desk.browser.click("Approve").await;
    let told = [
        "This task was withdrawn",
        "A new approval has replaced this one",
        "Refund €99.00 for order-7",
    ];
    desk.browser.sees(&told).await;
    desk.browser.screenshot("replaced").await;

    desk.browser.click("Open the new approval").await;
    desk.browser.click("Approve").await;
    desk.browser.sees(&["It was then sent"]).await;
    assert_eq!(desk.payments.payloads(), json!([{"cents": 9900}]));
}

async fn changed_facts_go_back_to_the_workflow(mut desk: Desk) {
    let task = desk.approval_on_facts("order-7", 12900).await;
    desk.orders.set("order-7", json!({"status": "returned"}));
    desk.open(&page_of(&task)).await;
    desk.browser.click("Send it back to the workflow").await;
    let told = ["A new approval has replaced this one"];
    desk.browser.sees(&told).await;
    assert!(desk.payments.requests().is_empty());
}

async fn a_denials_reason_is_kept_and_shown_as_text(mut desk: Desk) {
    const REASON: &str = "<b>Paid</b> by `hand`";
    let task = desk.approval("1", 12900).await;
    desk.open(&page_of(&task)).await;
    desk.browser.click("Deny…").await;
    desk.browser.fill("Reason", REASON).await;
    desk.browser.click("Deny").await;
    (desk.browser)
        .sees(&["Denied by dana", &format!("The reason: {REASON}")])
        .await;
    let denial = json!({"by": "dana", "reason": REASON});
    assert_eq!(desk.current(&task).await["denial"], denial);
}
