//! What a mailbox holds: events for the guest, and transitions that need only the rules.

use std::{collections::VecDeque, sync::Arc};

use stateward_base::{Error, Result};
use stateward_rules::{
    Effect, EffectId, EndedEffect, Event, Machine, Provenance, Snapshot, Task, TaskId,
};
use stateward_store::{AuditEntry, Usage};
use tokio::sync::{OwnedSemaphorePermit, oneshot};

use crate::{catalog::Config, sent::Sent};

/// Looks at the instance as its worker finds it, and at the effect that is acted on. An error
/// refuses the command.
pub type Guard = Arc<dyn Fn(&Config, &Snapshot, Option<&Effect>) -> Result<()> + Send + Sync>;

#[derive(Default)]
pub struct PendingCommands {
    pub deliveries: VecDeque<Delivery>,
    pub transitions: VecDeque<Box<dyn Transition>>,
    /// These go ahead of the deliveries that the worker has already.
    pub urgent: Vec<Delivery>,
}

#[expect(
    clippy::large_enum_variant,
    reason = "a box would cost each event an allocation"
)]
pub enum Delivery {
    Event {
        event: Event,
        trace: Option<String>,
        provenance: Provenance,
        /// The workflow of the sender, if the instance is to become its child.
        parent: Option<String>,
        /// The only epoch of its tenant at which it may be taken.
        epoch: Option<i64>,
        guard: Option<Guard>,
        reply: oneshot::Sender<Result<Sent>>,
        _permit: Option<OwnedSemaphorePermit>,
    },
    /// Answered when all before it have been.
    Marker(oneshot::Sender<Result<()>>),
    /// The pass of the gate that may record an attempt. It takes its turn behind the events that
    /// came first, since any of them may call the effect off, and its commit follows at once.
    Attempt(Box<dyn Transition>),
}

/// What a transition needs besides the snapshot.
#[derive(Clone, Debug)]
pub enum Needs {
    Nothing,
    /// The snapshot may be stale, since another transition checks it before anything is sent.
    StaleReadOk,
    /// The instance came up on the agenda: it decides what waits, and its place there is written
    /// anew.
    Waking,
    /// This effect, even if it has ended.
    Effect(EffectId),
    /// This effect, with all that it takes to send it again.
    Resendable(EffectId),
    Task(TaskId),
    /// It may record an attempt. An `urgent` one goes ahead of the waiting events, because its
    /// evidence has already become too old while it waited for them.
    Attempt {
        urgent: bool,
    },
}

/// A transition's access to its instance.
pub struct TransitionContext<'a> {
    pub machine: Machine<'a>,
    /// The configuration that the commit will be checked against.
    pub config: &'a Config,
    /// The effect that was needed, unless it is open.
    pub ended: Option<Effect>,
    pub task: Option<Task>,
    pub resendable: Option<Box<EndedEffect>>,
    pub extras: &'a mut Extras,
}

/// What commits together with an instance's changes.
#[derive(Default)]
pub struct Extras {
    pub audit: Vec<AuditEntry>,
    pub usage: Usage,
}

pub trait Transition: Send + Sync {
    fn needs(&self) -> &Needs;
    fn run(&mut self, context: TransitionContext<'_>);
    /// Answers with the last run's result, or with why that did not commit.
    fn finish(self: Box<Self>, committed: Result<()>);
}

pub struct Closure<F, T> {
    pub needs: Needs,
    pub change: F,
    pub result: Option<T>,
    pub reply: oneshot::Sender<Result<T>>,
}

impl<F: FnMut(TransitionContext<'_>) -> T + Send + Sync, T: Send + Sync> Transition
    for Closure<F, T>
{
    fn needs(&self) -> &Needs {
        &self.needs
    }

    fn run(&mut self, context: TransitionContext<'_>) {
        self.result = Some((self.change)(context));
    }

    fn finish(self: Box<Self>, committed: Result<()>) {
        let Self { result, reply, .. } = *self;
        let result = committed.and_then(|()| {
            result.ok_or_else(|| Error::internal("a transition was answered before it ran"))
        });
        reply.send(result).ok();
    }
}

impl Delivery {
    pub fn event(&self) -> Option<&Event> {
        if let Self::Event { event, .. } = self {
            Some(event)
        } else {
            None
        }
    }

    pub fn is_attempt(&self) -> bool {
        matches!(self, Self::Attempt(_))
    }

    pub fn attempt(&mut self) -> Option<&mut Box<dyn Transition>> {
        if let Self::Attempt(transition) = self {
            Some(transition)
        } else {
            None
        }
    }

    /// A marker needs no answer but that it was reached.
    pub fn finish(self, answer: Result<Option<Sent>>) {
        match self {
            Self::Event { reply, .. } => {
                drop(reply.send(answer.and_then(|sent| {
                    sent.ok_or_else(|| Error::internal("an event got no answer"))
                })))
            }
            Self::Marker(reply) => drop(reply.send(answer.map(drop))),
            Self::Attempt(transition) => transition.finish(answer.map(drop)),
        }
    }
}

impl PendingCommands {
    pub fn is_empty(&self) -> bool {
        self.deliveries.is_empty() && self.transitions.is_empty()
    }

    pub fn append(&mut self, later: &mut Self) {
        later
            .urgent
            .drain(..)
            .rev()
            .for_each(|delivery| self.deliveries.push_front(delivery));
        self.deliveries.append(&mut later.deliveries);
        self.transitions.append(&mut later.transitions);
    }

    pub fn fail(&mut self, error: &Error) {
        self.deliveries
            .drain(..)
            .for_each(|delivery| delivery.finish(Err(error.clone())));
        self.transitions
            .drain(..)
            .for_each(|transition| transition.finish(Err(error.clone())));
    }
}
