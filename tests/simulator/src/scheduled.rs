//! The workflow that the schedule sends to, and its guest. Each instance refuses an event if its
//! data says so, and has a cron timer for a few beats.

use serde_json::{Value, json};
use stateward_base::guest::{GuestResult, Input};
use stateward_rules::{Cause, Proposal, ProposedTimer, Span};

pub const WORKFLOW: &str = "scheduled";
/// Its component is this one byte.
pub const COMPONENT: u8 = 77;
pub const SCHEDULE: &str = "often";
pub const EVERY: Span = Span::seconds(3);
pub const EVENT: &str = "due";
pub const BEAT: &str = "timer:beat";
pub const BEATS_EVERY: Span = Span::seconds(2);
const BEATS: u64 = 3;

pub fn definition() -> Value {
    json!({
        "format": 1,
        "initial": "beating",
        "states": {"beating": {}, "done": {"final": true}},
        "edges": [{"from": "*", "on": EVENT}, {"from": "*", "on": BEAT, "to": ["done"]}],
    })
}

/// The proposal, and for a beat the time that the timer was set for.
pub fn decide(input: &Input<'_>) -> (GuestResult, String) {
    let instance = &input.snapshot.instance;
    if input.data.as_str() == "true" {
        let refusal = Cause::Refused.because("it was told to");
        return (GuestResult::Refused(refusal), String::new());
    }
    let Some(timer) = instance.timers.get("beat") else {
        let timer = ProposedTimer {
            name: "beat".into(),
            at: None,
            options: Some(json!({"cron": "*/2 * * * * *"}).to_string()),
        };
        let proposal = Proposal {
            timers: vec![timer],
            ..Proposal::default()
        };
        return (GuestResult::Proposed(proposal), String::new());
    };
    let beats =
        instance.data.as_str().parse().unwrap_or(0) + u64::from(input.event.event_type == BEAT);
    let proposal = Proposal {
        state: (beats == BEATS).then(|| "done".into()),
        data: Some(beats.to_string()),
        ..Proposal::default()
    };
    (GuestResult::Proposed(proposal), timer.at.to_string())
}
