//! Starting events, the runs that they begin, and what is left of the runs before.

use serde_json::{Value, json};
use stateward_rules::*;

use crate::rig::*;

/// `begin` starts, `go` does not, and `early` is held until the state `sent`.
fn starting() -> Value {
    let mut document = document();
    let begin = json!({
        "from": ["open"],
        "on": "begin",
        "to": ["sent", "done"],
        "effects": ["mail", "once"],
    });
    document["edges"].as_array_mut().unwrap().extend([
        begin,
        json!({"from": ["sent"], "on": "early"}),
        json!({"from": "*", "on": "effect:mail:failed"}),
        json!({"from": "*", "on": "task:ask:accepted"}),
    ]);
    document["states"]["open"]["timers"] = json!({"poke": "1h"});
    document["events"] = json!({"begin": {"starts": true}, "early": {"early": "hold"}});
    document
}

fn with(mut document: Value, event_type: &str, kind: Value) -> Value {
    document["events"][event_type] = kind;
    document
}

fn to(state: &str) -> Proposal {
    Proposal {
        state: Some(state.into()),
        ..Proposal::default()
    }
}

fn rejected() -> Outcome {
    Outcome::Failed {
        detail: "400".into(),
        response: None,
    }
}

fn source_is_down() -> Conclusion {
    Conclusion::Postpone(Cause::SourceUnavailable.because("it is down"))
}

impl Rig {
    fn begin(&mut self, proposal: Proposal) {
        let undecided = self.ready("begin");
        self.apply(undecided, proposal).unwrap();
    }

    /// Its first run is over.
    fn finished(document: &Value) -> Self {
        let mut rig = Self::of(document);
        rig.begin(to("done"));
        rig
    }

    fn queue(&mut self, event_type: &str) -> Cause {
        match self.receive(event_type) {
            Ok(Reception::Answered(answer)) => answer.reason.unwrap().code,
            other => panic!("the event is not queued: {other:?}"),
        }
    }

    /// Leaves an event first in the inbox, waiting on a source.
    fn stall(&mut self, event_type: &str) {
        let undecided = self.ready(event_type);
        self.conclude(undecided, source_is_down()).unwrap();
    }

    fn waiting_event(&mut self) -> Option<Undecided> {
        self.pass(Span::seconds(1));
        self.run(|machine| machine.next_event())
    }

    #[track_caller]
    fn apply_next(&mut self, event_type: &str, proposal: Proposal) {
        let undecided = self.waiting_event().unwrap();
        assert_eq!(undecided.event.event_type, event_type);
        self.apply(undecided, proposal).unwrap();
    }

    fn run_number(&self) -> u64 {
        self.snapshot.instance.run.0
    }
}

#[test]
fn a_starting_type_needs_an_edge_from_the_initial_state_and_a_sender() {
    for (event_type, problem) in [
        ("early", "begins in `open`, and no edge takes it there"),
        ("timer:poke", "the host's own events cannot start"),
        ("effect:mail:failed", "the host's own events cannot start"),
    ] {
        let document = with(starting(), event_type, json!({"starts": true}));
        let problems = Definition::parse(&document.to_string()).unwrap_err();
        assert_says(problems.concat(), problem);
    }
}

#[test]
fn another_type_creates_nothing_even_if_the_initial_state_takes_it() {
    let mut rig = Rig::of(&starting());
    let refusal = rig.receive("go").unwrap_err();
    assert_eq!(refusal.code, Cause::NotStarted);
    assert_says(refusal.detail, "events that do: `begin`");
    assert!(!rig.snapshot.exists && !rig.changes.any);
}

#[test]
fn a_held_event_creates_an_instance_that_only_a_starting_event_starts() {
    let mut rig = Rig::of(&with(starting(), "check", json!({"early": "hold"})));
    assert_eq!(rig.queue("check"), Cause::Held);
    assert_eq!(rig.receive("go").unwrap_err().code, Cause::NotStarted);
    assert_eq!(rig.snapshot.wake_at(), None);

    rig.pass(Span::days(1));
    rig.begin(Proposal::default());
    let instance = &rig.snapshot.instance;
    assert_eq!((rig.run_number(), instance.run_started_at()), (1, rig.now));
    assert_eq!(instance.timers["poke"].at, rig.now + Span::hours(1));
    assert_eq!(rig.waiting_event().unwrap().event.event_type, "check");
}

