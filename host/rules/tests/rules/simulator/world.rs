//! One history: a storm of events, people, outages and upgrades, and then a calm in which everything must settle.

use std::sync::Arc;

use stateward_rules::*;

use super::{
    Tally,
    facts::Facts,
    oracle::Oracle,
    provider::Providers,
    store::Store,
    worker::{Input, Job},
    workflow::{self, APPROVERS, KINDS, Kind},
};
use crate::dice::Dice;

const STORM_TICKS: usize = 220;
const MOST_CALM_ROUNDS: usize = 2_000;

/// What sets one history apart. A few kinds and labels at a time collide far more often than all would.
pub struct Climate {
    pub kinds: [&'static Kind; 2],
    pub labels: usize,
    /// The rest are in percent. How often things go wrong.
    pub trouble: u64,
    /// How often an effect has each option.
    pub fussiness: u64,
    /// How often the guest answers a host event with an effect.
    pub restlessness: u64,
    /// How often a waiting job is taken up before anything else happens.
    diligence: u64,
}

pub struct World {
    pub dice: Dice,
    pub climate: Climate,
    pub calm: bool,
    pub now: Time,
    pub real_now: Time,
    pub workflow: Arc<Active>,
    pub limits: Limits,
    pub store: Store,
    pub facts: Facts,
    pub providers: Providers,
    pub oracle: Oracle,
    pub jobs: Vec<Job>,
    /// The token that people use. All before it are revoked.
    pub token: u64,
    pub serials: u64,
    sent: Vec<Event>,
    tally: Tally,
    verbose: bool,
}

impl World {
    pub fn new(seed: u64, verbose: bool) -> Self {
        let mut dice = Dice::new(seed);
        let climate = Climate {
            kinds: [(); 2].map(|()| &KINDS[dice.index(KINDS.len())]),
            labels: dice.pick(&[1, 2, 6, 6]),
            trouble: dice.pick(&[3, 15, 30]),
            fussiness: dice.pick(&[0, 10, 30]),
            restlessness: dice.pick(&[0, 30, 30, 100]),
            diligence: dice.pick(&[55, 75, 90]),
        };
        Self {
            now: Time::from_millis(1_800_000_000_000 + dice.below(86_400_000)),
            // Far from workflow time, on either side, so that mixing the two up shows.
            real_now: Time::from_millis(dice.pick(&[1_700_000_000_000, 1_900_000_000_000])),
            dice,
            climate,
            calm: false,
            workflow: workflow::active(1).unwrap(),
            limits: Limits::default(),
            store: Store::default(),
            facts: Facts::new(),
            providers: Providers::default(),
            oracle: Oracle::default(),
            jobs: Vec::new(),
            token: 0,
            serials: 0,
            sent: Vec::new(),
            tally: Tally::new(),
            verbose,
        }
    }

    pub fn run(mut self) -> Tally {
        for _ in 0..STORM_TICKS {
            self.tick();
        }
        self.calm = true;
        self.providers.unconfigured = false;
        self.pass(Span::from_millis(1));
        self.facts.set_down(false, self.real_now);
        for _ in 0..MOST_CALM_ROUNDS {
            if self.settle() {
                continue;
            }
            self.oracle.judge_rest(&self.store);
            if !self.attend_to_a_task() {
                self.oracle.judge_end(&self.store);
                return self.tally;
            }
        }
        panic!("never settles: work is still due after {MOST_CALM_ROUNDS} quiet rounds");
    }

    /// True once in every `rarity` troubles.
    pub fn mishap(&mut self, rarity: u64) -> bool {
        !self.calm && self.dice.below(100 * rarity) < self.climate.trouble
    }

    /// Whether the worker dies here. Sometimes its whole host does.
    pub fn crashes(&mut self) -> bool {
        let crashes = self.mishap(5);
        if crashes {
            self.count("crash");
            self.jobs.retain(|_| self.dice.chance(70));
        }
        crashes
    }

    pub fn count(&mut self, what: &'static str) {
        *self.tally.entry(what).or_default() += 1;
    }

    pub fn record(&mut self, changes: &Changes) {
        changes.payloads.keys().for_each(|_| self.count("declared"));
        for task in changes.tasks.values() {
            self.count(task.cause.map_or(task.task_type.as_str(), Cause::as_str));
        }
        for entry in &changes.journal {
            if let Happening::Ending { status, reason, .. } = &entry.happening {
                self.count(reason.as_ref().map_or(status.as_str(), |reason| reason.code.as_str()));
            }
        }
        if self.verbose {
            changes.journal.iter().for_each(|entry| println!("{} {}", entry.at, Json::of(&entry.happening)));
            changes.effects.values().for_each(|effect| println!("{} {} {}", self.now, effect.id, effect.explanation()));
        }
    }

    fn pass(&mut self, span: Span) {
        (self.now, self.real_now) = (self.now + span, self.real_now + span);
    }

