//! Approval rules, summaries and people, in scenarios and in exploration.

use super::*;

/// The shop, whose mail has this payload and these rules.
fn sending(payload: Value, rules: Value) -> Puppet {
    let mail = merged(mail(), json!({"payload": payload}));
    let script = placing(json!({"effects": [mail]}));
    shop()
        .with(json!({"effects": {"send": rules}}))
        .on("place", script.clone())
        .on("effect:send:stale", script)
}

fn two_of_finance() -> Puppet {
    let rule = json!({"needs": 2, "approvers": ["group:finance"], "exclude_sender": true});
    let rules = json!({"approval": rule, "summary": "Send {payload:/cents|money:EUR}"});
    sending(json!({"cents": 12900}), rules)
}

#[tokio::test]
async fn exploration_gets_through_a_rule_that_needs_two_of_a_group() {
    let report = report(&two_of_finance()).await;
    assert!(report.findings().is_empty(), "{report}");
    assert_mentions(&report, &["5 of 5 reached", "expired_approval  replayed"]);
}

#[tokio::test]
async fn a_scenario_has_people_who_send_approve_and_leave() {
    let wasm = two_of_finance().wasm();
    let steps = [
        r#"{ source = "orders", record = { paid = true } }"#,
        r#"{ person = "dana", groups = ["finance"] }"#,
        r#"{ person = "kim", groups = ["finance"] }"#,
        r#"{ send = "place", by = "kim", expect.tasks = [{ summary = "Send €129.00" }] }"#,
        r#"{ act = "approve", by = "kim", refused = "not_yours" }"#,
        r#"{ act = "approve", by = "dana", expect.tasks = [{ needs = 1, approved_by = ["dana"] }] }"#,
        r#"{ person = "dana", removed = true, expect.tasks = [{ needs = 2, approved_by = [] }] }"#,
        r#"{ act = "assign", owner = "kym", refused = "did you mean `kim`?" }"#,
        r#"{ act = "approve", expect = { state = "done", applied.send = 1 } }"#,
    ];
    assert_eq!(scenario_fails(&wasm, "", &steps).await, None);

    let stranger = [steps[1], r#"{ person = "dane", removed = true }"#];
    let failure = scenario_fails(&wasm, "", &stranger).await.unwrap();
    assert_mentions(failure, &["no person `dane`", "`dana`"]);
}

#[tokio::test]
async fn stand_ins_do_not_make_other_names_unknown() {
    let steps = [
        r#"{ source = "orders", record = { paid = true } }"#,
        r#"{ provider = "mail", behaves = "pause" }"#,
        r#"{ send = "place" }"#,
        r#"{ act = "approve" }"#,
        r#"{ source = "orders", change = { paid = false } }"#,
        r#"{ provider = "mail", behaves = "apply" }"#,
        r#"{ act = "assign", owner = "deputy", expect.tasks = [{ owner = "deputy" }] }"#,
    ];
    let wasm = two_of_finance().wasm();
    assert_eq!(scenario_fails(&wasm, "", &steps).await, None);
}

#[tokio::test]
async fn a_pointer_that_finds_nothing_in_a_declared_payload_is_a_warning() {
    let rules = json!({
        "approval": [{"above": {"/cents": 100}}, {"above": {"/cnets": 100}}],
        "summary": "{payload:/cents|money:EUR} to {payload:/too}, {fact:orders:/name}",
    });
    let report = report(&sending(json!({"cents": 12900}), rules)).await;
    let warnings = report.findings().iter();
    let warnings = warnings.filter(|it| it.severity == Severity::Warning);
    let mut found = Vec::from_iter(warnings.map(|it| format!("{}: {}", it.code, it.detail)));
    found.sort();
    assert_eq!(found.len(), 3, "{report}");
    assert_mentions(&found[0], &["no_amount", "`/cnets` is missing"]);
    assert_mentions(&found[1], &["summary_gap", "`/name`"]);
    assert_mentions(&found[2], &["summary_gap", "`/too`", "(missing)"]);
}

#[tokio::test]
async fn a_side_of_a_threshold_that_is_never_reached_is_a_note() {
    let rules = json!({"approval": {"above": {"/cents": 500_000}}});
    let report = report(&sending(json!({"cents": 12900}), rules)).await;
    assert_eq!(titles(&report, Severity::Note), ["unexplored:send"]);
    assert_mentions(&report, &["more than 500000 at `/cents`"]);
}

/// The scenario's policy and order allow far less than the threshold, and there is too little effort
/// for chance to raise both.
#[tokio::test]
async fn an_amount_above_a_threshold_gets_past_the_limits_in_records() {
    let small = r#"
        [[scenario]]
        name = "a small refund"
        steps = [
          { source = "orders", record = { status = "delivered", charge = "ch_1", refundable = 12900 } },
          { source = "policies", record = { version = 17, max_amount = 20000 } },
          { send = "request", data = { order = "4821", amount = 12900 } },
        ]
    "#;
    let check = check(guest("refund")).effort(16).scenarios("s.toml", small);
    let report = check.run().await.unwrap();
    assert!(report.passed(), "{report}");
    let notes = titles(&report, Severity::Note);
    assert!(!notes.contains(&"unexplored:pay".into()), "{report}");
}

#[tokio::test]
async fn a_guest_that_breaks_when_an_accepted_handoff_goes_overdue_is_found() {
    let payload = json!({"question": "Call them", "requested_at": "2027-02-01T09:00:00Z"});
    let call = json!({"kind": "call", "label": "call", "payload": payload});
    let kind = json!({"connector": "host:human", "valid_in": ["placed"], "evidence": []});
    let guest = shop()
        .with(json!({"effects": {"call": kind}}))
        .edge(json!({"from": ["new"], "on": "place", "to": ["placed"], "effects": ["call"]}))
        .on("place", placing(json!({"effects": [call]})))
        .edge(json!({"from": ["placed"], "on": "task:call:overdue"}))
        .on("task:call:overdue", json!({"state": "done"}));
    let report = report(&guest).await;
    let found = steps(failure(&report, "proposal:task:call:overdue")).join("\n");
    assert_mentions(found, &[r#"act = "accept""#, "wait"]);
}
