//! Walks a workflow at random, going on from each situation that it has not seen before.

pub mod boundaries;
mod children;
mod choose;
mod invent;
mod shrink;
pub mod site;
mod thresholds;

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt::Write,
    rc::Rc,
};

pub use invent::DENIAL;
use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};
pub use shrink::{Findings, Found};
use stateward_rules::{CHILD, Cause, RunNumber, Span, json::Tree, world::Occurrence};

use self::site::{Contest, Declaration, Path, Site, Visit};
use crate::{
    generate::Shape,
    guest::SandboxedGuest,
    moves::{Move, Opening},
    play::{Play, Versions},
    scenario::{Samples, Scenario},
    threshold::Sides,
    watch,
};

const LONGEST_WALK: usize = 12;
const LONGEST_PLAY: usize = 80;
/// Each round adds what the round before made the guest ask for.
const MOST_ROUNDS: usize = 40;
/// Long enough for the host to go from slowing a loop down to blocking it.
const LOOP_RUNS_OUT: Span = Span::minutes(10);

pub struct Explorer<'a> {
    pub versions: Rc<Versions>,
    pub version: SandboxedGuest,
    pub samples: &'a Samples,
    pub seed: u64,
    /// The shortest play that leads to each situation.
    pub situations: BTreeMap<String, Play>,
    /// The positions of the edges on which a step was applied.
    pub reached: BTreeSet<usize>,
    /// A move that declares such an effect, and where it is made.
    pub declarations: BTreeMap<Declaration, Site>,
    pub sides: Sides,
    /// Where effects were due together.
    pub contests: BTreeMap<Contest, Site>,
    pub found: Findings,
    /// The events, sources and answers whose schemas were too hard to meet.
    pub undrawable: BTreeSet<String>,
    pub drawn: BTreeSet<String>,
    visits: BTreeMap<Path, Visit>,
    /// The paths whose boundary values have been tried.
    varied: BTreeSet<Path>,
    /// The situations from which a walk can begin, by state.
    starts: BTreeMap<String, Vec<String>>,
    shapes: BTreeMap<String, Option<Rc<Shape>>>,
    random: StdRng,
}

impl<'a> Explorer<'a> {
    /// One that begins at a new instance of `version`.
    pub fn new(
        versions: &Rc<Versions>,
        version: &SandboxedGuest,
        samples: &'a Samples,
        seed: u64,
    ) -> Self {
        let mut explorer = Self::without_start(versions, version, samples, seed);
        explorer.remember(&Play::new(versions, version, &Opening::default()));
        explorer
    }

    pub fn without_start(
        versions: &Rc<Versions>,
        version: &SandboxedGuest,
        samples: &'a Samples,
        seed: u64,
    ) -> Self {
        version.harness.begin_exploration();
        Self {
            versions: versions.clone(),
            version: version.clone(),
            samples,
            seed,
            situations: BTreeMap::new(),
            reached: BTreeSet::new(),
            declarations: BTreeMap::new(),
            sides: Sides::default(),
            contests: BTreeMap::new(),
            found: Findings::default(),
            visits: BTreeMap::new(),
            varied: BTreeSet::new(),
            undrawable: BTreeSet::new(),
            starts: BTreeMap::new(),
            shapes: BTreeMap::new(),
            drawn: BTreeSet::new(),
            random: StdRng::seed_from_u64(seed),
        }
    }

    /// Learns the places that a scenario knows the way to, up to any upgrade.
    pub fn follow(&mut self, scenario: &Scenario) {
        let mut play = Play::new(&self.versions, &self.version, &scenario.opening);
        for input in scenario
            .moves()
            .take_while(|input| **input != Move::Upgrade)
        {
            let before = play.clone();
            if play.apply(input).is_err() || play.world.hit_turn_limit() {
                return;
            }
            self.observe(&before, input, &play);
        }
    }

    /// Does not provoke again what `other` has provoked, unless that was with invented values.
    pub fn leave_to(&mut self, other: &Self) {
        let is_done = |site: Option<&Site>| site.is_some_and(|it| !it.before.has_invented());
        self.declarations
            .retain(|key, _| !is_done(other.declarations.get(key)));
        self.contests
            .retain(|key, _| !is_done(other.contests.get(key)));
        let varied = other.varied.iter();
        let done = varied.filter(|path| is_done(other.visits.get(path).map(|it| &it.site)));
        self.varied.extend(done.cloned());
    }

    pub fn walk(&mut self, effort: u64) {
        let harness = self.version.harness.clone();
        let end = harness.after(effort);
        while !harness.has_reached(end) {
            let Some(mut play) = self.start() else { return };
            for _ in 0..self.random.random_range(1..=LONGEST_WALK) {
                if harness.has_reached(end) || play.moves.len() > LONGEST_PLAY || is_over(&play) {
                    break;
                }
                harness.spend(1);
                if let Some(next) = self
                    .choose(&play)
                    .and_then(|input| self.attempt(&play, &input))
                {
                    play = next;
                }
            }
            harness.spend(1);
        }
    }

    /// Every state is as likely as another, however many situations it has.
    fn start(&mut self) -> Option<Play> {
        let in_state = *Vec::from_iter(self.starts.values()).choose(&mut self.random)?;
        self.situations
            .get(in_state.choose(&mut self.random)?)
            .cloned()
    }

