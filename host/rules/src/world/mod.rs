//! One instance of one workflow, with its sources, providers and people, all in memory.
//!
//! It drives the [`Machine`] as the host does, for the SDK's test kit and the conformance suite.
//! Every input runs until nothing more is due. The same inputs give the same run, and a clone goes
//! on by itself.

mod children;
mod contacts;
mod dispatch;
mod facts;
mod given;
mod guest;
mod inspect;
mod ledgers;
mod limits;
mod order;
mod people;
mod provider;
mod reads;
mod received;
mod resume;
mod step;
mod store;
mod text;
mod timeline;
mod turns;
mod upgrade;

use std::{collections::BTreeMap, sync::Arc};

pub use facts::SourceRecords;
pub use given::{GivenEffect, GivenEvent, GivenInstance, GivenTimer};
pub use guest::{Call, Guest, GuestOutcome, Reply, Run};
pub use order::{Order, Race, try_other_orders};
pub use provider::{Behaviour, Handling, Provider, Request, asks_a_model};
pub use reads::Reads;
pub use timeline::{Line, Occurrence};

use crate::{
    Action, Active, Actor, Answer, CONTACTS, Cause, Changes, Context, Definition, Directory,
    EffectId, Event, Fact, Json, Limits, Machine, NOTES, Provenance, Reason, Snapshot, Span, Task,
    TaskId, Time, name::quote,
};

#[derive(Clone)]
pub struct World<G> {
    /// How many events and effects one input may set off; see [`World::hit_turn_limit`].
    pub most_turns: u32,
    /// What comes first when several effects are due or in flight.
    pub order: Order,
    directory: Directory,
    /// Whether the directory has anybody but stand-ins, or has had.
    has_named_people: bool,
    limits: Limits,
    guest: G,
    workflow: Arc<Active>,
    key: String,
    now: Time,
    snapshot: Snapshot,
    store: store::Store,
    facts: SourceRecords,
    providers: BTreeMap<String, Provider>,
    in_flight: BTreeMap<EffectId, provider::Attempt>,
    /// By kind, how many more attempts are to be held in flight.
    holds: BTreeMap<String, u32>,
    races: Vec<Race>,
    ledgers: ledgers::Ledgers,
    timeline: Vec<Arc<Line>>,
    hit_turn_limit: bool,
    /// By contact and fact, the number of the last effect that was declared when it was removed. No
    /// fact stands for all.
    removals: BTreeMap<(String, Option<String>), u64>,
}

impl<G: Guest> World<G> {
    /// A world in which the instance `key` has had no event yet.
    pub fn new(definition: Arc<Definition>, guest: G, key: &str, now: Time) -> Self {
        let workflow = Active {
            definition,
            version: 1,
            generation: 1,
            renames: BTreeMap::new(),
        };
        Self {
            most_turns: 100_000,
            order: Order::default(),
            directory: Directory::default(),
            has_named_people: false,
            limits: Limits::default(),
            guest,
            snapshot: Snapshot::initial(&workflow, now),
            workflow: Arc::new(workflow),
            key: key.to_owned(),
            now,
            store: store::Store::default(),
            facts: SourceRecords::default(),
            providers: BTreeMap::new(),
            in_flight: BTreeMap::new(),
            holds: BTreeMap::new(),
            races: Vec::new(),
            ledgers: Default::default(),
            timeline: Vec::new(),
            hit_turn_limit: false,
            removals: BTreeMap::new(),
        }
    }

    /// Sends an event. The answer is its sender's, from before anything that the event set off.
    pub fn send(&mut self, event: Event) -> Result<Answer, Reason> {
        self.send_as(None, event)
    }

    /// Like [`Self::send`], from the subject `sender`.
    pub fn send_as(&mut self, sender: Option<&str>, event: Event) -> Result<Answer, Reason> {
        let provenance = sender.map(Provenance::sent_by).unwrap_or_default();
        let answer = self.receive(event, provenance);
        self.run_until_idle();
        answer
    }

    /// Moves time at once, as when the host was down meanwhile, and then catches up.
    pub fn jump(&mut self, span: Span) {
        self.now = self.now + span;
        self.run_until_idle();
    }

    /// Sets a record, or with `None` removes it. Without a `key`, it stands for every key that was
    /// never set.
    pub fn set_fact(&mut self, source: &str, key: Option<&str>, record: Option<Json>) {
        let old = self.facts.stored(source, key.unwrap_or_default());
        let tree = record.as_ref().map(Json::tree);
        // Each change to a note is a new version, even one that undoes the last.
        let version = match &tree {
            Some(_) if source == NOTES && tree != old.record => {
                Some(self.timeline.len().to_string())
            }
            Some(_) => old.version.clone(),
            None => None,
        };
        if let Some(contact) = key.filter(|_| source == CONTACTS) {
            self.record_removals(contact, old.record.as_ref(), tree.as_ref());
        }
        self.facts.set(
            source,
            key,
            Fact {
                record: tree,
                version,
            },
        );
        self.record(Occurrence::Fact {
            source: source.to_owned(),
            key: key.map(str::to_owned),
            record,
        });
    }

