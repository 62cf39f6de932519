//! Handing work to a person, and the events that tell a workflow how the task is going.

use std::{any::TypeId, marker::PhantomData};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;

use crate::{
    effect::Effect,
    error::{Result, Subject},
    json,
    signature::{Signature, Trigger},
    time::{Duration, Timestamp},
};

/// Names one kind of [`Handoff`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a kind of handoff",
    note = "name it: `impl Task for {Self} {{ const KIND: &str = \"...\"; }}`"
)]
pub trait Task: 'static {
    /// The effect kind's name.
    const KIND: &'static str;
}

/// An effect that opens a task for a person. It succeeds when the task is completed, and cancelling
/// it withdraws the task.
///
/// ```
/// # use stateward_sdk::prelude::*;
/// struct Callback;
/// impl Task for Callback { const KIND: &str = "callback"; }
///
/// fn hand_off(people: Emit<Handoff<Callback>>, at: Timestamp) {
///     let task = Handoff::new("Can you call about the delivery?")
///         .requested_at(at)
///         .accept_within(minutes(30));
///     people.declare("delivery", task);
/// }
/// ```
#[derive(Serialize, JsonSchema)]
#[serde(bound = "")]
#[schemars(bound = "", description = "A task for a person.")]
pub struct Handoff<T> {
    question: String,
    requested_at: Option<Timestamp>,
    owner: Option<String>,
    accept_within: Option<Duration>,
    #[serde(skip)]
    kind: PhantomData<T>,
}

impl<T: Task> Handoff<T> {
    /// A task that asks this of whoever takes it.
    pub fn new(question: impl Into<String>) -> Self {
        Self {
            question: question.into(),
            requested_at: None,
            owner: None,
            accept_within: None,
            kind: PhantomData,
        }
    }

    /// When the work is wanted.
    pub fn requested_at(self, time: impl Into<Option<Timestamp>>) -> Self {
        Self {
            requested_at: time.into(),
            ..self
        }
    }

    /// Who is asked first: a subject, or a group as `group:NAME`. That is not yet an
    /// acceptance.
    pub fn owner(self, owner: impl Into<String>) -> Self {
        Self {
            owner: Some(owner.into()),
            ..self
        }
    }

    /// How long it may go unaccepted before it is [`Overdue`].
    pub fn accept_within(self, limit: Duration) -> Self {
        Self {
            accept_within: Some(limit),
            ..self
        }
    }
}

impl<T: Task> Effect for Handoff<T> {
    const KIND: &'static str = T::KIND;
    const CONNECTOR: &'static str = "host:human";
}

macro_rules! task_events {
    ($($(#[$doc:meta])* $name:ident = $status:literal;)*) => {$(
        $(#[$doc])*
        #[derive(Debug, Deserialize)]
        #[non_exhaustive]
        pub struct $name<T, A = Value> {
            /// The task's id.
            pub id: String,
            /// The id of the effect that opened it.
            pub effect: Option<String>,
            /// That effect's label.
            pub label: String,
            /// That effect's revision, which may no longer be the instance's.
            pub revision: u64,
            /// Who has the task.
            pub owner: Option<String>,
            /// The time that its owner agreed to.
            pub at: Option<Timestamp>,
            /// What its owner answered. The host refuses an answer that does not fit `A`.
            pub answer: Option<A>,
            #[serde(skip)]
            kind: PhantomData<T>,
        }

        impl<T: Task, A: DeserializeOwned + JsonSchema + 'static> Trigger for $name<T, A> {
            const ON: &'static [&'static str] = &["task", T::KIND, $status];

            fn describe(signature: &mut Signature) {
                if TypeId::of::<A>() != TypeId::of::<Value>() {
                    signature.output = Some((T::KIND, json::ordered_schema::<Option<A>>()));
                }
            }

            fn decode(data: &str) -> Result<Self> {
                Ok(json::decode(data, Subject::HostEvent)?)
            }
        }
    )*};
}

task_events! {
    /// The task has an owner, who has not agreed to anything yet.
    Assigned = "assigned";
    /// The owner agreed to do it.
    Accepted = "accepted";
    /// The owner no longer has it: they gave it back, were removed, or were replaced after
    /// accepting.
    Declined = "declined";
    /// Nobody accepted it in time, or the accepted time has passed. It stays listed, and can still
    /// be done.
    Overdue = "overdue";
    /// The owner finished it.
    Completed = "completed";
}
