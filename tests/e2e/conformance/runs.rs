//! Workflows with starting events, and those that should have one.

use super::*;

#[tokio::test]
async fn looping_back_to_declare_the_same_label_is_warned_of_and_a_new_run_is_not() {
    let back = json!({"from": ["placed"], "on": "effect:send:succeeded", "to": ["new", "done"]});
    let looping = shop()
        .edge(back)
        .on("effect:send:succeeded", json!({"state": "new"}));
    let warned = report(&looping).await;
    let warnings = titles(&warned, Severity::Warning);
    assert_eq!(warnings, ["unhandled_duplicate:send"], "{warned}");

    let starting = shop().with(json!({"events": {"place": {"starts": true}}}));
    let scenario = r#"
        [[scenario]]
        name = "each order is thanked for"
        steps = [
          { source = "orders", record = { paid = true } },
          { send = "cancel", data = {}, refused = "has not started" },
          { send = "place", data = {}, expect = { run = 1, status = "final" } },
          { send = "place", data = {}, expect = { run = 2, applied.send = 2 } },
          { expect.effects.send = [{ run = 1 }, { run = 2 }] },
        ]
    "#;
    let check = check(&starting.wasm()).scenarios("runs.toml", scenario);
    let clean = check.strict(true).run().await.unwrap();
    assert!(clean.passed(), "{clean}");
}

#[tokio::test]
async fn exploration_goes_on_into_a_second_run() {
    let faulty = json!({"when": [{"extra": "/run", "is": 2, "then": {"panic": "not again"}}]});
    let puppet = shop()
        .with(json!({"events": {"place": {"starts": true}}}))
        .on("place", placing(faulty));
    let report = report(&puppet).await;
    let steps = steps(failure(&report, "trap:place"));
    let places = steps.iter().filter(|step| step.contains("place"));
    assert_eq!(places.count(), 2, "{report}");
}