    /// Makes a move on a copy of `from`, and notes what comes of it. `None` if there is no going on
    /// from there.
    ///
    /// Records and answers are made up when the move turns out to need them, and become moves
    /// before it.
    pub fn attempt(&mut self, from: &Play, input: &Move) -> Option<Play> {
        let mut before = from.clone();
        for _ in 0..MOST_ROUNDS {
            let mut play = before.clone();
            let refusal = play.apply(input).ok()?;
            if let Some(missing) = self.missing_input(&play) {
                before.apply(&missing).ok()?;
                continue;
            }
            self.observe(&before, input, &play);
            let instance = play.world.instance();
            return match &instance.stall {
                _ if refusal.is_some() || instance.is_blocked() || play.world.hit_turn_limit() => {
                    None
                }
                Some(stall)
                    if stall.reason.code == Cause::Loop && *input != Move::Wait(LOOP_RUNS_OUT) =>
                {
                    self.attempt(&play, &Move::Wait(LOOP_RUNS_OUT))
                }
                _ => Some(play),
            };
        }
        None
    }

    /// A move that gives the first record or answer which the last move used and nobody had given.
    fn missing_input(&mut self, play: &Play) -> Option<Move> {
        play.new_occurrences().find_map(|what| match what {
            Occurrence::Ran(run) => {
                let mut read = run.reply.evidence.iter();
                let unknown =
                    read.find(|piece| play.record(&piece.source, Some(&piece.key)).is_none())?;
                Some(self.record(play, unknown))
            }
            // A child's answer is a move of its own.
            Occurrence::Request(request) if request.connector != CHILD => {
                let kind = &request.identity.kind;
                if play.answer(kind).is_some() {
                    None
                } else {
                    self.answer(play, kind)
                }
            }
            _ => None,
        })
    }

    fn observe(&mut self, before: &Play, input: &Move, play: &Play) {
        let applied = play.new_runs().filter(|run| run.is_applied());
        self.reached.extend(applied.map(|run| run.edge));
        self.note_sites(before, input, play);
        for observation in watch::observations(play) {
            self.found.add(observation, play);
        }
        let was_refused = play.moves.last().is_some_and(|(_, refused)| *refused);
        let may_be_new =
            play.new_runs().next().is_some() || matches!(input, Move::Act(_) | Move::Upgrade);
        if may_be_new && !was_refused {
            self.remember(play);
        }
    }

    fn note_sites(&mut self, before: &Play, input: &Move, play: &Play) {
        let is_better = |known: Option<&Site>| known.is_none_or(|it| it.yields_to(before));
        for (effect, run) in play
            .new_effects()
            .filter(|(effect, _)| effect.attempts > 0 || effect.status().is_open())
        {
            self.sides.note(play, effect);
            let key = Declaration {
                edge: run.edge,
                kind: effect.identity.kind.clone(),
                tier: effect.rules.approval.0.len(),
            };
            if is_better(self.declarations.get(&key)) {
                self.declarations.insert(key, Site::new(before, input));
            }
        }
        for run in play.new_runs().filter(|run| run.fault.is_none()) {
            let path = Path::of(run);
            if is_better(self.visits.get(&path).map(|visit| &visit.site)) {
                let site = Site::new(before, input);
                self.visits.insert(path, Visit::new(site, play, run));
            }
        }
        if let Some((contest, site)) = site::contest(before, input, play)
            && is_better(self.contests.get(&contest))
        {
            self.contests.insert(contest, site);
        }
    }

    fn remember(&mut self, play: &Play) {
        if is_over(play) || play.world.instance().stall.is_some() || play.world.hit_turn_limit() {
            return;
        }
        let situation = situation(play);
        match self.situations.get(&situation) {
            Some(known) if known.moves.len() <= play.moves.len() => return,
            Some(_) => {}
            None => self
                .starts
                .entry(play.world.instance().state.clone())
                .or_default()
                .push(situation.clone()),
        }
        self.situations.insert(situation, play.clone());
    }
}

fn is_over(play: &Play) -> bool {
    let instance = play.world.instance();
    // A second run shows all that a later one would.
    let has_next_run = play.definition().has_starts() && instance.run == RunNumber::FIRST;
    instance.finished_at.is_some() && play.world.snapshot().effects.is_empty() && !has_next_run
}

/// What plays have in common if going on from one is as good as going on from another.
fn situation(play: &Play) -> String {
    let snapshot = play.world.snapshot();
    let instance = play.world.instance();
    let effects = snapshot.effects.values();
    let effects = effects.map(|effect| {
        (
            &effect.identity.kind,
            effect.status(),
            effect.task.as_ref().map(|t| t.status),
        )
    });
    let held = BTreeSet::from_iter(snapshot.held.iter().map(|event| &event.event_type));
    let effects = BTreeSet::from_iter(effects);
    let timers = instance.timers.keys();
    let mut situation = format!(
        "{} {} {} {} {effects:?} {timers:?} {held:?} ",
        snapshot.exists, instance.unstarted, instance.state, instance.data_version
    );
    let schema = play
        .definition()
        .data_schema
        .as_ref()
        .map_or("", |schema| schema.as_str());
    outline(&instance.data.tree(), schema, &mut situation);
    situation
}

/// Keeps of the data what tends to steer a guest: flags, absence, small counts and the words of
/// enumerations.
fn outline(data: &Tree, schema: &str, out: &mut String) {
    match data {
        Tree::Null | Tree::Bool(_) => *out += data.scalar().unwrap_or("null"),
        Tree::Number(digits) => {
            *out += if matches!(digits.parse(), Ok(0..=5_u8)) {
                digits
            } else {
                "n"
            }
        }
        Tree::String(text) => {
            *out += if schema.contains(&format!("\"{text}\"")) {
                text
            } else {
                "s"
            }
        }
        Tree::Array(items) => write!(out, "[{}]", items.len().min(3)).unwrap_or_default(),
        Tree::Object(members) => members
            .values()
            .take(32)
            .for_each(|member| outline(member, schema, out)),
    }
    out.push(',');
}
