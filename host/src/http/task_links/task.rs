//! An unfinished task: what it asks, what would be sent, and the facts as they are now.

use maud::{Markup, html};
use stateward_rules::name::inert;

use super::{
    decision::{Decision, has_approved},
    form::Form,
    parts::{Tone, badge, callout, capital, card, code, fields, moment, names, sentence, verbatim},
    visit::Visit,
};
use crate::{FactView, TaskView, Time};

/// A longer question has a card of its own.
const LONGEST_TITLE: usize = 160;

/// `notice` says what became of the form that was `entered`.
pub fn render(visit: &Visit, task: &TaskView, notice: Option<Markup>, entered: &Form) -> Markup {
    let is_exception = task.task_type == "exception";
    let is_title = !is_exception && task.question.chars().count() <= LONGEST_TITLE;
    let facts = task.facts.as_deref().unwrap_or_default();
    let decision = Decision {
        visit,
        task,
        entered,
    };
    html! {
        div.heading {
            div.cluster {
                (badge(Tone::Accent, &capital(task.task_type)))
                @if task.overdue { (badge(Tone::Warn, "Overdue")) }
            }
            h1 { @if is_title { (verbatim(&task.question)) } @else { (title(task)) } }
            p.lead { (inert(&place(visit, task))) }
        }
        @if let Some(notice) = notice { (notice) }
        (standing(visit, task, facts))
        @if let Some(note) = &task.note { (callout(Tone::Plain, "This task has changed", sentence(note))) }
        @if is_exception {
            (card("What happened", "", html! { p.padded { (sentence(&task.question)) } }))
        } @else if !is_title {
            (card("The question", "", html! { p.padded { (verbatim(&task.question)) } }))
        }
        @if !task.log.is_empty() {
            (card("What the workflow printed", "", html! { div.padded { pre { (verbatim(&task.log)) } } }))
        }
        (payload(task))
        @if !facts.is_empty() {
            (card("The facts", "as they are now", html! { @for each in facts { (fact(each)) } }))
        }
        @if task.task_type == "approval" {
            (approvals(task, visit.now))
        } @else {
            (details(task, visit.now))
        }
        (decision.render())
        footer.aside {
            "This link acts as " strong { (inert(visit.subject())) } ", so do not pass it on. "
            "It works until " (moment(visit.claims.expires_at, visit.now)) "."
        }
    }
}

fn title(task: &TaskView) -> &'static str {
    match task.task_type {
        "approval" => "An effect needs approval",
        "handoff" => "A question for you",
        _ if task.actions.contains(&"resolve") => "Was this effect applied?",
        _ if task.event.is_some() => "An event was not applied",
        _ => "Something needs attention",
    }
}

fn place(visit: &Visit, task: &TaskView) -> String {
    let parts = [
        &visit.claims.tenant,
        task.resource.as_ref().unwrap_or(&task.workflow),
        &task.key,
    ];
    let parts = parts.map(String::as_str).into_iter();
    Vec::from_iter(parts.filter(|part| !part.is_empty())).join(" · ")
}

/// What a person must know before all else.
fn standing(visit: &Visit, task: &TaskView, facts: &[FactView]) -> Markup {
    let is_approval = task.task_type == "approval";
    let changed = html! {
        "The workflow saw other values or another version of the records that are marked. "
        @if is_approval {
            "This cannot be approved, and nothing is sent."
        } @else {
            "Check that the task still makes sense."
        }
    };
    let unread = html! {
        "A source does not answer."
        @if is_approval { " This cannot be approved until it does." }
    };
    let waiting = html! { "It is sent once the others have approved too." };
    html! {
        @if facts.iter().any(|fact| fact.changed == Some(true)) {
            (callout(Tone::Bad, "The facts have changed", changed))
        } @else if has_approved(visit, task) {
            (callout(Tone::Good, "You have approved this", waiting))
        } @else if facts.iter().any(|fact| fact.error.is_some()) {
            (callout(Tone::Warn, "Some facts cannot be read", unread))
        }
    }
}

/// A handoff's payload only repeats its question.
fn payload(task: &TaskView) -> Markup {
    let title = match task.task_type {
        "approval" => "What would be sent",
        _ => "The effect's payload",
    };
    let Some(payload) = (task.payload.as_ref()).filter(|_| task.task_type != "handoff") else {
        return html! {};
    };
    let content = html! {
        div.padded.stack.tight {
            dl.fields {
                @for (name, value) in [("Connector", &task.connector), ("Kind", &task.kind)] {
                    @if let Some(value) = value {
                        div { dt { (name) } dd { span.chip { (inert(value)) } } }
                    }
                }
            }
            (code(payload))
        }
    };
    card(title, "", content)
}

fn fact(fact: &FactView) -> Markup {
    let (tone, verdict) = match fact.changed {
        None => (Tone::Warn, "Cannot be read"),
        Some(true) => (Tone::Bad, "Changed"),
        Some(false) => (Tone::Good, "Unchanged"),
    };
    html! {
        div.padded.stack.tight {
            div.spread { h3 { (inert(&fact.source)) "/" (inert(&fact.key)) } (badge(tone, verdict)) }
            @match (&fact.error, &fact.value) {
                (Some(error), _) => { p { (sentence(error)) } }
                (None, Some(value)) => { (fields(value, !fact.fields.is_empty())) }
                (None, None) => { p.muted { "There is no such record." } }
            }
        }
    }
}

fn approvals(task: &TaskView, now: Time) -> Markup {
    let content = html! {
        div.padded.stack.tight {
            @for approval in &task.approvals {
                div.spread {
                    span { strong { (inert(&approval.by)) } " has approved" }
                    span.aside { (moment(approval.at, now)) }
                }
            }
            @if task.approvals.is_empty() { p { "Nobody has approved yet." } }
            @if let Some(eligible) = task.eligible.as_ref().filter(|it| !it.is_empty()) {
                @let joint = if eligible.len() <= task.needs as usize { "and" } else { "or" };
                p.muted { "It waits for " (names(eligible, joint)) "." }
            }
        }
    };
    card("Approvals", &format!("needs {} more", task.needs), content)
}

fn details(task: &TaskView, now: Time) -> Markup {
    let accept_by = task.accept_by.filter(|_| task.status != "accepted");
    let times = [
        ("Requested for", task.requested_at),
        ("Accept by", accept_by),
        ("Accepted for", task.at),
        ("Opened", Some(task.created_at)),
    ];
    let effect = (task.effect.as_ref()).filter(|_| task.task_type == "exception");
    let content = html! {
        dl.padded.properties {
            div { dt { "Assignee" } dd { (inert(task.owner.as_deref().unwrap_or("Nobody"))) } }
            @for (name, time) in times {
                @if let Some(time) = time { div { dt { (name) } dd { (moment(time, now)) } } }
            }
            @for (name, id) in [("Event", task.event.as_ref()), ("Effect", effect)] {
                @if let Some(id) = id { div { dt { (name) } dd.id { (inert(id)) } } }
            }
        }
    };
    card("Details", "", content)
}
