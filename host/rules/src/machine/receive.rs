//! Taking events in from outside: their checks, deduplication, and whether they must wait.

use super::{Machine, Undecided};
use crate::{
    Answer, Cause, DedupRecord, Event, EventOutcome, Json, NameKind, Origin, Reason, Waiting,
    name::quote,
};

/// What became of an event when it was received.
#[derive(Debug)]
#[expect(
    clippy::large_enum_variant,
    reason = "a box would cost each step an allocation"
)]
pub enum Reception {
    Answered(Answer),
    /// Run the guest on it, then call [`Machine::decide`] before any other input.
    Ready(Undecided),
}

impl Machine<'_> {
    /// Takes an event from outside. `stored` is what the store holds under its id.
    pub fn receive(
        &mut self,
        event: Event,
        stored: Option<&DedupRecord>,
    ) -> Result<Reception, Reason> {
        let event = event.well_formed(self.context.limits)?;
        self.admit_parent(&event, stored)?;
        if let Some(repeat) = self
            .changes
            .dedup_records
            .get(&event.id)
            .or(stored)
            .and_then(|it| self.repeat(it, &event))
        {
            return repeat.map(Reception::Answered);
        }
        let definition = self.definition();
        if !definition.takes(&event.event_type) || !self.may_meet_a_run(&event.event_type) {
            return Err(self.no_edge(&event.event_type));
        }
        self.check_schema(&event.event_type, &event.data)?;

        // It is about to join the inbox, where a timer that is due must be ahead of it.
        if !self.snapshot.inbox.is_empty() {
            self.fire_timers();
        }
        let origin = Origin::Sender {
            content: event.content(),
        };
        let mut waiting = Waiting {
            trace: self.trace.clone(),
            parent: self.parent.clone(),
            ..self.new_waiting(event.id, event.event_type, origin, 0)
        };
        waiting.provenance.replayed = self.replayed(&waiting);
        let has_turn = !self.snapshot.inbox.is_empty() || self.has_edge(&waiting);
        let (reason, held) = match self.workflow_pause().filter(|_| has_turn) {
            _ if self.snapshot.instance.is_blocked() => (
                Cause::Blocked.because("the instance is blocked; see its exception task"),
                false,
            ),
            Some(paused) => (paused, false),
            _ if !self.snapshot.inbox.is_empty() => {
                (Cause::Inbox.because("earlier events are waiting"), false)
            }
            _ if self.snapshot.awaits_answer() => (
                Cause::Inbox.because("a provider has sent its receipt, and its answer comes first"),
                false,
            ),
            _ if self.has_edge(&waiting) => {
                return Ok(Reception::Ready(Undecided {
                    event: waiting,
                    data: Some(event.data),
                    queued: false,
                }));
            }
            _ if self.may_hold(&waiting.event_type) => (self.held_reason(), true),
            _ => return Err(self.no_edge(&waiting.event_type)),
        };
        self.check_room()?;
        self.begin_with(&waiting);
        let answer = self.answer(&waiting, EventOutcome::Queued, Some(reason));
        self.add_waiting(waiting, event.data, held);
        self.follow_pause();
        Ok(Reception::Answered(answer))
    }

    pub(super) fn check_schema(&self, event_type: &str, data: &Json) -> Result<(), Reason> {
        self.definition()
            .check_event(event_type, data)
            .map_err(|error| {
                Cause::InvalidEvent.because(format!(
                    "the data of {} breaks its schema: {error}",
                    quote(event_type)
                ))
            })
    }

    fn check_room(&self) -> Result<(), Reason> {
        let limit = self.context.limits.queued_events;
        if ((self.snapshot.inbox.len() + self.snapshot.held.len()) as u64) < limit {
            return Ok(());
        }
        Err(Cause::InboxFull.because(format!(
            "the instance has {limit} events waiting, its limit; send this one later"
        )))
    }

    /// Like [`DedupRecord::repeat`]. An event is still the same if its type was renamed between the
    /// two sendings.
    fn repeat(&self, dedup_record: &DedupRecord, event: &Event) -> Option<Result<Answer, Reason>> {
        Some(dedup_record.repeat(event)?.or_else(|reused| {
            let aliases = self.context.workflow.aliases(
                NameKind::Event,
                &event.event_type,
                &self.snapshot.instance,
            );
            let sent_as = |alias: &str| {
                dedup_record
                    .repeat(&Event {
                        event_type: alias.to_owned(),
                        ..event.clone()
                    })?
                    .ok()
            };
            aliases.into_iter().skip(1).find_map(sent_as).ok_or(reused)
        }))
    }
}
