//! The order of the suite's parts, and how their results become one report.

use std::rc::Rc;

use stateward_base::{Error, Result, joined};
use stateward_rules::name::list;
use tokio_util::sync::CancellationToken;

use crate::{
    Check, Finding, Report, Severity,
    guest::{Harness, SandboxedGuest},
    hazard, lint,
    play::Versions,
    report::{Code, EdgeCoverage, Explored},
    scenario::{self, File, Samples, ScenarioOutcome},
    schedules,
    survey::{Plan, Survey},
    upgrade,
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
    let mut lessons = Vec::new();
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
                ScenarioOutcome::Passed(lesson) => lessons.extend(lesson),
                ScenarioOutcome::Failed(finding) => report.findings.push(*finding),
                ScenarioOutcome::Skipped => {}
            }
        }
    }

    let plan = Plan {
        versions: &versions,
        samples: &samples,
        scenarios: &lessons,
        seed,
        effort,
    };
    let mut survey = Survey::of(&plan, &*progress);
    let definition = &versions.new.definition;
    report.hazards = hazard::results(definition, &survey.hazards);
    progress("Shortening what was found");
    if let Some(old) = &versions.old {
        let upgrades = std::mem::take(&mut survey.upgrades);
        report.upgraded = Some(upgrades.carried_over());
        report
            .findings
            .extend(upgrades.findings(old, &versions.new, &survey.found));
    }
    let reached = |position| survey.reached.contains(&position);
    report.edges = definition
        .edges
        .iter()
        .enumerate()
        .map(|(at, edge)| EdgeCoverage::of(edge, reached(at)))
        .collect();
    let undrawable = survey.undrawable();
    if !undrawable.is_empty() {
        let detail = format!(
            "nothing could be generated that meets the schema of {}; give a sample",
            list(undrawable)
        );
        report
            .findings
            .push(Finding::new(Severity::Note, Code::Unexplored, "", detail));
    }
    report.findings.extend(survey.sides.findings());
    report.explored = Some(Explored {
        situations: survey.situations.len(),
        most_fuel: versions.new.most_fuel(),
    });
    // A guest that chokes on invented records does so at every turn, and one example says it.
    let mut has_example = false;
    let is_example =
        |finding: &Finding| finding.severity == Severity::Note && finding.steps.is_some();
    let found = survey.found.0.into_values().map(|found| found.shortened());
    report
        .findings
        .extend(found.filter(|it| !is_example(it) || !std::mem::replace(&mut has_example, true)));
    for lesson in &lessons {
        samples.learn(lesson, definition);
    }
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
