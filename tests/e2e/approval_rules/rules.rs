//! Several approvers, amounts, tiers, the sender and denials.

use super::{Shop, approve, open, puppet, refund};
use crate::harness::*;

#[tokio::test]
async fn two_different_people_must_approve_whatever_tokens_they_hold() {
    let mut shop = Shop::with_approval(json!({"needs": 2})).await;
    let task = shop.ask("4821", json!({"cents": 600_000})).await;
    assert_has(&task, json!({"needs": 2, "approvals": []}));
    let first = approve(&shop.dana, &task).await.ok();
    assert_has(
        &first,
        json!({"status": "open", "needs": 1, "approvals": [{"by": "dana"}]}),
    );

    for subject in ["dana", "Dana"] {
        let second_token = shop.acme.member(subject, &["operate"]).await;
        approve(&second_token, &task)
            .await
            .problem(409, "already_approved");
    }
    shop.host.restart().await;
    assert_mentions(
        &open(&shop.dana, &task).await["cannot_approve"],
        &["already"],
    );
    shop.until_refund("4821", json!({"status": "awaiting_approval"}))
        .await;

    let answers = join_all([&shop.lee, &shop.max].map(|it| approve(it, &task))).await;
    assert_eq!(answers.iter().filter(|it| it.status == 200).count(), 1);
    let paid = json!({"status": "succeeded", "approvals": [{"by": "dana"}, {}]});
    shop.until_refund("4821", paid).await;
    assert_eq!(shop.pay.requests().len(), 1);
}

#[tokio::test]
async fn only_an_amount_that_is_known_to_be_small_needs_no_approval() {
    let rule = json!({"approval": {"above": {"/cents": 500_000}}});
    for (kind, connector) in [(rule.clone(), json!({})), (json!({}), rule)] {
        let shop = Shop::start(kind, connector).await;
        let small = [json!(0), json!(12_900), json!(500_000), json!(5e5)];
        for (number, cents) in small.iter().enumerate() {
            let key = format!("small{number}");
            shop.order(&key)
                .apply("go", refund(json!({"cents": cents})))
                .await;
            shop.until_refund(&key, json!({"status": "succeeded"}))
                .await;
        }
        let others = json!([500_001, 500_000.01, 1e40, -600_000, "100", null, [1], true]);
        let others = others
            .as_array()
            .unwrap()
            .iter()
            .map(|it| json!({"cents": it}));
        for (number, payload) in others.chain([json!({}), json!(7)]).enumerate() {
            let task = shop.ask(&format!("other{number}"), payload).await;
            assert_eq!(task["type"], "approval");
        }
        assert_eq!(shop.pay.requests().len(), small.len());
    }
}

#[tokio::test]
async fn an_amount_must_meet_every_tier_that_it_passes() {
    let shop = Shop::with_approval(json!([
        {"above": {"/cents": 10_000}, "approvers": ["dana", "lee"]},
        {"above": {"/cents": 500_000}, "approvers": ["lee", "max"], "needs": 2},
    ]))
    .await;
    let middling = shop.ask("1", json!({"cents": 12_900})).await;
    assert_has(&middling, json!({"needs": 1, "approvers": ["dana", "lee"]}));
    approve(&shop.max, &middling)
        .await
        .problem(403, "not_yours");
    approve(&shop.dana, &middling).await.ok();
    shop.until_refund("1", json!({"status": "succeeded"})).await;

    let large = shop.ask("2", json!({"cents": 600_000})).await;
    let rules = json!([{"needs": 1, "given": 1}, {"needs": 2, "given": 1}]);
    let first = approve(&shop.lee, &large).await.ok();
    assert_has(
        &first,
        json!({"status": "open", "rules": rules, "eligible": ["max"]}),
    );
    assert_mentions(
        approve(&shop.dana, &large).await.problem(403, "not_yours"),
        &["`max`"],
    );
    approve(&shop.max, &large).await.ok();
    shop.until_refund("2", json!({"status": "succeeded"})).await;
}

#[tokio::test]
async fn the_sender_cannot_approve_even_what_a_timer_declares_later() {
    let shop = Shop::with_approval(json!({"exclude_sender": true})).await;
    let effects = json!({"refund": {"connector": "pay", "valid_in": "*", "approval": {"exclude_sender": true}}});
    let delayed = Puppet::standard()
        .with(json!({"effects": effects}))
        .edge(json!({"from": "*", "on": "timer:later", "effects": ["refund"]}))
        .on("timer:later", refund(json!({})));
    shop.acme.deploy("delayed", &delayed.wasm()).await;
    let timer = json!({"timers": [{"name": "later", "after_ms": 60_000}]});
    for (workflow, script) in [("orders", refund(json!({}))), ("delayed", timer)] {
        let order = shop.dana.workflow(workflow).instance(workflow);
        order.apply("go", script).await;
        shop.host.advance("1m").await;
        let task = shop.task_of(workflow).await;
        assert_mentions(
            approve(&shop.dana, &task).await.problem(403, "not_yours"),
            &["you sent"],
        );
        assert_eq!(shop.acme.items("tasks?for=dana").await, json!([]));
        assert_has(
            &approve(&shop.lee, &task).await.ok(),
            json!({"status": "completed"}),
        );
    }
}

