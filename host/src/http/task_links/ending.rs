//! How a task ended. That is all that its links show from then on: no question, no payload and no
//! facts, and so none of the sentences that may quote them.

use maud::{Markup, html};
use stateward_rules::{TaskId, name::inert};

use super::{
    parts::{Tone, message, names, sentence},
    visit::Visit,
};
use crate::{RetryView, TaskView};

pub fn render(visit: &Visit, task: &TaskView) -> Markup {
    if task.status == "withdrawn" {
        let why = match task.effect_status {
            Some("stale") => "The facts changed or its time ran out, so nothing was sent.",
            _ => "Nobody needs to do it any more.",
        };
        let content = html! { p { (why) } (replacement(visit, task)) };
        return message(Tone::Plain, "This task was withdrawn", content);
    }
    if let Some(denial) = &task.denial {
        let content = html! { p { (inert(&denial.by)) " denied it, so it is not sent." } };
        return message(Tone::Plain, "Denied", content);
    }
    if task.approvals.is_empty() {
        let resolution = task.resolution.as_deref().unwrap_or("it is completed");
        let content = html! { p { (sentence(resolution)) } (replacement(visit, task)) };
        return match task.replaced_by.is_some() && resolution.starts_with("retried") {
            true => message(Tone::Bad, "It failed again", content),
            false => message(Tone::Good, "This task has ended", content),
        };
    }
    let (tone, outcome, may_change) = match task.effect_status {
        Some("succeeded") => (Tone::Good, "It has been sent.", false),
        Some("stale" | "cancelled") => (Tone::Warn, "It was called off, and not sent.", false),
        Some("failed") => (Tone::Bad, "It has failed.", false),
        Some("unknown" | "needs_human") => (Tone::Warn, "Its outcome is not known yet.", true),
        Some(_) => (
            Tone::Good,
            "It is sent next, if the facts still hold.",
            true,
        ),
        None => (Tone::Good, "", false),
    };
    let approvers = task.approvals.iter().map(|approval| &approval.by);
    let content = html! {
        p { "Approved by " (names(approvers, "and")) "." }
        p { (outcome) }
        (replacement(visit, task))
        @if may_change { a.button href={ (visit.token) "?done" } { "Check again" } }
    };
    message(tone, "Approved", content)
}

/// For the request that found the change.
pub fn facts_changed() -> Markup {
    let content = html! {
        p { "They are no longer what the workflow saw. Your approval was refused, and nothing was sent." }
    };
    message(Tone::Bad, "The facts have changed", content)
}

/// For the request that retried.
pub fn retried(visit: &Visit, task: &TaskView, retried: &RetryView) -> Markup {
    let (tone, title) = match retried.outcome {
        "worked" => (Tone::Good, "The retry worked"),
        "failed" => (Tone::Bad, "It failed again"),
        _ => (Tone::Accent, "The host is trying again"),
    };
    message(
        tone,
        title,
        html! { p { (sentence(&retried.detail)) } (replacement(visit, task)) },
    )
}

/// A link opens one task only, so the next one has the console's address.
fn replacement(visit: &Visit, task: &TaskView) -> Markup {
    let Some(next) = &task.replaced_by else {
        return html! {};
    };
    let url = (visit.tenant.engine).console_url(&visit.claims.tenant, &TaskId(next.clone()));
    html! {
        p { "A new task has taken its place. If it waits for you, its link is in a newer mail." }
        @if let Some(url) = url { a.button href=(url) { "Open the new task in the console" } }
    }
}
