//! What a job keeps, and for how long.

use super::{actions::declaring, *};

const ANN: &str = "ann@example.com";

#[tokio::test]
async fn no_job_holds_a_person_once_they_are_erased() {
    let (host, acme, flow) = with_instances(1).await;
    let about_ann = json!({"data": {"email": ANN}});
    flow.instance(ANN).apply("go", json!({})).await;
    flow.instance("order").apply("go", about_ann).await;
    let by_value = json!({"select": {"where": {"email": ANN}}});
    let found = run(&acme, merged(sending(json!({"note": ANN})), by_value)).await;
    assert_has(
        &found,
        json!({"done": 1, "select": {"where": {"email": null}}}),
    );
    let refusal = sending(json!({"refuse": format!("ask {ANN}")}));
    let refused = start(&acme, refusal).await;
    assert_mentions(finished(&refused).await, &[ANN]);

    let request = json!({"erase_subject": ANN});
    let preview = dry_run(&acme, request.clone()).await;
    assert_has(
        &preview,
        json!({"total": 2, "sample": [{}, {}], "subject": {}}),
    );
    let erased = run(&acme, request).await;
    assert_has(
        &erased,
        json!({"total": 2, "done": 2, "erased": {"instances": 2}}),
    );

    let left = json!({"failed": 3, "failures": [{"key": key(0), "detail": ""}]});
    assert_has(&refused.view().await, left);
    assert!(!host.database().holds(ANN).await);
    assert!(!host.log().contains(ANN));
}

#[tokio::test]
async fn a_running_job_stores_its_request_only_sealed() {
    let (mut host, acme, _flow) = with_instances(1).await;
    let idle = Idle::replacing(&mut host).await;
    idle.start("person", json!({"erase_subject": ANN})).await;
    let by_value = json!({"select": {"where": {"email": ANN}}});
    idle.start("note", merged(sending(json!({"note": ANN})), by_value))
        .await;
    idle.host.shutdown().await;
    drop(idle);
    assert!(!host.database().holds(ANN).await);

    host.restart().await;
    for id in ["person", "note"] {
        finished(&acme.at(&format!("jobs/{id}"))).await;
    }
    let with_work = "bulk_jobs WHERE work IS NOT NULL";
    assert_eq!(host.database().count(with_work).await, 0);
}

#[tokio::test]
async fn an_erasure_of_a_person_reports_the_effect_that_held_it_back() {
    let (_host, acme, flow) = with_instances(0).await;
    let mail = acme.connector("mail", json!({})).await;
    mail.always(Reply::apply_then_hang_up());
    flow.instance(ANN).apply("go", declaring("send")).await;
    let task = acme.only_task(json!({"reason": "needs_human"})).await;

    let held = run(&acme, json!({"erase_subject": ANN})).await;
    let failure = json!({"workflow": "flow", "key": null, "target": task["effect"]});
    let reasons = json!([{"reason": "in_doubt", "count": 1}]);
    assert_has(
        &held,
        json!({"failed": 1, "reasons": reasons, "failures": [failure]}),
    );
    let forced = run(&acme, json!({"erase_subject": ANN, "force": true})).await;
    assert_has(&forced, json!({"total": 1, "done": 1, "failed": 0}));
}

#[tokio::test]
async fn an_effect_whose_payload_an_erasure_dropped_is_not_selected_for_a_resend() {
    let (_host, acme, flow) = with_instances(0).await;
    let mail = acme.connector("mail", json!({})).await;
    mail.always(Reply::status(400));
    let to_ann = json!({"effects": [{"kind": "send", "payload": {"to": ANN}}]});
    flow.instance("order").apply("go", to_ann).await;
    acme.only_task(json!({})).await;
    let resend = json!({"select": {}, "resend": true});
    assert_eq!(dry_run(&acme, resend.clone()).await["total"], 1);

    run(&acme, json!({"erase_subject": ANN})).await;
    assert_eq!(dry_run(&acme, resend).await["total"], 0);
}

#[tokio::test]
async fn a_job_is_removed_thirty_days_after_it_has_ended() {
    let (host, acme, _flow) = with_instances(1).await;
    let refusal = sending(json!({"refuse": "no"}));
    run(&acme, refusal.clone()).await;
    host.advance("1d").await;
    let later = run(&acme, refusal).await;
    host.advance("29d").await;
    acme.until_items("jobs", json!([{"id": later["id"]}])).await;
    assert_eq!(host.database().count("bulk_items").await, 1);
}
