//! Runs a workflow in this process, with the inputs and the outcomes that it would have in the
//! sandbox.

use std::{
    any::Any,
    cell::RefCell,
    panic::{AssertUnwindSafe, catch_unwind, resume_unwind},
    rc::Rc,
    sync::Arc,
};

use stateward_rules::{
    Cause, Definition, Proposal, ProposedEffect, ProposedTimer, Read,
    world::{Call, Guest, GuestOutcome, Reads, Reply},
};

use crate::{
    Data, Result, State, Workflow,
    wire::{self, Rejection},
};

type Decide =
    dyn Fn(u64, wire::Instance, wire::Event, Rc<dyn wire::Facts>) -> Result<wire::Proposal>;

/// A workflow without its types, so that a version with other types can follow it.
#[derive(Clone)]
pub(super) struct Native(Rc<Decide>);

impl Native {
    pub(super) fn new<S: State, D: Data>(workflow: &Rc<Workflow<S, D>>) -> Self {
        let workflow = Rc::clone(workflow);
        Self(Rc::new(move |now, instance, event, facts| {
            workflow.decide(now, instance, event, facts)
        }))
    }
}

#[track_caller]
pub(super) fn definition<S: State, D: Data>(workflow: &Workflow<S, D>) -> Arc<Definition> {
    match workflow
        .describe()
        .map_err(|error| vec![error.to_string()])
        .and_then(|text| Definition::parse(&text))
    {
        Ok(definition) => Arc::new(definition),
        Err(problems) => panic!(
            "the host would refuse this workflow:\n- {}",
            problems.join("\n- ")
        ),
    }
}

impl Guest for Native {
    fn decide(&self, call: Call<'_>) -> Reply {
        let facts = Rc::new(Facts(RefCell::new(Reads::new(call))));
        let (instance, event) = arguments(call);
        let decided = catch_unwind(AssertUnwindSafe(|| {
            self.0(call.now.millis(), instance, event, facts.clone())
        }));
        let outcome = match decided.map(|decided| decided.map_err(Rejection::from)) {
            Ok(Ok(proposed)) => GuestOutcome::Proposed(proposal(proposed)),
            Ok(Err(Rejection::Refused(why))) => GuestOutcome::Refused(Cause::Refused.because(why)),
            Ok(Err(Rejection::Fault(why))) => GuestOutcome::Fault(Cause::GuestFault.because(why)),
            Err(unwound) => unwound
                .downcast()
                .map_or_else(|panic| trap(&*panic), |outcome| *outcome),
        };
        let evidence = facts.0.replace(Reads::new(call)).into_evidence();
        Reply {
            outcome,
            evidence,
            log: String::new(),
        }
    }
}

struct Facts(RefCell<Reads>);

impl wire::Facts for Facts {
    fn read(&self, source: &str, key: &str, fields: &[String]) -> Option<String> {
        let read = Read {
            source: source.to_owned(),
            key: key.to_owned(),
            fields: fields.to_vec(),
        };
        // The sandbox stops a guest here. Unlike a panic, this prints nothing.
        let answer = self
            .0
            .borrow_mut()
            .read(&read)
            .unwrap_or_else(|outcome| resume_unwind(outcome));
        answer.map(|answer| answer.to_string())
    }
}

fn trap(panic: &(dyn Any + Send)) -> GuestOutcome {
    let message = panic
        .downcast_ref::<String>()
        .map(String::as_str)
        .or(panic.downcast_ref::<&str>().copied());
    GuestOutcome::Fault(Cause::Trap.because(format!(
        "the guest panicked: {}",
        message.unwrap_or("with no message")
    )))
}

fn arguments(
    Call {
        key,
        snapshot,
        event,
        data,
        ..
    }: Call<'_>,
) -> (wire::Instance, wire::Event) {
    let open_effects = snapshot
        .open_effects()
        .into_iter()
        .map(|effect| wire::OpenEffect {
            id: effect.id.to_string(),
            kind: effect.identity.kind.clone(),
            label: effect.identity.label.clone(),
            status: effect.status().to_string(),
            extra: effect.extra(),
        });
    let instance = wire::Instance {
        key: key.to_owned(),
        state: snapshot.instance.state.clone(),
        data: snapshot.instance.data.to_string(),
        data_version: snapshot.instance.data_version,
        revision: snapshot.instance.revision,
        entered_at: snapshot.instance.entered_at.millis(),
        open_effects: open_effects.collect(),
        extra: snapshot.instance.extra(),
    };
    let id = event.id.clone();
    let type_ = event.event_type.clone();
    let received_at = event.received_at.millis();
    (
        instance,
        wire::Event {
            id,
            type_,
            data: data.to_string(),
            received_at,
            extra: None,
        },
    )
}

fn proposal(
    wire::Proposal {
        state,
        data,
        effects,
        withdraw,
        timers,
        options,
    }: wire::Proposal,
) -> Proposal {
    let effect = |wire::Effect {
                      kind,
                      label,
                      payload,
                      options,
                  }| ProposedEffect {
        kind,
        label,
        payload,
        options,
    };
    let timer = |wire::Timer { name, at, options }| ProposedTimer { name, at, options };
    let effects = effects.into_iter().map(effect).collect();
    let timers = timers.into_iter().map(timer).collect();
    Proposal {
        state,
        data,
        effects,
        withdraw,
        timers,
        options,
    }
}
