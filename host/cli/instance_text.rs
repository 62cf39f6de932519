//! Describes an instance, or one of its effects, for people.

use stateward::{ChildView, EffectView, InstanceView};
use stateward_rules::Json;

use crate::{
    members::progress,
    output::Output,
    text::{compact, count, join, later_run, reads, timer, when},
};

pub fn describe_instance(instance: &InstanceView) -> Output {
    let waiting = |number| match number {
        0 => String::new(),
        _ => count(number, "event"),
    };
    let state = format!("{}, since {}", instance.state, when(instance.entered_at));
    let status = format!(
        "{}, revision {}, workflow version {}",
        instance.status, instance.revision, instance.version
    );
    let data = Some(&instance.data).filter(|data| !data.is_null());
    let timers = instance
        .timers
        .iter()
        .map(|it| timer(&it.name, Some(it.at), it.cron.as_deref()));
    let stall = instance.stall.as_ref();
    let stalled = stall.map(|stall| format!("since {}: {}", when(stall.since), stall.detail));
    let event = stall.and_then(|stall| stall.event.as_ref());
    let event = event.map(|event| format!("{}, id {}", event.event_type, event.id));
    let terminated = instance.terminated.as_ref().map(|it| {
        let why = it.reason.as_ref().map(|reason| format!(": {reason}"));
        format!("by {} at {}{}", it.by, when(it.at), why.unwrap_or_default())
    });
    let next_try = stall.and_then(|stall| stall.retry_at);
    let task = stall.and_then(|stall| stall.task.clone());
    let parents = instance
        .parents
        .iter()
        .map(|parent| format!("{} {}", parent.workflow, parent.key));
    let mut output = Output::new();
    let fields = [
        ("state", state),
        ("status", status),
        ("run", describe_run(instance)),
        ("data", data.map(compact).unwrap_or_default()),
        ("timers", join(timers)),
        ("parents", join(parents)),
        ("children", join(instance.children.iter().map(child))),
        ("queued", waiting(instance.queued)),
        ("held", waiting(instance.held)),
        ("terminated", terminated.unwrap_or_default()),
        ("event", event.unwrap_or_default()),
        ("stalled", stalled.unwrap_or_default()),
        ("next try", next_try.map(when).unwrap_or_default()),
        ("task", task.unwrap_or_default()),
    ];
    let groups = instance.groups.iter().map(|it| ("group", progress(it)));
    output.fields(fields.into_iter().chain(groups));
    let rows = instance.earlier_runs.iter().map(|run| {
        [
            run.run.to_string(),
            run.state.clone(),
            when(run.started_at),
            when(run.finished_at),
        ]
    });
    output.log(
        "Log of the failed step",
        stall.map_or("", |stall| &stall.log),
    );
    output.table(["EARLIER RUN", "ENDED IN", "STARTED", "FINISHED"], rows);
    output
}

/// Empty for a first run, which is all that most instances have.
fn describe_run(instance: &InstanceView) -> String {
    match (instance.run, instance.started_at) {
        (1, Some(_)) => String::new(),
        (run, Some(at)) => format!("{run}, since {}", when(at)),
        (_, None) => "none yet; it waits for a starting event".to_owned(),
    }
}

fn child(child: &ChildView) -> String {
    let status = child.status.map(|status| format!(" ({status})"));
    format!(
        "{} {}{}",
        child.workflow,
        child.key,
        status.unwrap_or_default()
    )
}

pub fn describe_effect(effect: EffectView) -> Output {
    let document = |json: Option<Json>| json.as_ref().map(compact).unwrap_or_default();
    let identity = format!(
        "{} ({}) on {}, revision {}",
        effect.kind, effect.label, effect.connector, effect.revision
    );
    let attempts = count(effect.attempts.into(), "attempt");
    let approvals = effect.approvals.iter().map(|approval| {
        let until = when(approval.expires_at);
        format!("by {} at {}, until {until}", approval.by, when(approval.at))
    });
    let mut output = Output::new();
    output.fields([
        ("effect", identity),
        ("run", later_run(effect.run)),
        ("status", format!("{}, after {attempts}", effect.status)),
        ("why", effect.explanation),
        ("group", effect.group.unwrap_or_default()),
        ("due", effect.due_at.map(when).unwrap_or_default()),
        ("evidence", reads(&effect.evidence)),
        ("approved", Vec::from_iter(approvals).join("; ")),
        ("task", effect.task.unwrap_or_default()),
        (
            "child",
            effect.child.as_ref().map(child).unwrap_or_default(),
        ),
        ("payload", document(effect.payload)),
        ("response", document(effect.response)),
    ]);
    let rows = effect.timeline.into_iter().map(|item| {
        let what = match item.what {
            "attempted" | "answered" => format!("{} #{}", item.what, item.attempt),
            what => what.to_owned(),
        };
        [when(item.at), what, item.detail]
    });
    output.table(["AT", "WHAT", "DETAIL"], rows);
    output
}
