//! `stateward erase`.

use super::*;
use crate::subjects::{ANN, BOB, about, in_doubt, personal, remember};

#[tokio::test]
async fn erase_shows_what_is_held_and_erases_a_person_only_when_told_to() {
    let (host, acme, flow) = deployed(&personal()).await;
    let script = merged(about(ANN), json!({"effects": [remember(ANN)]}));
    let order = flow.instance("order-1");
    order.apply("go", script).await;
    order
        .until_items("effects", json!([{"status": "succeeded"}]))
        .await;
    let doubted = in_doubt(&acme, &flow.instance("order-2")).await;
    let referred = json!({"data": {"email": BOB, "by": ANN}});
    flow.instance("order-3").apply("go", referred).await;

    let held = [
        "Instances: 2",
        "order-1",
        "tone",
        "Not counted",
        text(&doubted["id"]),
    ];
    assert_mentions(
        run(&host, &format!("erase {ANN} --dry-run")).await.ok(),
        &held,
    );
    let unasked = run(&host, &format!("erase {ANN}")).await;
    unasked.fails(2, &["order-1", "--yes"]);
    assert_eq!(acme.items("jobs").await, json!([]));

    let partly = run(&host, &format!("erase {ANN} --yes")).await;
    let partly = partly.fails(4, &["held back 1 instance", "--force"]);
    let outcome = [
        "Erased instances: 1",
        text(&doubted["id"]),
        "STILL MENTIONED",
    ];
    assert_mentions(partly.out, &outcome);
    let forced = run(&host, &format!("erase {ANN} --yes --force")).await;
    assert_mentions(forced.fails(4, &["still have the value"]).out, &["order-3"]);
    let job = acme.items("jobs").await[0]["id"].take();
    let shown = run(&host, &format!("jobs show {}", text(&job))).await;
    assert_mentions(shown.ok(), &["Erased instances: 1", "order-3"]);
    flow.instance("order-3").apply("go", about(BOB)).await;
    let last = run(&host, &format!("erase {ANN} --yes --json")).await;
    assert_has(
        &last.json(),
        json!({"status": "done", "erased": {"remaining": []}}),
    );
    assert_eq!(column(&flow.items("instances").await, "/key"), ["order-3"]);
}

#[tokio::test]
async fn erase_takes_one_instance_by_its_workflow() {
    let (host, acme, flow) = deployed(&personal()).await;
    in_doubt(&acme, &flow.instance("1")).await;
    flow.instance("2").apply("go", about(ANN)).await;
    let erase = async |rest: &str| run(&host, &format!("erase --workflow flow {rest}")).await;
    assert_mentions(erase("1 --dry-run").await.ok(), &["flow/1"]);
    erase("1").await.fails(2, &["flow/1", "--yes"]);
    erase("1 --yes").await.fails(4, &["may have been applied"]);
    assert_mentions(erase("1 --yes --force").await.ok(), &["Erased flow/1"]);
    erase("1 --yes").await.fails(3, &[]);
    assert_eq!(column(&flow.items("instances").await, "/key"), ["2"]);
}
