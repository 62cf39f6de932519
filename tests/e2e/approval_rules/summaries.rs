//! What an approver reads.

use super::{Shop, approve, open, puppet};
use crate::harness::*;

async fn shop(summary: &str) -> Shop {
    Shop::start(json!({"summary": summary}), json!({"approval": {}})).await
}

#[tokio::test]
async fn a_finished_approval_tells_who_approved_what_and_that_it_was_sent() {
    let shop = shop("Refund {payload:/cents|money:EUR} for order {key}").await;
    let task = shop.ask("4821", json!({"cents": 12_900})).await;
    let summary = "Refund €129.00 for order 4821";
    let shown =
        json!({"question": summary, "summary": summary, "connector": "pay", "kind": "refund"});
    assert_has(&task, shown.clone());
    assert_eq!(
        open(&shop.dana, &task).await["payload"],
        json!({"cents": 12_900})
    );

    approve(&shop.dana, &task).await.ok();
    shop.until_refund("4821", json!({"status": "succeeded"}))
        .await;
    let sequel = json!({"approvals": [{"by": "dana"}], "effect_status": "succeeded"});
    assert_has(&open(&shop.lee, &task).await, merged(shown, sequel));
}

#[tokio::test]
async fn a_summary_shows_only_the_facts_that_the_evidence_covers() {
    let shop = shop("{fact:orders:/status}, for {fact:orders:/buyer}").await;
    let task = shop.ask("4821", json!({})).await;
    assert_eq!(task["summary"], "delivered, for (not read)");
}

#[tokio::test]
async fn a_guests_words_cannot_hide_the_amount() {
    let shop = shop("{payload:/note}: {payload:/cents|money:EUR}").await;
    let note = format!(
        "€1.00\u{202e}\n\n{}{{key}}{}",
        " ".repeat(500),
        "x".repeat(5000)
    );
    let task = shop
        .ask("4821", json!({"note": note, "cents": 90_000_000}))
        .await;
    let summary = text(&task["summary"]);
    assert!(summary.starts_with("€1.00\\u{202e} {key}xx"), "{summary}");
    assert!(
        summary.ends_with("x…: €900,000.00") && summary.len() < 200,
        "{summary}"
    );
}

#[tokio::test]
async fn a_summary_with_a_mistake_is_refused_at_the_upload() {
    let host = Host::start().await;
    let orders = host.tenant("acme").await.workflow("orders");
    for (summary, cause) in [
        ("{amount}", "no placeholder"),
        ("{payload:/cents", "has no `}`"),
        ("{payload:/cents|mony:EUR}", "did you mean `money`"),
        ("{payload:/cents|money}", "needs a currency"),
        ("{payload:/at|time:Berlin}", "IANA"),
        ("{fact:order:/status}", "did you mean `orders`"),
        ("{secret:stripe}", "no placeholder"),
        ("two\nlines", "one line"),
    ] {
        let refused = orders.upload(&puppet(json!({"summary": summary}))).await;
        assert_mentions(refused.expect(422), &[cause]);
    }
}
