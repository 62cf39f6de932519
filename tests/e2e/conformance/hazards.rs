//! For each hazard, a guest that gets it wrong, and where the sign could mislead, one that does
//! not.

use super::*;

/// The check passes with this as its only warning, and a strict one would not.
async fn warns(guest: &Puppet, title: &str) -> Finding {
    let report = check(&guest.wasm()).strict(true).run().await.unwrap();
    assert_eq!(
        (
            titles(&report, Severity::Failure),
            titles(&report, Severity::Warning)
        ),
        (vec![], vec![title.into()]),
        "{report}"
    );
    assert!(!report.passed());
    report.findings()[0].clone()
}

async fn is_clean(guest: &Puppet) {
    let report = report(guest).await;
    assert!(report.findings().is_empty(), "{report}");
}

/// The mail under the id of the event that declares it.
fn mail_by_event() -> Value {
    placing(json!({"effects": [merged(mail(), json!({"label": null}))]}))
}

/// A shop that stays open after its mail.
fn lingering() -> Puppet {
    shop().on("effect:send:succeeded", json!({}))
}

/// Says that it means a duplicate to be dropped.
fn dropping_duplicates(guest: Puppet) -> Puppet {
    guest.edge(json!({"from": ["placed"], "on": "effect:send:cancelled"}))
}

