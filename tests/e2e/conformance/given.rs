//! Scenarios that begin from an instance, and have the guest decide one event.

use super::*;

fn timed() -> Vec<u8> {
    let approved = json!({"connector": "mail", "valid_in": "*", "approval": {"valid_for": "1h"}});
    Puppet::standard()
        .with(json!({"states": {"b": {"timers": {"tick": "1d"}}}, "effects": {"pay": approved}}))
        .edge(json!({"from": "*", "on": "host:joined", "to": ["done"]}))
        .edge(json!({"from": "*", "on": "host:more", "effects": ["send"]}))
        .on("timer:tick", json!({"state": "c"}))
        .on("host:joined", json!({"echo": true}))
        .on("host:more", json!({"echo": true}))
        .wasm()
}

#[tokio::test]
async fn a_given_instance_has_its_states_timers_unless_it_lists_its_own() {
    let wasm = timed();
    for steps in [
        [
            r#"{ instance = { state = "b", entered_at = 2027-01-03T10:00:00Z, run = 3, revision = 2, data = [1] } }"#,
            r#"{ wait = "59m", expect = { state = "b", run = 3, revision = 2, data = [1] } }"#,
            r#"{ wait = "1m", expect.state = "c" }"#,
        ],
        [
            r#"{ instance = { state = "b", timers.tick.at = 2027-01-09T09:00:00Z } }"#,
            r#"{ wait = "119h", expect.state = "b" }"#,
            r#"{ wait = "1h", expect.state = "c" }"#,
        ],
        [
            r#"{ instance = { state = "b", timers = {} } }"#,
            r#"{ wait = "30d", expect.state = "b" }"#,
            r#"{ decide = "timer:tick", expect.state = "c" }"#,
        ],
    ] {
        assert_eq!(scenario_fails(&wasm, "", &steps).await, None, "{steps:?}");
    }
}

#[tokio::test]
async fn given_effects_go_on_from_their_status() {
    let effect =
        |kind, status| format!(r#"{{ kind = "{kind}", label = "{status}", status = "{status}" }}"#);
    let sends = ["pending", "attempting", "unknown", "needs_human"].map(|it| effect("send", it));
    let effects = format!(
        "{}, {}",
        sends.join(", "),
        effect("pay", "awaiting_approval")
    );
    let steps = [
        &format!(r#"{{ instance = {{ state = "a", effects = [{effects}] }} }}"#),
        r#"{ expect.effects.send = ["pending", "attempting", "unknown", "needs_human"] }"#,
        r#"{ wait = "1h", expect.applied.send = 3 }"#,
        r#"{ act = "resolve", applied = true, expect.effects.send = ["succeeded", "succeeded", "succeeded", "succeeded"] }"#,
        r#"{ act = "approve", expect.applied.pay = 1 }"#,
    ];
    assert_eq!(scenario_fails(&timed(), "", &steps).await, None);
}

#[tokio::test]
async fn a_groups_event_reaches_the_guest_as_it_is_given() {
    let wasm = timed();
    let member = r#"{ instance = { state = "a", effects = [{ kind = "send", label = "1", group = "g" }] } }"#;
    let joined = r#"{ group = "j", succeeded = 4, failed = 3, stale = 2, cancelled = 1 }"#;
    for (event, data) in [
        ("host:more", r#"{ group = "g", declared = 70 }"#),
        ("host:joined", joined),
    ] {
        let decide =
            format!(r#"{{ decide = "{event}", data = {data}, expect.data.event.data = {data} }}"#);
        assert_eq!(scenario_fails(&wasm, "", &[member, &decide]).await, None);
    }
}

#[tokio::test]
async fn what_cannot_be_given_says_why() {
    let wasm = timed();
    for (steps, words) in [
        (
            &[r#"{ send = "go" }"#, r#"{ instance.state = "a" }"#][..],
            "exists already",
        ),
        (&[r#"{ decide = "go" }"#], "give one first"),
        (
            &[r#"{ instance = { state = "a", data_version = 9 } }"#],
            "is of version 9",
        ),
        (
            &[r#"{ instance = { state = "a", timers.tock.at = 2030-01-01T00:00:00Z } }"#],
            "the timer `tock`",
        ),
        (
            &[r#"{ instance = { state = "a", effects = [{ kind = "sned", label = "" }] } }"#],
            "did you mean `send`?",
        ),
        (
            &[
                r#"{ instance = { state = "a", effects = [{ kind = "send", label = "", status = "failed" }] } }"#,
            ],
            "is not open",
        ),
    ] {
        assert_mentions(scenario_fails(&wasm, "", steps).await.unwrap(), &[words]);
    }
}
