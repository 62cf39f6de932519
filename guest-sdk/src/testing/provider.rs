//! Playing a provider: how it answers, and how it fails.

use serde::Serialize;
use stateward_rules::{
    RateLimits,
    world::{self, Behaviour},
};

use super::{convert::to_json, harness::Harness};

/// The far side of one connector of a [`Simulation`](super::Simulation).
///
/// Effects leave as soon as they may, so say how the provider behaves before the event that
/// declares them. All but `respond`, `settle`, `hold`, `hold_next` and `release` concern every kind
/// on the connector. Calls with `next` queue up, a request each.
pub struct Provider<'a> {
    harness: &'a mut Harness,
    connector: &'static str,
    kind: &'static str,
}

/// How the host can find out what became of a request that got no answer.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Recovery {
    /// It sends it again under an idempotency key, which the provider honours for a day. This is
    /// the default.
    Key,
    /// It asks the provider, about 40 seconds later.
    Lookup,
    /// It sends it again, since twice does no harm. This is the default for a model.
    Repeat,
    /// It cannot, and opens an exception for a person to [`resolve`](super::Simulation::resolve).
    Person,
}

impl<'a> Provider<'a> {
    pub(super) fn new(
        harness: &'a mut Harness,
        connector: &'static str,
        kind: &'static str,
    ) -> Self {
        Self {
            harness,
            connector,
            kind,
        }
    }

    /// From now on, gives this response to the effects of this kind that it applies. For a model,
    /// it is the answer.
    #[track_caller]
    pub fn respond(self, response: impl Serialize) -> Self {
        let kind = self.kind.to_owned();
        let response = to_json(response);
        self.change(move |provider| drop(provider.responses.insert(kind.clone(), response.clone())))
    }

    /// Applies one request, with this response.
    #[track_caller]
    pub fn respond_next(self, response: impl Serialize) -> Self {
        self.queue(Behaviour::Apply(Some(to_json(response))))
    }

    /// Refuses one request for good, with this response.
    #[track_caller]
    pub fn reject_next(self, response: impl Serialize) -> Self {
        self.queue(Behaviour::Reject(Some(to_json(response))))
    }

    /// Applies one request, and the host never hears of it.
    #[track_caller]
    pub fn lose_next_answer(self) -> Self {
        self.queue(Behaviour::LoseAnswer(None))
    }

    /// Never gets one request. To the host that looks just like a lost answer.
    #[track_caller]
    pub fn lose_next_request(self) -> Self {
        self.queue(Behaviour::LoseRequest)
    }

    /// Keeps every attempt of this kind in flight until [`release`](Self::release), however much
    /// time passes. The provider deals with the request at once, and only its answer waits.
    #[track_caller]
    pub fn hold(self) -> Self {
        self.harness
            .set_up(move |world| world.hold(self.kind, u32::MAX));
        self
    }

    /// Like [`hold`](Self::hold), for one attempt. Calls such as `reject_next` still say how it is
    /// answered.
    #[track_caller]
    pub fn hold_next(self) -> Self {
        self.harness.set_up(move |world| world.hold(self.kind, 1));
        self
    }

    /// Lets the held answers of this kind arrive, and holds no more. Panics if none is held.
    #[track_caller]
    pub fn release(self) -> Self {
        let kind = self.kind;
        assert!(
            self.harness.world.held().any(|(held, _)| held == kind),
            "no `{kind}` is held in flight; call `hold` before it is sent"
        );
        self.harness.run(move |world| world.release(kind));
        self
    }

    /// Sends a receipt for the latest request of this kind, as through a hook with `settles`. That
    /// ends any doubt.
    #[track_caller]
    pub fn settle(self) -> Self {
        let kind = self.kind;
        self.harness.must(move |world| {
            let latest = world.requests().rfind(|it| it.identity.kind == kind);
            let effect = latest
                .map(|request| request.effect.clone())
                .ok_or_else(|| {
                    format!("no `{kind}` has been sent, so there can be no receipt for one")
                })?;
            world.receipt(&effect);
            Ok(())
        });
        self
    }

    /// Takes no connection. The host retries with backoff, within each kind's budget.
    #[track_caller]
    pub fn go_down(self) -> Self {
        self.remark("goes down")
            .change(|provider| provider.behaviour = Behaviour::Down)
    }

    /// Takes connections again. What waited goes on once time reaches its next retry.
    #[track_caller]
    pub fn come_back(self) -> Self {
        self.remark("is back")
            .change(|provider| provider.behaviour = Behaviour::Apply(None))
    }

    /// Leaves effects queued and unchecked, as a busy host would, so that something can happen
    /// before they leave.
    #[track_caller]
    pub fn pause(self) -> Self {
        self.remark("is paused")
            .change(|provider| provider.paused = true)
    }

    /// Lets queued effects go, if they are still wanted and their evidence holds.
    #[track_caller]
    pub fn resume(self) -> Self {
        self.remark("resumes")
            .change(|provider| provider.paused = false)
    }

    /// Makes the connector like the one that you have configured.
    #[track_caller]
    pub fn recovery(self, recovery: Recovery) -> Self {
        let like = match recovery {
            Recovery::Key => world::Provider::with_key(),
            Recovery::Lookup => world::Provider::with_lookup(),
            Recovery::Repeat => world::Provider::model(),
            Recovery::Person => world::Provider::bare(),
        };
        self.harness
            .known_connectors
            .push(self.connector.to_owned());
        self.change(move |provider| provider.terms = like.terms.clone())
    }

    /// Gives the connector these `limits`, written as in its configuration. What was spent under
    /// earlier ones stays spent.
    #[track_caller]
    pub fn limits(self, limits: impl Serialize) -> Self {
        let limits = match RateLimits::of_connector(Some(&to_json(limits)), None) {
            Ok(limits) => limits,
            Err(problem) => panic!("a host would refuse these limits: {problem}"),
        };
        self.harness
            .run(move |world| world.set_limits(self.connector, &limits));
        self
    }

    #[track_caller]
    fn queue(self, behaviour: Behaviour) -> Self {
        self.change(move |provider| provider.next.push_back(behaviour.clone()))
    }

    fn remark(self, change: &str) -> Self {
        let text = format!("the connector `{}` {change}", self.connector);
        self.harness.set_up(move |world| world.remark(&text));
        self
    }

    #[track_caller]
    fn change(self, change: impl Fn(&mut world::Provider) + 'static) -> Self {
        self.harness
            .run(move |world| world.provider(self.connector, &change));
        self
    }
}
