//! A waiter is told `reached` only if the instance did reach its goal, and always if that was in
//! time.

use stateward_base::Hash;
use stateward_engine::operations::waiting::{Stopped, Verdict};
use stateward_rules::{Span, Time};

use super::model::{Judge, Visit};
use crate::workflow::Phase;

#[derive(Clone, Copy, Debug)]
pub struct Asked {
    pub instance: Hash,
    pub goal: Goal,
    /// In true time. The host began to wait no sooner.
    pub since: Time,
    pub time: Span,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Goal {
    In(Phase),
    Final,
    Settled,
}

impl Judge<'_> {
    /// A wait has ended, which followed `event` if there is one.
    pub fn waited(&self, asked: Asked, event: Option<&str>, verdict: &Verdict) {
        self.chaos
            .trace(format_args!("{asked:?} after {event:?}: {verdict:?}"));
        let instance = self.model.instances.get(&asked.instance);
        let visits = instance.map_or(&[][..], |instance| &instance.visits);
        let wanted = match asked.goal {
            Goal::In(phase) => phase,
            Goal::Final => Phase::Done,
            Goal::Settled => return self.waited_until_settled(asked, event, visits, verdict),
        };
        let deadline = asked.since + asked.time;
        let (may_count, must_count) = match event {
            Some(id) => {
                let run = run_from(visits, id);
                let in_time = run.iter().filter(|visit| visit.at < deadline);
                (phases(run), phases(in_time))
            }
            None => counted_without_event(visits, asked, wanted),
        };
        match verdict {
            Ok(_) => {
                assert!(may_count.contains(&wanted), "false reached: {asked:?}");
                let is_there = instance.map_or(Phase::New, |it| it.phase) == wanted;
                self.chaos.count(if is_there {
                    "wait_reached"
                } else {
                    "wait_passed_through"
                });
            }
            Err(Stopped::Unavailable | Stopped::Blocked | Stopped::Skipped) => {}
            Err(Stopped::Timeout) => {
                assert!(self.chaos.now() >= deadline, "wait ended early: {asked:?}");
                assert!(!must_count.contains(&wanted), "missed reached: {asked:?}");
                self.chaos.count("wait_timed_out");
            }
            Err(Stopped::Final) => {
                assert!(
                    may_count.contains(&Phase::Done),
                    "wait ended early: {asked:?}"
                );
                let is_missed = event.is_some() && may_count.contains(&wanted);
                assert!(!is_missed, "missed reached: {asked:?}");
            }
            Err(stopped) => panic!("wait ended early: {asked:?} was {stopped:?}"),
        }
    }

    fn waited_until_settled(
        &self,
        asked: Asked,
        event: Option<&str>,
        visits: &[Visit],
        verdict: &Verdict,
    ) {
        if verdict.is_err() {
            return;
        }
        self.chaos.count("wait_settled");
        let own_step = event.map(|id| run_from(visits, id).first().map(|visit| visit.at));
        assert!(
            own_step != Some(None),
            "false reached: {event:?} is undecided"
        );
        let since = own_step.flatten().unwrap_or_default().max(asked.since);
        let open_throughout = self.model.effects.iter().find(|(_, effect)| {
            effect.instance == asked.instance && effect.committed_at < since && effect.is_open()
        });
        let open_throughout = open_throughout.map(|(id, _)| id);
        assert!(
            open_throughout.is_none(),
            "false reached: {open_throughout:?} is open"
        );
    }
}

/// The event's step, and the later ones of its run.
fn run_from<'a>(visits: &'a [Visit], event: &str) -> &'a [Visit] {
    let own = visits.iter().position(|visit| visit.event == event);
    let later = own.map_or(&[][..], |own| &visits[own..]);
    let mut runs = later.split_inclusive(|visit| visit.phase == Phase::Done);
    runs.next().unwrap_or_default()
}

fn phases<'a>(visits: impl IntoIterator<Item = &'a Visit>) -> Vec<Phase> {
    visits.into_iter().map(|visit| visit.phase).collect()
}

/// The phases that may count, and those that must. The host's first look came at some unknown time
/// after `since`, so only a phase that the instance has stayed in is sure to count.
fn counted_without_event(
    visits: &[Visit],
    asked: Asked,
    wanted: Phase,
) -> (Vec<Phase>, Vec<Phase>) {
    let earlier = visits.partition_point(|visit| visit.at < asked.since);
    let mut may_count = phases(&visits[earlier.saturating_sub(1)..]);
    // No edge leads back to the initial state, or out of the final one.
    may_count.push(Phase::New);
    if may_count.contains(&Phase::Done) {
        may_count.extend(phases(visits));
    }
    let stay = visits
        .iter()
        .rev()
        .take_while(|visit| visit.phase == wanted);
    let entered = stay
        .last()
        .filter(|visit| visit.at < asked.since + asked.time);
    (may_count, phases(entered))
}