#[tokio::test]
async fn effect_labelled_by_its_event_is_sent_twice_for_a_duplicate() {
    let again = json!({"from": ["placed"], "on": "place", "effects": ["send"]});
    let labelled = lingering().edge(again.clone());
    warns(&labelled, "unhandled_duplicate:send").await;
    is_clean(&dropping_duplicates(labelled)).await;
    let warning = warns(
        &lingering().edge(again).on("place", mail_by_event()),
        "duplicate:send",
    )
    .await;
    assert_eq!(steps(&warning), [r#"{ send = "place" }"#; 2]);
}

#[tokio::test]
async fn effect_that_is_valid_everywhere_outlives_a_cancellation() {
    let guest = shop().with(json!({"effects": {"send": {"valid_in": "*"}}}));
    let warning = warns(&guest, "cancellation:send").await;
    assert_eq!(
        steps(&warning)[1..3],
        [r#"{ send = "place" }"#, r#"{ send = "cancel" }"#]
    );
    is_clean(&guest.on(
        "cancel",
        json!({"state": "cancelled", "withdraw": ["thanks"]}),
    ))
    .await;
}

#[tokio::test]
async fn own_retry_under_a_new_label_doubles_an_effect_whose_answer_was_lost() {
    let impatient = |guest: Puppet, script| {
        let edge = json!({"from": ["placed"], "on": "timer:again", "effects": ["send"]});
        guest
            .with(json!({"states": {"placed": {"timers": {"again": "1h"}}}}))
            .edge(edge)
            .on("timer:again", script)
    };
    let report = report(&impatient(shop(), mail_by_event())).await;
    assert_mentions(
        steps(failure(&report, "lost_answer:send"))[0],
        &["lose_answer"],
    );

    is_clean(&impatient(shop(), placing(json!({})))).await;
    // This one sends it again whether the answer came or not.
    is_clean(&impatient(
        dropping_duplicates(lingering()),
        mail_by_event(),
    ))
    .await;
}

#[tokio::test]
async fn success_that_a_person_vouches_for_has_no_response_to_rely_on() {
    let output =
        json!({"type": "object", "required": ["id"], "properties": {"id": {"type": "string"}}});
    let script = json!({
        "when": [{"event": "/response", "is_absent": true, "then": {"panic": "null"}}],
        "state": "done",
    });
    let guest = shop()
        .with(json!({"effects": {"send": {"output": output}}}))
        .on("effect:send:succeeded", script);
    failure(&report(&guest).await, "trap:effect:send:succeeded");
}

#[tokio::test]
async fn sending_a_stale_request_again_without_reading_defeats_the_gate() {
    let report = report(&shop().on("effect:send:stale", json!({"effects": [mail()]}))).await;
    assert_mentions(
        &failure(&report, "changed_evidence:send").detail,
        &["`orders` changed", "without reading"],
    );

    let elsewhere =
        shop().with(json!({"sources": ["orders", "stock"], "records": {"stock": {"const": 1}}}));
    let elsewhere = elsewhere.on(
        "effect:send:stale",
        placing(json!({"reads": [{"source": "stock"}]})),
    );
    warns(&elsewhere, "changed_evidence:send").await;
}

#[tokio::test]
async fn falling_back_to_a_kind_without_approval_defeats_its_expiry() {
    let approved = shop().with(json!({"effects": {"send": {"approval": {"valid_for": "1h"}}}}));
    is_clean(&approved).await;

    let bypassing = approved
        .with(json!({"effects": {"force": {"connector": "mail", "valid_in": "*"}}}))
        .edge(json!({
            "from": ["placed"],
            "on": "effect:send:stale",
            "to": ["done"],
            "effects": ["force"],
        }))
        .on(
            "effect:send:stale",
            placing(json!({
                "state": "done",
                "effects": [merged(mail(), json!({"kind": "force"}))],
            })),
        );
    let report = report(&bypassing).await;
    assert!(
        steps(failure(&report, "expired_approval:send"))
            .contains(&r#"{ act = "approve", on = "send" }"#)
    );
}

#[tokio::test]
async fn confirming_before_the_owner_accepts_is_found() {
    let call = |payload| {
        placing(json!({"effects": [{"kind": "call", "label": "call", "payload": payload}]}))
    };
    let on_task = |guest: Puppet, news: &str| {
        let event = format!("task:call:{news}");
        guest
            .edge(json!({"from": ["placed"], "on": event, "effects": ["send"]}))
            .on(&event, placing(json!({})))
    };
    let handing_off = lingering()
        .with(json!({
            "effects": {
                "call": {"connector": "host:human", "valid_in": ["placed"], "evidence": []},
            },
        }))
        .edge(json!({"from": ["new"], "on": "place", "to": ["placed"], "effects": ["call"]}))
        .on(
            "place",
            call(json!({"question": "Call them", "accept_within": "30m"})),
        );
    let patient = on_task(handing_off.clone(), "accepted");
    is_clean(&patient).await;
    let bound = patient
        .clone()
        .with(json!({"effects": {"call": {"evidence": null}}}));
    warns(&bound, "unhandled_ending:effect:call:stale").await;

    failure(
        &report(&on_task(patient.clone(), "assigned")).await,
        "absent_owner:send",
    );
    assert_mentions(
        warns(&on_task(handing_off, "assigned"), "absent_owner:send")
            .await
            .detail,
        &["no edge waits"],
    );
    let endless = patient.on("place", call(json!({"question": "Call them"})));
    assert_mentions(
        warns(&endless, "absent_owner:call").await.detail,
        &["`accept_within`"],
    );
}

#[tokio::test]
async fn queued_effect_must_follow_a_change_to_what_it_carries() {
    let at = |day| {
        placing(json!({
            "data": {"day": day},
            "effects": [merged(mail(), json!({"payload": {"day": day}}))],
        }))
    };
    let moving = |script| {
        with_event(shop().on("place", at("monday")), "move", script)
            .on("effect:send:stale", json!({"state": "cancelled"}))
    };
    let silent = moving(json!({"data": {"day": "friday"}}));
    let revised = json!({"revised_by": ["/day"]});

    assert_mentions(
        warns(&silent, "new_revision:send").await.detail,
        &["\"monday\"", "`/day`", "`revised_by`"],
    );
    assert_mentions(
        warns(&silent.with(revised.clone()), "new_revision:send")
            .await
            .detail,
        &["neither declares"],
    );
    is_clean(&moving(at("friday")).with(revised)).await;
}