    /// What waits on a source that comes back goes on when its backoff ends.
    pub fn set_source_down(&mut self, source: &str, is_down: bool) {
        self.facts.set_down(source, is_down);
        self.remark(format!(
            "the source {} {}",
            quote(source),
            if is_down { "goes down" } else { "is back" }
        ));
    }

    /// Has a source declare its records' `version`, at a JSON pointer.
    pub fn set_source_version(&mut self, source: &str, pointer: &str) {
        self.facts.set_version(source, pointer);
    }

    /// Changes a connector's provider, built-in ones included.
    pub fn provider(&mut self, connector: &str, change: impl FnOnce(&mut Provider)) {
        change(self.provider_mut(connector));
        self.run_until_idle();
    }

    /// Acts on a task as `subject`. An approval's `changed` is found here.
    pub fn act(
        &mut self,
        task: &TaskId,
        subject: &str,
        mut action: Action,
    ) -> Result<Task, Reason> {
        let stored = self.store.tasks.get(task).map(|task| Task::clone(task));
        let stored = stored
            .ok_or_else(|| Cause::TaskConflict.because(format!("there is no task {task}")))?;
        let name = action.kind();
        if let Action::Assign { owner } = &action {
            self.make_known(owner);
        }
        self.remark(format!(
            "{} tries `{name}` on the {} {}",
            quote(subject),
            stored.task_type,
            quote(&stored.question)
        ));
        let effect = stored
            .effect
            .as_ref()
            .and_then(|effect| self.effect(effect));
        let provider = effect.and_then(|effect| self.providers.get(&effect.rules.connector));
        let payload = effect.and_then(|effect| self.store.payloads.get(&effect.id));
        let demand = provider.zip(payload);
        let demand = demand.map(|(provider, payload)| provider.terms.approval.for_payload(payload));
        let demand = demand.unwrap_or_default();
        let actor = Actor {
            subject: subject.to_owned(),
            token: None,
        };
        let checked = match &mut action {
            Action::Approve { changed, .. } if stored.allows(name) => self
                .facts
                .first_changed(&stored.evidence)
                .map(|found| *changed = found),
            _ => Ok(()),
        };
        let acted = checked
            .and_then(|()| self.commit(|machine| machine.act(stored, &actor, action, &demand)));
        if let Err(reason) = &acted {
            self.remark(format!("`{name}` is refused: {}", reason.detail));
        }
        self.run_until_idle();
        acted
    }

    /// Approves what the task shows.
    pub fn approve(&mut self, task: &TaskId, subject: &str) -> Result<Task, Reason> {
        let intent = self
            .store
            .tasks
            .get(task)
            .and_then(|task| task.intent.clone())
            .unwrap_or_default();
        self.act(
            task,
            subject,
            Action::Approve {
                intent,
                changed: None,
            },
        )
    }

    /// Takes a provider's receipt for an effect. False if it was never attempted.
    pub fn receipt(&mut self, effect: &EffectId) -> bool {
        let stored = self.effect(effect).cloned();
        let taken =
            self.commit(|machine| machine.receipted(effect, "the provider sent a receipt", stored));
        self.run_until_idle();
        taken
    }

    /// Adds a line of the driver's own to the timeline.
    pub fn remark(&mut self, text: impl Into<String>) {
        self.record(Occurrence::Remark(text.into()));
    }

    fn run_until_idle(&mut self) {
        self.advance(Span::ZERO);
    }

    fn record(&mut self, what: Occurrence) {
        self.timeline.push(Arc::new(Line { at: self.now, what }));
    }

    /// Gives the machine one input, and stores what it changed.
    fn commit<T>(&mut self, input: impl FnOnce(&mut Machine<'_>) -> T) -> T {
        let (result, changes) = self.run_machine(input);
        self.persist(changes);
        result
    }

    fn run_machine<T>(&mut self, input: impl FnOnce(&mut Machine<'_>) -> T) -> (T, Changes) {
        self.run_machine_for(Provenance::default(), input)
    }

    fn run_machine_for<T>(
        &mut self,
        provenance: Provenance,
        input: impl FnOnce(&mut Machine<'_>) -> T,
    ) -> (T, Changes) {
        let workflow = &*self.workflow;
        let limits = &self.limits;
        let now = self.now;
        // With no entropy there is no jitter, so each backoff is exactly as long as the definition
        // says.
        let context = Context {
            workflow,
            limits,
            now,
            real_now: now,
            entropy: 0,
            is_revoked: &|_| false,
            directory: &self.directory,
        };
        let mut changes = Changes::default();
        let mut machine =
            Machine::new(&mut self.snapshot, &mut changes, context).caused_by(provenance);
        let result = input(&mut machine);
        machine.finish();
        (result, changes)
    }

    fn persist(&mut self, mut changes: Changes) {
        std::mem::take(&mut changes.journal)
            .into_iter()
            .for_each(|entry| self.record(Occurrence::Journal(entry.record)));
        let link_messages = std::mem::take(&mut changes.link_messages);
        self.review_limits(&changes);
        self.store.persist(changes);
        self.cancel_children(link_messages.into_keys());
    }
}
