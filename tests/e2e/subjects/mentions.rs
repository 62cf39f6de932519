//! Records that are not the person's own, and mention them.

use super::*;

#[tokio::test]
async fn parent_forgets_its_child_and_still_knows_the_label_as_used() {
    let (host, acme, flow) = deployed(&personal()).await;
    let campaign = flow.instance("campaign");
    let child = |person: &str, script| {
        let labelled = json!({"kind": "keep", "label": person});
        merged(children::start(person, script), labelled)
    };
    let done = merged(about(ANN), json!({"state": "done"}));
    let both = json!({"effects": [child(ANN, done), child(BOB, json!({}))]});
    campaign.apply("go", both).await;
    let started = json!([{"status": "succeeded"}, {"status": "pending", "reason": "child"}]);
    campaign.until_items("effects", started).await;
    assert_mentions(traces(&host, ANN).await.join(" "), &["hash: keep"]);

    for person in [ANN, BOB] {
        let erased = json!({"instances": 1, "remaining": []});
        assert_has(&erase(&acme, person).await["erased"], erased);
        assert_gone(&host, person).await;
    }
    let ended = json!([
        {"label": "[erased]", "status": "succeeded", "child": null},
        {"label": "[erased]", "status": "failed", "reason": "erased"},
    ]);
    assert_has(&campaign.effects().await, ended);

    let again = children::declare(child(ANN, json!({})));
    campaign.apply("go", again).await;
    let refused = json!([{}, {}, {"status": "cancelled", "reason": "duplicate"}]);
    campaign.until_items("effects", refused).await;
    assert_eq!(keys(&flow).await, ["campaign"]);
}

#[tokio::test]
async fn past_of_another_instance_is_redacted_and_its_ids_stay_used() {
    let (host, acme, flow) = deployed(&personal()).await;
    let mail = acme.connector("mail", json!({})).await;
    let orders = acme.source("orders", json!({})).await;
    orders.set(ANN, json!({"paid": true}));
    mail.script([Reply::status(400).json(json!({"error": format!("{ANN} has left")}))]);
    let order = flow.instance("handed-over");
    let first = json!({
        "print": format!("mailing {ANN}."),
        "reads": [{"source": "orders", "key": ANN}],
        "effects": [{"kind": "send", "payload": {"to": ANN}}],
    });
    order
        .send_as(ANN, "go", merged(about(ANN), first))
        .await
        .ok();
    let task = acme.only_task(json!({})).await;
    acme.act(&task, "complete", json!({})).await.ok();
    order.apply("go", about(BOB)).await;
    let by_ann = json!({"effects": [remember(BOB)]});
    flow.instance(ANN).apply("go", by_ann).await;
    let bob = format!("contacts/{BOB}");
    acme.until(&bob, json!({"key": BOB})).await;

    let erased = json!({"instances": 1, "remaining": []});
    assert_has(&erase(&acme, ANN).await["erased"], erased);
    assert_gone(&host, ANN).await;
    let step = json!({"event": {"id": "[erased]"}, "log": "mailing [erased].\n"});
    assert_has(&order.history().await[0], step);
    let fact = json!({"value": "brief", "origin": {"key": "[erased]"}});
    assert_has(&acme.get(&bob).await.ok()["facts"]["tone"], fact);
    let again = order.send_as(ANN, "go", about(ANN)).await;
    assert_eq!(again.ok()["duplicate"], true);
    assert_has(
        &order.apply("go", json!({"state": "b"})).await,
        json!({"state": "b"}),
    );
}

#[tokio::test]
async fn schedule_forgets_a_key_that_it_no_longer_has() {
    let (host, acme, flow) = deployed(&personal()).await;
    let schedule = |key: &str| json!({"every": "1h", "workflow": "flow", "key": key, "type": "go"});
    acme.put("schedules/digest", schedule(ANN)).await.ok();
    host.advance("1h").await;
    let ran = json!([{"outcome": "applied"}]);
    acme.until_items("schedules/digest/runs", ran).await;
    acme.put("schedules/digest", schedule(BOB)).await.ok();

    assert_eq!(erase(&acme, ANN).await["erased"]["remaining"], json!([]));
    assert_gone(&host, ANN).await;
    host.advance("1h").await;
    flow.instance(BOB).reaches(json!({"state": "a"})).await;
}

