//! The forms by which a person acts on a task, and the actions that they stand for.
//!
//! What cannot be taken back is folded away, so that a double tap never reaches it. Approving is
//! the exception: it is what the page is for, and it is never where another button was.

use maud::{Markup, html};
use stateward_rules::name::inert;

use super::{answer::AnswerForm, form::Form, parts::sentence, visit::Visit};
use crate::{Error, Result, Span, Tagged, TaskAction, TaskView, Time};

/// The offsets from UTC that are in use and are no whole hour, in minutes.
const ODD_OFFSETS: [i64; 13] = [
    -570, -210, -150, 210, 270, 330, 345, 390, 525, 570, 630, 765, 825,
];

/// What `form` asks for.
pub fn action(form: &Form, task: &TaskView) -> Result<TaskAction> {
    let answer = || AnswerForm::of(task.answer_schema.as_ref()).read(form);
    Ok(match (form.text("action"), form.text("applied")) {
        ("approve", _) => TaskAction::Approve(form.text("intent").into()),
        ("recheck", _) => TaskAction::Recheck,
        ("deny", _) => match form.given("reason") {
            Some(reason) => TaskAction::DenyBecause(reason.into()),
            None => TaskAction::Deny,
        },
        ("assign", _) => TaskAction::Assign(form.text("owner").into()),
        ("accept", _) => TaskAction::Accept(form.time()?),
        ("decline", _) => TaskAction::Decline,
        ("complete", _) => TaskAction::Complete(answer()?),
        ("resolve", "true") => TaskAction::Resolve(true),
        ("resolve", "false") => TaskAction::Resolve(false),
        ("retry", _) => TaskAction::Retry,
        ("skip", _) => TaskAction::Skip,
        _ => return Err(Error::invalid("no action was chosen; use a button below")),
    })
}

pub fn has_approved(visit: &Visit, task: &TaskView) -> bool {
    (task.approvals.iter()).any(|approval| approval.by == visit.subject())
}

pub struct Decision<'a> {
    pub visit: &'a Visit,
    pub task: &'a TaskView,
    /// What was submitted and refused, so that nothing has to be typed again.
    pub entered: &'a Form,
}

