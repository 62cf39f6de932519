//! Each rule that a proposal must meet, and the evidence that its effects are bound to.

use serde_json::{Value, json};
use stateward_rules::*;

use crate::rig::*;

fn check(
    rig: &mut Rig,
    event_type: &str,
    proposal: Proposal,
    read: &[Evidence],
) -> Result<Plan, Reason> {
    let undecided = rig.ready(event_type);
    rig.run(|machine| machine.check(&undecided.event, proposal, read))
}

fn read(source: &str) -> Evidence {
    Read {
        source: source.into(),
        key: "1".into(),
        fields: Vec::new(),
    }
    .answer(&Fact::default())
    .1
}

#[track_caller]
fn assert_breaks(rig: &mut Rig, event_type: &str, proposal: Proposal, rule: &str, detail: &str) {
    let reason = check(rig, event_type, proposal, &[]).unwrap_err();
    assert_eq!(reason.code, Cause::ProposalRejected);
    assert_says(&reason.detail, &format!("the rule `{rule}`"));
    assert_says(&reason.detail, detail);
    assert!(!rig.changes.any);
}

fn with_data(data: &str) -> Proposal {
    Proposal {
        data: Some(data.into()),
        ..Proposal::default()
    }
}

fn with_timers(names: &[&str], options: Option<&str>) -> Proposal {
    let timer = |name: &&str| ProposedTimer {
        name: (*name).into(),
        at: Some(1),
        options: options.map(Into::into),
    };
    Proposal {
        timers: names.iter().map(timer).collect(),
        ..Proposal::default()
    }
}

fn with_payload(kind: &str, payload: &str) -> Proposal {
    declaring([ProposedEffect {
        payload: payload.into(),
        ..effect(kind, json!(null))
    }])
}

fn with_label(label: &str) -> Proposal {
    declaring([ProposedEffect {
        label: label.into(),
        ..effect("mail", json!(null))
    }])
}

fn with_options(options: Value) -> Proposal {
    declaring([effect("mail", options)])
}

fn after(kind: &str, label: &str) -> Value {
    json!({"after": {"kind": kind, "label": label}})
}

