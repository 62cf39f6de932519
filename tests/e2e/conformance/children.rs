//! Scenarios and exploration play a workflow's children and its parent.

use super::*;

/// The shop, whose order is a child that it waits for. Its own parent can cancel it.
fn parent() -> Puppet {
    let payload = json!({"workflow": "shipment", "key": "1", "type": "ship"});
    let effect = json!({"kind": "send", "label": "parcel", "payload": payload});
    shop()
        .with(json!({"effects": {"send": {"connector": "host:child"}}}))
        .without("effect:send:stale")
        .on("place", json!({"state": "placed", "effects": [effect]}))
        .on(
            "effect:send:succeeded",
            json!({"state": "done", "echo": true}),
        )
        .edge(json!({"from": ["placed"], "on": "host:cancelled", "to": ["cancelled"]}))
        .on("host:cancelled", json!({"state": "cancelled"}))
}

async fn scenario_failure(step: &str) -> Option<String> {
    let first = r#"{ send = "place" }, { wait = "90d", expect.effects.send = ["pending"] }"#;
    let file = format!("[[scenario]]\nname = \"test\"\nsteps = [{first}, {step}]");
    let check = check(&parent().wasm()).effort(0).scenarios("s.toml", file);
    let report = check.run().await.unwrap();
    let mut findings = report.findings().iter();
    let failure = findings.find(|it| it.severity == Severity::Failure && it.file.is_some());
    failure.map(|failure| failure.detail.clone())
}

#[tokio::test]
async fn scenario_finishes_or_fails_a_child_and_cancels_as_a_parent() {
    for step in [
        r#"{ child = "send", state = "lost", data = 4, expect.data.event.data.response = { state = "lost", data = 4 } }"#,
        r#"{ child = "send", label = "parcel", fails = "erased", expect.effects.send = [{ status = "failed", reason = "erased" }] }"#,
        r#"{ child = "send", fails = "refused", expect.state = "cancelled" }"#,
        r#"{ cancel = "no longer wanted", expect = { state = "cancelled", effects.send = ["cancelled"] } }"#,
    ] {
        assert_eq!(scenario_failure(step).await, None, "{step}");
    }
    for (step, words) in [
        (r#"{ child = "send" }"#, "needs either `state`"),
        (r#"{ child = "sent", state = "a" }"#, "did you mean `send`"),
        (
            r#"{ child = "send", fails = "eraced" }"#,
            "did you mean `erased`",
        ),
        (
            r#"{ child = "send", label = "x", state = "a" }"#,
            "running: `send` (`parcel`)",
        ),
    ] {
        assert_mentions(scenario_failure(step).await.unwrap(), &[words]);
    }
}

#[tokio::test]
async fn exploration_finds_faults_behind_a_childs_failure_and_a_parents_cancellation() {
    let sound = report(&parent()).await;
    assert!(sound.passed(), "{sound}");
    let erased = json!({"event": "/reason", "is": "erased", "then": {"fault": "unheard of"}});
    for (event, script, last_step) in [
        (
            "effect:send:failed",
            json!({"when": [erased], "state": "cancelled"}),
            r#"{ child = "send", fails = "erased" }"#,
        ),
        (
            "host:cancelled",
            json!({"fault": "unheard of"}),
            r#"{ cancel = "the workflow withdrew it" }"#,
        ),
    ] {
        let report = report(&parent().on(event, script)).await;
        let found = failure(&report, &format!("fault:{event}"));
        assert_eq!(steps(found), [r#"{ send = "place" }"#, last_step]);
    }
}

#[tokio::test]
async fn fault_on_a_childs_result_counts_only_if_the_author_vouches_for_that() {
    let puppet = parent().on("effect:send:succeeded", json!({"fault": "unheard of"}));
    let invented = report(&puppet).await;
    assert!(invented.passed(), "{invented}");
    let notes = titles(&invented, Severity::Note);
    assert!(
        notes.contains(&"fault:effect:send:succeeded".to_owned()),
        "{invented}"
    );

    let samples = r#"samples.answers.send = [{ state = "delivered", data = 4 }]"#;
    let check = check(&puppet.wasm()).scenarios("s.toml", samples);
    let report = check.run().await.unwrap();
    let found = failure(&report, "fault:effect:send:succeeded");
    let last_step = r#"{ child = "send", state = "delivered", data = 4 }"#;
    assert_eq!(steps(found).last(), Some(&last_step));
}
