//! Every example that has a scenario file conforms, and passes its scenarios.

use super::*;

async fn conforms(example: &str, more_files: &[&str]) {
    let mut check = check(guest(example)).effort(4000);
    for name in ["scenarios.toml"].iter().chain(more_files) {
        let file = format!("{}/examples/{example}/{name}", env!("CARGO_MANIFEST_DIR"));
        check = check.scenarios(&file, std::fs::read_to_string(&file).unwrap());
    }
    let report = check.run().await.unwrap();
    assert!(report.passed(), "{report}");
    let json = json!(report);
    assert!(
        column(&json["scenarios"], "/result")
            .iter()
            .all(|result| result == "passed"),
        "{report}"
    );
    assert!(
        json["edges"]
            .as_array()
            .unwrap()
            .iter()
            .all(|edge| edge["reached"] == true),
        "{report}"
    );
}

#[tokio::test]
async fn appointment_conforms() {
    conforms("appointment", &[]).await;
}

#[tokio::test]
async fn billing_conforms() {
    conforms("billing", &[]).await;
}

#[tokio::test]
async fn counter_conforms() {
    conforms("counter", &[]).await;
}

#[tokio::test]
async fn inbox_agent_conforms() {
    conforms("inbox-agent", &[]).await;
}

#[tokio::test]
async fn invoice_conforms() {
    conforms("invoice", &["drafting.toml"]).await;
}

#[tokio::test]
async fn order_conforms() {
    conforms("order", &[]).await;
}

#[tokio::test]
async fn refund_conforms() {
    conforms("refund", &["large.toml"]).await;
}
