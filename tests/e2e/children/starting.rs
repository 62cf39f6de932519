//! A child is started once, and its parent hears once how it ended.

use super::*;

#[tokio::test]
async fn effect_stays_open_until_the_child_is_final_and_succeeds_with_its_state_and_data() {
    let family = Family::started().await;
    family.child.apply("go", json!({"state": "b"})).await;
    family.until_idle().await;
    family.host.advance("200d").await;
    family
        .until(merged(waiting(), json!({"attempts": 1})))
        .await;

    let data = json!({"total": 9007199254740993_u64});
    family.child.apply("go", finish(data.clone())).await;
    let effect = family.until(json!({"status": "succeeded"})).await;
    let ending = json!({"id": effect["id"], "response": {"state": "done", "data": data}});
    let heard = json!({"event": {"data": ending}, "instance": {"open_effects": []}});
    family.parent.reaches(json!({"data": heard})).await;
    family.until_idle().await;
    assert_eq!(
        event_types(&family.parent).await,
        ["go", "effect:start:succeeded"]
    );
    assert_eq!(family.child.history().await[0]["event"]["id"], effect["id"]);
    assert_eq!(family.child.effects().await, json!([]));
    family.assert_no_task().await;
}

#[tokio::test]
async fn child_that_is_final_in_its_first_step_reports_data_of_the_largest_size() {
    let family = Family::new().await;
    let data = json!("x".repeat(64 * 1024 - 2));
    family
        .declare(with_kind("keep", start("child", finish(data.clone()))))
        .await;
    let response = json!({"state": "done", "data": data});
    family
        .until(json!({"status": "succeeded", "attempts": 1, "response": response}))
        .await;
    family.assert_no_task().await;
}

#[tokio::test]
async fn start_passes_the_gate_and_its_approval_does_not_run_out_afterwards() {
    let family = Family::new().await;
    family
        .declare(with_kind("vetted", start("child", json!({}))))
        .await;
    let task = family.acme.only_task(json!({"type": "approval"})).await;
    family.child.get("").await.problem(404, "not_found");
    let intent = json!({"intent": task["intent"]});
    family.acme.act(&task, "approve", intent).await.ok();
    family
        .until(merged(waiting(), json!({"due_at": null})))
        .await;

    family.host.advance("2h").await;
    family.child.apply("go", finish(json!(1))).await;
    family.until(json!({"status": "succeeded"})).await;
    family.assert_no_task().await;
}

#[tokio::test]
async fn start_whose_evidence_has_changed_is_stale() {
    let family = Family::new().await;
    family.orders.set("parent", json!({"paid": true}));
    let later = family.host.now().await + span("1h");
    let effect = merged(
        start("child", json!({})),
        json!({"options": {"not_before": later}}),
    );
    family.parent.apply("go", slowly(declare(effect))).await;
    family.orders.set("parent", json!({"paid": false}));
    family.host.advance("1h").await;
    family
        .until(json!({"status": "stale", "reason": "evidence_changed"}))
        .await;
    family.child.get("").await.problem(404, "not_found");
}

#[tokio::test]
async fn start_that_is_refused_or_has_no_possible_child_fails() {
    let family = Family::new().await;
    let over = family.flow.instance("over");
    over.apply("go", finish(json!(1))).await;
    let cases = [
        (
            start("x", json!({"refuse": "no stock"})),
            "rejected",
            "no stock",
        ),
        (start("over", json!({})), "rejected", "which is final"),
        (start("", json!({})), "invalid_request", "key"),
        (start("3", json!({})), "invalid_request", "this instance"),
    ];
    for (number, (effect, reason, hint)) in cases.into_iter().enumerate() {
        let parent = family.flow.instance(&number.to_string());
        parent.apply("go", declare(effect)).await;
        let failed = json!([{"status": "failed", "reason": reason, "child": null}]);
        let effects = parent.until_items("effects", failed).await;
        assert_mentions(&effects[0]["explanation"], &[hint]);
    }
    assert_eq!(over.view().await["parents"], json!([]));
}

#[tokio::test]
async fn start_that_is_queued_and_refused_later_fails() {
    let family = Family::new().await;
    let held = merged(
        start("child", json!({"refuse": "not today"})),
        json!({"payload": {"type": "later"}}),
    );
    family.declare(held).await;
    family.until(waiting()).await;
    family.child.apply("go", json!({"state": "b"})).await;
    let effect = family
        .until(json!({"status": "failed", "reason": "rejected"}))
        .await;
    assert_mentions(&effect["explanation"], &["not today"]);
}

#[tokio::test]
async fn start_that_is_still_held_when_the_child_ends_fails() {
    let family = Family::new().await;
    let held = merged(
        start("child", json!({})),
        json!({"payload": {"type": "later"}}),
    );
    family.declare(held).await;
    family.until(waiting()).await;
    family.child.apply("go", finish(json!(1))).await;
    family
        .until(json!({"status": "failed", "reason": "rejected"}))
        .await;
}

