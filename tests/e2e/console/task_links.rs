//! From a mail to a payment, on a phone.

use super::Browser;
use crate::{
    harness::*,
    task_links::desk::{Desk, hire, link_in},
};

#[tokio::test]
async fn a_large_refund_is_paid_once_on_two_approvals_and_not_after_a_fraud_review() {
    let Some(mut browser) = Browser::start().await else {
        return;
    };
    browser.become_a_phone().await;
    let host = Host::start().await;
    let acme = host.tenant("acme").await;
    let mailbox = hire(&acme).await;
    let orders = acme.source("orders", json!({})).await;
    let policies = acme.source("policies", json!({})).await;
    policies.set("refunds", json!({"version": 17, "max_amount": 1_000_000}));
    // It does not deduplicate, so a second payment would show.
    let payments = acme.connector("payments", json!({})).await;
    let refunds = acme.deploy("refund", guest("refund")).await;
    let set_order = |order: &str, status: &str| {
        let charge = format!("ch_{order}");
        let record = json!({"status": status, "charge": charge, "refundable": 750_000});
        orders.set(order, record);
    };

    for (number, order, is_fraud) in [(1, "4830", false), (2, "4831", true)] {
        set_order(order, "delivered");
        let refund = refunds.instance(&format!("r-{number}"));
        let request = json!({"order": order, "amount": 750_000});
        refund.apply("request", request).await;
        let danas = link_in(&mailbox, "dana", number).await;
        let lees = link_in(&mailbox, "lee", number).await;

        browser.open(&host, &danas).await;
        let summary = format!("Refund €7,500.00 for order {order}");
        browser.sees(&[&summary, "payments", "750000"]).await;
        browser.assert_fits_its_window().await;
        browser.screenshot("link-approval").await;
        browser.double_click("Approve").await;
        browser.sees(&["You have approved this"]).await;

        browser.open(&host, &lees).await;
        browser.sees(&["dana has approved"]).await;
        if is_fraud {
            set_order(order, "fraud_review");
            browser.switch_to_tab(1).await;
            browser.open(&host, &lees).await;
            browser
                .sees(&["The facts have changed", "fraud_review"])
                .await;
            assert_eq!(
                browser.texts("button").await,
                ["Send it back to the workflow", "Deny"]
            );
            browser.screenshot("link-changed").await;
            browser.switch_to_tab(0).await;
        }
        browser.click("Approve").await;
        if is_fraud {
            browser.sees(&["Your approval was refused"]).await;
            refund.reaches(json!({"state": "on_hold"})).await;
        } else {
            browser.sees(&["Approved by dana and lee"]).await;
            refund.reaches(json!({"state": "refunded"})).await;
            browser.reload().await;
            browser.sees(&["It has been sent"]).await;
            browser.screenshot("link-ended").await;
        }
    }
    let paid = json!([{"charge": "ch_4830", "amount": 750_000}]);
    assert_eq!(payments.payloads(), paid);
}

#[tokio::test]
async fn a_handoff_is_accepted_and_answered_on_a_phone() {
    let Some(mut browser) = Browser::start().await else {
        return;
    };
    browser.become_a_phone().await;
    let (host, desk) = Desk::start().await;
    let handoff = json!({
        "question": "Is there parking?",
        "owner": "dana",
        "requested_at": "2040-03-01T14:00:00Z",
    });
    desk.declare("ask", handoff).await;
    browser.open(&host, &desk.link("dana").await.path).await;
    browser.unfold("Choose a time…").await;
    browser.fill("Time", "2040-03-02T10:00").await;
    let zone = "UTC+01:00 (now 10:00)";
    browser.choose("Time zone", zone).await;
    browser.assert_fits_its_window().await;
    browser.screenshot("link-handoff").await;
    browser.click("Accept for this time").await;

    browser.unfold("Complete…").await;
    browser.choose("Has parking", "Yes").await;
    browser.fill("Spaces", "2").await;
    browser.screenshot("link-answer").await;
    browser.click("Complete").await;
    browser.sees(&["This task has ended"]).await;
    let answer = json!({"has_parking": true, "spaces": 2});
    let done = json!({"at": "2040-03-02T09:00:00Z", "answer": answer});
    assert_has(&desk.task().await, done);
}
