//! The places that exploration comes back to, to vary what happened there.

use std::collections::BTreeSet;

use stateward_rules::{
    JournalRecord, Origin,
    world::{GuestOutcome, Occurrence, Run},
};

use crate::{moves::Move, play::Play};

/// A move, and where it is made.
#[derive(Clone)]
pub struct Site {
    pub before: Play,
    pub input: Move,
}

/// One way in which a step went on an edge, and what it was given.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Path {
    /// It was refused, or a record was missing, so it may not have got far.
    pub is_cut_short: bool,
    pub edge: usize,
    state: Option<String>,
    kinds: BTreeSet<String>,
    sources: BTreeSet<String>,
}

/// A step whose inputs can be varied.
#[derive(Clone)]
pub struct Visit {
    pub site: Site,
    /// The source and key of each record that it read.
    pub records: BTreeSet<(String, String)>,
    /// The kind of the effect whose success it heard of.
    pub answer_of: Option<String>,
}

/// One way in which effects are declared.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Declaration {
    pub edge: usize,
    pub kind: String,
    /// How many of the kind's approval rules apply.
    pub tier: usize,
}

/// Tells one race between effects from another: the state that it began in, and the kinds in it.
pub type Contest = (String, BTreeSet<String>);

impl Site {
    pub fn new(before: &Play, input: &Move) -> Self {
        Self {
            before: before.clone(),
            input: input.clone(),
        }
    }

    /// Whether `other` is reached on better grounds, or else in fewer moves.
    pub fn yields_to(&self, other: &Play) -> bool {
        let rank = |play: &Play| (play.has_invented(), play.moves.len());
        rank(other) < rank(&self.before)
    }
}

impl Path {
    pub fn of(run: &Run) -> Self {
        let proposal = match &run.reply.outcome {
            GuestOutcome::Proposed(proposal) => Some(proposal),
            _ => None,
        };
        let effects = proposal.iter().flat_map(|proposal| &proposal.effects);
        let found = run.reply.evidence.iter().filter(|it| it.digest.is_some());
        Self {
            is_cut_short: !run.is_applied() || found.clone().count() < run.reply.evidence.len(),
            edge: run.edge,
            state: proposal.and_then(|proposal| proposal.state.clone()),
            kinds: effects.map(|effect| effect.kind.clone()).collect(),
            sources: found.map(|piece| piece.source.clone()).collect(),
        }
    }
}

impl Visit {
    pub fn new(site: Site, play: &Play, run: &Run) -> Self {
        let answered = match &run.event.origin {
            Origin::Ending {
                effect,
                succeeded: true,
                ..
            } => play.world.effect(effect),
            _ => None,
        };
        let read = run.reply.evidence.iter();
        Self {
            site,
            records: read.map(|it| (it.source.clone(), it.key.clone())).collect(),
            answer_of: answered.map(|effect| effect.identity.kind.clone()),
        }
    }
}

/// The race that the last move set off, if any. Its site's move goes no further in time than that.
pub fn contest(before: &Play, input: &Move, play: &Play) -> Option<(Contest, Site)> {
    let race = play.world.races().get(before.world.races().len())?;
    let kinds = play.new_occurrences().filter_map(|what| match what {
        Occurrence::Request(request) => Some(request.identity.kind.clone()),
        Occurrence::Journal(JournalRecord::Ending { identity, .. }) => Some(identity.kind.clone()),
        _ => None,
    });
    let input = match input {
        Move::Wait(_) | Move::WaitUntil(_) => &before.wait_until(race.at),
        other => other,
    };
    let state = before.world.instance().state.clone();
    let is_plain = before.world.held().next().is_none() && !matches!(input, Move::Upgrade);
    is_plain.then(|| ((state, kinds.collect()), Site::new(before, input)))
}
