//! Counts, `by`, and what waiting is like.

use super::*;

#[tokio::test]
async fn no_sliding_second_holds_more_than_the_limit_whatever_the_manual_clock_does() {
    let bank = Bank::open(json!([{"max": 10, "per": "1s"}])).await;
    let arrivals = Arrivals::at(&bank.provider);
    let instance = bank.flow.instance("many");
    instance.apply("go", many(35)).await;
    bank.provider.until_requests(10).await;
    bank.host.advance("1h").await;

    let once = json!({"status": "succeeded", "attempts": 1});
    instance.until_items("effects", json!(vec![once; 35])).await;
    assert!((1..=10).contains(&arrivals.most_in("1s")));
}

#[tokio::test]
async fn a_window_slides_and_survives_a_crash() {
    let mut bank = Bank::open(json!([{"max": 2, "per": "1d"}])).await;
    let start = bank.host.now().await;
    bank.pay("a", 1, succeeded()).await;
    bank.host.advance("12h").await;
    bank.pay("b", 2, succeeded()).await;
    let third = bank.pay("c", 3, waiting()).await;
    assert_mentions(&third["explanation"], &["2 per 1d", "connectors/mail"]);
    let due_in = time(&third["due_at"]).since(start);
    assert!(span("23h") < due_in && due_in <= span("25h"), "{due_in}");
    bank.host.kill().await;
    bank.host.restart().await;
    bank.pay("d", 4, waiting()).await;

    bank.host.advance("12h").await;
    bank.until("c", succeeded()).await;
    bank.until_limits(json!([{"spent": 2, "waiting": 1}])).await;
    assert_eq!(bank.paid(), [1, 2, 3]);
    bank.host.advance("12h").await;
    bank.until("d", succeeded()).await;
}

#[tokio::test]
async fn a_request_occupies_the_window_until_per_after_its_answer() {
    let bank = Bank::open(json!([{"max": 1, "per": "200ms"}])).await;
    let slow = bank.provider.hold_next_answer();
    bank.pay("a", 1, json!({"status": "attempting"})).await;
    bank.pay("b", 2, waiting()).await;
    tokio::time::sleep(Duration::from_millis(600)).await;
    assert_eq!(bank.paid(), [1]);

    let answered = Instant::now();
    slow.open();
    bank.provider.until_requests(2).await;
    assert!(answered.elapsed() >= Duration::from_millis(200));
}

#[tokio::test]
async fn one_by_value_holds_up_no_other_and_no_spelling_escapes() {
    let limits = json!([{"max": 1, "per": "1d", "by": "{payload:/to}"}, {"max": 4, "per": "1d"}]);
    let bank = Bank::open(limits).await;
    let invalid = json!({"status": "failed", "reason": "invalid_request", "attempts": 0});
    let cases = [
        (json!({"to": "ann@example.com"}), succeeded()),
        (json!({"to": " ANN@example.com"}), waiting()),
        (json!({"to": "Ann <ann@Example.com>"}), waiting()),
        (
            json!({"to": ["new@example.com", "ann@example.com"]}),
            waiting(),
        ),
        (json!({"to": 1}), succeeded()),
        (json!({"to": "1"}), waiting()),
        (json!({"to": 1.0}), waiting()),
        (json!({}), invalid.clone()),
        (json!({"to": []}), invalid.clone()),
        (json!({"to": {"email": "ann@example.com"}}), invalid),
        // None of those that wait has spent under the other limit, or for its other address.
        (json!({"to": "new@example.com"}), succeeded()),
        (json!({"to": "bob@example.com"}), succeeded()),
    ];
    for (key, (payload, expected)) in cases.into_iter().enumerate() {
        bank.declare(&key.to_string(), json!({"payload": payload}), expected)
            .await;
    }
    let by_value = json!({"by": "{payload:/to}", "spent": 1, "values": 4, "waiting": 5});
    bank.until_limits(json!([by_value, {"spent": 4, "waiting": 0}]))
        .await;
    let named = "limit_accounts WHERE account || record LIKE '%example%'";
    assert_eq!(bank.host.database().count(named).await, 0);
}

