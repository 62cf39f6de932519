//! Values at the bounds of their schemas are tried with every seed, whatever the scenarios are.

use std::collections::BTreeSet;

use super::*;

const SEEDS: std::ops::RangeInclusive<u64> = 1..=10;

fn object(members: Value) -> Value {
    let names = Vec::from_iter(members.as_object().unwrap().keys());
    json!({"type": "object", "required": names, "properties": members})
}

/// As the Rust SDK describes a `u64`.
fn count() -> Value {
    json!({"type": "integer", "format": "uint64", "minimum": 0})
}

/// Panics if what `place` has at `pointer` is zero.
fn dividing(place: &str, pointer: &str) -> Value {
    json!({place: pointer, "is": 0, "then": {"panic": "attempt to divide by zero"}})
}

/// The shop, whose `bill` reads an account with a schema of its own, and then follows `case`.
fn billing(account: Value, case: Value) -> Puppet {
    let shop = shop()
        .on("effect:send:succeeded", json!({}))
        .with(json!({"sources": ["orders", "accounts"], "records": {"accounts": account}}));
    with_event(
        shop,
        "bill",
        json!({"reads": [{"source": "accounts"}], "when": [case]}),
    )
}

async fn fails_with_every_seed(puppet: &Puppet, title: &str, last_value: &str) {
    let wasm = puppet.wasm();
    for seed in SEEDS {
        let report = check(&wasm).effort(300).seed(seed).run().await.unwrap();
        assert_mentions(steps(failure(&report, title)).join("\n"), &[last_value]);
    }
}

#[tokio::test]
async fn a_division_by_a_records_member_is_found() {
    let account = object(json!({"cents": count(), "seats": count()}));
    let puppet = billing(account, dividing("read", "/seats"));
    fails_with_every_seed(&puppet, "trap:bill", "seats = 0").await;
}

#[tokio::test]
async fn a_member_is_found_within_lists_options_and_references() {
    let lines = json!({"type": "array", "items": {"$ref": "#/$defs/line"}});
    let account = json!({
        "type": "object",
        "properties": {"lines": {"anyOf": [{"type": "null"}, lines]}},
        "$defs": {"line": object(json!({"seats": count()}))},
    });
    let puppet = billing(account, dividing("read", "/lines/0/seats"));
    fails_with_every_seed(&puppet, "trap:bill", "seats = 0").await;
}

#[tokio::test]
async fn a_division_for_only_one_plan_is_found() {
    let plans = json!({"enum": ["free", "solo", "team", "school", "trial"]});
    let account = object(json!({"plan": plans, "seats": count()}));
    let divides = json!({"reads": [{"source": "accounts"}], "when": [dividing("read", "/seats")]});
    let puppet = billing(
        account,
        json!({"read": "/plan", "is": "team", "then": divides}),
    );
    fails_with_every_seed(&puppet, "trap:bill", "seats = 0").await;
}

#[tokio::test]
async fn a_division_by_what_an_earlier_step_stored_is_found() {
    let puppet = shop()
        .with(json!({"events": {"place": null}}))
        .event_schema("place", object(json!({"seats": count()})))
        .on("place", placing(json!({"echo": true})))
        .on("effect:send:succeeded", json!({}));
    let puppet = with_event(
        puppet,
        "bill",
        json!({"when": [dividing("data", "/event/data/seats")]}),
    );
    fails_with_every_seed(&puppet, "trap:bill", "seats = 0").await;
}

#[tokio::test]
async fn a_division_by_a_providers_answer_is_found() {
    let script = json!({"when": [dividing("event", "/response/seats")], "state": "done"});
    let puppet = shop()
        .with(json!({"effects": {"send": {"output": object(json!({"seats": count()}))}}}))
        .on("effect:send:succeeded", script);
    fails_with_every_seed(&puppet, "trap:effect:send:succeeded", "seats = 0").await;
}

/// No boundary value is 2, so only a lucky walk finds this one.
#[tokio::test]
async fn a_passing_scenario_takes_no_finding_away() {
    let case = json!({"read": "/seats", "is": 2, "then": {"panic": "two seats"}});
    let wasm = billing(object(json!({"seats": count()})), case).wasm();
    let scenario = |seats: u64| {
        let account = format!(r#"{{ source = "accounts", record.seats = {seats} }}"#);
        let steps = format!(r#"[{account}, {{ send = "place" }}, {{ send = "bill" }}]"#);
        format!("[[scenario]]\nname = \"{seats} seats\"\nsteps = {steps}\n")
    };
    let mut found_without_scenarios = 0;
    for seed in SEEDS {
        let mut file = "allow = []\n".to_owned();
        let mut before = BTreeSet::new();
        for more in [String::new(), scenario(5), scenario(7)] {
            file = file.replacen('\n', &format!("\n{more}"), 1);
            let check = check(&wasm)
                .effort(400)
                .seed(seed)
                .scenarios("s.toml", &file);
            let report = check.run().await.unwrap();
            let now = BTreeSet::from_iter(titles(&report, Severity::Failure));
            assert!(now.is_superset(&before), "seed {seed}: {report}");
            assert!(now.iter().all(|title| title == "trap:bill"), "{report}");
            found_without_scenarios += usize::from(more.is_empty() && !now.is_empty());
            before = now;
        }
    }
    assert!(found_without_scenarios > 0);
}