impl Decision<'_> {
    pub fn render(&self) -> Markup {
        html! {
            section.card.decision {
                @if self.task.task_type == "approval" {
                    (self.approving())
                } @else {
                    p { (self.guidance()) }
                    (self.finishing())
                    (self.owning())
                }
            }
        }
    }

    fn approving(&self) -> Markup {
        let facts = || self.task.facts.iter().flatten();
        let facts_hold = facts().all(|fact| fact.changed == Some(false));
        let has_approved = has_approved(self.visit, self.task);
        let denial = html! {
            p { "It will not be sent, and a denial cannot be taken back." }
            div.field {
                label for="reason" { "Reason" }
                textarea #reason name="reason" rows="3" maxlength="1000" { (self.entered.text("reason")) }
                small { "Optional. The workflow is told." }
            }
            button.button.danger { "Deny" }
        };
        html! {
            @if facts().any(|fact| fact.changed == Some(true)) {
                p { "The workflow can look at the new facts, and ask again if this is still right." }
                (self.button("recheck", "Send it back to the workflow", true))
            } @else if has_approved {
                p { "You can still deny it, for as long as it waits for others." }
            } @else if let Some(why) = &self.task.cannot_approve {
                p { (sentence(why)) }
            } @else if facts_hold {
                p { "You approve exactly this payload, on these facts. If they change first, nothing is sent." }
                (self.button("approve", "Approve", true))
            } @else {
                a.button href=(self.visit.token) { "Read the facts again" }
            }
            @if has_approved || self.task.cannot_approve.is_none() {
                (self.folded("deny", "Deny…", denial))
            }
        }
    }

    fn guidance(&self) -> String {
        let task = self.task;
        let owner = task.owner.as_deref().map(inert);
        if task.task_type == "handoff" {
            return match (owner, self.visit.owns(task), task.status == "accepted") {
                (None, ..) => "Nobody has this yet. Assign it, and then accept it.".into(),
                (Some(owner), false, true) => format!("{owner} has accepted this."),
                (Some(owner), false, false) => format!("This is assigned to {owner}."),
                (_, true, true) => "You have accepted this. Complete it once it is done.".into(),
                (_, true, false) => "The workflow promises nothing until you accept.".into(),
            };
        }
        let advice = match () {
            () if self.fits("resolve") => {
                "The host cannot tell whether the provider did it. Look for the effect's id \
                 there, and say what you find."
            }
            () if self.fits("retry") => "Mend the cause, and then retry.",
            () if self.fits("complete") => {
                "This holds nothing up. Put it right outside, and then complete the task."
            }
            () => "Open this task in the console to deal with it.",
        };
        advice.into()
    }

    fn finishing(&self) -> Markup {
        let may_complete = self.task.task_type != "handoff" || self.visit.owns(self.task);
        let completion = html! {
            (AnswerForm::of(self.task.answer_schema.as_ref()).render(self.entered))
            button.button.primary { "Complete" }
        };
        let applied = html! {
            p { "The effect ends as succeeded, and is never sent again." }
            button.button.primary name="applied" value="true" { "Record as applied" }
        };
        let not_applied = html! {
            p { "The effect may be sent again. If it was applied after all, it would then happen twice." }
            button.button.danger name="applied" value="false" { "Record as not applied" }
        };
        let skipping = html! {
            p { (skip_consequence(self.task)) }
            button.button.danger { "Skip" }
        };
        html! {
            @if self.fits("retry") { (self.button("retry", "Retry", true)) }
            @if self.fits("resolve") {
                (self.fold("resolve", "It was applied…", false, applied))
                (self.fold("resolve", "It was not applied…", false, not_applied))
            }
            @if self.fits("complete") && may_complete {
                (self.folded("complete", "Complete…", completion))
            }
            @if self.fits("skip") { (self.folded("skip", "Skip…", skipping)) }
        }
    }

    fn owning(&self) -> Markup {
        let is_theirs = self.visit.owns(self.task);
        let is_handoff = self.task.task_type == "handoff";
        let taking = html! {
            input type="hidden" name="owner" value=(self.visit.subject());
            button.button.primary[is_handoff] { "Assign to me" }
        };
        let giving = html! {
            div.field {
                label for="owner" { "Assignee" }
                input #owner name="owner" value=(self.entered.text("owner")) required
                    autocapitalize="none" autocomplete="off";
                small { "A person, or a group as group:NAME." }
            }
            button.button.primary { "Assign" }
        };
        let declining = html! {
            p { "The task is open again, for somebody else to take." }
            button.button.danger { "Decline" }
        };
        html! {
            @if self.fits("accept") && is_theirs { (self.accepting(is_handoff)) }
            @if self.fits("assign") && !is_theirs { (self.form("assign", taking)) }
            @if self.fits("decline") && is_theirs { (self.folded("decline", "Decline…", declining)) }
            @if self.fits("assign") { (self.folded("assign", "Assign to somebody else…", giving)) }
        }
    }

    fn accepting(&self, is_handoff: bool) -> Markup {
        let now = self.visit.now;
        let chosen = self.entered.given("offset").unwrap_or("+00:00");
        let timing = html! {
            div.field {
                label for="at" { "Time" }
                input #at name="at" type="datetime-local" value=(self.entered.text("at")) required;
            }
            div.field {
                label for="offset" { "Time zone" }
                select #offset name="offset" {
                    @for (offset, clock) in offsets(now) {
                        option value=(offset) selected[offset == chosen] {
                            "UTC" (offset) " (now " (clock) ")"
                        }
                    }
                }
            }
            button.button.primary { "Accept for this time" }
        };
        html! {
            @match self.task.requested_at {
                Some(past) if past < now => {}
                Some(_) => { (self.button("accept", "Accept as requested", true)) }
                None => { (self.button("accept", "Accept", is_handoff)) }
            }
            @if is_handoff { (self.folded("accept", "Choose a time…", timing)) }
        }
    }

    fn fits(&self, action: &str) -> bool {
        self.task.actions.contains(&action)
    }

    fn button(&self, action: &str, label: &str, is_primary: bool) -> Markup {
        self.form(
            action,
            html! { button.button.primary[is_primary] { (label) } },
        )
    }

    /// Unfolded only if it was just submitted, and refused.
    fn folded(&self, action: &str, label: &str, content: Markup) -> Markup {
        let is_open = self.entered.text("action") == action;
        self.fold(action, label, is_open, content)
    }

    fn fold(&self, action: &str, label: &str, is_open: bool, content: Markup) -> Markup {
        html! {
            details open[is_open] {
                summary.button { (label) }
                (self.form(action, content))
            }
        }
    }

    /// It carries what was shown: an approval's intent, or else the task's tag.
    fn form(&self, action: &str, content: Markup) -> Markup {
        html! {
            form.stack.tight method="post" action=(self.visit.token) {
                input type="hidden" name="action" value=(action);
                @match &self.task.intent {
                    Some(intent) => { input type="hidden" name="intent" value=(intent); }
                    None => { input type="hidden" name="seen" value=(self.task.etag()); }
                }
                @if let Some(key) = self.visit.form_key() {
                    input type="hidden" name="key" value=(key);
                }
                (content)
            }
        }
    }
}

fn skip_consequence(task: &TaskView) -> &'static str {
    let resource = task.resource.as_deref().unwrap_or_default();
    match resource.split_once('/') {
        Some(("hooks", _)) => "Every delivery that the hook keeps for this cause is discarded.",
        Some(("schedules", _)) => "The refused runs are listed as passed over.",
        _ if task.workflow.is_empty() => "Every message of this chain that waits is cancelled.",
        _ => {
            "The event is dropped for good, and what waits behind it goes ahead. If it was meant \
             to call an effect off, that effect will now be sent."
        }
    }
}

/// Each offset as `+01:00`, with what clocks show there, by which a person knows their own.
fn offsets(now: Time) -> impl Iterator<Item = (String, String)> {
    let mut minutes = Vec::from_iter((-12..=14).map(|hours| hours * 60).chain(ODD_OFFSETS));
    minutes.sort_unstable();
    let on_a_clock = |minutes: i64| format!("{:02}:{:02}", minutes / 60, minutes % 60);
    let now = (now.millis() / Span::minutes(1).millis()) as i64;
    minutes.into_iter().map(move |offset| {
        let sign = if offset < 0 { '-' } else { '+' };
        let clock = on_a_clock((now + offset).rem_euclid(24 * 60));
        (format!("{sign}{}", on_a_clock(offset.abs())), clock)
    })
}
