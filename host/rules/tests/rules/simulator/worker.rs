//! The driver, as a host's workers run it: load, give inputs, commit under a compare-and-set, and only then act.
//! Any job may be paused for as long as the dice like, or lost in a crash.

use std::sync::Arc;

use stateward_rules::*;

use super::{
    guest::Reply,
    oracle::{Circumstances, Note},
    world::World,
};

#[derive(Clone, Debug)]
pub enum Input {
    Event(Event),
    Wake,
    Gate(EffectId, Option<Proof>),
    Answer(Call, Outcome),
    Unsent(EffectId, Time),
    LookedUp(Call, Lookup),
    Receipt(EffectId),
    /// The task is as its actor last read it.
    Act(Box<Task>, Actor, Action),
}

#[derive(Clone, Debug)]
pub struct Call {
    effect: EffectId,
    attempt: u32,
    profile: Profile,
}

pub enum Job {
    Input(Input),
    Commit(Box<Transaction>),
    Prove(EffectId, Vec<Evidence>),
    Send(Call, Time),
    LookUp(Call),
}

pub struct Transaction {
    commits: u64,
    workflow: Arc<Active>,
    circumstances: Circumstances,
    snapshot: Snapshot,
    changes: Changes,
    inputs: Vec<Input>,
    notes: Vec<Note>,
    /// What may be done once it has committed.
    sequel: Vec<Job>,
}

impl World {
    pub fn work(&mut self, job: Job) {
        match job {
            Job::Input(input) => self.transact(input),
            Job::Commit(transaction) => self.commit(*transaction),
            Job::Prove(effect, evidence) => {
                let finding = if self.facts.is_down() && !evidence.is_empty() {
                    Finding::Unavailable(Cause::SourceUnavailable.because("orders is down"))
                } else {
                    self.facts.changed(&evidence).map_or(Finding::Holds, Finding::Changed)
                };
                self.queue(Input::Gate(effect, Some(Proof { at: self.real_now, finding })));
            }
            Job::Send(call, deadline) => self.send(call, deadline),
            Job::LookUp(call) => {
                let lookup = match self.mishap(2) {
                    true => Lookup::Unavailable(Cause::LookupUnavailable.because("503")),
                    false => self.providers.look_up(&call.effect, &call.profile, self.real_now),
                };
                self.queue(Input::LookedUp(call, lookup));
            }
        }
    }

    pub fn queue(&mut self, input: Input) {
        self.jobs.push(Job::Input(input));
    }

    fn send(&mut self, call: Call, deadline: Time) {
        if self.real_now > deadline {
            return self.queue(Input::Unsent(call.effect, deadline));
        }
        let trouble = if self.calm { 0 } else { self.climate.trouble * 2 };
        let outcome = self.providers.request(&call.effect, &call.profile, self.real_now, trouble, &mut self.dice);
        self.oracle.judge_ledger(&call.effect, &self.store, &self.providers);
        if self.providers.times_applied(&call.effect) > 0 && self.dice.chance(10) {
            self.queue(Input::Receipt(call.effect.clone()));
        }
        if !self.crashes() {
            self.queue(Input::Answer(call, outcome));
        }
    }

    fn transact(&mut self, first: Input) {
        let mut inputs = vec![first];
        if self.dice.chance(20) {
            for job in self.jobs.extract_if(.., |job| matches!(job, Job::Input(_))).take(3) {
                inputs.extend(if let Job::Input(input) = job { Some(input) } else { None });
            }
        }
        let mut transaction = Transaction {
            commits: self.store.commits,
            workflow: self.workflow.clone(),
            circumstances: Circumstances {
                now: self.now,
                real_now: self.real_now,
                version: self.workflow.version,
                first_live_token: self.token,
                strict: self.providers.strict,
            },
            snapshot: self.store.load(),
            changes: Changes::default(),
            inputs: inputs.clone(),
            notes: Vec::new(),
            sequel: Vec::new(),
        };
        for input in inputs {
            self.take(&mut transaction, input);
        }
        if self.dice.chance(40) {
            self.drain(&mut transaction);
        }
        self.machine(&mut transaction, |machine| machine.finish());
        if transaction.changes.any && self.mishap(1) {
            self.jobs.push(Job::Commit(Box::new(transaction)));
        } else {
            self.commit(transaction);
        }
    }

    fn commit(&mut self, transaction: Transaction) {
        let Transaction { commits, workflow, circumstances, snapshot, changes, inputs, notes, sequel } = transaction;
        if commits != self.store.commits || workflow.generation != self.workflow.generation {
            self.count("conflict");
            return inputs.into_iter().for_each(|input| self.queue(input));
        }
        if !changes.any {
            self.store.assert_holds(&snapshot);
        } else if self.crashes() {
            return;
        } else {
            self.store.commit(&snapshot, &changes);
            self.record(&changes);
        }
        self.oracle.judge_commit(circumstances, notes, &changes, &self.store, &self.providers, &self.facts);
        if !self.crashes() {
            self.jobs.extend(sequel);
        }
    }

    fn machine<T>(&mut self, transaction: &mut Transaction, run: impl FnOnce(&mut Machine) -> T) -> T {
        let first_live = self.token;
        let context = Context {
            workflow: &transaction.workflow,
            limits: &self.limits,
            now: self.now,
            real_now: self.real_now,
            entropy: self.dice.bits(),
            is_revoked: &|token| token.parse::<u64>().unwrap() < first_live,
        };
        run(&mut Machine::new(&mut transaction.snapshot, &mut transaction.changes, context))
    }

    fn ended(&self, id: &EffectId) -> Option<Effect> {
        self.store.effects.get(id).filter(|effect| !effect.status.is_open()).cloned()
    }

