//! Limits in scenarios, and those that a payload cannot meet.

use super::*;

fn paying() -> Puppet {
    let schema = json!({
        "type": "object",
        "properties": {"text": {"type": "string"}, "price": {"$ref": "#/$defs/price"}},
        "$defs": {"price": {"type": "object", "properties": {"cents": {"type": "integer"}}}},
    });
    let mail = merged(mail(), json!({"payload": {"price": {"cents": 70}}}));
    shop()
        .with(json!({"effects": {"send": {"schema": schema}}}))
        .on("place", placing(json!({"effects": [mail]})))
}

#[tokio::test]
async fn a_pointer_that_the_payload_cannot_have_is_a_warning() {
    let limits = json!([
        {"max": 1, "per": "1d", "sum": "/price/cents", "by": "{payload:/text}"},
        {"max": 1, "per": "1d", "sum": "/price/euros"},
        {"max": 1, "per": "1d", "sum": "/text"},
        {"max": 1, "per": "1d", "by": "{payload:/to}"},
    ]);
    let check = check(&paying().wasm()).limits("mail", stateward::Json::of(&limits));
    let report = check.run().await.unwrap();
    let findings = report.findings().iter();
    let found = findings.filter(|finding| finding.code == "uncountable");
    let details = Vec::from_iter(found.map(|finding| &finding.detail));
    assert_eq!(details.len(), 3, "{report}");
    let said = [
        "number at `/price/euros`",
        "number at `/text`",
        "value at `/to`",
    ];
    assert_mentions(format!("{details:?}"), &said);
}

#[tokio::test]
async fn a_scenario_sets_a_connectors_limits() {
    let scenarios = r#"
        [[scenario]]
        name = "an excess is approved"
        steps = [
          { source = "orders", record = { paid = true } },
          { provider = "mail", limits = [{ max = 50, per = "1d", sum = "/price/cents", over = "approval" }] },
          { send = "place", expect = { state = "placed" } },
          { act = "approve", expect = { state = "done" } },
        ]
    "#;
    let run = async |text: &str| {
        let check = check(&paying().wasm()).scenarios("scenarios.toml", text);
        check.run().await.unwrap()
    };
    let report = run(scenarios).await;
    assert!(report.passed(), "{report}");
    let report = run(&scenarios.replace("approval", "ask")).await;
    assert_mentions(&failure(&report, "scenario_file:").detail, &["limits[0]"]);
}
