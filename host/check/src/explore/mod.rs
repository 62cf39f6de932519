//! Walks a workflow at random, going on from each situation that it has not seen before.

mod children;
mod choose;
mod invent;
mod shrink;

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt::Write,
    rc::Rc,
};

use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};
pub use shrink::Found;
use stateward_rules::{CHILD, Cause, RunNumber, Span, json::Tree, world::Occurrence};

use crate::{
    generate::Shape,
    guest::SandboxedGuest,
    moves::{Move, Opening},
    play::{Play, Versions},
    scenario::{Samples, Scenario},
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
    /// For each edge and kind, a move that declares such an effect there, and where it is made.
    pub declarations: BTreeMap<(usize, String), (Play, Move)>,
    pub found: BTreeMap<(&'static str, String, String), Found>,
    /// The events, sources and answers whose schemas were too hard to meet.
    pub undrawable: BTreeSet<String>,
    /// The situations from which a walk can begin, by state.
    starts: BTreeMap<String, Vec<String>>,
    shapes: BTreeMap<String, Option<Rc<Shape>>>,
    drawn: BTreeSet<String>,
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
        Self {
            versions: versions.clone(),
            version: version.clone(),
            samples,
            seed,
            situations: BTreeMap::new(),
            reached: BTreeSet::new(),
            declarations: BTreeMap::new(),
            found: BTreeMap::new(),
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
                let is_given = play
                    .inputs()
                    .any(|input| matches!(input, Move::Answer { kind: of, .. } if of == kind));
                if is_given {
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
        for (effect, run) in play
            .new_effects()
            .filter(|(effect, _)| effect.attempts > 0 || effect.status().is_open())
        {
            let known = self
                .declarations
                .entry((run.edge, effect.identity.kind.clone()));
            let known = known.or_insert_with(|| (before.clone(), input.clone()));
            if before.moves.len() < known.0.moves.len() {
                *known = (before.clone(), input.clone());
            }
        }
        for observation in watch::observations(play) {
            let rank = |found: &Found| (found.observation.finding.severity, found.play.moves.len());
            let found = Found {
                observation,
                play: play.clone(),
            };
            if self
                .found
                .get(&found.observation.identity())
                .is_none_or(|known| rank(&found) < rank(known))
            {
                self.found.insert(found.observation.identity(), found);
            }
        }
        let was_refused = play.moves.last().is_some_and(|(_, refused)| *refused);
        let may_be_new =
            play.new_runs().next().is_some() || matches!(input, Move::Act(_) | Move::Upgrade);
        if may_be_new && !was_refused {
            self.remember(play);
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