    fn tick(&mut self) {
        let moment = Span::from_millis(1 + self.dice.below(40));
        self.pass(moment);
        if !self.jobs.is_empty() && self.dice.chance(self.climate.diligence) {
            // Mostly the newest, so that some jobs are left paused for long.
            let position = if self.dice.chance(60) { self.jobs.len() - 1 } else { self.dice.index(self.jobs.len()) };
            let job = self.jobs.remove(position);
            return self.work(job);
        }
        match self.dice.below(100) {
            0..18 => self.send_event(),
            18..56 => self.schedule(),
            56..72 => drop(self.attend_to_a_task()),
            72..86 => {
                let span = Span::seconds(self.dice.pick(&[1, 2, 2, 15, 15, 45, 45, 700, 2_000, 4_000, 25_000]));
                match self.dice.below(6) {
                    0 => self.now = self.now + span,
                    1 => self.real_now = self.real_now + span,
                    _ => self.pass(span),
                }
            }
            86..89 => self.facts.write(&mut self.dice, self.real_now),
            89..93 => {
                let down = self.mishap(1);
                self.facts.set_down(down, self.real_now);
            }
            93..96 => self.providers.unconfigured = self.mishap(2),
            96 => self.providers.strict ^= true,
            97 => self.providers.account += u32::from(self.mishap(1)),
            98 => self.token += 1,
            _ => self.upgrade(),
        }
    }

    fn send_event(&mut self) {
        if !self.sent.is_empty() && self.dice.chance(15) {
            let again = self.sent[self.dice.index(self.sent.len())].clone();
            return self.queue(Input::Event(again));
        }
        let event_type = match self.dice.below(100) {
            0..85 if !self.oracle.has_started() => "start",
            0..48 => "work",
            48..60 => "move",
            60..68 => "withdraw",
            68..76 => "pause",
            76..90 => "resume",
            90..98 => "early",
            _ => "close",
        };
        let id = format!("e{}", self.sent.len());
        let event = Event { data: Json::of(&id), id, event_type: event_type.into() };
        self.sent.push(event.clone());
        self.queue(Input::Event(event));
    }

    /// How long until each thing on the agenda is due. The scheduler knows nothing else.
    fn agenda(&self) -> impl Iterator<Item = (Span, Input)> {
        let effects = self.store.effects.values().filter_map(|effect| {
            let wait = match effect.due? {
                Due::At(at) => at.since(self.now),
                Due::Real(at) => at.since(self.real_now),
            };
            Some((wait, Input::Gate(effect.id.clone(), None)))
        });
        effects.chain(self.store.wake_at.map(|at| (at.since(self.now), Input::Wake)))
    }

    /// Hands out what is due, whether or not another worker has it already.
    fn schedule(&mut self) {
        let mut due: Vec<_> = self.agenda().filter(|(wait, _)| *wait == Span::ZERO).collect();
        if !due.is_empty() {
            let (_, input) = due.swap_remove(self.dice.index(due.len()));
            self.queue(input);
        }
    }

    /// Finishes all jobs, and starts the next thing on the agenda. False when there is none.
    fn settle(&mut self) -> bool {
        while let Some(job) = self.jobs.pop() {
            self.work(job);
        }
        let Some(wait) = self.agenda().map(|(wait, _)| wait).min() else { return false };
        self.pass(wait);
        self.schedule();
        true
    }

    fn upgrade(&mut self) {
        let Some(next) = workflow::active(self.workflow.generation + 1) else { return };
        let disturbed = next.definition.disturbed_states(&self.workflow.definition);
        if let Some(instance) = &self.store.instance
            && (instance.is_blocked() || disturbed.contains(self.oracle.phase.name(next.version)))
        {
            self.store.wake_at = Some(self.now);
        }
        self.workflow = next;
        self.count("upgrade");
    }

    /// Someone does something to a task, and tells the truth if asked what the provider has.
    fn attend_to_a_task(&mut self) -> bool {
        let tasks: Vec<_> = self.store.unfinished_tasks().filter(|task| task.anchor != Anchor::Notice).collect();
        let notice = self.store.unfinished_tasks().next().filter(|_| !self.calm);
        let Some(task) = tasks.get(self.dice.index(tasks.len().max(1))).copied().or(notice).cloned() else {
            return false;
        };
        let stranger = self.dice.chance(10);
        let subject = if stranger { "cy" } else { task.owner.as_deref().unwrap_or(self.dice.pick(&APPROVERS)) };
        let actor = Actor { subject: subject.into(), token: Some(self.token.to_string()) };
        let fitting = task.actions();
        let name = match self.dice.below(10) {
            _ if self.calm && task.cause == Some(Cause::Loop) => "skip",
            0..6 if task.task_type == TaskType::Handoff && task.status == TaskStatus::Assigned => "accept",
            0..6 => fitting[0],
            6..9 => self.dice.pick(&fitting),
            _ => self.dice.pick(&["accept", "complete", "approve", "resolve", "skip"]),
        };
        let action = match name {
            "assign" => Action::Assign { owner: self.dice.pick(&APPROVERS).into() },
            "accept" => Action::Accept { at: None },
            "decline" => Action::Decline,
            "complete" => Action::Complete { answer: Json::of(&"done") },
            "approve" => Action::Approve {
                intent: task.intent.clone().unwrap_or_default(),
                changed: self.facts.changed(&task.evidence),
            },
            "deny" => Action::Deny,
            "resolve" => Action::Resolve { applied: task.effect.iter().any(|id| self.providers.times_applied(id) > 0) },
            "retry" => Action::Retry,
            _ => Action::Skip,
        };
        self.queue(Input::Act(Box::new(task), actor, action));
        true
    }
}