#[test]
fn a_broken_rule_is_named() {
    let window = |zone, to| json!({"window": {"zone": zone, "from": "09:00", "to": to}});
    for (proposal, rule, detail) in [
        (
            Proposal {
                state: Some("paid".into()),
                ..Proposal::default()
            },
            "next_state",
            "leads to `sent`, `done`",
        ),
        (
            Proposal {
                options: Some(r#"{"x":1}"#.into()),
                ..Proposal::default()
            },
            "options",
            "in the proposal's options",
        ),
        (with_data("{"), "data", "not valid JSON"),
        (with_data("[]"), "data_schema", "object"),
        (with_payload("post", "{}"), "effect_kind", "`post`"),
        (
            with_payload("late", "{}"),
            "valid_in",
            "not valid in `open`",
        ),
        (with_payload("bound", "{}"), "evidence", "`policy`"),
        (with_payload("mail", r#"{"a":1,"a":2}"#), "payload", "twice"),
        (with_payload("mail", "1"), "payload_schema", "object"),
        (
            with_payload("ask", r#"{"question":" "}"#),
            "payload_schema",
            "empty",
        ),
        (
            with_payload("ask", r#"{"question":"?","ownr":"a"}"#),
            "payload_schema",
            "did you mean `owner`",
        ),
        (
            with_payload("tell", r#"{"workflow":"w","type":"t"}"#),
            "payload_schema",
            "missing member `key`",
        ),
        (with_label(&"x".repeat(513)), "label", "512"),
        (with_label("a\0"), "label", "NUL"),
        (with_options(after("once", "a\0")), "options", "NUL"),
        (
            with_options(after("mial", "a")),
            "options",
            "did you mean `mail`",
        ),
        (
            with_options(json!({"not_befor": 1})),
            "options",
            "did you mean `not_before`",
        ),
        (
            with_options(json!({"expires_at": "noon"})),
            "options",
            "RFC 3339",
        ),
        (
            with_options(window("Mars/Olympus", "10:00")),
            "options",
            "unknown",
        ),
        (
            with_options(window("UTC", "09:00")),
            "options",
            "never opens",
        ),
        (
            with_options(json!({"attach": [{"source": "order", "key": "1"}]})),
            "options",
            "did you mean `orders`",
        ),
        (with_options(after("mail", "a")), "after", "circle"),
        (
            declaring([
                effect("mail", after("once", "a")),
                effect("once", after("mail", "a")),
            ]),
            "after",
            "circle",
        ),
        (with_timers(&["prod"], None), "timer", "`prod`"),
        (
            with_timers(&["poke"], Some(r#"{"x":1}"#)),
            "options",
            "the timer `poke`",
        ),
    ] {
        assert_breaks(&mut Rig::new(), "go", proposal, rule, detail);
    }
}

#[test]
fn an_edge_allows_only_its_own_effects_and_demands_its_reads() {
    let mut rig = Rig::new();
    assert_breaks(
        &mut rig,
        "check",
        Proposal::default(),
        "must_read",
        "`orders`",
    );
    check(&mut rig, "check", Proposal::default(), &[read("orders")]).unwrap();
    assert_says(
        check(&mut rig, "check", with_label("a"), &[read("orders")])
            .unwrap_err()
            .detail,
        "`effect_kind`",
    );
}

#[test]
fn each_limit_admits_its_value_and_no_more() {
    type Limit = fn(&mut Limits) -> &mut u64;
    let two = declaring([effect("mail", json!(null)), effect("once", json!(null))]);
    let cases: [(Limit, Proposal, &str); 6] = [
        (
            |limits| &mut limits.data_bytes,
            with_data("{}"),
            "data_bytes",
        ),
        (
            |limits| &mut limits.json_depth,
            with_data(r#"{"a":[]}"#),
            "data",
        ),
        (
            |limits| &mut limits.payload_bytes,
            with_payload("mail", "{}"),
            "payload_bytes",
        ),
        (
            |limits| &mut limits.effects_per_step,
            two.clone(),
            "effects_per_step",
        ),
        (|limits| &mut limits.open_effects, two, "open_effects"),
        (
            |limits| &mut limits.timers,
            with_timers(&["poke", "poke"], None),
            "timers",
        ),
    ];
    for (limit, proposal, rule) in cases {
        let mut rig = Rig::new();
        *limit(&mut rig.limits) = 2;
        check(&mut rig, "go", proposal.clone(), &[]).unwrap();
        *limit(&mut rig.limits) = 1;
        assert_breaks(&mut rig, "go", proposal, rule, " 1");
    }
}

#[test]
fn an_effect_is_bound_to_every_read_unless_its_kind_narrows_that() {
    let reads = [read("orders"), read("policy")];
    let proposal = declaring([effect("mail", json!(null)), effect("bound", json!(null))]);
    let plan = check(&mut Rig::new(), "go", proposal, &reads).unwrap();
    assert_eq!(
        (&plan.effects[0].evidence[..], &plan.effects[1].evidence[..]),
        (&reads[..], &reads[1..])
    );
}

#[test]
fn an_answer_carries_its_evidence_on_to_the_next_effect() {
    let mut document = document();
    document["edges"][1] =
        json!({"from": "*", "on": "effect:once:succeeded", "effects": ["bound"]});
    let mut rig = Rig::of(&document);
    let id = rig.declare("once", json!(null));
    let answer = Outcome::Applied {
        detail: "200".into(),
        response: None,
        evidence: vec![read("policy")],
    };
    rig.attempt(&id, &ConnectorTerms::default(), answer);
    let undecided = rig.run(|machine| machine.next_event()).unwrap();
    rig.apply(undecided, with_payload("bound", "{}")).unwrap();
    assert_eq!(rig.effect(&rig.newest()).evidence, [read("policy")]);
}

#[test]
fn withdrawing_twice_or_what_is_not_open_is_no_mistake() {
    let mut rig = Rig::new();
    let id = rig.declare("mail", json!(null));
    let proposal = Proposal {
        withdraw: vec![id.0.clone(), "eff_gone".into(), id.0.clone()],
        ..Proposal::default()
    };
    assert_eq!(check(&mut rig, "go", proposal, &[]).unwrap().withdraw, [id]);
}
