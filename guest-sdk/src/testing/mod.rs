//! Test a workflow with a plain `cargo test`: no Wasm, no database, no waiting.
//!
//! A [`Simulation`] runs one instance on the host's own rules. You play its senders, sources,
//! providers and people.
//!
//! ```
//! # use stateward_sdk::prelude::*;
//! # #[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
//! # enum State { Packing, Shipped }
//! # #[derive(Deserialize, JsonSchema)]
//! # struct Ship { tracking: String }
//! # impl Event for Ship { const TYPE: &str = "ship"; }
//! # #[derive(Deserialize, JsonSchema)]
//! # struct Order { email: String }
//! # impl Record for Order { const SOURCE: &str = "orders"; }
//! # #[derive(Serialize, JsonSchema)]
//! # struct Notice { to: String, tracking: String }
//! # impl Effect for Notice { const KIND: &str = "notice"; const CONNECTOR: &str = "mail"; }
//! # fn ship(
//! #     step: &mut Step<State>,
//! #     ship: Ship,
//! #     orders: Read<Order>,
//! #     mail: Emit<Notice>,
//! # ) -> Result<State> {
//! #     let to = orders.require(step.key())?.email;
//! #     mail.declare("shipped", Notice { to, tracking: ship.tracking });
//! #     Ok(State::Shipped)
//! # }
//! # fn workflow() -> Workflow<State> {
//! #     Workflow::new(State::Packing)
//! #         .edge([State::Packing], [State::Shipped], ship)
//! #         .effect::<Notice>(Anywhere)
//! # }
//! use stateward_sdk::testing::{Simulation, json};
//!
//! let mut sim = Simulation::new(workflow(), "4821");
//! sim.source::<Order>().set("4821", json!({"paid": true, "email": "kim@example.com"}));
//! sim.provider::<Notice>().lose_next_answer();
//!
//! sim.send::<Ship>(json!({"tracking": "T-1"}));
//! sim.advance(minutes(1));
//!
//! sim.assert_state(State::Shipped);
//! assert_eq!(sim.effects::<Notice>()[0].attempts, 2);
//! assert_eq!(sim.received::<Notice>(), [json!({"to": "kim@example.com", "tracking": "T-1"})]);
//! ```

mod children;
mod convert;
mod group;
mod harness;
mod inspect;
mod native;
mod people;
mod provider;
mod received;
mod script;
mod source;

use std::{convert::Infallible, rc::Rc};

pub use group::GroupView;
pub use inspect::{EffectView, TaskView};
pub use provider::{Provider, Recovery};
pub use received::Received;
use serde::Serialize;
pub use serde_json::json;
pub use source::Source;
use stateward_rules as rules;
use stateward_rules::{
    EventOutcome, Span, Time,
    world::{Order, World, try_other_orders},
};

use self::{convert::to_json, harness::Harness, native::Native};
use crate::{Data, Duration, Effect, Event, Record, State, Timestamp, Workflow};

/// 2024-01-01T09:00:00Z, a Monday.
const START: u64 = 1_704_099_600_000;

/// One instance of a workflow, and the world around it.
///
/// Each call returns once nothing more is due: effects have been sent, and their endings decided.
/// Time moves only when told to. A call panics if it cannot do what it says, or if the instance
/// becomes blocked. Whatever makes a test panic, its simulation then prints its
/// [`timeline`](Self::timeline).
///
/// Effects that are due together go one at a time here, but on a host their endings arrive in any
/// order. So a simulation that had such effects plays the test's calls again in other orders when it
/// is dropped. It then panics if the instance becomes blocked, if a call is refused, or if the test
/// would have seen another [`state`](Self::state) or another number of [`received`](Self::received)
/// requests. [`in_every_order`](Self::in_every_order) checks all other assertions too.
pub struct Simulation<S, D = ()> {
    harness: Harness,
    workflow: Rc<Workflow<S, D>>,
}

/// What an event's sender is told.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Delivery {
    /// It was decided, and its step committed.
    Applied,
    /// It is kept: it came early, or waits for a source or behind other events.
    Queued,
    /// The same event had already been sent under this id.
    Duplicate,
    /// It changed nothing, for this reason.
    Refused(String),
}

impl<S: State, D: Data> Simulation<S, D> {
    /// The instance `key` before its first event, on Monday 2024-01-01 at 09:00 UTC.
    ///
    /// Panics if the host would refuse the workflow's definition.
    #[track_caller]
    pub fn new(workflow: Workflow<S, D>, key: &str) -> Self {
        Self::in_order(Rc::new(workflow), key, Order::default())
    }

    /// Runs `test` on a new simulation for each order in which its effects can be sent and end, or
    /// for 66 of them if there are more.
    #[track_caller]
    pub fn in_every_order(workflow: Workflow<S, D>, key: &str, mut test: impl FnMut(&mut Self)) {
        let workflow = Rc::new(workflow);
        let mut play = |order| {
            let mut simulation = Self::in_order(workflow.clone(), key, order);
            simulation.keep_order();
            test(&mut simulation);
            simulation.harness.world.races().to_vec()
        };
        let races = play(Order::default());
        let Ok(()) = try_other_orders(&races, |order| Ok::<_, Infallible>(play(order)));
    }

    /// Does not play this simulation again with its endings in other orders, for a test that is
    /// about one of them.
    pub fn keep_order(&mut self) {
        self.harness.varies_order = false;
    }

