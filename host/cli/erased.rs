//! The report of a person's erasure, for people.

use stateward::ErasureReport;

use crate::{output::Output, text::join};

/// What erasing a person has done, and what it has left.
pub fn outcome(erased: &ErasureReport) -> Output {
    let mut output = Output::of(format!(
        "Erased instances: {}. Contacts: {}. Deliveries: {}. Other records redacted: {}.",
        erased.instances, erased.contacts, erased.deliveries, erased.redacted
    ));
    if erased.people > 0 {
        output.line(format!("People removed: {}.", erased.people));
    }
    let held = erased.held_back.iter();
    let held = held.map(|it| [it.workflow.clone(), it.effect.clone()]);
    output.table(["HELD BACK IN", "BY THE EFFECT"], held);
    let remaining = erased.remaining.iter().map(|it| {
        let workflow = it.workflow.clone().unwrap_or_default();
        [
            it.what.clone(),
            workflow,
            it.count.to_string(),
            join(&it.examples),
        ]
    });
    output.table(
        ["STILL MENTIONED IN", "WORKFLOW", "COUNT", "SUCH AS"],
        remaining,
    );
    output
}
