//! The far side of a connector: how it behaves, and what it has applied.

use std::collections::{BTreeMap, VecDeque};

use crate::{
    Cause, ConnectorTerms, EffectId, EffectKind, Identity, Json, Lookup, Outcome, Read, Span, Time,
    json::Tree, macros::words,
};

/// A guess, since only a tenant's configuration says what a connector is: it is named `model`, or
/// the payload has `instructions` and nothing that a model's connector would refuse.
pub fn asks_a_model(kind: &EffectKind) -> bool {
    let is_a_question = |schema: &Json| match schema.tree().at("/properties") {
        Some(Tree::Object(members)) => {
            members.contains_key("instructions")
                && members
                    .keys()
                    .all(|name| name == "instructions" || name == "input")
        }
        _ => false,
    };
    kind.connector == "model" || kind.schema.as_ref().is_some_and(is_a_question)
}

/// What a provider does with a request. A response of `None` stands for the one in
/// [`Provider::responses`].
#[derive(Clone, Debug, PartialEq)]
pub enum Behaviour {
    Apply(Option<Json>),
    /// Refuses it for good, as with a 400.
    Reject(Option<Json>),
    /// Cannot be reached. As the standing behaviour, it fails lookups too.
    Down,
    /// Applies it, and the answer never arrives.
    LoseAnswer(Option<Json>),
    /// Does not apply it, and the host cannot tell.
    LoseRequest,
}

/// A connector and its provider.
#[derive(Clone, Debug)]
pub struct Provider {
    pub terms: ConnectorTerms,
    /// Its answers carry evidence on, as they also do for any effect with `attach`.
    pub is_model: bool,
    /// While set, its effects stay queued, as behind a busy connector.
    pub paused: bool,
    /// For the coming requests, one each.
    pub next: VecDeque<Behaviour>,
    /// For the requests after those.
    pub behaviour: Behaviour,
    /// The response to an effect, by kind.
    pub responses: BTreeMap<String, Json>,
    pub(super) applied: BTreeMap<EffectId, (Time, Option<Json>)>,
}

words! {
    /// What became of a request at the provider.
    Handling {
        Applied = "applied",
        /// It knew the idempotency key, and gave its first answer again.
        Deduplicated = "deduplicated",
        Rejected = "rejected",
        Unreached = "unreached",
    }
}

/// One attempt, as its provider saw it.
#[derive(Clone, Debug)]
pub struct Request {
    pub at: Time,
    pub connector: String,
    pub effect: EffectId,
    pub identity: Identity,
    pub payload: Json,
    /// What `attach` named, as it was when the request was made.
    pub attached: Vec<(Read, Option<Json>)>,
    pub handling: Handling,
    pub response: Option<Json>,
    /// False when the host was left in doubt.
    pub answered: bool,
}

/// An attempt whose answer the host has not heard yet.
#[derive(Clone)]
pub(super) struct Attempt {
    pub kind: String,
    pub number: u32,
    pub terms: ConnectorTerms,
    /// Where its request is in the timeline.
    pub line: usize,
    pub outcome: Outcome,
    pub is_held: bool,
}

impl Provider {
    /// One that neither deduplicates nor can be asked, so that only a person can end a doubt.
    pub fn bare() -> Self {
        Self {
            terms: ConnectorTerms {
                timeout: Span::seconds(10),
                ..ConnectorTerms::default()
            },
            is_model: false,
            paused: false,
            next: VecDeque::new(),
            behaviour: Behaviour::Apply(None),
            responses: BTreeMap::new(),
            applied: BTreeMap::new(),
        }
    }

    /// One that honours an idempotency key for a day. A connector is this until it is set
    /// otherwise.
    pub fn with_key() -> Self {
        Self::bare().with(|terms| terms.honoured_for = Some(Span::days(1)))
    }

    /// One that can be asked, 30 seconds after an attempt's deadline, whether it applied an effect.
    pub fn with_lookup() -> Self {
        Self::bare().with(|terms| terms.settle = Some(Span::seconds(30)))
    }

    /// One that is simply asked again when its answer is lost or invalid.
    pub fn model() -> Self {
        Self {
            is_model: true,
            ..Self::bare().with(|terms| terms.repeatable = true)
        }
    }

    pub(super) fn built_in() -> Self {
        Self::bare().with(|terms| {
            terms.honoured_for = Some(Span::MAX);
            terms.settle = Some(Span::seconds(1));
        })
    }

    fn with(mut self, change: impl FnOnce(&mut ConnectorTerms)) -> Self {
        change(&mut self.terms);
        self
    }

    /// What becomes of a request, whether the host hears of it, and the response.
    pub(super) fn handle(
        &mut self,
        effect: &EffectId,
        kind: &str,
        now: Time,
    ) -> (Handling, bool, Option<Json>) {
        let behaviour = self
            .next
            .pop_front()
            .unwrap_or_else(|| self.behaviour.clone());
        let answered = !matches!(behaviour, Behaviour::LoseAnswer(_) | Behaviour::LoseRequest);
        let honoured = |at: Time| {
            self.terms
                .honoured_for
                .is_some_and(|lifetime| now <= at + lifetime)
        };
        let usual = || self.responses.get(kind).cloned();
        let (handling, response) = match (
            behaviour,
            self.applied.get(effect).filter(|(at, _)| honoured(*at)),
        ) {
            (Behaviour::Down | Behaviour::LoseRequest, _) => (Handling::Unreached, None),
            (Behaviour::Reject(response), _) => (Handling::Rejected, response.or_else(usual)),
            (_, Some((_, first))) => (Handling::Deduplicated, first.clone()),
            (Behaviour::Apply(response) | Behaviour::LoseAnswer(response), None) => {
                let response = response.or_else(usual);
                self.applied.insert(effect.clone(), (now, response.clone()));
                (Handling::Applied, response)
            }
        };
        (handling, answered, response)
    }

    pub(super) fn look_up(&self, effect: &EffectId) -> Lookup {
        match self.applied.get(effect) {
            _ if self.behaviour == Behaviour::Down => {
                Lookup::Unavailable(Cause::LookupUnavailable.because("the provider is down"))
            }
            Some((_, response)) => Lookup::Found(response.clone()),
            None => Lookup::Absent,
        }
    }
}
