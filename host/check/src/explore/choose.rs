//! Chooses the next move of a random walk.

use rand::seq::IndexedRandom;
use stateward_rules::{Anchor, Span, is_built_in, is_host_event};

use super::Explorer;
use crate::{
    moves::{Behaves, Move},
    play::Play,
};

const PAUSES: [Span; 3] = [Span::minutes(10), Span::hours(5), Span::days(2)];
const BEHAVIOURS: [Behaves; 7] = [
    Behaves::Apply,
    Behaves::Pause,
    Behaves::Pause,
    Behaves::Reject,
    Behaves::Down,
    Behaves::LoseAnswer,
    Behaves::LoseRequest,
];

#[derive(Clone, Copy)]
enum Choice {
    Send,
    Due,
    Pause,
    Act,
    Provider,
    Record,
    Answer,
    Child,
    Cancel,
    Release,
}

impl Explorer<'_> {
    pub(super) fn choose(&mut self, play: &Play) -> Option<Move> {
        let definition = play.definition().clone();
        let state = &play.world.instance().state;
        let early = definition
            .events
            .keys()
            .map(String::as_str)
            .filter(|event| definition.holds_early(event));
        let events = Vec::from_iter(
            definition
                .sendable_to(play.world.instance())
                .chain(early.filter(|event| !is_host_event(event))),
        );
        let tasks = Vec::from_iter(
            play.world
                .open_tasks()
                .filter(|task| task.anchor == Anchor::Effect),
        );
        let kinds = Vec::from_iter(
            definition
                .effects
                .iter()
                .filter(|(_, kind)| !is_built_in(&kind.connector)),
        );
        let read = Vec::from_iter(
            play.world
                .runs()
                .rev()
                .flat_map(|run| &run.reply.evidence)
                .take(6),
        );
        let due = play.world.next_due();
        let has_children = play.world.running_children().next().is_some();
        let held = play.world.held().next().map(|(kind, _)| kind.to_owned());
        let weight = |is_possible: bool, weight: u32| u32::from(is_possible) * weight;
        let choices = [
            (Choice::Send, weight(!events.is_empty(), 8)),
            (Choice::Due, weight(due.is_some(), 8)),
            (Choice::Pause, 1),
            (Choice::Act, weight(!tasks.is_empty(), 10)),
            (Choice::Provider, weight(!kinds.is_empty(), 2)),
            (Choice::Record, weight(!read.is_empty(), 3)),
            (Choice::Answer, weight(!kinds.is_empty(), 1)),
            (Choice::Child, weight(has_children, 10)),
            (Choice::Cancel, weight(play.cancellation().is_some(), 2)),
            (Choice::Release, weight(held.is_some(), 10)),
        ];
        match choices
            .choose_weighted(&mut self.random, |(_, weight)| *weight)
            .ok()?
            .0
        {
            Choice::Send => {
                // An event that ends the instance ends the walk too, so it is chosen less often.
                let goes_on = |to: &Vec<String>| {
                    to.is_empty() || to.iter().any(|to| !definition.is_final(to))
                };
                let weight = |event: &&str| {
                    if definition.edge(state, event).is_none_or(|e| goes_on(&e.to)) {
                        4
                    } else {
                        1
                    }
                };
                let event = events.choose_weighted(&mut self.random, weight).ok()?;
                self.event(play, event)
            }
            Choice::Child => self.any_child_ending(play),
            Choice::Cancel => play.cancellation(),
            Choice::Release => held.map(Move::Release),
            Choice::Due => Some(play.wait_until(due?)),
            Choice::Pause => PAUSES.choose(&mut self.random).copied().map(Move::Wait),
            Choice::Act => {
                let task = tasks.choose(&mut self.random)?;
                let action = *task.allowed_actions().choose(&mut self.random)?;
                self.act(play, task, action)
            }
            Choice::Provider => {
                let connector = &kinds.choose(&mut self.random)?.1.connector;
                let behaves = BEHAVIOURS.choose(&mut self.random)?;
                Some(Move::provider(connector, *behaves, None))
            }
            Choice::Record => read
                .choose(&mut self.random)
                .map(|piece| self.record(play, piece)),
            Choice::Answer => kinds
                .choose(&mut self.random)
                .and_then(|(kind, _)| self.answer(play, kind)),
        }
    }
}
