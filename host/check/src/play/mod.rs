//! One instance in a world of its own, with the moves that brought it there.

mod apply;

use std::{collections::BTreeMap, rc::Rc, sync::Arc};

use stateward_rules::{
    Definition, Effect, EffectId, JournalRecord, Span, Time,
    json::Tree,
    world::{Handling, Line, Occurrence, Provider, Request, Run, World, asks_a_model},
};

use crate::{
    guest::{Harness, Nondeterminism, SandboxedGuest},
    moves::{Basis, ChildEnding, Move, Opening},
};

/// Events and attempts that one move may set off: enough for a retry budget to run out.
const MOST_TURNS: u32 = 400;

/// Every record that has been set or removed, by source and key.
type Records = BTreeMap<(String, Option<String>), (Option<Tree>, Basis)>;

/// The version under test, and the one before it.
pub struct Versions {
    pub new: SandboxedGuest,
    pub old: Option<SandboxedGuest>,
}

#[derive(Clone)]
pub struct Play {
    pub world: World<SandboxedGuest>,
    pub opening: Rc<Opening>,
    /// Each, and whether it was refused.
    pub moves: Vec<(Rc<Move>, bool)>,
    /// The answers that depended on randomness during the last move.
    pub nondeterminism: Vec<Nondeterminism>,
    versions: Rc<Versions>,
    first: SandboxedGuest,
    records: Rc<Records>,
    /// Where the last move begins in the timeline.
    last_move_start: usize,
    /// Time or the outside has moved on while an answer was held.
    was_overtaken: bool,
}

impl Play {
    pub fn new(versions: &Rc<Versions>, first: &SandboxedGuest, opening: &Opening) -> Self {
        let mut world = World::new(
            first.definition.clone(),
            first.clone(),
            &opening.key,
            opening.start,
        );
        world.most_turns = MOST_TURNS;
        let kinds = [&versions.new, first]
            .into_iter()
            .flat_map(|version| version.definition.effects.values());
        for kind in kinds.filter(|kind| asks_a_model(kind)) {
            world.provider(&kind.connector, |provider| *provider = Provider::model());
        }
        Self {
            world,
            opening: Rc::new(opening.clone()),
            moves: Vec::new(),
            nondeterminism: Vec::new(),
            versions: versions.clone(),
            first: first.clone(),
            records: Rc::default(),
            last_move_start: 0,
            was_overtaken: false,
        }
    }

    /// The same instance before its first move.
    pub fn restarted(&self) -> Self {
        Self::new(&self.versions, &self.first, &self.opening)
    }

    pub fn definition(&self) -> &Arc<Definition> {
        self.world.definition()
    }

    pub fn harness(&self) -> Rc<Harness> {
        self.first.harness.clone()
    }

    pub fn has_upgraded(&self) -> bool {
        self.inputs().any(|input| *input == Move::Upgrade)
    }

    pub fn inputs(&self) -> impl DoubleEndedIterator<Item = &Move> {
        self.moves.iter().map(|(input, _)| &**input)
    }

    /// Whether answers were held back, and let go again with nothing but other endings in between.
    pub fn has_only_reordered(&self) -> bool {
        let has_released = self.inputs().any(|input| matches!(input, Move::Release(_)));
        has_released && !self.was_overtaken && self.world.held().next().is_none()
    }

    /// Whether it rests on a record or a child's result that nobody has vouched for.
    pub fn has_invented(&self) -> bool {
        self.inputs().any(|input| match input {
            Move::Record {
                record: Some(_),
                basis,
                ..
            }
            | Move::Child {
                ends: ChildEnding::Final { basis, .. },
                ..
            } => *basis == Basis::Nothing,
            _ => false,
        })
    }

    /// The response to this kind, if anybody has said.
    pub fn answer(&self, kind: &str) -> Option<&Tree> {
        self.inputs().rev().find_map(|input| match input {
            Move::Answer { kind: of, answer } if of == kind => Some(answer),
            _ => None,
        })
    }

    /// What a read would find, if anybody has said.
    pub fn record(&self, source: &str, key: Option<&str>) -> Option<&(Option<Tree>, Basis)> {
        let under = |key: Option<&str>| {
            self.records
                .get(&(source.to_owned(), key.map(str::to_owned)))
        };
        under(key).or_else(|| under(None))
    }

    /// What the last move set off.
    pub fn new_occurrences(&self) -> impl Iterator<Item = &Occurrence> + Clone {
        self.world.timeline()[self.last_move_start..]
            .iter()
            .map(|line| &line.what)
    }

    pub fn new_runs(&self) -> impl Iterator<Item = &Run> {
        self.new_occurrences().filter_map(Occurrence::run)
    }

    /// The effects that the last move declared, each with the step that did.
    pub fn new_effects(&self) -> impl Iterator<Item = (&Effect, &Run)> {
        let steps = self.new_occurrences().filter_map(|what| match what {
            Occurrence::Journal(JournalRecord::Step(step)) => Some(&step.effects),
            _ => None,
        });
        steps
            .flatten()
            .filter_map(|(id, _)| Some((self.world.effect(id)?, self.declaration(id)?.1)))
    }

    /// The step that declared an effect, and its place in the timeline.
    pub fn declaration(&self, effect: &EffectId) -> Option<(usize, &Run)> {
        let timeline = self.world.timeline();
        let declares = |line: &Arc<Line>| match &line.what {
            Occurrence::Journal(JournalRecord::Step(step)) => {
                step.effects.iter().any(|(id, _)| id == effect)
            }
            _ => false,
        };
        let until_then = timeline[..timeline.iter().rposition(declares)?]
            .iter()
            .enumerate();
        until_then
            .rev()
            .find_map(|(at, line)| Some((at, line.what.run()?)))
    }

    pub fn applied(&self) -> impl Iterator<Item = &Request> {
        self.world
            .requests()
            .filter(|request| request.handling == Handling::Applied)
    }

    pub fn latest(&self, kind: &str) -> Option<&Effect> {
        self.world
            .effects()
            .rfind(|effect| effect.identity.kind == kind)
    }

    /// The move that lets time pass until then.
    pub fn wait_until(&self, time: Time) -> Move {
        Move::Wait(time.since(self.world.now()).min(Span::MAX))
    }
}
