//! What providers have received, and when.

use serde_json::Value;
use stateward_rules::{self as rules, Span, json, world::World};

use super::{
    Simulation,
    convert::{to_json, value},
    native::Native,
};
use crate::{Data, Duration, Effect, State, Timestamp, Window};

/// A request that a provider has acted on.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Received {
    /// When it came.
    pub at: Timestamp,
    /// The label of its effect.
    pub label: String,
    /// What it held.
    pub payload: Value,
}

/// What providers have received.
impl<S: State, D: Data> Simulation<S, D> {
    /// The payloads of the kind `E` that the provider has acted on, in order, whether or not the
    /// host knows.
    ///
    /// A request that it rejected, or knew by its idempotency key, is not among them. Handoffs are
    /// [tasks](Self::handoffs) instead.
    #[track_caller]
    pub fn received<E: Effect>(&self) -> Vec<Value> {
        let requests = self.requests::<E>().into_iter();
        requests.map(|request| request.payload).collect()
    }

    /// The same requests as [`received`](Self::received), each with its time and label.
    #[track_caller]
    pub fn requests<E: Effect>(&self) -> Vec<Received> {
        let kind = E::KIND;
        self.harness.see(move |world| {
            let count = world.received(kind).count();
            format!("the provider has received {count} of `{kind}`")
        });
        let requests = self.harness.world.received(kind).map(|request| Received {
            at: Timestamp::from_wire(request.at.millis()),
            label: request.identity.label.clone(),
            payload: value(&request.payload),
        });
        requests.collect()
    }

    /// Panics if the provider has received a request of the kind `E` outside these hours, or
    /// none at all.
    #[track_caller]
    pub fn assert_received_within<E: Effect>(&self, window: Window) {
        let kind = E::KIND;
        let window: rules::Window = match json::read(&to_json(window)) {
            Ok(window) => window,
            Err(problem) => panic!("a host would refuse this window: {problem}"),
        };
        self.assert_timing(move |world| world.check_within(kind, &window));
    }

    /// Panics if the provider has received two requests of the kind `E` less than `gap` apart, or
    /// none at all.
    #[track_caller]
    pub fn assert_received_apart<E: Effect>(&self, gap: Duration) {
        let kind = E::KIND;
        let gap = Span::from_millis(gap.as_millis());
        self.assert_timing(move |world| world.check_apart(kind, gap));
    }

    #[track_caller]
    fn assert_timing(&self, check: impl Fn(&World<Native>) -> Result<(), String> + 'static) {
        if let Err(problem) = check(&self.harness.world) {
            panic!("{problem}");
        }
        self.harness
            .see(move |world| check(world).err().unwrap_or("the times are right".into()));
    }
}
