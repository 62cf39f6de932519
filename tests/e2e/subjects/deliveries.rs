//! Deliveries that have not been taken, and those that are only listed.

use super::*;

const LIST: &str = "hooks/shop/deliveries";

async fn ids_with(acme: &Tenant, status: &str) -> Vec<String> {
    let listed = acme.get(&format!("{LIST}?status={status}")).await.ok();
    column(&listed["items"], "/event")
}

#[tokio::test]
async fn kept_deliveries_with_the_value_go_whether_or_not_they_were_routed() {
    let (host, acme, flow) = deployed(&personal()).await;
    add_hook(&acme).await;
    let refused = |note: Value| json!({"refuse": "closed", "note": note});
    let taken = merged(about(ANN), json!({"note": {"id": "taken", "order": "1"}}));
    for body in [
        taken.clone(),
        refused(json!({"id": "of-her-instance", "order": "1"})),
        refused(json!({"id": "by-key", "order": ANN})),
        refused(json!({"id": "by-body", "order": "2", "from": format!("Ann <{ANN}>")})),
        refused(json!({"id": ANN, "order": "3"})),
        json!({"note": {"id": "unrouted", "from": ANN.to_uppercase()}}),
        refused(json!({"id": "bobs", "order": "4", "from": BOB})),
    ] {
        deliver(&host, body).await;
    }
    deliver(&host, format!("unreadable, from {ANN}")).await;
    acme.until(LIST, json!({"queued": 0, "kept": 7})).await;

    let held = &dry_run(&acme, ANN).await["subject"];
    assert_has(held, json!({"total": 1, "total_deliveries": 5}));
    assert_has(
        &held["deliveries"][0],
        json!({"hook": "shop", "status": "kept"}),
    );
    let erased = json!({"instances": 1, "deliveries": 5, "remaining": []});
    assert_has(&erase(&acme, ANN).await["erased"], erased);
    assert_gone(&host, ANN).await;
    assert_eq!(ids_with(&acme, "kept").await, ["bobs"]);
    acme.only_task(json!({"reason": "refused"})).await;

    assert_eq!(deliver(&host, taken).await["duplicate"], true);
    assert_eq!(keys(&flow).await, [""; 0]);
    assert_gone(&host, ANN).await;
}

#[tokio::test]
async fn delivery_that_waits_for_its_workflow_goes_and_makes_no_instance() {
    let host = Host::start().await;
    let acme = host.tenant("acme").await;
    add_hook(&acme).await;
    for (order, person) in [("1", ANN), ("2", BOB)] {
        let note = json!({"note": {"id": order, "order": order}});
        deliver(&host, merged(about(person), note)).await;
    }
    let held = json!({"deliveries": [{"event": "1", "status": "queued"}]});
    assert_has(&dry_run(&acme, ANN).await["subject"], held);
    erase(&acme, ANN).await;
    assert_gone(&host, ANN).await;
    assert_eq!(ids_with(&acme, "queued").await, ["2"]);
}

#[tokio::test]
async fn somebody_elses_delivery_is_not_lost_to_a_chance_match() {
    let (host, acme, flow) = deployed(&personal()).await;
    add_hook(&acme).await;
    flow.instance("bobs").apply("go", about(BOB)).await;
    let note = json!({"id": "e", "order": "bobs", "size": "42", "cc": format!("mary-{ANN}")});
    deliver(&host, json!({"refuse": "closed", "note": note})).await;
    acme.until(LIST, json!({"kept": 1})).await;
    for value in ["42", ANN] {
        let remaining = json!([{"what": "delivery", "count": 1}]);
        let erased = json!({"deliveries": 0, "remaining": remaining});
        assert_has(&erase(&acme, value).await["erased"], erased);
    }
    assert_eq!(ids_with(&acme, "kept").await, ["e"]);
}
