//! Shortens a sequence for as long as it still shows the same thing.

use std::collections::BTreeMap;

use stateward_rules::Span;

use crate::{
    Finding,
    moves::Move,
    play::Play,
    scenario,
    watch::{self, Observation},
};

/// The work that one finding may take. A guest that spins uses it up in a few calls.
const EFFORT: u64 = 5_000;

/// Something seen, and the play that ends in it.
#[derive(Clone)]
pub struct Found {
    pub observation: Observation,
    pub play: Play,
}

/// By identity, the gravest of what was seen, in the fewest moves.
#[derive(Default)]
pub struct Findings(pub BTreeMap<(&'static str, String, String), Found>);

impl Findings {
    pub fn add(&mut self, observation: Observation, play: &Play) {
        let rank = |seen: &Observation, play: &Play| (seen.finding.severity, play.moves.len());
        let known = self.0.get(&observation.identity());
        if known.is_none_or(|it| rank(&observation, play) < rank(&it.observation, &it.play)) {
            let play = play.clone();
            self.0
                .insert(observation.identity(), Found { observation, play });
        }
    }

    pub fn extend(&mut self, more: &Self) {
        for Found { observation, play } in more.0.values() {
            self.add(observation.clone(), play);
        }
    }
}

impl Found {
    pub fn shortened(mut self) -> Finding {
        if !self.observation.needs_steps {
            return self.observation.finding;
        }
        let harness = self.play.harness();
        let end = harness.after(EFFORT);
        loop {
            let moves = Vec::from_iter(self.play.inputs().cloned());
            let mut candidates = shorter(&moves).take_while(|_| !harness.has_reached(end));
            match candidates.find_map(|moves| self.again(&moves)) {
                Some(shorter) => self = shorter,
                None => break,
            }
        }
        let Self {
            observation: Observation { finding, .. },
            play,
        } = self;
        let steps = scenario::write(&finding.title(), &play);
        Finding {
            steps: Some(steps),
            timeline: Some(play.world.timeline_text()),
            ..finding
        }
    }

    /// The same thing, no less grave, if these moves show it too.
    fn again(&self, moves: &[Move]) -> Option<Self> {
        let identity = self.observation.identity();
        let severity = self.observation.finding.severity;
        let mut play = self.play.restarted();
        for input in moves {
            play.apply(input).ok()?;
            let mut seen = watch::observations(&play).into_iter();
            if let Some(observation) =
                seen.find(|seen| seen.identity() == identity && seen.finding.severity <= severity)
            {
                let keeps_upgrade = play.has_upgraded() == self.play.has_upgraded();
                return keeps_upgrade.then_some(Self { observation, play });
            }
            if play.world.instance().is_blocked() {
                return None;
            }
        }
        None
    }
}

/// Sequences with fewer moves: without a stretch, longest first; with two waits as one; without any
/// two.
fn shorter(moves: &[Move]) -> impl Iterator<Item = Vec<Move>> {
    let count = moves.len();
    let without = move |gone: &dyn Fn(usize) -> bool| {
        Vec::from_iter(
            moves
                .iter()
                .enumerate()
                .filter(|(at, _)| !gone(*at))
                .map(|(_, input)| input.clone()),
        )
    };
    let stretches = [16, 8, 4, 3, 2, 1]
        .into_iter()
        .filter(move |length| *length < count)
        .flat_map(move |length| {
            let starts = (0..=count - length).step_by(if length > 4 { length / 2 } else { 1 });
            starts.map(move |start| without(&|at| (start..start + length).contains(&at)))
        });
    let joined = (1..count).filter_map(move |at| {
        let [Move::Wait(first), Move::Wait(second)] = moves[at - 1..=at] else {
            return None;
        };
        let both = Span::from_millis(first.millis() + second.millis());
        let mut joined = without(&|other| other == at);
        joined[at - 1] = Move::Wait(both);
        (both <= Span::MAX).then_some(joined)
    });
    let pairs = (0..count).flat_map(move |one| {
        (one + 2..count).map(move |other| without(&|at| at == one || at == other))
    });
    stretches.chain(joined).chain(pairs)
}
