//! What can go wrong with groups.

use stateward_rules::{
    Cause, Effect, JOINED, JournalRecord, MORE,
    json::Tree,
    name::quote,
    world::{Occurrence, Run},
};

use super::Observation;
use crate::{Severity::Warning, play::Play, report::Code};

pub fn observations(play: &Play) -> impl Iterator<Item = Observation> {
    without_edge(play).chain(bound_to_page(play))
}

/// The tasks that a group opens are the only ones of their causes with no effect and no event.
fn without_edge(play: &Play) -> impl Iterator<Item = Observation> {
    play.new_occurrences().filter_map(|what| {
        let Occurrence::Journal(JournalRecord::Task { task, .. }) = what else {
            return None;
        };
        let task = play.world.open_tasks().rfind(|open| open.id == *task)?;
        let event = match (task.cause?, &task.effect, &task.event) {
            (Cause::UnhandledEnding, None, None) => JOINED,
            (Cause::NoEdge, None, None) => MORE,
            _ => return None,
        };
        let state = &play.world.instance().state;
        // No edge can leave a final state, but a step that goes there can close the group.
        if event == JOINED && play.definition().is_final(state) {
            return None;
        }
        let detail = format!(
            "no edge takes `{event}` in {}, so an exception task opens: {}",
            quote(state),
            task.question
        );
        Some(Observation::new(
            Warning,
            Code::UnhandledEnding,
            event,
            detail,
        ))
    })
}

fn bound_to_page(play: &Play) -> impl Iterator<Item = Observation> {
    play.new_effects().filter_map(|(effect, run)| {
        let kind = &effect.identity.kind;
        let is_chosen = play.definition().effects.get(kind)?.evidence.is_some();
        let page = effect.evidence.first()?;
        let detail = format!(
            "each {} is bound to the page that it came from, so {} is read again before every \
             attempt, and any change there makes the page's other members stale; give the kind \
             `evidence: []`, or name the sources that all members depend on",
            quote(kind),
            quote(&page.source)
        );
        let observation = Observation::new(Warning, Code::ChangedEvidence, kind, detail);
        (run.event.event_type == MORE && effect.group.is_some() && !is_chosen)
            .then(|| observation.variant("page").self_evident())
    })
}

/// Whether it is a member of a fan-out whose kind says that it rests on no page.
pub fn is_free_of_its_page(play: &Play, effect: &Effect) -> bool {
    let definition = play.definition();
    let kind = definition.effects.get(&effect.identity.kind);
    effect.group.is_some()
        && definition.takes(MORE)
        && kind.is_some_and(|kind| kind.evidence.is_some())
}

/// Whether `run` read a page that names itself as the next. A sample or a generated record may, and
/// no guest could then get to the end.
pub fn read_endless_page(play: &Play, run: &Run) -> bool {
    run.event.event_type == MORE
        && run.reply.evidence.iter().any(|read| {
            let record = play.record(&read.source, Some(&read.key));
            record.is_some_and(|(page, _)| page.iter().any(|page| names(page, &read.key)))
        })
}

/// A key may be a cursor with a prefix.
fn names(value: &Tree, key: &str) -> bool {
    match value {
        Tree::Object(members) => members.values().any(|member| names(member, key)),
        Tree::String(cursor) | Tree::Number(cursor) => {
            !cursor.is_empty() && key.ends_with(cursor.as_str())
        }
        _ => false,
    }
}
