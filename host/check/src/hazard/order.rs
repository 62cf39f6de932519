//! Wherever effects were due together, makes each kind's answer the last to arrive.

use std::collections::BTreeSet;

use stateward_rules::{HUMAN, is_built_in};

use crate::{
    explore::{Explorer, boundaries::Place, site::Site},
    generate::boundary::Bound,
    moves::{Behaves, Move},
    play::Play,
};

/// Of each kind, at one site.
const MOST_ANSWERS: usize = 8;
/// How many things that are due are waited for, since a request may wait for its window.
const FOLLOW_UP_WAITS: usize = 3;

/// Returns how often an answer was overtaken.
pub fn replay(explorer: &mut Explorer<'_>, effort: u64) -> u32 {
    let harness = explorer.version.harness.clone();
    let end = harness.after(2 * effort);
    let mut count = 0;
    for ((_, kinds), site) in explorer.contests.clone() {
        let effects = &site.before.definition().effects;
        let sent = kinds.iter().filter_map(|kind| effects.get_key_value(kind));
        let sent = Vec::from_iter(sent.filter(|(_, rules)| rules.connector != HUMAN));
        let connectors = sent.iter().map(|(_, rules)| rules.connector.as_str());
        let outcomes = outcomes(&connectors.filter(|it| !is_built_in(it)).collect());
        let own_end = harness.after(effort).min(end);
        'site: for answer in answers(explorer, &site.before, &kinds) {
            for outcome in &outcomes {
                for (kind, _) in &sent {
                    if harness.has_reached(own_end) {
                        break 'site;
                    }
                    let first = answer.iter().chain(outcome);
                    count += u32::from(overtake(explorer, &site, first, kind).is_some());
                }
            }
        }
    }
    count
}

/// The providers apply everything, or each in turn rejects, or all do.
fn outcomes(connectors: &BTreeSet<&str>) -> Vec<Vec<Move>> {
    let all = |behaves| {
        connectors
            .iter()
            .map(move |it| Move::provider(it, behaves, None))
    };
    let mut outcomes = vec![all(Behaves::Apply).collect()];
    for connector in connectors {
        for times in [Some(1), None] {
            let rejects = Move::provider(connector, Behaves::Reject, times);
            outcomes.push(all(Behaves::Apply).chain([rejects]).collect());
        }
    }
    if connectors.len() > 1 {
        outcomes.push(all(Behaves::Reject).collect());
    }
    outcomes
}

/// The answers as they are, and then each one that a guest may branch on.
fn answers(
    explorer: &mut Explorer<'_>,
    play: &Play,
    kinds: &BTreeSet<String>,
) -> Vec<Option<Move>> {
    let mut answers = vec![None];
    for kind in kinds {
        let place = Place::Answer(kind.clone());
        let variants = play
            .answer(kind)
            .map(|it| explorer.boundaries(play, &place, it));
        let choices = variants
            .into_iter()
            .flatten()
            .filter(|(bound, _)| *bound == Bound::Choice);
        let samples = explorer.samples.answers.get(kind).into_iter().flatten();
        let values = samples.cloned().chain(choices.map(|(_, value)| value));
        answers.extend(values.take(MOST_ANSWERS).map(|answer| {
            let kind = kind.clone();
            Some(Move::Answer { kind, answer })
        }));
    }
    answers
}

/// Makes the site's move after `first`, with the first attempt of `kind` answered last.
fn overtake<'a>(
    explorer: &mut Explorer<'_>,
    site: &Site,
    first: impl Iterator<Item = &'a Move>,
    kind: &str,
) -> Option<()> {
    let mut play = site.before.clone();
    for input in first {
        play.apply(input).ok()?;
    }
    play.apply(&Move::hold_next(kind)).ok()?;
    let held = explorer.attempt(&play, &site.input)?;
    held.world.held().next()?;
    let mut play = explorer.attempt(&held, &Move::Release(kind.to_owned()));
    for _ in 0..FOLLOW_UP_WAITS {
        play = play.and_then(|it| explorer.attempt(&it, &it.wait_until(it.world.next_due()?)));
    }
    Some(())
}
