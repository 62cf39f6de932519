//! Jobs, for people.

use stateward::{BulkJobView, JobPreview};

use crate::{
    erased::outcome,
    output::Output,
    text::{join, when},
};

const BAR_WIDTH: u64 = 10;

pub fn handled(job: &BulkJobView) -> u64 {
    job.done + job.failed + job.skipped
}

fn progress(job: &BulkJobView) -> String {
    let share = (handled(job) * BAR_WIDTH).checked_div(job.total);
    let filled = share.unwrap_or(BAR_WIDTH).min(BAR_WIDTH) as usize;
    let bar = "#".repeat(filled) + &"-".repeat(BAR_WIDTH as usize - filled);
    format!("[{bar}] {}/{}", handled(job), job.total)
}

fn unless_zero(number: u64) -> String {
    match number {
        0 => String::new(),
        _ => number.to_string(),
    }
}

pub fn list(jobs: Vec<BulkJobView>) -> Output {
    let rows = jobs.into_iter().map(|job| {
        [
            job.id.clone(),
            job.status.to_owned(),
            progress(&job),
            unless_zero(job.failed),
            job.description,
        ]
    });
    let mut output = Output::new();
    output
        .table(["ID", "STATUS", "PROGRESS", "FAILED", "JOB"], rows)
        .or_else("There are no jobs.");
    output
}

pub fn job(job: BulkJobView) -> Output {
    let progress = progress(&job);
    let reasons = job.reasons.iter();
    let reasons = join(reasons.map(|it| format!("{} {}", it.count, it.reason)));
    let because = job.stopped.map(|stop| stop.detail).or(job.waiting);
    let mut output = Output::new();
    output.fields([
        ("id", job.id),
        ("job", job.description),
        ("status", job.status.to_owned()),
        ("because", because.unwrap_or_default()),
        ("progress", progress),
        ("done", job.done.to_string()),
        ("failed", reasons),
        ("skipped", unless_zero(job.skipped)),
        ("started", format!("{} by {}", when(job.created_at), job.by)),
        ("ended", job.finished_at.map(when).unwrap_or_default()),
    ]);
    let failures = job.failures.into_iter().flatten().map(|failure| {
        [
            failure.workflow,
            failure.key.unwrap_or_default(),
            failure.target.unwrap_or_default(),
            failure.reason,
            failure.detail,
        ]
    });
    output.table(["WORKFLOW", "KEY", "ID", "REASON", "BECAUSE"], failures);
    if let Some(erased) = &job.erased {
        output.gap().block(outcome(erased).as_str());
    }
    output
}

pub fn preview(preview: &JobPreview) -> Output {
    let mut output = Output::of(match preview.sample.len() as u64 {
        shown if shown < preview.total => {
            format!("The job selects {}. The first {shown}:", preview.total)
        }
        _ => format!("The job selects {}.", preview.total),
    });
    let rows = preview.sample.iter().cloned().map(|selected| {
        [
            selected.workflow,
            selected.key,
            selected.state,
            selected.status,
            selected.target.unwrap_or_default(),
        ]
    });
    output.table(["WORKFLOW", "KEY", "STATE", "STATUS", "ID"], rows);
    output
}
