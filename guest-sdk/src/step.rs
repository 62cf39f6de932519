//! A handler's view of its instance, and the proposal that builds up while it runs.

use std::{cell::RefCell, rc::Rc};

use serde_json::json;

use crate::{
    context::Context,
    draft::{Draft, unless_empty},
    effect::{Effect, Open},
    error::Result,
    event::Timer,
    group::Group,
    time::Timestamp,
    wire::{self, Extra, Facts},
};

/// One step of one instance, whose states are `S` and whose data is `D`.
///
/// Nothing done through it takes effect unless the handler returns `Ok` and the host accepts the
/// proposal.
pub struct Step<S, D = ()> {
    /// The instance's data: `D::default()` at first, and stored again when the step commits.
    pub data: D,
    pub(crate) context: Rc<Context>,
    key: String,
    state: S,
    run: u64,
    revision: u64,
    now: Timestamp,
    entered_at: Timestamp,
    event_id: String,
    received_at: Timestamp,
    open: Vec<Open>,
    withdrawn: RefCell<Vec<String>>,
    timers: Vec<wire::Timer>,
}

impl<S: Copy, D> Step<S, D> {
    pub(crate) fn new(
        now: u64,
        (state, data): (S, D),
        instance: &mut wire::Instance,
        event: &mut wire::Event,
        facts: Rc<dyn Facts>,
    ) -> Result<Self> {
        let context = Context {
            facts,
            is_host_event: event.type_.contains(':'),
            effects: RefCell::default(),
            options: RefCell::default(),
        };
        Ok(Self {
            data,
            context: Rc::new(context),
            key: std::mem::take(&mut instance.key),
            state,
            run: Extra::decode(instance.extra.as_deref())?.run.unwrap_or(1),
            revision: instance.revision,
            now: Timestamp::from_wire(now),
            entered_at: Timestamp::from_wire(instance.entered_at),
            event_id: std::mem::take(&mut event.id),
            received_at: Timestamp::from_wire(event.received_at),
            open: instance
                .open_effects
                .drain(..)
                .map(Open::from_wire)
                .collect::<Result<_>>()?,
            withdrawn: RefCell::default(),
            timers: Vec::new(),
        })
    }

    pub(crate) fn propose(
        self,
        state: Option<String>,
        data: Option<String>,
    ) -> Result<wire::Proposal> {
        let effects = self
            .context
            .effects
            .take()
            .into_iter()
            .map(Draft::finish)
            .collect::<Result<_>>()?;
        let withdraw = self.withdrawn.into_inner();
        Ok(wire::Proposal {
            state,
            data,
            effects,
            withdraw,
            timers: self.timers,
            options: unless_empty(&self.context.options.take())?,
        })
    }

    /// The instance's key.
    pub fn key(&self) -> &str {
        &self.key
    }

    /// The state before this step. Return it to stay put.
    pub fn state(&self) -> S {
        self.state
    }

    /// Which run of the instance this is, from 1; see [`Event::STARTS`](crate::Event::STARTS).
    pub fn run(&self) -> u64 {
        self.run
    }

    /// The revision before this step. It starts at 0; see
    /// [`Workflow::revised_by`](crate::Workflow::revised_by).
    pub fn revision(&self) -> u64 {
        self.revision
    }

    /// The host's time, which stands still during the step.
    pub fn now(&self) -> Timestamp {
        self.now
    }

    /// When the instance entered its state.
    pub fn entered_at(&self) -> Timestamp {
        self.entered_at
    }

    /// The event's id.
    pub fn event_id(&self) -> &str {
        &self.event_id
    }

    /// When the host accepted the event, which can be long before [`now`](Self::now).
    pub fn received_at(&self) -> Timestamp {
        self.received_at
    }

    /// Every effect from earlier steps that has not ended.
    pub fn open_effects(&self) -> &[Open] {
        &self.open
    }

    /// The open effects of the kind `E`.
    pub fn open<E: Effect>(&self) -> impl Iterator<Item = &Open> {
        self.open.iter().filter(|effect| effect.kind == E::KIND)
    }

    /// Stops an open effect from being sent. A handoff's task is withdrawn with it.
    pub fn withdraw(&self, effect: &Open) {
        let mut withdrawn = self.withdrawn.borrow_mut();
        if !withdrawn.contains(&effect.id) {
            withdrawn.push(effect.id.clone());
        }
    }

    /// Withdraws every open effect of the kind `E`.
    pub fn withdraw_all<E: Effect>(&self) {
        self.open::<E>().for_each(|effect| self.withdraw(effect));
    }

    /// Opens the group, or adds to it if an earlier step kept it open. It joins even if it gets no
    /// member. The workflow needs an edge on [`Joined`](crate::group::Joined).
    pub fn group(&self, name: impl Into<String>) -> Group {
        Group::new(name.into(), Rc::clone(&self.context))
    }

    /// Sets the timer, replacing any earlier time. Unlike a state's timer, it outlasts changes of
    /// state.
    pub fn set_timer<T: Timer>(&mut self, at: Timestamp) {
        self.put_timer(T::NAME, Some(at), None);
    }

    /// Sets the timer to fire at each time that the `cron` expression names in `zone`, until it is
    /// cleared or set again. It compiles only for a timer that [`REPEATS`](Timer::REPEATS).
    pub fn repeat_timer<T: Timer>(&mut self, cron: &str, zone: &str) {
        const { assert!(T::REPEATS, "give the timer `const REPEATS: bool = true;`") };
        let options = json!({"cron": cron, "zone": zone});
        self.put_timer(T::NAME, None, Some(options.to_string()));
    }

    /// Clears the timer, if it is set.
    pub fn clear_timer<T: Timer>(&mut self) {
        self.put_timer(T::NAME, None, None);
    }

    fn put_timer(&mut self, name: &str, at: Option<Timestamp>, options: Option<String>) {
        self.timers.retain(|timer| timer.name != name);
        self.timers.push(wire::Timer {
            name: name.to_owned(),
            at: at.map(Timestamp::to_wire),
            options,
        });
    }
}