#[tokio::test]
async fn what_is_still_in_use_is_reported_and_left_as_it_is() {
    let (_host, acme, flow) = deployed(&personal()).await;
    let data = json!({"email": BOB, "referred_by": ANN});
    let order = flow.instance("bobs");
    order.apply("go", json!({"data": data})).await;
    let facts = json!({"facts": {"partner": {"kind": "role", "value": ANN}}});
    acme.put(&format!("contacts/{BOB}"), facts).await.ok();
    let ann = acme.member(ANN, &["admin"]).await;
    ann.put("notes/vips", json!([ANN])).await.ok();

    let remaining = erase(&acme, ANN).await["erased"]["remaining"].take();
    assert_has(
        &remaining[0],
        json!({"what": "instance", "workflow": "flow", "count": 1}),
    );
    let places = ["instance", "contact", "audit", "note", "configuration"];
    assert_eq!(column(&remaining, "/what"), places);
    assert_eq!(order.view().await["data"], data);
    assert_eq!(
        acme.items("audit?resource=notes/vips").await[0]["actor"],
        ANN
    );
}

#[tokio::test]
async fn reasons_for_a_termination_and_a_pause_are_redacted() {
    let (host, acme, flow) = deployed(&personal()).await;
    let order = flow.instance("bobs");
    order.apply("go", about(BOB)).await;
    let reason = json!({"reason": format!("duplicate of {ANN}")});
    order.post("terminate", reason.clone()).await.ok();
    flow.post("pause", reason).await.ok();
    assert_eq!(erase(&acme, ANN).await["erased"]["remaining"], json!([]));
    assert_gone(&host, ANN).await;
    let redacted = json!({"reason": "duplicate of [erased]"});
    assert_has(&order.view().await["terminated"], redacted.clone());
    assert_has(&flow.view().await["paused"], redacted);
}

#[tokio::test]
async fn part_of_other_peoples_addresses_matches_nothing() {
    let (_host, acme, flow) = deployed(&personal()).await;
    let script = merged(about(BOB), json!({"print": format!("mailing {BOB}")}));
    flow.instance(BOB).apply("go", script).await;
    for part in ["example.com", "bob.ray"] {
        let erased = json!({"instances": 0, "redacted": 0, "remaining": []});
        assert_has(&erase(&acme, part).await["erased"], erased);
    }
}

#[tokio::test]
async fn report_names_other_instances_until_their_person_is_erased_too() {
    let (host, acme, flow) = deployed(&personal()).await;
    let referred = json!({"data": {"referred_by": ANN}});
    flow.instance(BOB).apply("go", referred).await;
    let cart = flow.instance(&format!("cart-{ANN}"));
    cart.apply("go", json!({})).await;
    let remaining = json!([{"count": 2, "examples": [BOB, "cart-[erased]"]}]);
    assert_has(&erase(&acme, ANN).await["erased"]["remaining"], remaining);
    erase(&acme, BOB).await;
    assert_gone(&host, BOB).await;
}

#[tokio::test]
async fn report_forgets_an_instance_that_is_erased_afterwards() {
    let (host, acme, flow) = deployed(&personal()).await;
    for key in ["referral-17", "referral-18"] {
        let referred = json!({"data": {"referred_by": ANN}});
        flow.instance(key).apply("go", referred).await;
    }
    let job = start_job(&acme, json!({"erase_subject": ANN})).await;
    finished(&acme, &job).await;
    flow.instance("referral-17").delete("").await.expect(204);
    let remaining = json!([{"count": 2, "examples": ["referral-18"]}]);
    assert_has(&acme.get(&job).await.ok()["erased"]["remaining"], remaining);
    assert!(!host.database().holds("referral-17").await);
}
