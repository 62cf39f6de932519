//! Declaring an effect, and giving it options.

use std::{marker::PhantomData, rc::Rc};

use super::Effect;
use crate::{
    context::Context,
    draft::{After, Attachment, Draft, Options},
    group::Group,
    json,
    signature::{Capability, Signature},
    source::{self, Record},
    time::{Timestamp, Window},
};

/// Lets a handler declare effects of the kind `E`.
///
/// ```
/// # use stateward_sdk::prelude::*;
/// # #[derive(Serialize, JsonSchema)]
/// # struct Sms { text: String }
/// # impl Effect for Sms { const KIND: &str = "sms"; const CONNECTOR: &str = "sms"; }
/// fn remind(sms: Emit<Sms>, appointment: Timestamp) {
///     sms.declare("day-before", Sms { text: "See you tomorrow.".into() })
///         .not_before(appointment - days(1))
///         .window(Window::new("Europe/Berlin", "09:00", "20:00"))
///         .expires_at(appointment);
/// }
/// ```
pub struct Emit<E> {
    context: Rc<Context>,
    kind: PhantomData<E>,
}

impl<E: Effect> Emit<E> {
    /// Asks the host to send `payload` once this step has committed, if what the step read still
    /// holds.
    ///
    /// The label tells apart effects of one kind. Declaring it again, while the first is open or
    /// after it has succeeded, sends nothing.
    pub fn declare(&self, label: impl Into<String>, payload: E) -> Declared<'_> {
        let mut effects = self.context.effects.borrow_mut();
        let payload = json::encode(&payload, "an effect's payload");
        effects.push(Draft {
            kind: E::KIND,
            label: label.into(),
            payload,
            options: Options::default(),
        });
        Declared {
            context: &self.context,
            index: effects.len() - 1,
        }
    }
}

impl<E: Effect> Capability for Emit<E> {
    fn describe(signature: &mut Signature) {
        signature.effects.push(E::KIND);
    }

    fn grant(context: Rc<Context>) -> Self {
        Self {
            context,
            kind: PhantomData,
        }
    }
}

/// An effect that has just been declared, to which options can be added.
pub struct Declared<'a> {
    context: &'a Context,
    index: usize,
}

impl Declared<'_> {
    /// Waits until this time.
    pub fn not_before(self, time: Timestamp) -> Self {
        self.with(|options| options.not_before = Some(time))
    }

    /// Ends as stale if it has not been sent by this time.
    pub fn expires_at(self, time: Timestamp) -> Self {
        self.with(|options| options.expires_at = Some(time))
    }

    /// Waits whenever the window is closed.
    pub fn window(self, window: Window) -> Self {
        self.with(|options| options.window = Some(window))
    }

    /// Waits for the effect of kind `E` with this label, and is cancelled unless that one succeeds.
    pub fn after<E: Effect>(self, label: impl Into<String>) -> Self {
        self.with(|options| {
            options.after = Some(After {
                kind: E::KIND,
                label: label.into(),
            })
        })
    }

    /// Makes it a member of `group`.
    pub fn group(self, group: &Group) -> Self {
        self.with(|options| options.group = Some(group.name.clone()))
    }

    /// Has the host fetch the fields of `R` at send time and hand them to the connector, storing no
    /// copy.
    ///
    /// If no handler reads that source, list it with [`Workflow::source`](crate::Workflow::source).
    pub fn attach<R: Record>(self, key: impl Into<String>) -> Self {
        let attachment = Attachment {
            source: R::SOURCE,
            key: key.into(),
            fields: source::pointers::<R>(),
        };
        self.with(|options| options.attach.push(attachment))
    }

    fn with(self, change: impl FnOnce(&mut Options)) -> Self {
        change(&mut self.context.effects.borrow_mut()[self.index].options);
        self
    }
}
