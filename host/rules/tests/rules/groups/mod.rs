//! Groups: how they are counted and joined, and how they are fed page by page.

mod joins;
mod pages;

use std::ops::Range;

use serde_json::{Value, json};
use stateward_rules::*;

use crate::rig::*;

/// The usual workflow, with edges on these events in the state `open`.
fn taking(events: &[&str]) -> Value {
    let mut document = document();
    let edges = events.iter().map(
        |on| json!({"from": ["open"], "on": on, "to": ["sent", "done"], "effects": ["mail", "pay"]}),
    );
    document["edges"].as_array_mut().unwrap().extend(edges);
    document
}

fn grouping() -> Rig {
    Rig::of(&taking(&[JOINED, MORE]))
}

fn member(group: &str, kind: &str, label: impl ToString) -> ProposedEffect {
    ProposedEffect {
        label: label.to_string(),
        ..effect(kind, json!({"group": group}))
    }
}

fn members(group: &str, labels: Range<u64>) -> Proposal {
    declaring(labels.map(|label| member(group, "mail", format!("{group}{label}"))))
}

fn with_options(proposal: Proposal, options: Value) -> Proposal {
    Proposal {
        options: Some(options.to_string()),
        ..proposal
    }
}

fn with_more(group: &str, proposal: Proposal) -> Proposal {
    with_options(proposal, json!({"more": [group]}))
}

fn moving_to(state: &str) -> Proposal {
    Proposal {
        state: Some(state.into()),
        ..Proposal::default()
    }
}

fn declined() -> Outcome {
    Outcome::Failed {
        detail: "402".into(),
        response: None,
    }
}

fn data_of(undecided: &Undecided) -> Value {
    serde_json::from_str(undecided.data.as_ref().unwrap().as_str()).unwrap()
}

fn counts(group: &str, [succeeded, failed, stale, cancelled]: [u64; 4]) -> Value {
    json!({
        "group": group,
        "succeeded": succeeded,
        "failed": failed,
        "stale": stale,
        "cancelled": cancelled,
    })
}

impl Rig {
    fn next(&mut self) -> Option<Undecided> {
        self.run(|machine| machine.next_event())
    }

    /// The next event, which must be of this type.
    #[track_caller]
    fn offered(&mut self, event_type: &str) -> Undecided {
        let undecided = self.next().expect("an event is waiting");
        assert_eq!(undecided.event.event_type, event_type);
        undecided
    }

    /// Decides the join, which must be the only event, and returns its data.
    #[track_caller]
    fn join(&mut self) -> Value {
        let undecided = self.offered(JOINED);
        let data = data_of(&undecided);
        self.apply(undecided, Proposal::default()).unwrap();
        assert!(self.next().is_none());
        data
    }

    fn open_ids(&self) -> Vec<EffectId> {
        let open = self.snapshot.open_effects().into_iter();
        open.map(|effect| effect.id.clone()).collect()
    }

    fn end(&mut self, id: &EffectId, outcome: Outcome) {
        self.attempt(id, &ConnectorTerms::default(), outcome);
    }

    fn end_all(&mut self, outcome: fn() -> Outcome) {
        for id in self.open_ids() {
            self.end(&id, outcome());
        }
    }

    /// Acts on the only task that is not finished and allows the action.
    fn attend(&mut self, action: Action) {
        let tasks = self.changes.tasks.values();
        let mut tasks = tasks.filter(|task| task.allows(action.kind()));
        let task = tasks.next().unwrap().clone();
        assert!(tasks.next().is_none());
        let ann = Actor {
            subject: "ann".into(),
            token: None,
        };
        self.run(|machine| machine.act(task, &ann, action, &Default::default()))
            .unwrap();
    }

    fn questions(&self) -> Vec<&str> {
        let tasks = self.changes.tasks.values();
        tasks.map(|task| task.question.as_str()).collect()
    }

    /// Why the step on `go` may not propose this.
    fn rejection(&mut self, proposal: Proposal) -> String {
        let undecided = self.ready("go");
        let checked = self.run(|machine| machine.check(&undecided.event, proposal, &[]));
        checked.unwrap_err().detail
    }
}