    #[track_caller]
    fn in_order(workflow: Rc<Workflow<S, D>>, key: &str, order: Order) -> Self {
        let mut world = World::new(
            native::definition(&workflow),
            Native::new(&workflow),
            key,
            Time::from_millis(START),
        );
        if order != Order::default() {
            world.remark("endings arrive in another order than their effects were declared in");
        }
        world.order = order;
        Self {
            harness: Harness::new(world),
            workflow,
        }
    }

    /// Starts from an instance as an earlier version left it, to test
    /// [`renamed`](Workflow::renamed) and [`migrate`](Workflow::migrate) without that version's
    /// code.
    #[track_caller]
    pub fn inherit(&mut self, state: &str, data_version: u32, data: impl Serialize) {
        let data = to_json(data);
        let state = state.to_owned();
        self.harness
            .must(move |world| world.inherit(&state, data_version, data.clone()));
    }

    /// Deploys another version under the running instance. Panics if the host would refuse to
    /// strand it.
    #[track_caller]
    pub fn upgrade<S2: State, D2: Data>(self, workflow: Workflow<S2, D2>) -> Simulation<S2, D2> {
        let mut harness = self.harness;
        let workflow = Rc::new(workflow);
        let definition = native::definition(&workflow);
        let guest = Native::new(&workflow);
        harness.must(move |world| world.upgrade(definition.clone(), guest.clone()));
        harness.recognise_models();
        Simulation { harness, workflow }
    }

    /// Lets the instance become blocked without a panic, to test faults. See
    /// [`blocked`](Self::blocked).
    pub fn allow_blocking(&mut self) {
        self.harness.may_block = true;
    }

    /// Sends an event under a new id, and panics if it is refused. `data` is JSON as a sender would
    /// post it, or `()` for none.
    #[track_caller]
    pub fn send<E: Event>(&mut self, data: impl Serialize) {
        self.send_from::<E>(None, data);
    }

    /// Like [`send`](Self::send), as this subject, whom a rule with
    /// [`exclude_sender`](crate::ApprovalRule::exclude_sender) then keeps from approving.
    #[track_caller]
    pub fn send_as<E: Event>(&mut self, sender: &str, data: impl Serialize) {
        self.send_from::<E>(Some(sender), data);
    }

    #[track_caller]
    fn send_from<E: Event>(&mut self, sender: Option<&str>, data: impl Serialize) {
        let id = self.harness.next_event_id();
        if let Delivery::Refused(reason) = self.deliver_from::<E>(sender, &id, data) {
            panic!("the event `{}` was refused: {reason}", E::TYPE);
        }
    }

    /// Sends an event under a new id, and panics unless it is refused for a reason that contains
    /// `words`.
    #[track_caller]
    pub fn assert_refused<E: Event>(&mut self, data: impl Serialize, words: &str) {
        let id = self.harness.next_event_id();
        match self.deliver::<E>(&id, data) {
            Delivery::Refused(reason) if reason.contains(words) => {}
            other => panic!(
                "expected the event `{}` to be refused with {words:?}, but got {other:?}",
                E::TYPE
            ),
        }
    }

    /// Sends an event under this id, and says what its sender is told.
    #[track_caller]
    pub fn deliver<E: Event>(&mut self, id: &str, data: impl Serialize) -> Delivery {
        self.deliver_from::<E>(None, id, data)
    }

    #[track_caller]
    fn deliver_from<E: Event>(
        &mut self,
        sender: Option<&str>,
        id: &str,
        data: impl Serialize,
    ) -> Delivery {
        let sender = sender.map(str::to_owned);
        let event = rules::Event {
            id: id.to_owned(),
            event_type: E::TYPE.to_owned(),
            data: to_json(data),
        };
        let send = move |world: &mut World<Native>| {
            let answer = world.send_as(sender.as_deref(), event.clone());
            answer.map_err(|reason| reason.detail)
        };
        match self.harness.attempt(send) {
            Ok(answer) if answer.duplicate => Delivery::Duplicate,
            Ok(answer) if answer.outcome == EventOutcome::Applied => Delivery::Applied,
            Ok(_) => Delivery::Queued,
            Err(reason) => Delivery::Refused(reason),
        }
    }

    /// Lets time pass. Each timer, retry, expiry and window on the way happens at its own moment.
    #[track_caller]
    pub fn advance(&mut self, duration: Duration) {
        self.harness
            .run(move |world| world.advance(Span::from_millis(duration.as_millis())));
    }

    /// Like [`advance`](Self::advance), up to a time that is not in the past.
    #[track_caller]
    pub fn advance_to(&mut self, time: Timestamp) {
        let now = self.now();
        assert!(
            time >= now,
            "time only moves forward, and {time} is before {now}"
        );
        self.advance(time.since(now));
    }

    /// Lets time pass with the host switched off. What came due meanwhile happens late, at the end.
    #[track_caller]
    pub fn downtime(&mut self, duration: Duration) {
        self.harness
            .run(move |world| world.jump(Span::from_millis(duration.as_millis())));
    }

    /// The source that `R` is read from. It starts with no records.
    pub fn source<R: Record>(&mut self) -> Source<'_> {
        Source::new(&mut self.harness, R::SOURCE)
    }

    /// The provider behind the connector of `E`. It applies every request until told otherwise.
    pub fn provider<E: Effect>(&mut self) -> Provider<'_> {
        Provider::new(&mut self.harness, E::CONNECTOR, E::KIND)
    }
}