#[tokio::test]
async fn the_workflow_gets_the_reason_of_a_denial() {
    let shop = Shop::with_approval(json!({"needs": 2})).await;
    let task = shop.ask("4821", json!({})).await;
    approve(&shop.dana, &task).await.ok();
    let long = json!({"reason": "x".repeat(1001)});
    assert_mentions(
        shop.lee
            .act(&task, "deny", long)
            .await
            .problem(422, "invalid"),
        &["`reason`"],
    );

    let denied = shop
        .lee
        .act(&task, "deny", json!({"reason": " Not returned yet\n"}))
        .await;
    let denial = json!({"by": "lee", "reason": "Not returned yet"});
    assert_has(
        &denied.ok(),
        json!({"denial": denial, "effect_status": "failed"}),
    );
    let ending = json!({"reason": "approval_denied", "denial": denial});
    shop.order("4821")
        .reaches(json!({"data": {"event": {"data": ending}}}))
        .await;
    assert!(shop.pay.requests().is_empty());
}

#[tokio::test]
async fn an_approval_that_lapses_before_the_second_does_not_count() {
    let shop = Shop::with_approval(json!({"needs": 2, "valid_for": "1h"})).await;
    let task = shop.ask("4821", json!({})).await;
    approve(&shop.dana, &task).await.ok();
    shop.host.advance("1h").await;
    assert_has(
        &open(&shop.lee, &task).await,
        json!({"needs": 2, "approvals": []}),
    );
    let second = approve(&shop.lee, &task).await.ok();
    assert_has(
        &second,
        json!({"status": "open", "approvals": [{"by": "lee"}]}),
    );
    assert!(shop.pay.requests().is_empty());
    approve(&shop.dana, &task).await.ok();
    shop.until_refund("4821", json!({"status": "succeeded"}))
        .await;
}

#[tokio::test]
async fn the_gate_holds_the_first_approval_to_its_own_expiry() {
    let shop = Shop::with_approval(json!({"needs": 2, "valid_for": "1h"})).await;
    let options = json!({"not_before": "2040-03-01T10:15:00Z"});
    let script = json!({"effects": [{"kind": "refund", "options": options}]});
    shop.order("4821").apply("go", script).await;
    let task = shop.task_of("4821").await;
    approve(&shop.dana, &task).await.ok();
    shop.host.advance("50m").await;
    approve(&shop.lee, &task).await.ok();
    shop.host.advance("30m").await;
    shop.until_refund(
        "4821",
        json!({"status": "stale", "reason": "approval_expired"}),
    )
    .await;
    assert_mentions(
        &open(&shop.lee, &task).await["effect_detail"],
        &["`dana`", "10:00"],
    );
    assert!(shop.pay.requests().is_empty());
}

#[tokio::test]
async fn a_change_of_the_facts_between_two_approvals_stops_the_effect() {
    let shop = Shop::with_approval(json!({"needs": 2})).await;
    let task = shop.ask("4821", json!({})).await;
    approve(&shop.dana, &task).await.ok();
    shop.orders.set("4821", json!({"status": "fraud_review"}));
    approve(&shop.lee, &task)
        .await
        .problem(409, "evidence_changed");
    shop.until_refund("4821", json!({"status": "stale"})).await;
    assert!(shop.pay.requests().is_empty());
}

#[tokio::test]
async fn a_task_names_the_approvers_of_its_connector_as_they_are_now() {
    let named = |who: Value| json!({"approval": {"approvers": who}});
    let shop = Shop::start(json!({"approval": {}}), named(json!(["dana", "lee"]))).await;
    let task = shop.ask("4821", json!({})).await;
    assert_eq!(task["approvers"], json!(["dana", "lee"]));

    shop.acme.connector("pay", named(json!(["max"]))).await;
    assert_eq!(shop.task_of("4821").await["approvers"], json!(["max"]));
    approve(&shop.dana, &task).await.problem(403, "not_yours");
    approve(&shop.max, &task).await.ok();
    shop.until_refund("4821", json!({"status": "succeeded"}))
        .await;
}

#[tokio::test]
async fn a_connector_that_comes_to_need_two_keeps_the_first_approval() {
    let shop = Shop::with_approval(json!({})).await;
    shop.acme.post("connectors/pay/pause", json!({})).await.ok();
    let first = shop.ask("4821", json!({})).await;
    approve(&shop.dana, &first).await.ok();
    let pay = shop
        .acme
        .connector("pay", json!({"approval": {"needs": 2}}))
        .await;
    shop.acme
        .post("connectors/pay/resume", json!({}))
        .await
        .expect(204);

    let second = shop.task_of("4821").await;
    assert_has(&second, json!({"needs": 1, "approvals": [{"by": "dana"}]}));
    assert_eq!(open(&shop.lee, &first).await["replaced_by"], second["id"]);
    assert!(pay.requests().is_empty());
    approve(&shop.lee, &second).await.ok();
    shop.until_refund("4821", json!({"status": "succeeded"}))
        .await;
}

