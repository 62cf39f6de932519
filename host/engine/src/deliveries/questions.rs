//! What a hook's task asks. It outlives erasures, so it quotes nothing of any delivery.

use reqwest::Url;
use stateward_rules::{Cause, Reason, name::quote};

use super::route::KEPT_FOR;

pub fn question(tenant: &str, hook: &str, cause: Cause) -> Reason {
    let list = list_path(tenant, hook);
    let hook = quote(hook);
    let kept = |problem: &str, fix: &str| {
        format!(
            "The hook {hook} has deliveries {problem}. They are kept for {KEPT_FOR}. {fix} and \
             retry, or skip to discard them"
        )
    };
    let question = match cause {
        Cause::NotConfigured => format!(
            "The hook {hook} has deliveries for a workflow that is not there. Deploy it, or mend \
             the hook, within {KEPT_FOR}, and they are taken in order"
        ),
        Cause::InboxFull => format!(
            "The hook {hook} has deliveries for an instance whose inbox is full. Unblock the \
             instance, or raise `queued_events`, within {KEPT_FOR}, and they are taken in order"
        ),
        Cause::Duplicate => format!(
            "The hook {hook} has been sent signed bytes that it had seen before, with other \
             unsigned headers or parameters. Someone may have captured a delivery. Replay, one by \
             one, only those that the provider really sent, and skip to discard the rest"
        ),
        Cause::InvalidRequest => kept("that it cannot read", "Mend the hook"),
        Cause::InvalidEvent => kept(
            "whose events are invalid or break their schema",
            "Mend the workflow or the hook",
        ),
        Cause::NoEdge => kept(
            "that their instance did not take in the state that it was in",
            "A live instance needs an edge in its state. A final one takes only a type that is \
             declared with `\"starts\": true`, and retrying such a delivery then begins a new run. \
             If they should still be taken, mend the workflow",
        ),
        Cause::IdReused => kept(
            "whose id was used for an event with other content",
            "Mend the hook's `id` or `volatile`",
        ),
        Cause::TooLarge => kept("whose events are too large", "Raise `event_bytes`"),
        _ => kept("that were refused", "Mend the cause"),
    };
    cause.because(format!(
        "{question}. `GET {list}` lists them, with the reason for each"
    ))
}

fn list_path(tenant: &str, hook: &str) -> String {
    let mut url = Url::parse("http://host").expect("it is a URL");
    url.path_segments_mut()
        .expect("an HTTP URL has a path")
        .extend(["v1", "tenants", tenant, "hooks", hook, "deliveries"]);
    url.path().to_owned()
}