#[test]
fn a_new_run_has_fresh_data_revision_and_timers() {
    let mut rig = Rig::of(&starting());
    rig.begin(Proposal::default());
    rig.pass(Span::hours(1));
    rig.apply_next("timer:poke", Proposal::default());
    rig.step(Proposal {
        data: Some(r#"{"slot": 1}"#.into()),
        ..to("done")
    });
    rig.pass(Span::days(1));
    rig.begin(Proposal::default());

    let instance = &rig.snapshot.instance;
    assert_eq!((&*instance.state, instance.revision), ("open", 0));
    assert!(instance.data.is_null());
    assert_eq!(instance.timers["poke"].at, rig.now + Span::hours(1));
    assert_eq!(instance.extra().unwrap(), r#"{"run":2}"#);
    let first = &instance.earlier_runs[0];
    assert_eq!((first.run.0, &*first.state, first.revision), (1, "done", 1));
}

#[test]
fn only_the_latest_earlier_runs_are_kept() {
    let mut rig = Rig::of(&starting());
    (0..30).for_each(|_| rig.begin(to("done")));
    let earlier = rig.snapshot.instance.earlier_runs.iter();
    assert!(earlier.map(|earlier| earlier.run.0).eq(10..30));
}

#[test]
fn a_starting_event_on_a_live_instance_is_like_any_other() {
    let mut rig = Rig::of(&starting());
    rig.begin(Proposal::default());
    rig.begin(to("sent"));
    assert_eq!(rig.receive("begin").unwrap_err().code, Cause::NoEdge);
    assert_eq!(rig.run_number(), 1);
}

#[test]
fn a_refused_starting_event_leaves_the_final_run_as_it_was_even_after_a_wait() {
    let refuse = || Conclusion::Refuse(Cause::Refused.because("no"));
    let mut rig = Rig::finished(&starting());
    let before = rig.snapshot.clone();
    let undecided = rig.ready("begin");
    rig.conclude(undecided, refuse()).unwrap_err();
    assert_eq!(rig.snapshot, before);

    rig.stall("begin");
    let undecided = rig.waiting_event().unwrap();
    rig.conclude(undecided, refuse()).unwrap_err();
    assert_eq!(rig.snapshot.instance.status(), InstanceStatus::Final);
    assert_eq!((rig.run_number(), rig.causes()), (1, vec![Cause::Refused]));
}

#[test]
fn events_queue_behind_a_starting_event_that_waits_and_go_to_its_run() {
    let mut rig = Rig::finished(&starting());
    assert_eq!(rig.receive("go").unwrap_err().code, Cause::NoEdge);
    rig.stall("begin");
    assert_eq!(rig.queue("go"), Cause::Inbox);
    rig.apply_next("begin", Proposal::default());
    rig.apply_next("go", to("sent"));
    assert_eq!((rig.run_number(), rig.causes()), (2, vec![]));
}

#[test]
fn a_new_version_runs_a_starting_event_again_that_blocked_a_final_instance() {
    let mut rig = Rig::finished(&starting());
    let undecided = rig.ready("begin");
    let fault = Conclusion::Fault(Cause::Trap.because("it panicked"));
    rig.conclude(undecided, fault).unwrap();
    assert_eq!(rig.snapshot.instance.status(), InstanceStatus::Blocked);

    rig.activate(&starting());
    rig.apply_next("begin", Proposal::default());
    let instance = &rig.snapshot.instance;
    assert_eq!((instance.earlier_runs[0].version, instance.version), (1, 2));
}

#[test]
fn an_ending_that_is_queued_behind_a_starting_event_opens_its_task_and_is_not_taken() {
    let terms = ConnectorTerms::default();
    let mut rig = Rig::of(&starting());
    rig.begin(declaring([effect("mail", json!({}))]));
    let id = rig.newest();
    assert!(matches!(rig.gate(&id, &terms), GateAction::Send { .. }));
    rig.stall("go");
    rig.queue("begin");
    rig.run(|machine| machine.answered(&id, 1, &terms, rejected(), None));

    rig.apply_next("go", to("done"));
    rig.apply_next("begin", Proposal::default());
    assert!(rig.waiting_event().is_none());
    assert_eq!(rig.causes(), [Cause::UnhandledEnding]);
}

#[test]
fn what_was_held_before_a_starting_event_is_refused_and_what_came_after_goes_to_its_run() {
    let holding = json!({"starts": true, "early": "hold"});
    let mut document = with(starting(), "begin", holding);
    document["events"]["check"] = json!({"early": "hold"});
    let mut rig = Rig::of(&document);
    rig.begin(to("sent"));
    for event_type in ["check", "begin", "check"] {
        assert_eq!(rig.queue(event_type), Cause::Held);
    }
    rig.step(to("done"));
    assert_eq!(rig.causes(), [Cause::NoEdge]);

    rig.apply_next("begin", Proposal::default());
    assert_eq!(rig.waiting_event().unwrap().event.id, "e4");
}

#[test]
fn a_final_instance_holds_an_early_event_for_the_next_run_until_keep_for_is_over() {
    let mut rig = Rig::finished(&starting());
    assert_eq!(rig.queue("early"), Cause::Held);
    rig.pass(Span::days(60));
    rig.queue("early");
    assert_eq!(rig.snapshot.wake_at(), Some(rig.now + Span::days(30)));
    rig.pass(Span::days(30));
    assert!(rig.waiting_event().is_none());
    assert_eq!(rig.causes(), [Cause::NoEdge]);

    rig.begin(to("sent"));
    assert_eq!(rig.waiting_event().unwrap().event.id, "e3");
    assert_eq!(rig.snapshot.instance.held_until, None);
}

#[test]
fn a_version_without_starting_types_starts_an_instance_that_waited_for_one() {
    let mut rig = Rig::of(&starting());
    rig.queue("early");
    rig.activate(&with(starting(), "begin", json!({})));
    rig.step(Proposal::default());
    assert!(rig.snapshot.instance.timers.contains_key("poke"));
}

#[test]
fn a_success_makes_no_duplicate_in_the_next_run_even_if_it_comes_during_that() {
    let terms = ConnectorTerms::default();
    let once = || declaring([effect("once", json!({}))]);
    let mut rig = Rig::of(&starting());
    rig.begin(once());
    let first = rig.newest();
    rig.step(to("done"));
    rig.begin(Proposal::default());
    rig.step(once());
    let second = rig.newest();
    assert_eq!(rig.effect(&second).behind, None);

    rig.attempt(&first, &terms, applied());
    assert_eq!(rig.effect(&second).status(), Status::Pending);
    rig.step(declaring([effect(
        "mail",
        json!({"after": {"kind": "once", "label": "a"}}),
    )]));
    assert_eq!(rig.effect(&rig.newest()).follows, Some(second.clone()));
    rig.attempt(&second, &terms, applied());
    rig.step(once());
    assert_eq!(rig.effect(&rig.newest()).status(), Status::Cancelled);
    assert_eq!(rig.causes(), []);
}

#[test]
fn a_new_run_neither_sees_nor_stops_nor_hears_of_the_effects_of_an_earlier_one() {
    let mut document = starting();
    document["effects"]["mail"]["valid_in"] = json!(["done"]);
    let mut rig = Rig::of(&document);
    rig.begin(Proposal {
        data: Some(r#"{"slot": 1}"#.into()),
        effects: vec![effect("mail", json!({}))],
        ..to("done")
    });
    let id = rig.newest();
    rig.begin(Proposal {
        withdraw: vec![id.to_string()],
        ..to("sent")
    });
    assert!(rig.snapshot.open_effects().is_empty());

    rig.stall("go");
    rig.attempt(&id, &ConnectorTerms::default(), rejected());
    assert_eq!(rig.snapshot.inbox.len(), 1);
    assert_eq!(rig.causes(), [Cause::UnhandledEnding]);
}

#[test]
fn an_earlier_runs_approval_and_handoff_are_still_finished_by_people() {
    let terms = ConnectorTerms::default();
    let mut rig = Rig::of(&starting());
    rig.begin(Proposal::default());
    let pay = rig.declare("pay", json!({}));
    let ask = rig.declare("ask", json!({}));
    rig.gate(&ask, &terms);
    rig.step(to("done"));
    rig.begin(to("sent"));

    let ann = Actor {
        subject: "ann".into(),
        token: None,
    };
    let approve = Action::Approve {
        intent: rig.effect(&pay).intent.clone(),
        changed: None,
    };
    let owner = "ann".to_owned();
    let answer = Json::of(&"yes");
    for (id, action) in [
        (&pay, approve),
        (&ask, Action::Assign { owner }),
        (&ask, Action::Accept { at: None }),
        (&ask, Action::Complete { answer }),
    ] {
        let task = rig.effect(id).task.clone().unwrap();
        rig.run(|machine| machine.act(task, &ann, action, &Default::default()))
            .unwrap();
    }
    rig.attempt(&pay, &terms, applied());
    assert!(rig.snapshot.effects.is_empty() && rig.snapshot.inbox.is_empty());
    assert_eq!(rig.causes(), []);
}

/// The tasks that open when a step that is `proposal` also declares what has succeeded already.
fn tasks_after_duplicate(document: &Value, mut proposal: Proposal) -> Vec<Cause> {
    let mut rig = Rig::of(document);
    let id = rig.declare("once", json!({}));
    rig.attempt(&id, &ConnectorTerms::default(), applied());
    proposal.effects.insert(0, effect("once", json!({})));
    rig.step(proposal);
    rig.causes()
}

#[test]
fn a_duplicate_opens_a_task_only_if_the_instance_has_nothing_else_to_wait_for() {
    let tasks = |proposal| tasks_after_duplicate(&document(), proposal);
    assert_eq!(tasks(to("sent")), [Cause::UnhandledEnding]);

    let timer = ProposedTimer {
        name: "poke".into(),
        at: Some(time("2028-01-01T00:00:00Z").millis()),
        options: None,
    };
    let waits = Proposal {
        timers: vec![timer],
        ..Proposal::default()
    };
    assert_eq!(tasks(waits), []);
    assert_eq!(tasks(declaring([effect("mail", json!({}))])), []);
    assert_eq!(tasks(to("done")), []);

    let mut handling = document();
    let edges = handling["edges"].as_array_mut().unwrap();
    edges.push(json!({"from": "*", "on": "effect:once:cancelled"}));
    assert_eq!(tasks_after_duplicate(&handling, to("sent")), []);
}
