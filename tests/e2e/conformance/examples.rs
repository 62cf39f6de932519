//! Every example that has a scenario file conforms, and passes its scenarios.

use super::*;

async fn conforms(example: &str) {
    let file = format!("{}/examples/{example}/scenarios.toml", env!("CARGO_MANIFEST_DIR"));
    let scenarios = std::fs::read_to_string(&file).unwrap();
    let report = check(guest(example)).effort(4000).scenarios(file, scenarios).run().await.unwrap();
    assert!(report.passed(), "{report}");
    let json = json!(report);
    assert!(column(&json["scenarios"], "/result").iter().all(|result| result == "passed"), "{report}");
    assert!(json["edges"].as_array().unwrap().iter().all(|edge| edge["reached"] == true), "{report}");
}

#[tokio::test]
async fn appointment_conforms() {
    conforms("appointment").await;
}

#[tokio::test]
async fn counter_conforms() {
    conforms("counter").await;
}

#[tokio::test]
async fn invoice_conforms() {
    conforms("invoice").await;
}

#[tokio::test]
async fn refund_conforms() {
    conforms("refund").await;
}
