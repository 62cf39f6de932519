//! The builder that ties states, handlers and effect kinds together. Every step builds it anew in a
//! fresh Wasm instance, so it only records: `definition` makes the JSON, and `decide` takes the
//! step.

use serde::de::DeserializeOwned;

use crate::{
    effect::Effect,
    error::{Result, Subject},
    event::{Event, Timer},
    handler::{Handler, Moves, Parameters, Stays},
    json::{self, SchemaFn},
    rules::Rules,
    signature::{Signature, Trigger},
    source::{Record, Source},
    state::{Data, Listed, State, States},
    step::Step,
    time::Duration,
};

/// A workflow whose states are `S` and whose data is `D`. Hand it to [`export!`](crate::export).
#[must_use]
pub struct Workflow<S, D = ()> {
    pub(crate) initial: S,
    pub(crate) finals: Vec<S>,
    pub(crate) edges: Vec<Edge<S, D>>,
    pub(crate) timers: Vec<(S, &'static str, Duration)>,
    pub(crate) kinds: Vec<Kind<S>>,
    pub(crate) sources: Vec<Source>,
    pub(crate) revised_by: Vec<&'static str>,
    /// The name and the pointer of each index.
    pub(crate) indexed: Vec<(&'static str, &'static str)>,
    pub(crate) subjects: Vec<&'static str>,
    pub(crate) renamed: Vec<(&'static str, S)>,
    /// The prefix, old name and new name of each renamed timer, effect kind and event type.
    pub(crate) renamed_parts: Vec<(&'static str, &'static str, &'static str)>,
    /// The prefix and name of each that is gone on purpose.
    pub(crate) dropped: Vec<(&'static str, &'static str)>,
    pub(crate) keep_for: Option<Duration>,
    pub(crate) data_version: u32,
    pub(crate) migrations: Vec<(u32, Migration<D>)>,
}

pub(crate) struct Edge<S, D> {
    pub(crate) from: Listed<S>,
    pub(crate) on: &'static [&'static str],
    pub(crate) to: Vec<S>,
    pub(crate) signature: fn() -> Signature,
    pub(crate) run: Run<S, D>,
}

pub(crate) struct Kind<S> {
    pub(crate) name: &'static str,
    pub(crate) connector: &'static str,
    pub(crate) valid_in: Listed<S>,
    pub(crate) rules: Rules,
    pub(crate) schema: SchemaFn,
}

type Run<S, D> = Box<dyn Fn(&mut Step<S, D>, &str) -> Result<S>>;
type Migration<D> = Box<dyn Fn(&str) -> Result<D>>;

impl<S: State, D: Data> Workflow<S, D> {
    /// A workflow whose instances start in `initial`.
    pub fn new(initial: S) -> Self {
        Self {
            initial,
            finals: Vec::new(),
            edges: Vec::new(),
            timers: Vec::new(),
            kinds: Vec::new(),
            sources: Vec::new(),
            revised_by: Vec::new(),
            indexed: Vec::new(),
            subjects: Vec::new(),
            renamed: Vec::new(),
            renamed_parts: Vec::new(),
            dropped: Vec::new(),
            keep_for: None,
            data_version: 1,
            migrations: Vec::new(),
        }
    }

    /// In the states `from`, the handler takes its event and returns one of `to`, or the state it
    /// is in.
    pub fn edge<Args: Parameters, R: Moves<S>>(
        mut self,
        from: impl States<S>,
        to: impl IntoIterator<Item = S>,
        handler: impl Handler<S, D, R, Args>,
    ) -> Self {
        let run: Run<S, D> = Box::new(move |step, data| {
            handler
                .call(step, Args::gather(data, &step.context)?)
                .next()
        });
        self.edges.push(Edge {
            from: from.listed(),
            on: Args::ON,
            to: Vec::from_iter(to),
            signature: Args::signature,
            run,
        });
        self
    }

    /// An edge that never changes the state, so its handler returns `Result<()>`.
    pub fn stay<Args: Parameters, R: Stays>(
        mut self,
        from: impl States<S>,
        handler: impl Handler<S, D, R, Args>,
    ) -> Self {
        let run: Run<S, D> = Box::new(move |step, data| {
            handler
                .call(step, Args::gather(data, &step.context)?)
                .done()
                .map(|()| step.state())
        });
        self.edges.push(Edge {
            from: from.listed(),
            on: Args::ON,
            to: Vec::new(),
            signature: Args::signature,
            run,
        });
        self
    }

    /// An edge with nothing to decide: `T` leads to `to`.
    pub fn goto<T: Trigger>(self, from: impl States<S>, to: S) -> Self {
        self.edge(from, [to], move |_: &mut Step<S, D>, _: T| Ok(to))
    }

    /// An edge that accepts `T` and does nothing.
    pub fn ignore<T: Trigger>(self, from: impl States<S>) -> Self {
        self.stay(from, |_: &mut Step<S, D>, _: T| Ok(()))
    }

    /// States that no edge leaves. Effects that are valid there still run.
    pub fn finals(mut self, states: impl IntoIterator<Item = S>) -> Self {
        self.finals.extend(states);
        self
    }

    /// Fires `T` this long after the instance enters `state`, unless it has left by then.
    pub fn timer<T: Timer>(mut self, state: S, after: Duration) -> Self {
        self.timers.push((state, T::NAME, after));
        self
    }

    /// Effects of the kind `E` may be sent while the instance is in these states; leaving cancels
    /// them.
    pub fn effect<E: Effect>(self, valid_in: impl States<S>) -> Self {
        self.effect_with::<E>(valid_in, Rules::new())
    }

    /// Like [`effect`](Self::effect), with approval, a retry budget or other [`Rules`].
    pub fn effect_with<E: Effect>(mut self, valid_in: impl States<S>, rules: Rules) -> Self {
        let schema = json::outgoing_schema::<E>;
        self.kinds.push(Kind {
            name: E::KIND,
            connector: E::CONNECTOR,
            valid_in: valid_in.listed(),
            rules,
            schema,
        });
        self
    }

    /// Lists a source that effects [attach](crate::effect::Declared::attach) but no handler reads.
    pub fn source<R: Record>(mut self) -> Self {
        self.sources.push(Source::of::<R>());
        self
    }

    /// A step that changes the data at one of these JSON pointers raises the revision, which
    /// cancels the effects of earlier revisions. The step's own effects belong to the new one.
    pub fn revised_by(mut self, pointers: impl IntoIterator<Item = &'static str>) -> Self {
        self.revised_by.extend(pointers);
        self
    }

    /// Instances can be found by the value at this JSON pointer, as in `?where.NAME=VALUE`. An
    /// array counts with each of its items, and so does `*` in the pointer.
    pub fn indexed(mut self, name: &'static str, pointer: &'static str) -> Self {
        self.indexed.push((name, pointer));
        self
    }

    /// The values at these JSON pointers say whom an instance is about. Erasing such a person
    /// erases the instance.
    pub fn subjects(mut self, pointers: impl IntoIterator<Item = &'static str>) -> Self {
        self.subjects.extend(pointers);
        self
    }

    /// Instances that an earlier version left in the state named `old` carry on in `new`.
    pub fn renamed(mut self, old: &'static str, new: S) -> Self {
        self.renamed.push((old, new));
        self
    }

    /// A timer that an earlier version set under the name `old` fires as `T`.
    pub fn renamed_timer<T: Timer>(mut self, old: &'static str) -> Self {
        self.renamed_parts.push(("timer", old, T::NAME));
        self
    }

    /// Effects of the earlier kind `old` end as `E`, and their successes make a later `E` a
    /// duplicate.
    pub fn renamed_effect<E: Effect>(mut self, old: &'static str) -> Self {
        self.renamed_parts.push(("effect", old, E::KIND));
        self
    }

    /// Queued and held events of the earlier type `old` are taken as `E`.
    pub fn renamed_event<E: Event>(mut self, old: &'static str) -> Self {
        self.renamed_parts.push(("event", old, E::TYPE));
        self
    }

    /// An earlier version's timer is gone on purpose. Where it is still set, it only leaves a line
    /// in history.
    pub fn dropped_timer(mut self, name: &'static str) -> Self {
        self.dropped.push(("timer", name));
        self
    }

    /// An earlier version's effect kind is gone on purpose. Those that are open are still sent, and
    /// no handler hears.
    pub fn dropped_effect(mut self, kind: &'static str) -> Self {
        self.dropped.push(("effect", kind));
        self
    }

    /// An earlier version's event type is gone on purpose. Those that wait are refused, each with
    /// an exception task.
    pub fn dropped_event(mut self, event_type: &'static str) -> Self {
        self.dropped.push(("event", event_type));
        self
    }

    /// How long the host keeps an instance once it is final.
    pub fn keep_for(self, duration: Duration) -> Self {
        Self {
            keep_for: Some(duration),
            ..self
        }
    }

    /// The version of the type `D`; 1 by default. Each earlier one still in use needs
    /// [`migrate`](Self::migrate).
    pub fn data_version(self, version: u32) -> Self {
        Self {
            data_version: version,
            ..self
        }
    }

    /// Converts data that was written under the version `from`, at the instance's next step.
    ///
    /// ```
    /// # use stateward_sdk::prelude::*;
    /// # #[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
    /// # enum State { Open }
    /// #[derive(Deserialize)]
    /// struct InDollars { dollars: u64 }
    ///
    /// #[derive(Default, Serialize, Deserialize, JsonSchema)]
    /// struct Data { cents: u64 }
    ///
    /// let workflow = Workflow::new(State::Open)
    ///     .data_version(2)
    ///     .migrate(1, |old: InDollars| Ok(Data { cents: old.dollars * 100 }));
    /// ```
    pub fn migrate<Old: DeserializeOwned>(
        mut self,
        from: u32,
        convert: impl Fn(Old) -> Result<D> + 'static,
    ) -> Self {
        self.migrations.push((
            from,
            Box::new(move |stored| convert(json::decode(stored, Subject::Data)?)),
        ));
        self
    }
}
