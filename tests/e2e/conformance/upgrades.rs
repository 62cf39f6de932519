//! `--against`: what would strand the instances of an old version.

use super::*;

async fn upgrade(old: &Puppet, new: &Puppet) -> Report {
    check(&new.wasm()).against(old.wasm()).run().await.unwrap()
}

/// One that is only ever placed and cancelled, and stores `data`.
fn simple(state: &str, data: Value) -> Puppet {
    let event = json!({"schema": {"const": {}}});
    Puppet::new(json!({
        "format": 1,
        "initial": "new",
        "states": {"new": {}, state: {}, "cancelled": {"final": true}},
        "events": {"place": event, "cancel": event},
        "edges": [
            {"from": ["new"], "on": "place", "to": [state]},
            {"from": [state], "on": "cancel", "to": ["cancelled"]},
        ],
    }))
    .on("place", json!({"state": state, "data": data}))
    .on("cancel", json!({"state": "cancelled"}))
}

fn in_dollars() -> Puppet {
    simple("placed", json!({"dollars": 5}))
}

#[tokio::test]
async fn version_can_follow_itself() {
    let report = check(guest("refund"))
        .against(guest("refund"))
        .effort(2000)
        .run()
        .await
        .unwrap();
    assert!(
        report.passed() && json!(report)["upgraded"].as_u64() > Some(2),
        "{report}"
    );
}

#[tokio::test]
async fn state_that_is_gone_strands_unless_it_is_renamed() {
    let new = simple("ordered", json!({"dollars": 5}));
    assert_mentions(
        &failure(&upgrade(&in_dollars(), &new).await, "upgrade:placed").detail,
        &["`renamed`"],
    );
    let renamed = upgrade(
        &in_dollars(),
        &new.with(json!({"renamed": {"placed": "ordered"}})),
    )
    .await;
    assert_mentions(
        &renamed,
        &["1 situation of the old version carried over", "Passed"],
    );
}

#[tokio::test]
async fn lower_data_version_strands() {
    failure(
        &upgrade(
            &in_dollars().with(json!({"data_version": 2})),
            &in_dollars(),
        )
        .await,
        "upgrade:data_version",
    );
}

#[tokio::test]
async fn data_that_the_old_version_writes_must_be_readable() {
    let needs_cents = json!({
        "when": [{"data": "/cents", "is_absent": true, "then": {"fault": "no cents"}}],
        "state": "cancelled",
    });
    let new = simple("placed", json!({"cents": 500})).on("cancel", needs_cents);
    assert!(report(&new).await.passed());

    let report = upgrade(&in_dollars(), &new).await;
    let finding = failure(&report, "upgrade:cancel");
    assert_eq!(
        steps(finding),
        [
            r#"{ send = "place" }"#,
            "{ upgrade = true }",
            r#"{ send = "cancel" }"#
        ]
    );

    let replay = || check(&new.wasm()).scenarios("found.toml", finding.steps.clone().unwrap());
    assert_mentions(replay().run().await.unwrap(), &["1 skipped", "Passed"]);
    assert_mentions(
        replay().against(in_dollars().wasm()).run().await.unwrap(),
        &["found.toml:6: ", "no cents"],
    );
}

#[tokio::test]
async fn new_shape_under_the_same_data_version_is_a_warning() {
    let new = simple("placed", json!({"cents": 500}))
        .with(json!({"data_schema": {"required": ["cents"]}}));
    assert_eq!(
        titles(&upgrade(&in_dollars(), &new).await, Severity::Warning),
        ["data_changed:data_schema"]
    );
    assert!(
        upgrade(&in_dollars(), &new.with(json!({"data_version": 2})))
            .await
            .findings()
            .is_empty()
    );
}

#[tokio::test]
async fn instance_that_waits_on_a_timer_which_is_gone_is_stranded() {
    let timed = |name: &str| {
        let event = format!("timer:{name}");
        let timers = json!([{"name": name, "after_ms": 60_000}]);
        let guest = in_dollars()
            .without("cancel")
            .with(json!({"events": {"cancel": null}}));
        let guest = guest.edge(json!({"from": ["placed"], "on": event, "to": ["cancelled"]}));
        guest
            .on("place", json!({"state": "placed", "timers": timers}))
            .on(&event, json!({"state": "cancelled"}))
    };
    let report = upgrade(&timed("expire"), &timed("lapse")).await;
    assert_eq!(
        titles(&report, Severity::Failure),
        ["upgrade:timer:expire", "upgrade:placed"]
    );
    assert_mentions(
        &report,
        &["map `timer:expire` with `renamed`", "nothing can move"],
    );

    let renamed = upgrade(
        &timed("expire"),
        &timed("lapse").with(json!({"renamed": {"timer:expire": "lapse"}})),
    )
    .await;
    assert!(renamed.passed(), "{renamed}");
}

#[tokio::test]
async fn kind_or_event_type_that_is_gone_is_reported_unless_dropped() {
    let event = |early: Value| json!({"schema": {"const": {}}, "early": early});
    let old = in_dollars()
        .with(json!({
            "events": {"receipt": event(json!("hold")), "note": event(Value::Null)},
            "effects": {"charge": {"connector": "bank", "valid_in": "*"}},
        }))
        .edge(json!({"from": ["placed"], "on": "receipt", "effects": ["charge"]}))
        .edge(json!({"from": ["placed"], "on": "note"}));

    let report = upgrade(&old, &in_dollars()).await;
    assert_eq!(
        titles(&report, Severity::Failure),
        ["upgrade:effect:charge", "upgrade:event:receipt"]
    );
    assert_eq!(titles(&report, Severity::Warning), ["upgrade:event:note"]);

    let dropping =
        in_dollars().with(json!({"dropped": ["effect:charge", "event:receipt", "event:note"]}));
    let report = check(&dropping.wasm())
        .against(old.wasm())
        .strict(true)
        .run()
        .await
        .unwrap();
    assert!(report.passed(), "{report}");
}

#[tokio::test]
async fn fault_of_the_new_version_alone_is_not_blamed_on_the_upgrade() {
    failure(
        &upgrade(
            &in_dollars(),
            &in_dollars().on("cancel", json!({"panic": "always"})),
        )
        .await,
        "trap:cancel",
    );
}

#[tokio::test]
async fn old_version_that_is_no_component_is_told_apart_from_the_new() {
    let report = check(&in_dollars().wasm())
        .against(*b"text")
        .run()
        .await
        .unwrap();
    assert_mentions(
        &failure(&report, "upgrade:").detail,
        &["the old version", "not WebAssembly"],
    );
}
