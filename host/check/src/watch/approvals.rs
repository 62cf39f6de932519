//! Approval rules and summaries that look for something which a declared effect does not have.

use stateward_rules::{Effect, Summary, name::quote};

use super::Observation;
use crate::{Severity, play::Play, report::Code, threshold::Threshold};

pub fn observations(play: &Play) -> Vec<Observation> {
    let mut seen = Vec::new();
    for (effect, _) in play.new_effects() {
        seen.extend(missing_amounts(play, effect));
        seen.extend(summary_gaps(play, effect).unwrap_or_default());
    }
    seen
}

fn missing_amounts(play: &Play, effect: &Effect) -> impl Iterator<Item = Observation> {
    let amounts = Threshold::of(play, effect).into_iter();
    amounts.filter_map(|(Threshold { kind, pointer, .. }, amount)| {
        let detail = format!(
            "in a payload of {}, the amount at {} is {}, so the rule whose `above` points there \
             always asks for approval",
            quote(&kind),
            quote(&pointer),
            amount.err()?
        );
        Some(Observation::new(severity(play), Code::NoAmount, &kind, detail).variant(&pointer))
    })
}

fn summary_gaps(play: &Play, effect: &Effect) -> Option<Vec<Observation>> {
    let kind = &effect.identity.kind;
    let template = play.definition().effects.get(kind)?.summary.as_ref()?;
    let summary = Summary::parse(template).ok()?;
    let payload = play.world.payload(&effect.id)?.tree();
    let facts = |source: &str, key: &str| play.world.facts().fetch(source, key).ok();
    let gaps = summary.gaps(&payload, &effect.evidence, &facts).into_iter();
    let observations = gaps.map(|(pointer, shown)| {
        let detail = format!(
            "the summary of {} finds nothing that fits at {}, so its approvers read {}",
            quote(kind),
            quote(pointer),
            quote(&shown)
        );
        Observation::new(severity(play), Code::SummaryGap, kind, detail).variant(pointer)
    });
    Some(observations.collect())
}

fn severity(play: &Play) -> Severity {
    if play.has_invented() {
        Severity::Note
    } else {
        Severity::Warning
    }
}
