//! One history's source of chance and of time, and its record of what happened.

use std::{
    collections::BTreeMap,
    fmt::Arguments,
    hash::{DefaultHasher, Hash, Hasher},
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    time::Duration,
};

use parking_lot::{Mutex, MutexGuard};
use stateward_rules::{Span, Time};
use tokio::time::{Instant, sleep};

use crate::{
    dice::Dice,
    workflow::{KINDS, Kind},
};

/// How often each thing happened. The names of injected faults begin with `fault:`.
pub type Tally = BTreeMap<&'static str, u64>;

pub struct Report {
    pub tally: Tally,
    /// Of every row written and every request made, with its time.
    pub trace_digest: u64,
}

/// What sets one history apart. A few kinds and labels at a time collide far more often than all
/// would.
#[derive(Debug)]
pub struct Parameters {
    /// With more than one, the database stands for a server that they share.
    pub hosts: usize,
    pub instances: usize,
    pub manual_clock: bool,
    pub has_restore: bool,
    /// `start` is a starting type, in all versions but the second.
    pub has_runs: bool,
    /// The guest declares a reminder again whenever one is cancelled, which can be a loop.
    pub guest_insists: bool,
    /// The connectors and the first source have limits.
    pub has_limits: bool,
    /// Somebody pauses, shadows and fires timers.
    pub has_operator: bool,
    /// A notification tells a chat service of every task.
    pub has_notification: bool,
    pub kinds: [&'static Kind; 2],
    pub labels: usize,
    /// The rest are in percent. How often things go wrong.
    pub fault_rate: u64,
    /// How often an effect has each option.
    pub option_rate: u64,
    /// How often the guest answers a host event with an effect.
    pub reaction_rate: u64,
    /// How often a step puts its effects in a group.
    pub group_rate: u64,
}

pub struct Chaos {
    pub parameters: Parameters,
    dice: Mutex<Dice>,
    started: Instant,
    started_at: Time,
    is_calm: AtomicBool,
    is_verbose: bool,
    tally: Mutex<Tally>,
    trace: Mutex<DefaultHasher>,
}

impl Chaos {
    pub fn new(seed: u64, is_verbose: bool) -> Self {
        let mut dice = Dice::new(seed);
        let manual_clock = dice.chance(25);
        // A loop is slowed for minutes before it is stopped, which only a manual clock can skip.
        let guest_insists = manual_clock && dice.chance(50);
        let first_kind = if guest_insists {
            0
        } else if dice.chance(15) {
            // Approvals have many ways to go wrong, so their kind gets more than its share.
            KINDS.iter().position(|it| it.needs_approval).unwrap()
        } else {
            dice.index(KINDS.len())
        };
        let has_limits = dice.chance(35);
        // The first five kinds have connectors, which limits can hold up.
        let second_kind = dice.index(if has_limits { 5 } else { KINDS.len() });
        let parameters = Parameters {
            guest_insists,
            hosts: dice.pick(&[1, 1, 2, 3]),
            instances: dice.pick(&[1, 1, 2]),
            manual_clock,
            // A host cannot know how far a manual clock had been moved in lost history.
            has_restore: !manual_clock && dice.chance(25),
            kinds: [&KINDS[first_kind], &KINDS[second_kind]],
            labels: dice.pick(&[2, 6, 26]),
            fault_rate: dice.pick(&[3, 15, 30]),
            option_rate: dice.pick(&[0, 10, 30]),
            reaction_rate: dice.pick(&[0, 30, 30, 100]),
            group_rate: dice.pick(&[0, 0, 30, 80]),
            has_runs: dice.chance(40),
            has_operator: dice.chance(35),
            has_notification: dice.chance(25),
            has_limits,
        };
        Self {
            parameters,
            started: Instant::now(),
            started_at: Time::from_millis(1_800_000_000_000 + dice.below(86_400_000)),
            dice: Mutex::new(dice),
            // Until the tenant is set up.
            is_calm: AtomicBool::new(true),
            is_verbose,
            tally: Mutex::default(),
            trace: Mutex::default(),
        }
    }

    /// True time.
    pub fn now(&self) -> Time {
        self.started_at + Span::from(self.started.elapsed())
    }

    pub fn dice(&self) -> MutexGuard<'_, Dice> {
        self.dice.lock()
    }

    pub fn below(&self, bound: u64) -> u64 {
        self.dice().below(bound)
    }

    pub fn chance(&self, percent: u64) -> bool {
        self.dice().chance(percent)
    }

    pub fn pick<T: Copy>(&self, items: &[T]) -> T {
        self.dice().pick(items)
    }

    /// A duration of less than so many milliseconds.
    pub fn millis_below(&self, bound: u64) -> Duration {
        Duration::from_millis(self.below(bound))
    }

    /// No faults are injected while it is calm.
    pub fn is_calm(&self) -> bool {
        self.is_calm.load(Relaxed)
    }

    pub fn set_calm(&self, is_calm: bool) {
        self.trace(format_args!("calm: {is_calm}"));
        self.is_calm.store(is_calm, Relaxed);
    }

    /// Whether to inject this fault now. Its chance is the fault rate divided by `rarity`.
    pub fn fault(&self, name: &'static str, rarity: u64) -> bool {
        let strikes = !self.is_calm() && self.below(100 * rarity) < self.parameters.fault_rate;
        if strikes {
            self.count(name);
        }
        strikes
    }

    /// The usual short wait for another process. It reorders whatever runs at the same time.
    pub async fn latency(&self) {
        if self.chance(40) {
            sleep(self.millis_below(4)).await;
        }
    }

    pub fn count(&self, what: &'static str) {
        self.trace(format_args!("{what}"));
        *self.tally.lock().entry(what).or_default() += 1;
    }

    pub fn trace(&self, line: Arguments<'_>) {
        let line = format!("{:9.3} {line}", self.started.elapsed().as_secs_f64());
        line.hash(&mut *self.trace.lock());
        if self.is_verbose {
            println!("{line}");
        }
    }

    pub fn report(&self) -> Report {
        Report {
            tally: self.tally.lock().clone(),
            trace_digest: self.trace.lock().finish(),
        }
    }
}
