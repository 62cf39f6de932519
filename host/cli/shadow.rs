//! `stateward shadow`: what a workflow's shadow has found, and promoting or ending it.

use clap::Args;
use serde_json::json;
use stateward::{DecisionView, DifferenceView, ShadowView};
use stateward_rules::{Json, name::quote};

use crate::{
    client::{Answer, Client},
    deploy::Activation,
    failure::Result,
    output::{Output, Report},
    text::{compact, count, join, when},
};

/// How many differences are shown without `--all`.
const LATEST: usize = 5;

#[derive(Args)]
#[command(
    mut_arg("dry_run", |flag| flag.requires("promote")),
    mut_arg("shorten_retention", |flag| flag.requires("promote")),
    mut_arg("force", |flag| flag.requires("promote"))
)]
pub struct Shadow {
    /// The workflow; `deploy --shadow` gives it a shadow
    workflow: String,
    /// Show all the differences that are kept, not the latest 5
    #[arg(long, conflicts_with_all = ["promote", "end", "dry_run", "shorten_retention", "force"])]
    all: bool,
    /// Activate the shadow's version
    #[arg(long)]
    promote: bool,
    /// End the shadow
    #[arg(long, conflicts_with_all = ["promote", "dry_run", "shorten_retention", "force"])]
    end: bool,
    #[command(flatten)]
    activation: Activation,
}

impl Shadow {
    pub async fn run(self, client: &Client) -> Result<Report> {
        let route = client.workflow(&self.workflow)?.at("shadow");
        if self.promote {
            let route = self.activation.add_to(route.at("promote"));
            return self
                .activation
                .report(client.post(&route, &json!({})).await);
        }
        if self.end {
            client.delete(&self.activation.add_to(route)).await?;
            return Ok(Report {
                json: Json::of(&json!({"shadow": null})),
                output: Output::of(format!(
                    "The shadow of {} has ended.",
                    quote(&self.workflow)
                )),
            });
        }
        let Answer::<ShadowView> { json, view } = client.get(&route).await?;
        let mut output = summary(&view);
        let shown = if self.all { usize::MAX } else { LATEST };
        for difference in view.differences.iter().take(shown) {
            describe(output.gap(), difference);
        }
        if view.differences.len() > shown {
            let older = count((view.differences.len() - shown) as u64, "older difference");
            output.gap().line(format!("--all adds {older}."));
        }
        Ok(Report { json, output })
    }
}

fn summary(shadow: &ShadowView) -> Output {
    let version = format!("version {}, since {}", shadow.version, when(shadow.since));
    let share = (shadow.share < 1.0).then(|| shadow.share.to_string());
    let aspects = shadow.differing_in.iter().filter(|(_, steps)| **steps > 0);
    let events = |number| (number > 0).then(|| count(number, "event"));
    let mut output = Output::new();
    output.fields([
        ("shadow", version),
        ("share", share.unwrap_or_default()),
        ("steps", shadow.steps.to_string()),
        ("differing", shadow.differing.to_string()),
        (
            "in",
            join(aspects.map(|(what, steps)| format!("{what} {steps}"))),
        ),
        ("skipped", events(shadow.skipped).unwrap_or_default()),
        ("undecided", events(shadow.undecided).unwrap_or_default()),
    ]);
    let rows = shadow.effects.iter().map(|(kind, declared)| {
        let more = i128::from(declared.shadow) - i128::from(declared.live);
        [
            kind.clone(),
            declared.live.to_string(),
            declared.shadow.to_string(),
            if more == 0 {
                String::new()
            } else {
                format!("{more:+}")
            },
        ]
    });
    output.table(["EFFECT", "LIVE", "SHADOW", "CHANGE"], rows);
    output
}

fn describe(output: &mut Output, difference: &DifferenceView) {
    let key = difference.key.as_deref().unwrap_or("(values withheld)");
    output.line(format!(
        "{}  {key}  {}",
        when(difference.at),
        difference.event_type
    ));
    let outcome = |decision: &DecisionView| match &decision.detail {
        Some(detail) => format!("{} ({detail})", decision.outcome),
        None => decision.outcome.clone(),
    };
    let DifferenceView { live, shadow, .. } = difference;
    if live.outcome != shadow.outcome {
        output.line(format!("  {} -> {}", outcome(live), outcome(shadow)));
        output.printed(&shadow.log);
    }
    let value = |json: &Option<Json>| json.as_ref().map_or("nothing".to_owned(), compact);
    for change in &difference.changes {
        let (live, shadow) = (value(&change.live), value(&change.shadow));
        output.line(format!("  {}: {live} -> {shadow}", change.path));
    }
}
