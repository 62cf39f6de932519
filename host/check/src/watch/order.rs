//! A provider gets more requests only because an answer was slow.

use std::collections::BTreeSet;

use stateward_rules::{
    name::{list, quote},
    world::{Handling, Occurrence, Request, asks_a_model},
};

use super::Observation;
use crate::{
    Severity::{Failure, Warning},
    moves::Move,
    play::Play,
    report::Code,
};

pub fn observations(play: &Play) -> Vec<Observation> {
    if !play.has_only_reordered() {
        return Vec::new();
    }
    let kinds = kinds_to_count(play);
    let control = (!kinds.is_empty()).then(|| without_holds(play)).flatten();
    let Some(control) = control else {
        return Vec::new();
    };
    let kinds = kinds.into_iter();
    kinds
        .filter_map(|kind| surplus(play, &control, kind))
        .collect()
}

/// Those that the last move sent. After a release, also those that left while the answer waited.
fn kinds_to_count(play: &Play) -> BTreeSet<&str> {
    let new = play.new_occurrences().filter_map(|what| match what {
        Occurrence::Request(request) if request.handling == Handling::Applied => Some(request),
        _ => None,
    });
    let is_release = matches!(play.inputs().next_back(), Some(Move::Release(_)));
    let earlier = play.applied().filter(|_| is_release);
    let effects = &play.definition().effects;
    new.chain(earlier)
        .map(|request| request.identity.kind.as_str())
        .filter(|kind| effects.get(*kind).is_some_and(|rules| !asks_a_model(rules)))
        .collect()
}

/// The same moves with every answer prompt, if they can all be made in the same way.
fn without_holds(play: &Play) -> Option<Play> {
    let mut control = play.restarted();
    for (input, was_refused) in &play.moves {
        if matches!(**input, Move::Hold { .. } | Move::Release(_)) {
            continue;
        }
        let refusal = control.apply(input).ok()?;
        if refusal.is_some() != *was_refused || control.world.hit_turn_limit() {
            return None;
        }
    }
    control.world.instance().stall.is_none().then_some(control)
}

fn surplus(play: &Play, control: &Play, kind: &str) -> Option<Observation> {
    let received = Vec::from_iter(play.world.received(kind));
    let prompt = control.world.received(kind).count();
    let step = |request: &Request| play.world.effect(&request.effect).map(|it| it.step);
    let is_double = matches!(
        received[..],
        [.., one, other] if one.at == other.at && step(one) != step(other)
    );
    // One that comes sooner, but by itself, is still to come there.
    let open = control.world.snapshot().effects.values();
    let waiting = open.filter(|it| it.identity.kind == kind && it.attempts == 0 && !is_double);
    let usual = prompt + waiting.count();
    if received.len() <= usual {
        return None;
    }
    let slow = BTreeSet::from_iter(play.inputs().filter_map(|input| match input {
        Move::Release(kind) => Some(kind),
        _ => None,
    }));
    let detail = format!(
        "when the answer to {} is slow, the provider gets {} of {}{}, and otherwise {usual}; \
         effects that are due together end in any order, so declare one `after` the other, or \
         decide once both have ended",
        list(slow),
        received.len(),
        quote(kind),
        if is_double {
            ", two of them at once"
        } else {
            ""
        },
    );
    let severity = if is_double { Failure } else { Warning };
    Some(Observation::new(severity, Code::EndingOrder, kind, detail))
}
