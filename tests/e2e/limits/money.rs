//! Sums: what counts as spent, what comes back, and what happens to an excess.

use hmac::{Hmac, KeyInit, Mac};

use super::*;

#[tokio::test]
async fn an_amount_that_cannot_be_counted_never_slips_through() {
    let bank = Bank::open(daily(100, "approval")).await;
    let payloads = [
        ("{}", "nothing at `/cents`"),
        ("7", "nothing at `/cents`"),
        (r#"{"cents": -1}"#, "negative"),
        (r#"{"cents": "1"}"#, "a string"),
        (r#"{"cents": null}"#, "null"),
        (r#"{"cents": [1]}"#, "a list"),
        (r#"{"cents": 1e300}"#, "out of range"),
        (r#"{"cents": 1, "Cents": 900}"#, "twice"),
    ];
    for (key, (payload, why)) in payloads.into_iter().enumerate() {
        let failed = json!({"status": "failed", "reason": "invalid_request", "attempts": 0});
        let effect = json!({"raw_payload": payload});
        let effect = bank.declare(&key.to_string(), effect, failed).await;
        assert_mentions(&effect["explanation"], &[why]);
    }
    let twice = json!({"kind": "send", "raw_payload": r#"{"cents": 1, "cents": 900}"#});
    let instance = bank.flow.instance("twice");
    let answer = instance.send("go", json!({"effects": [twice]})).await;
    assert_mentions(answer.queued("blocked"), &["appears twice"]);
    assert_eq!(bank.provider.requests().len(), 0);
}

#[tokio::test]
async fn sums_are_exact_however_an_amount_is_written() {
    let limits = json!([{"max": 100.3, "per": "1d", "sum": "/cents", "over": "fail"}]);
    let bank = Bank::open(limits).await;
    for (amount, expected) in [
        ("18446744073709551617", over_limit()),
        ("1.1e2", over_limit()),
        ("1E2", succeeded()),
        ("0.1", succeeded()),
        ("0.2", succeeded()),
        ("1e-30", over_limit()),
        ("0", succeeded()),
    ] {
        let effect = json!({"raw_payload": format!(r#"{{"cents": {amount}}}"#)});
        bank.declare(amount, effect, expected).await;
    }
    bank.until_limits(json!([{"spent": 100.3, "max": 100.3, "sum": "/cents", "over": "fail"}]))
        .await;
}

#[tokio::test]
async fn small_amounts_do_not_starve_a_large_one_and_none_waits_for_the_impossible() {
    let bank = Bank::open(daily(100, "wait")).await;
    bank.pay("a", 60, succeeded()).await;
    bank.pay("large", 90, waiting()).await;
    bank.pay("small", 20, waiting()).await;
    let impossible = bank.pay("impossible", 101, over_limit()).await;
    assert_mentions(&impossible["explanation"], &["101 alone exceeds"]);

    bank.host.advance("1d").await;
    bank.until("large", succeeded()).await;
    assert_eq!(bank.paid(), [60, 90]);
    bank.set(daily(10, "wait")).await;
    bank.until("small", over_limit()).await;
}

#[tokio::test]
async fn a_waiter_that_is_cancelled_or_erased_makes_way() {
    let bank = Bank::open(daily(100, "wait")).await;
    bank.pay("a", 60, succeeded()).await;
    let large = bank.pay("withdrawn", 90, waiting()).await;
    bank.pay("b", 10, waiting()).await;
    bank.pay("erased", 90, waiting()).await;
    bank.pay("c", 20, waiting()).await;

    let withdraw = json!({"withdraw": [large["id"]]});
    bank.flow.instance("withdrawn").apply("go", withdraw).await;
    bank.until("b", succeeded()).await;
    bank.flow.instance("erased").delete("").await.expect(204);
    bank.until("c", succeeded()).await;

    bank.flow.instance("a").delete("").await.expect(204);
    bank.pay("d", 11, waiting()).await;
    assert_eq!(bank.paid(), [60, 10, 20]);
}

#[tokio::test]
async fn a_rejection_gives_its_sum_back_and_wakes_the_next() {
    let bank = Bank::open(daily(100, "wait")).await;
    let gate = Gate::closed();
    bank.provider.script([Reply::status(400).after(&gate)]);
    bank.pay("a", 70, json!({"status": "attempting"})).await;
    bank.pay("b", 80, waiting()).await;
    gate.open();
    bank.until("b", succeeded()).await;
    bank.until_limits(json!([{"spent": 80, "waiting": 0}]))
        .await;
}

#[tokio::test]
async fn doubt_counts_as_spent_until_a_person_ends_it() {
    let bank = Bank::open(daily(100, "wait")).await;
    bank.provider.script([Reply::hang_up()]);
    let lost = bank.pay("a", 70, json!({"status": "needs_human"})).await;
    bank.pay("b", 80, waiting()).await;

    let withdraw = json!({"withdraw": [lost["id"]]});
    bank.flow.instance("a").apply("go", withdraw).await;
    bank.until_limits(json!([{"spent": 70, "waiting": 1}]))
        .await;
    let task = bank.acme.only_task(json!({"reason": "needs_human"})).await;
    let answer = json!({"applied": false});
    bank.acme.act(&task, "resolve", answer).await.ok();
    bank.until("b", succeeded()).await;
    bank.until_limits(json!([{"spent": 80}])).await;
}

#[tokio::test]
async fn a_lookup_that_finds_nothing_gives_the_sum_back_and_a_late_receipt_takes_it_again() {
    let limits = json!([{"max": 100, "per": "1d", "sum": "/cents"}, {"max": 1, "per": "1d"}]);
    let settings = json!({"limits": limits, "timeout": "2s", "lookup": {"settle": "100ms"}});
    let bank = Bank::with(Puppet::standard(), settings).await;
    bank.provider.script([Reply::hang_up()]);
    let absent = json!({"status": "pending", "reason": "limited", "attempts": 1});
    let effect = bank.pay("a", 70, absent).await;
    bank.until_limits(json!([{"spent": 0}, {"spent": 1}])).await;

    let secret = "a-signing-secret-for-receipts";
    let hook = json!({
        "verify": {"scheme": "hmac-sha256", "secret": "receipts"},
        "workflow": "flow",
        "key": {"constant": "a"},
        "id": "{body:/note}",
        "type": "go",
        "settles": {"effect": "{body:/note}", "types": ["go"]},
    });
    bank.acme.put("hooks/receipts", hook).await.ok();
    let value = json!({"value": secret});
    bank.acme.put("secrets/receipts", value).await.ok();
    let receipt = bank.host.request(Method::POST, "/v1/hooks/acme/receipts");
    let body = json!({"note": effect["id"]}).to_string();
    let mac = Hmac::<sha2::Sha256>::new_from_slice(secret.as_bytes()).unwrap();
    let signature = hex::encode(mac.chain_update(&body).finalize().into_bytes());
    let receipt = receipt.header("X-Signature", signature).body(body);
    Answer::to(receipt).await.ok();
    bank.until("a", succeeded()).await;
    bank.until_limits(json!([{"spent": 70}, {"waiting": 0}]))
        .await;
}

#[tokio::test]
async fn a_resend_spends_its_sum_once_and_in_the_window_in_which_it_may_be_applied() {
    let settings = json!({"limits": daily(100, "fail"), "idempotency": {"honoured_for": "7d"}});
    let bank = Bank::with(Puppet::standard(), settings).await;
    bank.provider.script([Reply::hang_up()]);
    bank.pay("a", 70, json!({"status": "unknown"})).await;
    bank.host.advance("12h").await;
    bank.until("a", json!({"status": "succeeded", "attempts": 2}))
        .await;
    bank.until_limits(json!([{"spent": 70}])).await;

    bank.host.advance("18h").await;
    bank.pay("b", 31, over_limit()).await;
    bank.pay("c", 30, succeeded()).await;
}

#[tokio::test]
async fn a_repeatable_attempt_without_an_answer_keeps_its_sum() {
    let retry = json!({"attempts": 1});
    let puppet = Puppet::standard().with(json!({"effects": {"send": {"retry": retry}}}));
    let settings = json!({"limits": daily(100, "fail"), "repeatable": true});
    let bank = Bank::with(puppet, settings).await;
    bank.provider.script([Reply::apply_then_hang_up()]);
    bank.pay("a", 70, json!({"status": "failed"})).await;
    bank.pay("b", 31, over_limit()).await;
}

#[tokio::test]
async fn an_excess_needs_an_approval_of_its_own_and_is_then_recorded() {
    let settings = json!({"limits": daily(100, "approval"), "approval": {"valid_for": "1h"}});
    let bank = Bank::with(Puppet::standard(), settings).await;
    let approve = async |expected: Value| {
        let task = bank.acme.only_task(expected).await;
        let intent = json!({"intent": task["intent"]});
        bank.acme.act(&task, "approve", intent).await.ok();
        task
    };
    let asking = json!({"status": "awaiting_approval", "attempts": 0});
    bank.pay("a", 150, asking.clone()).await;
    approve(json!({"type": "approval", "reason": null})).await;

    let task = approve(json!({"type": "approval", "reason": "over_limit"})).await;
    assert_mentions(&task["question"], &["150", "100 in `/cents` per 1d"]);
    bank.until("a", succeeded()).await;
    bank.until_limits(json!([{"spent": 150}])).await;

    bank.set(daily(100, "approval")).await;
    bank.pay("b", 1, asking).await;
    let task = bank.acme.only_task(json!({"reason": "over_limit"})).await;
    bank.acme.act(&task, "deny", json!({})).await.ok();
    bank.until("b", json!({"reason": "approval_denied"})).await;
    assert_eq!(bank.paid(), [150]);
}

#[tokio::test]
async fn an_approved_excess_stays_under_the_other_limits() {
    let limits = json!([daily(100, "approval")[0], daily(200, "fail")[0]]);
    let bank = Bank::open(limits).await;
    let asking = json!({"status": "awaiting_approval"});
    bank.pay("a", 150, asking).await;
    bank.pay("b", 90, succeeded()).await;
    let task = bank.acme.only_task(json!({"type": "approval"})).await;
    let intent = json!({"intent": task["intent"]});
    bank.acme.act(&task, "approve", intent).await.ok();
    bank.until("a", over_limit()).await;
}