#[tokio::test]
async fn live_instance_takes_a_hundred_parents_and_reports_to_each() {
    let family = Family::new().await;
    family.child.apply("go", json!({})).await;
    let parents = Vec::from_iter((0..100).map(|n| family.flow.instance(&n.to_string())));
    let script = declare(start("child", json!({})));
    join_all(parents.iter().map(|it| it.apply("go", script.clone()))).await;
    for parent in &parents {
        parent.until_items("effects", json!([waiting()])).await;
    }
    family.declare(start("child", json!({}))).await;
    let refused = family.until(json!({"status": "failed"})).await;
    assert_mentions(&refused["explanation"], &["100 parents"]);

    family.child.apply("go", finish(json!(7))).await;
    for parent in &parents {
        let ending = json!({"event": {"data": {"response": {"data": 7}}}});
        parent.reaches(json!({"data": ending})).await;
    }
}

#[tokio::test]
async fn child_cannot_start_an_instance_that_waits_for_it() {
    let family = Family::new().await;
    let grandchild = start("grandchild", declare(start("parent", json!({}))));
    family.declare(start("child", declare(grandchild))).await;
    let grandchild = family.flow.instance("grandchild");
    grandchild.reaches(json!({"key": "grandchild"})).await;
    let failed = json!([{"status": "failed", "reason": "invalid_request"}]);
    let effects = grandchild.until_items("effects", failed).await;
    assert_mentions(&effects[0]["explanation"], &["waits for it"]);
    assert_eq!(event_types(&family.parent).await, ["go"]);
}

#[tokio::test]
async fn two_instances_that_start_each_other_at_once_do_not_both_wait() {
    let family = Family::new().await;
    let later = family.host.now().await + span("1h");
    let pairs = Vec::from_iter((0..10).map(|n| [format!("left-{n}"), format!("right-{n}")]));
    for [left, right] in &pairs {
        for (key, other) in [(left, right), (right, left)] {
            let options = json!({"kind": "keep", "options": {"not_before": later}});
            let script = declare(merged(start(other, json!({})), options));
            family.flow.instance(key).apply("go", script).await;
        }
    }
    family.host.advance("1h").await;
    family.until_idle().await;
    for pair in &pairs {
        let mut statuses = Vec::new();
        for (key, other) in [(&pair[0], &pair[1]), (&pair[1], &pair[0])] {
            let effect = family.flow.instance(key).effects().await[0].take();
            let steps = family.flow.instance(other).history().await;
            let was_taken = column(&steps, "/event/id").contains(&text(&effect["id"]).to_owned());
            let is_denied = text(&effect["explanation"]).starts_with("not applied");
            assert_ne!(was_taken, is_denied, "{effect}\n{steps}");
            statuses.push(text(&effect["status"]).to_owned());
        }
        assert!(statuses.contains(&"failed".to_owned()), "{statuses:?}");
    }
}

#[tokio::test]
async fn endless_recursion_is_stopped_under_one_task() {
    const DEPTH: usize = 140;
    let mut puppet = kin();
    for level in 0..DEPTH {
        let next = format!("e{}", level + 1);
        let payload = json!({"workflow": "flow", "key": next, "type": next});
        let event = format!("e{level}");
        puppet = puppet
            .edge(json!({"from": "*", "on": event, "effects": ["keep"]}))
            .on(&event, declare(json!({"kind": "keep", "payload": payload})));
    }
    let (host, acme, flow) = deployed(&puppet.wasm()).await;
    flow.instance("e0").apply("e0", json!({})).await;
    eventually("the recursion is stopped", async || {
        host.advance("2s").await;
        acme.items("tasks").await != json!([])
    })
    .await;
    acme.only_task(json!({"reason": "loop"})).await;
    assert_has(&flow.items("counts").await, json!([{"count": 137}]));
}

#[tokio::test]
async fn upgrade_that_makes_the_child_final_reports_to_a_parent_whose_kind_it_renames() {
    let family = Family::started().await;
    family
        .child
        .apply("go", json!({"state": "c", "data": 5}))
        .await;
    let next = Puppet::new(json!({
        "format": 1,
        "initial": "a",
        "states": {"a": {}, "closed": {"final": true}},
        "renamed": {"c": "closed", "effect:start": "effect:begin"},
        "effects": {"begin": {"connector": "host:child", "valid_in": ["a"]}},
        "edges": [{"from": ["a"], "on": "effect:begin:succeeded"}],
    }))
    .on("effect:begin:succeeded", json!({"echo": true}));
    family.flow.upload(&next.wasm()).await.ok();
    let ending = json!({"event": {"data": {"response": {"state": "closed", "data": 5}}}});
    family.parent.reaches(json!({"data": ending})).await;
}

#[tokio::test]
async fn no_sender_can_send_a_cancellation() {
    let family = Family::started().await;
    let sent = family.child.send("host:cancelled", json!({})).await;
    sent.problem(422, "host_event_type");
}
