//! When a group gets `host:more` and `host:joined`, and what becomes of it if no step takes them.

use crate::{
    Cause, Due, Effect, Group, GroupStatus, Json, MORE, Origin, Provenance, Span, Status, Waiting,
    derived_seed, group::Failures, machine::Machine, name::quote,
};

/// With fewer members than this ready to be sent, a group is asked for more. It is twice what a
/// lane reads ahead, so the lane does not run dry, and it keeps the snapshot small.
const READY_MEMBERS: usize = 128;
/// A member that is due within this time counts as ready.
const SOON: Span = Span::minutes(1);

impl Machine<'_> {
    /// Queues the events that groups are due.
    ///
    /// It depends on the snapshot and the limits alone. So a second call adds nothing, and cannot
    /// get ahead of an event that is being decided.
    pub(in crate::machine) fn signal_groups(&mut self) {
        if self.snapshot.instance.groups.is_empty() {
            return;
        }
        self.retire_groups();
        while let Some(number) = self.next_to_ask() {
            self.enqueue_group_event(number);
        }
        for number in self.groups_where(|group| is_complete(group) && !group.has_event) {
            self.enqueue_group_event(number);
        }
    }

    fn groups_where(&self, wanted: impl Fn(&Group) -> bool) -> Vec<u64> {
        let groups = self.snapshot.instance.groups.iter();
        let found = groups.filter(|group| wanted(group));
        found.map(|group| group.number).collect()
    }

    /// The groups of a run that is over get no events, but their failures are still reported.
    fn retire_groups(&mut self) {
        let instance = &self.snapshot.instance;
        let is_over = |group: &Group| instance.finished_at.is_some() || group.run != instance.run;
        let is_due = |group: &Group| group.status == GroupStatus::Open || is_complete(group);
        for number in self.groups_where(|group| is_over(group) && is_due(group)) {
            self.withdraw_group_event(number);
            self.close_without_edge(number, "its run is over");
            if self
                .group_mut(number)
                .is_some_and(|group| is_complete(group))
            {
                self.join_without_edge(number);
            }
        }
    }

    /// One at a time, since each may take all the room. The one that has waited longest is first.
    fn next_to_ask(&self) -> Option<u64> {
        let groups = self.snapshot.instance.groups.iter();
        let next = groups
            .filter(|group| group.status == GroupStatus::Open && !group.has_event)
            .filter(|group| self.has_room_for_step() && self.runs_low(group))
            .min_by_key(|group| group.paging.step)?;
        let mut inbox = self.snapshot.inbox.iter();
        (!inbox.any(|event| event.event_type == MORE)).then_some(next.number)
    }

    fn has_room_for_step(&self) -> bool {
        let limits = self.context.limits;
        let step = limits.effects_per_step.min(limits.open_effects);
        self.snapshot.effects.len() as u64 + step <= limits.open_effects
    }

    /// Members that wait for a child, a person or a later time leave the lanes idle, so they hold
    /// back the next page only at the tenant's limit. So do those that wait for a `by` value of
    /// their own, which must hold up no other.
    fn runs_low(&self, group: &Group) -> bool {
        let soon = self.snapshot.instance.updated_at + SOON;
        let is_ready = |effect: &Effect| {
            effect.status() == Status::Pending
                && effect.reason.as_ref().is_none_or(|reason| {
                    reason.paused
                        || reason.code == Cause::Inbox
                        || effect.limit_wait().is_some_and(|wait| !wait.turn.is_keyed)
                        || matches!(effect.due, Some(Due::At(at)) if at <= soon)
                })
        };
        let effects = self.snapshot.effects.values();
        let mut ready =
            effects.filter(|effect| effect.group == Some(group.number) && is_ready(effect));
        group.open_members() < self.context.limits.open_members
            && ready.nth(READY_MEMBERS - 1).is_none()
    }

    fn enqueue_group_event(&mut self, number: u64) {
        let Some(group) = self.group_mut(number) else {
            return;
        };
        group.has_event = true;
        let event_type = group.event_type();
        let asks = group.status == GroupStatus::Open;
        // A join's id must not depend on how the source happened to be cut into pages.
        let (page, depth) = if asks {
            (group.paging.pages, group.paging.depth)
        } else {
            (0, group.depth)
        };
        let parts = [event_type, &group.name, &page.to_string()];
        let provenance = Provenance {
            seed: derived_seed(group.provenance.seed, &parts),
            ..group.provenance
        };
        let origin = Origin::Group {
            number,
            succeeded: !asks && group.ended.succeeded > 0,
        };
        let trace = group.trace.clone();
        let event_type = event_type.to_owned();
        self.enqueue_host_event(event_type, origin, depth, provenance, trace, Json::null);
    }

    /// Takes back a `host:more` whose room other steps have used meanwhile. It comes again.
    pub(in crate::machine) fn withdraw_if_no_room(&mut self, event: &Waiting) -> bool {
        match event.origin {
            Origin::Group { number, .. } if event.event_type == MORE => {
                let has_room = self.has_room_for_step();
                if !has_room {
                    self.withdraw_group_event(number);
                }
                !has_room
            }
            _ => false,
        }
    }

    /// Accounts for a group's event that no edge takes.
    pub(in crate::machine) fn discard_group_event(&mut self, number: u64) {
        let Some(group) = self.group_mut(number) else {
            return;
        };
        group.has_event = false;
        if group.status == GroupStatus::Open {
            let state = quote(&self.snapshot.instance.state);
            self.close_without_edge(number, &format!("no edge takes `{MORE}` in {state}"));
        } else {
            self.join_without_edge(number);
        }
    }

    /// The members that an open group had yet to get are never declared, so a person is told.
    fn close_without_edge(&mut self, number: u64, cause: &str) {
        let group = self.group_mut(number);
        let Some(group) = group.filter(|group| group.status == GroupStatus::Open) else {
            return;
        };
        group.status = GroupStatus::Closed;
        let question = format!(
            "The group {} was closed after {} members although the workflow had more, since {cause}",
            quote(&group.name),
            group.declared
        );
        self.open_notice(Cause::NoEdge.because(question), None, None);
    }

    /// Moves a group past its event, which was refused or skipped. Returns what a person should
    /// know of that, to end a sentence with. It is empty for any other event.
    pub(in crate::machine) fn pass_over_group_event(&mut self, event: &Waiting) -> String {
        let Some(group) = self.group_of(event) else {
            return String::new();
        };
        group.has_event = false;
        let name = quote(&group.name);
        if group.status == GroupStatus::Open {
            group.status = GroupStatus::Closed;
            return format!(
                "; the group {name} was closed after {} members",
                group.declared
            );
        }
        group.status = GroupStatus::Joined;
        group.failures = Failures::Reported;
        format!("; the group {name} ended with {}", group.summary())
    }
}

/// Whether it is due its join.
fn is_complete(group: &Group) -> bool {
    group.status == GroupStatus::Closed && group.open_members() == 0
}