    fn take(&mut self, transaction: &mut Transaction, input: Input) {
        match input {
            Input::Event(event) => self.receive(transaction, event),
            Input::Wake => self.drain(transaction),
            Input::Gate(effect, proof) => self.gate(transaction, effect, proof),
            Input::Answer(Call { effect, attempt, profile }, outcome) => {
                if self.store.effects[&effect].status != Status::Attempting {
                    self.count("late_answer");
                }
                let ended = self.ended(&effect);
                self.machine(transaction, |machine| machine.answered(&effect, attempt, &profile, outcome, ended));
            }
            Input::Unsent(effect, deadline) => {
                self.count("unsent");
                self.machine(transaction, |machine| machine.unsent(&effect, deadline));
            }
            Input::LookedUp(Call { effect, attempt, .. }, lookup) => {
                match lookup {
                    Lookup::Found(_) => self.count("lookup_found"),
                    Lookup::Absent => self.count("lookup_absent"),
                    _ => {}
                }
                let ended = self.ended(&effect);
                self.machine(transaction, |machine| machine.looked_up(&effect, attempt, lookup, ended));
            }
            Input::Receipt(effect) => {
                let ended = self.ended(&effect);
                let taken = self.machine(transaction, |machine| machine.receipted(&effect, "a receipt came", ended));
                assert!(taken, "false status: the receipt for {effect} was turned down");
            }
            Input::Act(task, actor, action) => {
                let connector = task.effect.as_ref().map(|id| self.store.effects[id].rules.connector.as_str());
                let demand = connector.and_then(|connector| self.providers.demand(connector));
                // A notice is not in the snapshot, so only the store can say whether it is still open.
                let task = if task.anchor == Anchor::Notice { self.store.tasks[&task.id].clone() } else { *task };
                let act = |machine: &mut Machine| machine.act(task, &actor, action.clone(), demand.as_ref());
                if let Ok(task) = self.machine(transaction, act) {
                    transaction.notes.push(Note::Acted(Box::new(task), actor, action));
                }
            }
        }
    }

    fn receive(&mut self, transaction: &mut Transaction, event: Event) {
        let stored = self.store.receipts.get(&event.id).cloned();
        let answer = match self.machine(transaction, |machine| machine.receive(event.clone(), stored.as_ref())) {
            Ok(Reception::Ready(undecided)) => self.decide(transaction, undecided),
            Ok(Reception::Answered(answer)) => Ok(answer),
            Err(reason) => Err(reason),
        };
        if let Ok(answer) = answer {
            if answer.duplicate {
                self.count("duplicate_event");
            }
            transaction.notes.push(Note::Acknowledged(event, answer));
        }
    }

    fn drain(&mut self, transaction: &mut Transaction) {
        for _ in 0..self.dice.pick(&[1, 4, 24]) {
            let Some(undecided) = self.machine(transaction, |machine| machine.next_event()) else { return };
            // Nobody is listening for the answer.
            let _ = self.decide(transaction, undecided);
        }
    }

    fn decide(&mut self, transaction: &mut Transaction, undecided: Undecided) -> Result<Answer, Reason> {
        let event = undecided.event.clone();
        let data = undecided.data.clone().unwrap_or_else(|| self.store.event_data[&event.number].clone());
        let (conclusion, evidence) = match self.run_guest(&transaction.snapshot, &event) {
            Reply::Declines(conclusion) => (conclusion, Vec::new()),
            Reply::Proposes(proposal, evidence, meaning) => {
                match self.machine(transaction, |machine| machine.check(&event, proposal, &evidence)) {
                    Ok(plan) => {
                        let any_ended = transaction.snapshot.instance.counts.endings > 0;
                        let wanted = plan.identities().into_iter().filter(|_| any_ended);
                        let stored =
                            |identity: &Identity| Some((identity.clone(), *self.store.precedents.get(identity)?));
                        let precedents = wanted.filter_map(stored).collect();
                        transaction.notes.push(Note::Stepped(event, data.clone(), meaning));
                        (Conclusion::Apply(plan, precedents), evidence)
                    }
                    Err(reason) => (Conclusion::Fault(reason), evidence),
                }
            }
        };
        let decision = Decision { conclusion, evidence, log: String::new() };
        self.machine(transaction, |machine| machine.decide(undecided, data, decision))
    }

    fn gate(&mut self, transaction: &mut Transaction, effect: EffectId, proof: Option<Proof>) {
        let profile = self.providers.profile(&self.store.effects[&effect].rules.connector);
        let tasks_before = transaction.changes.tasks.keys().cloned().collect::<Vec<_>>();
        let verdict = self.machine(transaction, |machine| machine.gate(&effect, profile.as_ref(), proof.as_ref()));
        let is_new = |id: &TaskId| !tasks_before.contains(id) && !self.store.tasks.contains_key(id);
        if transaction.changes.tasks.values().any(|task| task.task_type == TaskType::Handoff && is_new(&task.id)) {
            transaction.notes.push(Note::Attempted(effect.clone(), None));
        }
        let call = |attempt| Call { effect: effect.clone(), attempt, profile: profile.clone().unwrap() };
        transaction.sequel.push(match verdict {
            Verdict::Rest => return,
            Verdict::Prove(evidence) => Job::Prove(effect, evidence),
            Verdict::LookUp { attempt } => Job::LookUp(call(attempt)),
            Verdict::Send { attempt, deadline } => {
                if self.store.effects[&effect].status == Status::Unknown {
                    self.count("resend");
                }
                transaction.notes.push(Note::Attempted(effect.clone(), Some(deadline)));
                Job::Send(call(attempt), deadline)
            }
        });
    }
}
