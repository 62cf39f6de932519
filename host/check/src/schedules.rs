//! Holds the schedules that would send to a workflow against its definition.

use stateward_rules::{Definition, Json, Time, json, name::quote, schedule::Settings};

use crate::{Finding, Severity, report::Code};

pub fn check(name: &str, settings: &Json, definition: &Definition) -> Vec<Finding> {
    // No clock is read, so that a report depends on its seed alone.
    let now = Time::default();
    let warnings = json::read::<Settings>(settings).and_then(|settings| {
        settings.check(now)?;
        settings.check_against(definition, now)?;
        Ok(settings.warnings(Some(definition), now))
    });
    let finding = |severity, problem| {
        let detail = format!("in the schedule {}, {problem}", quote(name));
        Finding::new(severity, Code::Schedule, name, detail)
    };
    match warnings {
        Ok(warnings) => Vec::from_iter(warnings.into_iter().map(|it| finding(Severity::Note, it))),
        Err(problem) => vec![finding(Severity::Failure, problem)],
    }
}
