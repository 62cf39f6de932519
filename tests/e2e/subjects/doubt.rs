//! An effect in doubt holds its instance back, and nothing else.

use super::*;

#[tokio::test]
async fn doubt_holds_back_its_instance_until_it_is_settled() {
    let (host, acme, flow) = deployed(&personal()).await;
    let doubted = flow.instance(ANN);
    let effect = in_doubt(&acme, &doubted).await;
    doubted.apply("go", json!({"print": ANN})).await;
    flow.instance("calm").apply("go", about(ANN)).await;
    let history = doubted.history().await;
    let held = json!([{"key": ANN, "in_doubt": effect["id"]}, {"in_doubt": null}]);
    assert_has(&dry_run(&acme, ANN).await["subject"]["instances"], held);

    let job = erase(&acme, ANN).await;
    let held_back = json!([{"workflow": "flow", "effect": effect["id"]}]);
    let erased = json!({"instances": 1, "held": 1, "held_back": held_back, "remaining": []});
    assert_has(
        &job,
        json!({"total": 2, "done": 1, "failed": 1, "erased": erased}),
    );
    assert!(!job.to_string().contains(ANN), "{job}");
    assert_eq!(keys(&flow).await, [ANN]);
    assert_eq!(doubted.history().await, history);

    let task = acme.only_task(json!({})).await;
    acme.act(&task, "resolve", json!({"applied": true}))
        .await
        .ok();
    assert_has(&erase(&acme, ANN).await, json!({"done": 1, "failed": 0}));
    assert_gone(&host, ANN).await;
}

#[tokio::test]
async fn force_erases_it_all_the_same() {
    let (host, acme, flow) = deployed(&personal()).await;
    in_doubt(&acme, &flow.instance("1")).await;
    let job = start_job(&acme, json!({"erase_subject": ANN, "force": true})).await;
    assert_has(
        &finished(&acme, &job).await,
        json!({"done": 1, "failed": 0}),
    );
    assert_eq!(acme.items("tasks").await, json!([]));
    assert_gone(&host, ANN).await;
}

#[tokio::test]
async fn attempt_that_is_never_answered_counts_as_doubt() {
    let (_host, acme, flow) = deployed(&personal()).await;
    let in_flight = acme.connector("mail", json!({})).await.hold_next_answer();
    let send = json!({"effects": [{"kind": "send"}]});
    flow.instance("1")
        .apply("go", merged(about(ANN), send))
        .await;
    in_flight.reached().await;
    assert_has(&erase(&acme, ANN).await, json!({"done": 0, "failed": 1}));
    in_flight.open();
}
