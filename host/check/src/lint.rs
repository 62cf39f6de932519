//! Risky choices that show without running a step, and what the suite was not told.

use std::collections::BTreeSet;

use stateward_rules::{CHILD, Limits, is_host_event, name::quote};

use crate::{
    Finding,
    Severity::{Note, Warning},
    guest::SandboxedGuest,
    report::Code,
    scenario::Samples,
};

pub fn check(version: &SandboxedGuest, samples: &Samples) -> Vec<Finding> {
    let definition = &version.definition;
    let mut findings = Vec::new();
    let events = BTreeSet::from_iter(definition.edges.iter().map(|edge| &edge.on));
    for event in events.into_iter().filter(|event| !is_host_event(event)) {
        if definition
            .events
            .get(event)
            .is_none_or(|event| event.schema.is_none())
        {
            let detail = format!(
                "the event {} has no schema, so the host lets any data through",
                quote(event)
            );
            findings.push(Finding::new(Warning, Code::NoSchema, event, detail));
        }
    }
    for kind in definition.effects.keys() {
        if !definition
            .edges
            .iter()
            .any(|edge| edge.effects.contains(kind))
        {
            let detail = format!("no edge may declare the effect {}", quote(kind));
            findings.push(Finding::new(Warning, Code::Unused, kind, detail));
        }
    }
    for source in &definition.sources {
        if !definition.records.contains_key(source) && !samples.records.contains_key(source) {
            let detail = format!(
                "{} has no schema in `records` and no sample, so its records were invented, and \
                 faults on them do not count",
                quote(source)
            );
            findings.push(Finding::new(Note, Code::Unexplored, source, detail));
        }
    }
    for (name, kind) in &definition.effects {
        if kind.connector == CHILD && kind.output.is_none() && !samples.answers.contains_key(name) {
            let detail = format!(
                "no scenario or sample says how a child of {} ends, so its results were invented, \
                 and faults on them do not count",
                quote(name)
            );
            findings.push(Finding::new(Note, Code::Unexplored, name, detail));
        }
    }
    let used = version.most_fuel();
    let limit = Limits::default().fuel;
    if used > limit / 4 {
        let detail =
            format!("one call used {used} fuel, of {limit}; a larger event or record may not fit");
        findings.push(Finding::new(Warning, Code::NearLimit, "fuel", detail));
    }
    findings
}
