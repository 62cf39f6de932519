//! The events that wait, in their order, and which of them is decided next.

use super::Machine;
use crate::{
    Answer, Cause, DedupRecord, EventOutcome, Json, Origin, Provenance, Reason, Span, Waiting,
    name::{list, quote},
};

/// A chain of host events without progress slows down past this depth, and blocks past the next.
pub(super) const LOOP_SLOWS: u32 = 8;
const LOOP_BLOCKS: u32 = 16;

/// An event whose turn has come.
#[derive(Clone, Debug)]
pub struct Undecided {
    pub event: Waiting,
    /// `None` when it must be loaded from the store, by the event's number.
    pub data: Option<Json>,
    /// It is first in the inbox. Otherwise its sender is still waiting for an answer.
    pub(super) queued: bool,
}

impl Machine<'_> {
    /// The first waiting event that the guest must decide now, if any. Those before it are dealt
    /// with.
    ///
    /// An event that awaits configuration is offered on every call, so stop asking once one is
    /// postponed.
    pub fn next_event(&mut self) -> Option<Undecided> {
        self.fire_timers();
        self.expire_held();
        self.signal_groups();
        if self.follow_pause() || (!self.snapshot.inbox.is_empty() && self.snapshot.awaits_answer())
        {
            return None;
        }
        let retrying = self.snapshot.instance.stall.is_some();
        if retrying
            && !self.snapshot.awaits_configuration()
            && self.snapshot.limit_wait().is_none()
            && self
                .snapshot
                .wake_at()
                .is_none_or(|at| at > self.context.now)
        {
            return None;
        }
        loop {
            let event = self.snapshot.inbox.front()?.clone();
            if self.is_superseded(&event) {
                self.pop_inbox("its event no longer applies");
            } else if !self.has_edge(&event) {
                self.hold_or_discard(event);
                self.signal_groups();
            } else if self.withdraw_if_no_room(&event) {
                continue;
            } else if self.snapshot.instance.stall.is_none() && self.throttle_loop(&event) {
                return None;
            } else {
                let data = self.snapshot.instance.group_event_data(&event);
                return Some(Undecided {
                    data: data.or_else(|| self.changes.event_data.get(&event.number).cloned()),
                    event,
                    queued: true,
                });
            }
        }
    }

    fn is_superseded(&self, event: &Waiting) -> bool {
        let instance = &self.snapshot.instance;
        match &event.origin {
            Origin::Timer { name } => instance
                .timers
                .get(name)
                .is_none_or(|timer| timer.firing != Some(event.number)),
            Origin::Task { revision, .. } => {
                revision.is_some_and(|revision| revision != instance.revision)
            }
            Origin::Sender { .. } | Origin::Ending { .. } | Origin::Group { .. } => false,
            Origin::Parent { .. } => false,
        }
    }

    /// Slows down or blocks an instance that only talks to itself. True if `event` must wait.
    fn throttle_loop(&mut self, event: &Waiting) -> bool {
        if event.depth <= LOOP_SLOWS {
            return false;
        }
        let reason = Cause::Loop.because(format!(
            "{} host events in a row, up to {}, made no progress",
            event.depth,
            quote(&event.event_type)
        ));
        if event.depth > LOOP_BLOCKS {
            self.block(event, reason, String::new(), Vec::new());
        } else {
            self.postpone(
                event,
                reason,
                Span::seconds(1).doubled(event.depth - LOOP_SLOWS - 1, Span::MAX),
            );
        }
        true
    }

    /// Deals with the first event of the inbox, which has no edge.
    fn hold_or_discard(&mut self, event: Waiting) {
        if self.may_hold(&event.event_type) {
            self.snapshot.inbox.pop_front();
            self.end_stall("its event is now held");
            self.answer(&event, EventOutcome::Queued, Some(self.held_reason()));
            self.place(event, None);
        } else {
            self.pop_inbox("its event has no edge any more");
            self.discard(&event);
        }
    }

    /// Accounts for an event that no edge will take.
    pub(super) fn discard(&mut self, event: &Waiting) {
        self.record_lost_edge(event);
        match &event.origin {
            Origin::Sender { .. } => {
                self.refuse_late(event, self.no_edge(&event.event_type), String::new())
            }
            Origin::Ending {
                effect,
                unhandled: Some(reason),
                group,
                ..
            } => self.report_unhandled(effect, *group, reason),
            Origin::Group { number, .. } => self.discard_group_event(*number),
            Origin::Timer { name } => self.finish_firing(name),
            Origin::Parent { .. } => {}
            Origin::Ending { .. } | Origin::Task { .. } => {}
        }
    }

    /// Moves the held events that can now be taken, or never will be, to the head of the inbox.
    pub(super) fn release_held(&mut self) {
        let is_final = self.snapshot.instance.finished_at.is_some();
        let mut held = std::mem::take(&mut self.snapshot.held);
        let released =
            |event: &mut Waiting| self.has_edge(event) || !self.may_hold(&event.event_type);
        let events: Vec<_> = held.extract_if(.., released).collect();
        self.snapshot.held = held;
        for event in events.into_iter().rev() {
            // The others open their exception when they are discarded.
            let is_quiet = matches!(
                event.origin,
                Origin::Ending {
                    unhandled: None,
                    ..
                } | Origin::Task { .. }
            );
            if is_final && is_quiet && !self.is_superseded(&event) {
                self.remove_waiting(event.number);
                self.refuse_late(&event, self.no_edge(&event.event_type), String::new());
                continue;
            }
            let place = self
                .snapshot
                .inbox
                .front()
                .and_then(|first| first.place)
                .unwrap_or(0)
                - 1;
            self.place(event, Some(place));
        }
    }

    /// Queues one of the host's own events, unless no edge can take it.
    pub(super) fn enqueue_host_event(
        &mut self,
        event_type: String,
        origin: Origin,
        depth: u32,
        provenance: Provenance,
        trace: Option<String>,
        data: impl FnOnce() -> Json,
    ) {
        // Guests make labels of it, so on a host it must not depend on the order in which events
        // happen to arrive.
        let id = match self.hosting {
            Some(_) => format!(
                "{}#{:016x}",
                self.context.workflow.first_event_type(&event_type),
                provenance.seed
            ),
            None => format!("{event_type}#{}", self.snapshot.instance.counts.waiting + 1),
        };
        let event = Waiting {
            trace,
            provenance,
            ..self.new_waiting(id, event_type, origin, depth)
        };
        // Behind other events, the state that it will meet is not known yet.
        let may_be_taken = if self.snapshot.inbox.is_empty() || !self.snapshot.instance.is_running()
        {
            self.has_edge(&event) || self.may_hold(&event.event_type)
        } else {
            self.definition().takes(&event.event_type)
        };
        if may_be_taken {
            self.add_waiting(event, data(), false)
        } else {
            self.discard(&event)
        }
    }

    pub(super) fn new_waiting(
        &self,
        id: String,
        event_type: String,
        origin: Origin,
        depth: u32,
    ) -> Waiting {
        Waiting {
            number: self.snapshot.instance.counts.waiting + 1,
            place: None,
            id,
            event_type,
            received_at: self.context.now,
            origin,
            parent: None,
            depth,
            trace: None,
            provenance: self.provenance,
        }
    }

    /// Makes a new event wait, at the end of the inbox or aside.
    pub(super) fn add_waiting(&mut self, event: Waiting, data: Json, held: bool) {
        self.snapshot.instance.counts.waiting = event.number;
        self.changes.event_data.insert(event.number, data);
        let end = self
            .snapshot
            .inbox
            .back()
            .and_then(|last| last.place)
            .unwrap_or(0)
            + 1;
        self.place(event, (!held).then_some(end));
    }

    /// Puts an event at either end of the inbox, or aside.
    pub(super) fn place(&mut self, mut event: Waiting, place: Option<i64>) {
        self.touch();
        event.place = place;
        self.changes.waiting.insert(event.number, event.clone());
        match place {
            None => {
                let position = self
                    .snapshot
                    .held
                    .partition_point(|held| held.number < event.number);
                self.snapshot.held.insert(position, event)
            }
            Some(_)
                if self
                    .snapshot
                    .inbox
                    .front()
                    .is_some_and(|first| place < first.place) =>
            {
                self.snapshot.inbox.push_front(event)
            }
            Some(_) => self.snapshot.inbox.push_back(event),
        }
    }

    /// Removes the first event of the inbox, and with it whatever it was stalled on.
    pub(super) fn pop_inbox(&mut self, resolution: &str) {
        if let Some(event) = self.snapshot.inbox.pop_front() {
            self.remove_waiting(event.number);
        }
        self.end_stall(resolution);
    }

    /// Drops the waiting events that are `unwanted`.
    pub(super) fn purge(&mut self, unwanted: impl Fn(&Waiting) -> bool) {
        if self.snapshot.inbox.front().is_some_and(&unwanted) {
            self.pop_inbox("its event no longer applies");
        }
        let numbers: Vec<_> = self
            .snapshot
            .inbox
            .iter()
            .chain(&self.snapshot.held)
            .filter(|e| unwanted(e))
            .map(|e| e.number)
            .collect();
        self.snapshot.inbox.retain(|event| !unwanted(event));
        self.snapshot.held.retain(|event| !unwanted(event));
        numbers
            .into_iter()
            .for_each(|number| self.remove_waiting(number));
    }

    pub(super) fn remove_waiting(&mut self, number: u64) {
        self.touch();
        self.changes.waiting.remove(&number);
        if self.changes.event_data.remove(&number).is_none() {
            self.changes.departed.push(number);
        }
    }

    /// Records what became of an event, where a sender may ask again.
    pub(super) fn answer(
        &mut self,
        event: &Waiting,
        outcome: EventOutcome,
        reason: Option<Reason>,
    ) -> Answer {
        self.link_parent(event, outcome, reason.as_ref());
        let instance = &self.snapshot.instance;
        let answer = Answer {
            outcome,
            state: instance.state.clone(),
            revision: instance.revision,
            reason,
            duplicate: false,
        };
        if let Origin::Sender { content } = &event.origin {
            self.touch();
            self.changes.dedup_records.insert(
                event.id.clone(),
                DedupRecord {
                    content: content.clone(),
                    answer: answer.clone(),
                },
            );
        }
        answer
    }

    pub(super) fn has_edge(&self, event: &Waiting) -> bool {
        let instance = &self.snapshot.instance;
        let definition = self.definition();
        match instance.is_running() {
            true => definition
                .edge(&instance.state, &event.event_type)
                .is_some(),
            false => definition.starts(&event.event_type),
        }
    }

    pub(super) fn held_reason(&self) -> Reason {
        if !self.snapshot.instance.is_running() {
            return Cause::Held.because("held until a run has begun, and a state of it takes it");
        }
        Cause::Held.because(format!(
            "held until a state takes it; the instance is in {}",
            quote(&self.snapshot.instance.state)
        ))
    }

    pub(super) fn no_edge(&self, event_type: &str) -> Reason {
        let instance = &self.snapshot.instance;
        if !instance.is_running() {
            return self.no_run(event_type);
        }
        Cause::NoEdge.because(format!(
            "no edge takes {} in {}; events with one: {}",
            quote(event_type),
            quote(&instance.state),
            list(self.definition().sendable(&instance.state))
        ))
    }
}