#[tokio::test]
async fn a_rule_that_cannot_work_is_refused_with_its_cause() {
    let host = Host::start().await;
    let acme = host.tenant("acme").await;
    for (approval, cause) in [
        (json!({"needs": 0}), "from 1 to 20"),
        (
            json!({"needs": 2, "approvers": ["dana", "Dana"]}),
            "names 1",
        ),
        (json!({"above": {"cents": 5}}), "`above`"),
        (json!({"above": {"/cents": "5000"}}), "write a number"),
        (json!({"approvers": ["group:"]}), "empty"),
        (json!({"need": 2}), "`needs`"),
        (json!([]), "no rule"),
        (json!(true), "approval object"),
    ] {
        let settings = json!({"kind": "http", "url": "https://pay.example", "approval": approval});
        assert_mentions(
            acme.put("connectors/pay", settings).await.expect(422),
            &[cause],
        );
        let wasm = puppet(json!({"approval": approval}));
        assert_mentions(
            acme.workflow("orders").upload(&wasm).await.expect(422),
            &[cause],
        );
    }
}

#[tokio::test]
async fn a_requester_stays_excluded_when_anothers_event_declares_it_again() {
    let tiers = json!([{}, {"exclude_sender": true, "above": {"/cents": 100}}]);
    let shop = Shop::with_approval(tiers).await;
    let order = shop.dana.workflow("orders").instance("4821");
    let mut script = refund(json!({}));
    script["effects"][0]["label"] = json!("all of it");
    order.apply("go", script.clone()).await;
    shop.orders.set("4821", json!({"status": "fraud_review"}));
    let first = shop.task_of("4821").await;
    shop.lee.act(&first, "recheck", json!({})).await.ok();

    shop.order("4821").apply("go", script).await;
    let again = shop.task_of("4821").await;
    approve(&shop.dana, &again).await.problem(403, "not_yours");
    approve(&shop.lee, &again).await.ok();
    order
        .until_items("effects", json!([{}, {"status": "succeeded"}]))
        .await;
}

#[tokio::test]
async fn a_task_whose_rules_are_loosened_asks_anew() {
    let shop = Shop::start(json!({}), json!({"approval": {"needs": 2}})).await;
    let task = shop.ask("4821", json!({})).await;
    approve(&shop.dana, &task).await.ok();
    shop.acme.connector("pay", json!({"approval": {}})).await;
    let loosened = open(&shop.dana, &task).await;
    assert_has(&loosened, json!({"needs": 1, "approvals": []}));
    assert_mentions(&loosened["note"], &["loosened"]);
    approve(&shop.dana, &task).await.ok();
    shop.until_refund("4821", json!({"status": "succeeded"}))
        .await;
}

#[tokio::test]
async fn a_removal_takes_the_tokens_and_approvals_of_any_spelling() {
    let shop = Shop::with_approval(json!({"needs": 2})).await;
    shop.acme.put("people/kim", json!({})).await.ok();
    let kim = shop.acme.member("Kim", &["operate"]).await;
    let task = shop.ask("4821", json!({})).await;
    approve(&kim, &task).await.ok();
    shop.acme.delete("people/kim").await.expect(204);
    approve(&kim, &task).await.problem(401, "unauthenticated");
    assert_has(&approve(&shop.lee, &task).await.ok(), json!({"needs": 1}));
}

#[tokio::test]
async fn approvers_who_cannot_meet_a_rule_are_a_warning() {
    let shop = Shop::start(json!({}), json!({})).await;
    shop.acme
        .put("people/kim", json!({"groups": ["finance"]}))
        .await
        .ok();
    for (approval, warning) in [
        (
            json!({"approvers": ["group:finanse"]}),
            "did you mean `group:finance`",
        ),
        (
            json!({"approvers": ["finance"]}),
            "did you mean `group:finance`",
        ),
        (json!({"approvers": ["group:finance"], "needs": 2}), "has 1"),
    ] {
        let settings = shop.pay.config(json!({"approval": approval}));
        let put = shop.acme.put("connectors/pay", settings).await.ok();
        assert_mentions(&put["warnings"], &[warning]);
        let wasm = puppet(json!({"approval": approval}));
        let deployed = shop.acme.workflow("orders").upload(&wasm).await.ok();
        assert_mentions(&deployed["warnings"], &[warning]);
    }
}

#[tokio::test]
async fn a_task_says_in_short_who_must_approve() {
    let finance = json!({"approval": {"needs": 2, "approvers": ["dana", "lee"]}});
    let shop = Shop::start(json!({"approval": [{}, {"needs": 2}]}), finance).await;
    let task = shop.ask("4821", json!({})).await;
    let detail = open(&shop.dana, &task).await["effect_detail"].take();
    assert_eq!(detail, "waiting: 2 of `dana`, `lee` must approve it");
}