#[tokio::test]
async fn waiting_uses_no_retry_budget_and_every_retry_counts() {
    let retry = json!({"for": "1m", "initial": "1s", "attempts": 2});
    let puppet = Puppet::standard().with(json!({"effects": {"send": {"retry": retry}}}));
    let bank = Bank::with(puppet, json!({"limits": [{"max": 1, "per": "1d"}]})).await;
    bank.provider.script([Reply::status(429)]);
    bank.pay("a", 1, json!({"reason": "retrying"})).await;
    bank.host.advance("2s").await;
    bank.until("a", json!({"reason": "limited", "attempts": 1}))
        .await;
    bank.pay("b", 2, waiting()).await;

    bank.host.advance("1d").await;
    bank.until("a", json!({"status": "succeeded", "attempts": 2}))
        .await;
    bank.host.advance("1d").await;
    bank.until("b", json!({"status": "succeeded", "attempts": 1}))
        .await;
    assert_eq!(bank.acme.items("tasks").await, json!([]));
}

#[tokio::test]
async fn what_expires_or_goes_stale_while_it_waits_spends_nothing() {
    let bank = Bank::open(json!([{"max": 1, "per": "1d"}])).await;
    let orders = bank.acme.source("orders", json!({})).await;
    orders.set("changed", json!({"paid": false}));
    bank.pay("first", 1, succeeded()).await;
    let options = json!({"expires_at": bank.host.now().await + span("1h")});
    bank.declare("expiring", json!({"options": options}), waiting())
        .await;
    let script = merged(many(1), json!({"reads": [{"source": "orders"}]}));
    bank.flow.instance("changed").apply("go", script).await;
    bank.until("changed", waiting()).await;
    assert_eq!(orders.requests().len(), 1, "the gate runs after the wait");
    bank.pay("last", 2, waiting()).await;

    orders.set("changed", json!({"paid": true}));
    bank.host.advance("1h").await;
    bank.until("expiring", json!({"status": "stale", "reason": "expired"}))
        .await;
    bank.host.advance("23h").await;
    bank.until("changed", json!({"reason": "evidence_changed"}))
        .await;
    bank.until("last", succeeded()).await;
    assert_eq!(bank.paid(), [1, 2]);
}

#[tokio::test]
async fn a_backlog_waits_once_and_goes_in_order() {
    const INSTANCES: usize = 6;
    let bank = Bank::open(json!([{"max": 20, "per": "1d"}])).await;
    for key in 0..INSTANCES {
        let instance = bank.flow.instance(&key.to_string());
        instance.apply("go", many(20)).await;
        let expected = json!([{"spent": 20, "waiting": key * 20}]);
        bank.until_limits(expected).await;
    }
    let done = json!(vec![succeeded(); 20]);
    for key in 0..INSTANCES {
        let instance = bank.flow.instance(&key.to_string());
        instance.until_items("effects", done.clone()).await;
        assert_eq!(bank.provider.requests().len(), (key + 1) * 20);
        bank.host.advance("1d").await;
    }
    let metrics = bank.host.get("/metrics").await.text;
    let waits = format!(
        "stateward_limited_total{{over=\"wait\"}} {}\n",
        (INSTANCES - 1) * 20
    );
    assert_mentions(metrics, &[&waits, "stateward_limit_waiting 0\n"]);
}

#[tokio::test]
async fn a_lookup_counts_toward_a_rate_and_not_toward_a_budget() {
    let limits = json!([{"max": 5, "per": "1m"}, {"max": 1, "per": "1d"}]);
    let settings = json!({"limits": limits, "timeout": "2s", "lookup": {"settle": "100ms"}});
    let bank = Bank::with(Puppet::standard(), settings).await;
    bank.provider.script([Reply::apply_then_hang_up()]);
    bank.pay("a", 1, succeeded()).await;
    assert_eq!(bank.provider.lookups.requests().len(), 1);
    bank.until_limits(json!([{"spent": 2}, {"spent": 1}])).await;
}

#[tokio::test]
async fn rows_go_once_their_windows_have_passed() {
    let limits = json!([{"max": 9, "per": "1d", "sum": "/cents", "by": "{key}"}]);
    let bank = Bank::open(limits).await;
    bank.pay("a", 1, succeeded()).await;
    bank.pay("b", 1, succeeded()).await;
    let database = bank.host.database();
    assert_eq!(database.count("limit_accounts").await, 2);
    bank.host.advance("25h").await;
    for table in ["limit_accounts", "limit_sums", "limit_notices"] {
        eventually(table, async || database.count(table).await == 0).await;
    }
}
