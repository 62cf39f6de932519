//! The conformance suite, on guests that are broken on purpose and on the examples. No host or
//! database runs.

mod approvals;
mod bad_input;
mod boundaries;
mod children;
mod command;
mod declines;
mod examples;
mod export;
mod faults;
mod given;
mod groups;
mod hazards;
mod limits;
mod order;
mod runs;
mod scenarios;
mod upgrades;

use std::path::PathBuf;

use stateward::conformance::{Check, Finding, Report, Severity};

use crate::harness::*;

/// Kept between runs, so that each puppet is compiled once.
fn cache() -> PathBuf {
    PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("conformance")
}

/// A short check, which is enough for a puppet.
fn check(wasm: &[u8]) -> Check {
    Check::new(wasm).effort(800).cache(cache())
}

async fn report(puppet: &Puppet) -> Report {
    check(&puppet.wasm()).run().await.unwrap()
}

/// The words of the failure of a scenario with these steps, if it fails.
async fn scenario_fails(wasm: &[u8], settings: &str, steps: &[&str]) -> Option<String> {
    let steps = steps.join(",\n");
    let file = format!("[[scenario]]\nname = \"test\"\n{settings}\nsteps = [\n{steps}\n]");
    let report = check(wasm)
        .effort(0)
        .scenarios("s.toml", file)
        .run()
        .await
        .unwrap();
    let failure = report.findings().iter().find(|it| it.file.is_some())?;
    assert_eq!(failure.code, "scenario", "{report}");
    Some(failure.detail.clone())
}

/// Each finding that is this grave, as `CODE:SUBJECT`.
fn titles(report: &Report, severity: Severity) -> Vec<String> {
    let findings = report
        .findings()
        .iter()
        .filter(|finding| finding.severity == severity);
    findings
        .map(|finding| format!("{}:{}", finding.code, finding.subject))
        .collect()
}

/// The one failure, which must be this one.
#[track_caller]
fn failure<'a>(report: &'a Report, title: &str) -> &'a Finding {
    assert_eq!(titles(report, Severity::Failure), [title], "{report}");
    assert!(!report.passed());
    &report.findings()[0]
}

/// The steps of a finding's sequence.
fn steps(finding: &Finding) -> Vec<&str> {
    let lines = finding.steps.iter().flat_map(|steps| steps.lines());
    lines
        .filter_map(|line| line.strip_prefix("  ")?.strip_suffix(','))
        .collect()
}

/// An order that is placed and then mailed about, with nothing wrong: each test breaks one thing.
fn shop() -> Puppet {
    let event = json!({"schema": {"const": {}}});
    let mail = json!({"reads": [{"source": "orders"}], "effects": [mail()]});
    Puppet::new(json!({
        "format": 1,
        "initial": "new",
        "states": {"new": {}, "placed": {}, "done": {"final": true}, "cancelled": {"final": true}},
        "events": {"place": event, "cancel": event},
        "sources": ["orders"],
        "records": {
            "orders": {
                "type": "object",
                "required": ["paid"],
                "properties": {"paid": {"type": "boolean"}},
            },
        },
        "effects": {"send": {"connector": "mail", "valid_in": ["placed"]}},
        "edges": [
            {"from": ["new"], "on": "place", "to": ["placed"], "effects": ["send"]},
            {"from": ["placed"], "on": "cancel", "to": ["cancelled"]},
            {"from": ["placed"], "on": "effect:send:succeeded", "to": ["done"]},
            {"from": ["placed"], "on": "effect:send:failed", "to": ["cancelled"]},
            {
                "from": ["placed"],
                "on": "effect:send:stale",
                "to": ["cancelled"],
                "effects": ["send"],
            },
        ],
    }))
    .on("place", merged(mail.clone(), json!({"state": "placed"})))
    .on("cancel", json!({"state": "cancelled"}))
    .on("effect:send:succeeded", json!({"state": "done"}))
    .on("effect:send:failed", json!({"state": "cancelled"}))
    .on("effect:send:stale", mail)
}

fn mail() -> Value {
    json!({"kind": "send", "label": "thanks", "payload": {"text": "Thank you"}})
}

/// The shop's script for `place`, with `patch` merged in.
fn placing(patch: Value) -> Value {
    merged(
        json!({"reads": [{"source": "orders"}], "state": "placed", "effects": [mail()]}),
        patch,
    )
}

/// Gives `puppet` an event with empty data, which stays in `placed` and follows `script`.
fn with_event(puppet: Puppet, event: &str, script: Value) -> Puppet {
    let puppet = puppet.with(json!({"events": {event: {"schema": {"const": {}}}}}));
    puppet
        .edge(json!({"from": ["placed"], "on": event, "effects": ["send"]}))
        .on(event, script)
}
