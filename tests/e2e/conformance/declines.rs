//! The bodies of providers' errors.

use super::*;

/// Faults unless a response has the member `name`, as a typed handler does.
fn needing(name: &str, state: &str) -> Value {
    let cases = json!([
        {"event": "/response", "is_absent": true, "then": {"state": state}},
        {"event": format!("/response/{name}"), "is_absent": true, "then": {"fault": "cannot decode"}},
    ]);
    json!({"when": cases, "state": state, "echo": true})
}

#[tokio::test]
async fn a_scenario_declines_with_a_body() {
    let wasm = shop()
        .on(
            "effect:send:failed",
            json!({"state": "cancelled", "echo": true}),
        )
        .wasm();
    let place = r#"{ send = "place", expect.data.event.data.response.code = "no_funds" }"#;
    let own = r#"{ provider = "mail", behaves = "reject", answer.code = "no_funds" }"#;
    let of_kind = r#"{ effect = "send", answer.code = "no_funds" }"#;
    let reject = r#"{ provider = "mail", behaves = "reject" }"#;
    assert_eq!(scenario_fails(&wasm, "", &[own, place]).await, None);
    assert_eq!(
        scenario_fails(&wasm, "", &[of_kind, reject, place]).await,
        None
    );
    assert!(scenario_fails(&wasm, "", &[reject, place]).await.is_some());
}

#[tokio::test]
async fn an_error_body_of_another_shape_blocks_a_typed_handler() {
    let report = report(&shop().on("effect:send:failed", needing("code", "cancelled"))).await;
    let found = failure(&report, "fault:effect:send:failed");
    assert_mentions(&found.detail, &["a provider's error can have any body"]);
    assert_mentions(steps(found)[0], &[r#"behaves = "reject", answer = "#]);
}

#[tokio::test]
async fn the_body_of_a_decline_is_no_sample_of_a_success() {
    let file = r#"
        [[scenario]]
        name = "declined"
        steps = [
          { effect = "send", answer.code = "no_funds" },
          { provider = "mail", behaves = "reject" },
          { send = "place", expect.state = "cancelled" },
        ]"#;
    let wasm = shop()
        .on("effect:send:succeeded", needing("id", "done"))
        .wasm();
    let report = check(&wasm).scenarios("s.toml", file).run().await.unwrap();
    assert!(report.passed(), "{report}");
}
