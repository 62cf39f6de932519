//! The order of the suite's parts, and how their results become one report.

use std::rc::Rc;

use stateward_base::{Error, Result, joined};
use stateward_rules::name::list;
use tokio_util::sync::CancellationToken;

use crate::{
    Check, Finding, Report, Severity,
    explore::Explorer,
    guest::{Harness, SandboxedGuest},
    hazard, lint,
    play::Versions,
    report::{Code, EdgeCoverage, Explored},
    scenario::{self, File, Samples, ScenarioOutcome},
    schedules, upgrade,
};

impl Check {
    /// Runs the suite on a thread of Tokio's. Whatever is wrong with the component or a scenario is
    /// in the report: an error means that the suite itself could not run.
    pub async fn run(self) -> Result<Report> {
        let abandoned = CancellationToken::new();
        let _unless_awaited = abandoned.clone().drop_guard();
        joined(tokio::task::spawn_blocking(move || run(self, abandoned))).await?
    }
}

fn run(check: Check, abandoned: CancellationToken) -> Result<Report> {
    let Check {
        wasm,
        old,
        scenarios,
        schedules,
        limits,
        seed,
        effort,
        strict,
        cache,
        progress,
    } = check;
    let mut report = Report::new(seed, effort);
    let harness = Rc::new(Harness::new(cache, seed, abandoned)?);

    progress("Compiling the component");
    let loaded =
        SandboxedGuest::load(&harness, wasm)?.map_err(|findings| report.findings.extend(findings));
    let Ok(new) = loaded else {
        return Ok(report.concluded(strict, &[]));
    };
    let old = old
        .map(|old| SandboxedGuest::load(&harness, old))
        .transpose()?
        .and_then(|old| {
            old.map_err(|findings| {
                report
                    .findings
                    .extend(findings.into_iter().map(upgrade::unusable))
            })
            .ok()
        });
    let versions = Rc::new(Versions { new, old });

    progress("Running the scenarios");
    let mut files = Vec::new();
    for (name, text) in &scenarios {
        match scenario::read(name, text, &versions) {
            Ok(file) => files.push(file),
            Err(mistake) => report.findings.push(*mistake),
        }
    }
    let mut samples = Samples::default();
    let mut sound = Vec::new();
    for File {
        name,
        scenarios,
        samples: given,
        ..
    } in &files
    {
        samples.extend(given);
        for scenario in scenarios {
            let outcome = scenario::run(name, scenario, &versions);
            report.scenarios.push(outcome.result(name, scenario));
            match outcome {
                // One that blocks on purpose uses what the guest cannot take, which makes a poor
                // sample.
                ScenarioOutcome::Passed { blocked: false } => sound.push(scenario),
                ScenarioOutcome::Failed(finding) => report.findings.push(*finding),
                ScenarioOutcome::Passed { .. } | ScenarioOutcome::Skipped => {}
            }
        }
    }
    sound
        .iter()
        .for_each(|scenario| samples.learn(scenario, &versions.new.definition));

    progress("Exploring");
    let mut explorer = Explorer::new(&versions, &versions.new, &samples, seed);
    sound
        .iter()
        .filter(|scenario| !scenario.upgrades())
        .for_each(|scenario| explorer.follow(scenario));
    explorer.walk(effort / 2);
    progress("Replaying the hazards");
    report.hazards = hazard::replay(&mut explorer, effort / 4);
    progress("Exploring further");
    explorer.walk(effort / 4);

    if let Some(old) = &versions.old {
        progress("Upgrading instances of the old version");
        let (findings, instances) = upgrade::check(&explorer, old, &sound, effort);
        report.findings.extend(findings);
        report.upgraded = Some(instances);
    }
    progress("Shortening what was found");
    let definition = &versions.new.definition;
    let reached = |position| explorer.reached.contains(&position);
    report.edges = definition
        .edges
        .iter()
        .enumerate()
        .map(|(at, edge)| EdgeCoverage::of(edge, reached(at)))
        .collect();
    if !explorer.undrawable.is_empty() {
        let detail = format!(
            "nothing could be generated that meets the schema of {}; give a sample",
            list(&explorer.undrawable)
        );
        report
            .findings
            .push(Finding::new(Severity::Note, Code::Unexplored, "", detail));
    }
    report.explored = Some(Explored {
        situations: explorer.situations.len(),
        most_fuel: versions.new.most_fuel(),
    });
    // A guest that chokes on invented records does so at every turn, and one example says it.
    let mut has_example = false;
    let is_example =
        |finding: &Finding| finding.severity == Severity::Note && finding.steps.is_some();
    let found = explorer.found.into_values().map(|found| found.shortened());
    report
        .findings
        .extend(found.filter(|it| !is_example(it) || !std::mem::replace(&mut has_example, true)));
    report.findings.extend(lint::check(&versions.new, &samples));
    for (name, settings) in &schedules {
        report
            .findings
            .extend(schedules::check(name, settings, definition));
    }
    report
        .findings
        .extend(crate::limits::check(definition, &limits));

    if let Some(error) = harness.sandbox_error() {
        return Err(Error::internal(format!("the sandbox failed: {error}")));
    }
    Ok(report.concluded(
        strict,
        &Vec::from_iter(files.into_iter().flat_map(|file| file.allow)),
    ))
}
