//! One instance in memory, driven an input at a time, for tests of a single rule.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use stateward_rules::*;

pub fn time(text: &str) -> Time {
    text.parse().unwrap()
}

pub fn parsed(text: &str) -> Json {
    Json::parse(text, 64).unwrap()
}

/// JSON that nothing has checked, as a request's body gives it.
pub fn unchecked(text: &str) -> Json {
    serde_json::from_str(text).unwrap()
}

#[track_caller]
pub fn assert_says(text: impl AsRef<str>, part: &str) {
    assert!(
        text.as_ref().contains(part),
        "{:?} does not say {part:?}",
        text.as_ref()
    );
}

pub fn document() -> Value {
    let kinds = ["mail", "once", "pay", "ask", "tell", "bound", "late"];
    json!({
        "format": 1,
        "initial": "open",
        "states": {"open": {}, "sent": {}, "done": {"final": true}},
        "revised_by": ["/slot"],
        "data_schema": {"type": "object"},
        "sources": ["orders", "policy"],
        "edges": [
            {"from": "*", "on": "go", "to": ["sent", "done"], "effects": kinds},
            {"from": ["open"], "on": "check", "must_read": ["orders"]},
            {"from": "*", "on": "timer:poke"},
        ],
        "effects": {
            "mail": {"connector": "mail", "valid_in": "*", "schema": {"type": "object"}},
            "once": {"connector": "mail", "valid_in": "*", "once": "instance"},
            "pay": {
                "connector": "pay",
                "valid_in": "*",
                "approval": {"valid_for": "1h", "approvers": ["ann"]},
            },
            "ask": {"connector": "host:human", "valid_in": "*", "output": {"type": "string"}},
            "tell": {"connector": "host:events", "valid_in": "*"},
            "bound": {"connector": "mail", "valid_in": "*", "evidence": ["policy"]},
            "late": {"connector": "mail", "valid_in": ["sent"]},
        },
    })
}

pub fn effect(kind: &str, options: Value) -> ProposedEffect {
    let payload = r#"{"question":"Call back?"}"#.into();
    ProposedEffect {
        kind: kind.into(),
        label: "a".into(),
        payload,
        options: Some(options.to_string()),
    }
}

pub fn declaring(effects: impl IntoIterator<Item = ProposedEffect>) -> Proposal {
    Proposal {
        effects: effects.into_iter().collect(),
        ..Proposal::default()
    }
}

pub fn decision(conclusion: Conclusion) -> Decision {
    Decision {
        conclusion,
        evidence: Vec::new(),
        log: String::new(),
    }
}

pub struct Rig {
    pub workflow: Active,
    pub limits: Limits,
    pub now: Time,
    pub snapshot: Snapshot,
    /// Everything since the start, as if it were one commit.
    pub changes: Changes,
    events: u64,
}

impl Rig {
    pub fn new() -> Self {
        Self::of(&document())
    }

    pub fn of(document: &Value) -> Self {
        let definition = Definition::parse(&document.to_string()).unwrap();
        Self {
            workflow: Active {
                definition: definition.into(),
                version: 1,
                generation: 1,
                renames: BTreeMap::new(),
            },
            limits: Limits::default(),
            now: time("2027-03-01T09:00:00Z"),
            snapshot: Snapshot::default(),
            changes: Changes::default(),
            events: 0,
        }
    }

    pub fn activate(&mut self, document: &Value) {
        let next = self.workflow.generation + 1;
        self.workflow = Active {
            version: next,
            generation: next,
            ..Self::of(document).workflow
        };
    }

    pub fn pass(&mut self, span: Span) {
        self.now = self.now + span;
    }

    pub fn run<T>(&mut self, input: impl FnOnce(&mut Machine) -> T) -> T {
        let workflow = &self.workflow;
        let limits = &self.limits;
        let now = self.now;
        let context = Context {
            workflow,
            limits,
            now,
            real_now: now,
            entropy: 0,
            is_revoked: &|_| false,
            directory: &Default::default(),
        };
        let mut machine = Machine::new(&mut self.snapshot, &mut self.changes, context);
        let result = input(&mut machine);
        machine.finish();
        result
    }

    pub fn receive(&mut self, event_type: &str) -> Result<Reception, Reason> {
        self.events += 1;
        let event = Event {
            id: format!("e{}", self.events),
            event_type: event_type.into(),
            data: Json::null(),
        };
        self.run(|machine| machine.receive(event, None))
    }

    pub fn ready(&mut self, event_type: &str) -> Undecided {
        match self.receive(event_type) {
            Ok(Reception::Ready(undecided)) => undecided,
            other => panic!("the event is not ready: {other:?}"),
        }
    }

    pub fn conclude(
        &mut self,
        undecided: Undecided,
        conclusion: Conclusion,
    ) -> Result<Answer, Reason> {
        self.run(|machine| machine.decide(undecided, Json::null(), decision(conclusion)))
    }

    pub fn apply(&mut self, undecided: Undecided, proposal: Proposal) -> Result<Answer, Reason> {
        let plan = self
            .run(|machine| machine.check(&undecided.event, proposal, &[]))
            .unwrap();
        self.conclude(undecided, Conclusion::Apply(plan, PriorOutcomes::new()))
    }

    pub fn step(&mut self, proposal: Proposal) {
        let undecided = self.ready("go");
        self.apply(undecided, proposal).unwrap();
    }

    pub fn newest(&self) -> EffectId {
        self.changes
            .effects
            .values()
            .max_by_key(|effect| effect.number)
            .unwrap()
            .id
            .clone()
    }

    pub fn declare(&mut self, kind: &str, options: Value) -> EffectId {
        self.step(declaring([effect(kind, options)]));
        self.newest()
    }

    pub fn effect(&self, id: &EffectId) -> &Effect {
        &self.changes.effects[id]
    }

    /// Runs the gate with evidence that holds.
    pub fn gate(&mut self, id: &EffectId, terms: &ConnectorTerms) -> GateAction {
        let check = EvidenceCheck {
            at: self.now,
            result: CheckResult::Holds,
        };
        self.run(|machine| machine.gate(id, Ok(terms), Some(&check)))
    }

    pub fn attempt(&mut self, id: &EffectId, terms: &ConnectorTerms, outcome: Outcome) {
        let GateAction::Send { attempt, .. } = self.gate(id, terms) else {
            panic!("{}", self.effect(id).explanation())
        };
        self.run(|machine| machine.answered(id, attempt, terms, outcome, None));
    }

    pub fn causes(&self) -> Vec<Cause> {
        self.changes
            .tasks
            .values()
            .filter_map(|task| task.cause)
            .collect()
    }
}

pub fn applied() -> Outcome {
    Outcome::Applied {
        detail: "200".into(),
        response: None,
        evidence: Vec::new(),
    }
}

pub fn lost() -> Outcome {
    Outcome::Unknown {
        detail: "timed out".into(),
        after: None,
    }
}
