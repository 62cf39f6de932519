//! An effect's stored record, and every change of its status.
//!
//! `Status::may_become` is the table of transitions. Each named transition also sets the fields
//! that go with the new status; when to make one is for the machine to decide.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Doubt, Recheck, TimelineEntry};
use crate::{
    Approval, ChildLink, ConnectorTerms, Denial, EffectId, EffectKind, Evidence, Handoff, Identity,
    Instance, Json, Options, PlannedEffect, Provenance, Reason, RunNumber, Sender, Status, Task,
    TaskEvent, Time, is_default, json, read_approvals, write_approvals,
};

impl Status {
    /// The table of transitions.
    fn may_become(self, next: Self) -> bool {
        use Status::*;
        match self {
            // What was not applied can end in any way. A restore puts it in doubt, and a handoff or
            // a late answer makes it a success.
            AwaitingApproval => !matches!(next, Attempting | NeedsHuman),
            Pending => next != NeedsHuman,
            // What may have been applied ends as not applied only by way of `Pending`, unless a
            // lookup finds that the provider rejected it.
            Attempting => matches!(next, Pending | Unknown | NeedsHuman | Succeeded),
            Unknown => matches!(next, Pending | Attempting | NeedsHuman | Succeeded | Failed),
            NeedsHuman => matches!(next, Pending | Succeeded),
            // Proof that it was applied outranks whatever was recorded.
            Failed | Stale | Cancelled => next == Succeeded,
            Succeeded => false,
        }
    }
}

/// When an effect is next looked at, and by which clock.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Due {
    /// Workflow time, which a manual clock stops.
    At(Time),
    /// Real time, which providers keep whatever the host's clock says.
    Real(Time),
}

/// A declared action. Its payload is stored apart.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Effect {
    pub id: EffectId,
    /// Counts the instance's effects as they are declared.
    pub number: u64,
    /// The number of the step that declared it.
    pub step: u64,
    pub identity: Identity,
    pub revision: u64,
    /// The run that declared it. It may still be open when a later one has begun.
    #[serde(default, skip_serializing_if = "is_default")]
    pub run: RunNumber,
    /// The rules of the version that declared it.
    pub rules: EffectKind,
    /// Private, so that it changes only by the transitions below.
    status: Status,
    pub declared_at: Time,
    pub attempts: u32,
    pub timeline: Vec<TimelineEntry>,
    /// What it waits for, or why it ended.
    #[serde(default, skip_serializing_if = "is_default")]
    pub reason: Option<Reason>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub options: Options,
    #[serde(default, skip_serializing_if = "is_default")]
    pub evidence: Vec<Evidence>,
    /// A digest of the payload and the evidence: what an approval covers.
    pub intent: String,
    /// Empty until there are enough. Till then its task has them.
    #[serde(rename = "approval", default, skip_serializing_if = "is_default")]
    #[serde(
        serialize_with = "write_approvals",
        deserialize_with = "read_approvals"
    )]
    pub approvals: Vec<Approval>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub denial: Option<Denial>,
    /// Who asked for the same action before, when it was not sent.
    #[serde(default, skip_serializing_if = "is_default")]
    pub earlier_senders: Vec<Sender>,
    /// What an approver is asked. It is dropped with the payload.
    #[serde(default, skip_serializing_if = "is_default")]
    pub summary: Option<String>,
    /// The [number](crate::Group::number) of the group that its options name.
    #[serde(default, skip_serializing_if = "is_default")]
    pub group: Option<u64>,
    /// The open effect that `after` named.
    #[serde(default, skip_serializing_if = "is_default")]
    pub follows: Option<EffectId>,
    /// An open effect of the same identity and an older revision.
    #[serde(default, skip_serializing_if = "is_default")]
    pub behind: Option<EffectId>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub due: Option<Due>,
    /// It waits for something within the instance, and becomes due when that clears.
    #[serde(default, skip_serializing_if = "is_default")]
    pub parked: bool,
    /// When its retry budget began.
    #[serde(default, skip_serializing_if = "is_default")]
    pub first_due_at: Option<Time>,
    /// Attempts, reads and lookups that came to nothing, for the backoff.
    #[serde(rename = "setbacks", default, skip_serializing_if = "is_default")]
    pub backoffs: u32,
    /// Attempts of a repeatable connector that were of no use, and may have been paid for.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unusable: u32,
    /// Attempts that the provider refused for their credentials. They do not count against
    /// `retry.attempts`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unauthorized: u32,
    /// When its retry budget began again, after a wait that was no failure of its own.
    #[serde(default, skip_serializing_if = "is_default")]
    pub resumed_at: Option<Time>,
    /// An earlier attempt had no answer, and was then taken to be absent.
    #[serde(default, skip_serializing_if = "is_default")]
    pub was_in_doubt: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub doubt: Option<Doubt>,
    /// Why it would have been cancelled, had it not been in doubt. It is never sent again.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unwanted: Option<Reason>,
    /// The unfinished task that it waits on.
    #[serde(default, skip_serializing_if = "is_default")]
    pub task: Option<Task>,
    /// What its task will ask, for an effect on `host:human`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub handoff: Option<Handoff>,
    /// For an effect on `host:child`, until that instance is erased.
    #[serde(default, skip_serializing_if = "is_default")]
    pub child: Option<ChildLink>,
    /// The depth that its ending will have; see [`crate::Waiting::depth`].
    #[serde(default, skip_serializing_if = "is_default")]
    pub depth: u32,
    /// The `traceparent` of the step that declared it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub trace: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub provenance: Provenance,
    /// How many of each event about its handoff the guest has been sent.
    #[serde(rename = "told", default, skip_serializing_if = "is_default")]
    pub task_events_sent: BTreeMap<TaskEvent, u32>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub recheck: Recheck,
    /// How a receipt came that the provider's answer has yet to confirm, or has contradicted.
    #[serde(default, skip_serializing_if = "is_default")]
    pub receipt: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub limits: Option<Box<crate::LimitRecord>>,
    /// The copy of it that a person has had sent, after it failed.
    #[serde(default, skip_serializing_if = "is_default")]
    pub resent_as: Option<EffectId>,
    /// Kept only with `retain`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub response: Option<Json>,
}

impl Effect {
    /// The effect that the current step of `instance` declares. The instance has counted it.
    pub(crate) fn new(
        id: EffectId,
        planned: PlannedEffect,
        instance: &Instance,
        now: Time,
    ) -> Self {
        let PlannedEffect {
            identity,
            rules,
            payload,
            options,
            evidence,
            handoff,
            summary,
        } = planned;
        Self {
            intent: json::digest(&[&id.0, payload.as_str(), Json::of(&evidence).as_str()]),
            child: ChildLink::declared(&rules.connector, &payload),
            id,
            number: instance.counts.effects,
            step: instance.counts.entries + 1,
            identity,
            revision: instance.revision,
            run: instance.run,
            rules,
            status: Status::Pending,
            declared_at: now,
            attempts: 0,
            timeline: Vec::new(),
            reason: None,
            group: (options.group.as_deref())
                .and_then(|name| instance.group(name))
                .map(|group| group.number),
            options,
            evidence,
            approvals: Vec::new(),
            denial: None,
            earlier_senders: Vec::new(),
            summary,
            follows: None,
            behind: None,
            due: None,
            parked: false,
            first_due_at: None,
            backoffs: 0,
            unusable: 0,
            unauthorized: 0,
            resumed_at: None,
            was_in_doubt: false,
            doubt: None,
            unwanted: None,
            task: None,
            handoff,
            depth: 0,
            trace: None,
            provenance: Provenance::default(),
            task_events_sent: BTreeMap::new(),
            recheck: Recheck::Needless,
            receipt: None,
            limits: None,
            resent_as: None,
            response: None,
        }
    }

    pub fn status(&self) -> Status {
        self.status
    }

    fn set_status(&mut self, next: Status) {
        debug_assert!(
            self.status.may_become(next),
            "the effect {} cannot go from {} to {next}",
            self.id,
            self.status
        );
        self.status = next;
    }

    pub(crate) fn await_approval(&mut self) {
        self.set_status(Status::AwaitingApproval);
        self.approvals.clear();
    }

    pub(crate) fn approve(&mut self, approvals: Vec<Approval>, now: Time) {
        self.set_status(Status::Pending);
        // The wait for a person to allow an excess is no failure of the effect's.
        if approvals.iter().any(|it| !it.excess.is_empty()) && self.attempts > 0 {
            self.resumed_at = Some(now);
        }
        self.approvals = approvals;
        self.reset_loop_depth();
        if self.attempts == 0 {
            self.first_due_at = None;
        }
    }

    /// Its connector no longer demands the approval that it waits for.
    pub(crate) fn waive_approval(&mut self) {
        self.set_status(Status::Pending);
    }

    /// An attempt may be sent until `deadline`, and counts as lost at `lost_at`. Times are real.
    pub(crate) fn begin_attempt(
        &mut self,
        terms: &ConnectorTerms,
        now: Time,
        deadline: Time,
        lost_at: Time,
    ) {
        self.set_status(Status::Attempting);
        let doubt = self.doubt.get_or_insert_with(|| Doubt {
            since: now,
            deadline,
            fingerprint: terms.fingerprint.clone(),
            sticky: false,
            repeatable: false,
            unsettled: false,
            detail: String::new(),
        });
        doubt.deadline = deadline;
        doubt.repeatable = terms.repeatable;
        self.reason = None;
        self.parked = false;
        self.due = Some(Due::Real(lost_at));
    }

    /// The attempt in flight was not applied. That says nothing about an earlier one.
    pub(crate) fn attempt_not_applied(&mut self) {
        self.doubt.take_if(|doubt| !doubt.sticky);
        self.set_status(match self.doubt {
            Some(_) => Status::Unknown,
            None => Status::Pending,
        });
    }

    /// The attempt in flight may have been applied, and no later answer can disprove that.
    pub(crate) fn attempt_unknown(&mut self, detail: &str) {
        self.set_status(Status::Unknown);
        if let Some(doubt) = &mut self.doubt {
            doubt.make_sticky(detail);
        }
    }

    /// It may have been sent in history that a restore has lost.
    pub(crate) fn doubt_after_restore(&mut self, doubt: Doubt) {
        self.set_status(Status::Unknown);
        self.doubt = Some(doubt);
    }

    /// Its connector is repeatable, so it does not matter what was sent before a restore.
    pub(crate) fn waive_recheck(&mut self) {
        self.set_status(Status::Pending);
        self.recheck = Recheck::Needless;
        self.doubt = None;
    }

    /// A lookup or a person has said that no attempt was applied.
    pub(crate) fn confirm_not_applied(&mut self) {
        self.set_status(Status::Pending);
        self.doubt = None;
        self.was_in_doubt = true;
        self.receipt = None;
        if self.recheck == Recheck::Due {
            self.recheck = Recheck::Absent;
        }
    }

    /// Its child has accepted the event, which ends any doubt about that. Its work is not done yet.
    pub(crate) fn start_child(&mut self) {
        if let Some(child) = &mut self.child {
            child.is_started = true;
        }
        if self.status.is_open() {
            self.set_status(Status::Pending);
            self.doubt = None;
        }
    }

    /// Nothing more happens to it until a person, or proof, says whether it was applied.
    pub(crate) fn needs_human(&mut self, reason: Reason) {
        self.set_status(Status::NeedsHuman);
        self.reason = Some(reason);
        self.due = None;
        self.parked = false;
    }

    /// Gives it a final status, and drops what only an open effect needs.
    pub(crate) fn end(&mut self, status: Status, reason: Option<Reason>, response: Option<&Json>) {
        debug_assert!(!status.is_open(), "{status} is no ending");
        self.set_status(status);
        self.reason = reason;
        self.doubt = None;
        self.due = None;
        self.parked = false;
        self.follows = None;
        self.behind = None;
        self.handoff = None;
        self.response = response.filter(|_| self.rules.retain).cloned();
    }
}

#[cfg(test)]
mod tests {
    use super::{Status::*, *};

    fn successors(status: Status) -> Vec<Status> {
        Status::ALL
            .iter()
            .copied()
            .filter(|next| status.may_become(*next))
            .collect()
    }

    fn predecessors(status: Status) -> Vec<Status> {
        Status::ALL
            .iter()
            .copied()
            .filter(|before| before.may_become(status))
            .collect()
    }

    fn pending() -> Effect {
        let planned = PlannedEffect {
            identity: Identity {
                kind: "refund".into(),
                label: "4821".into(),
            },
            rules: serde_json::from_str(r#"{"connector": "pay", "valid_in": "*"}"#).unwrap(),
            payload: Json::null(),
            options: Options::default(),
            evidence: Vec::new(),
            handoff: None,
            summary: None,
        };
        Effect::new(
            EffectId("eff_1".into()),
            planned,
            &Instance::default(),
            Time::default(),
        )
    }

    fn attempt(effect: &mut Effect) {
        let now = Time::default();
        effect.begin_attempt(&ConnectorTerms::default(), now, now, now);
    }

    #[test]
    fn an_ended_effect_can_only_turn_out_to_have_succeeded() {
        for status in [Failed, Stale, Cancelled] {
            assert_eq!(successors(status), [Succeeded]);
        }
        assert_eq!(successors(Succeeded), []);
    }

    #[test]
    fn an_effect_in_doubt_is_never_called_stale_or_cancelled() {
        assert_eq!(predecessors(Stale), [AwaitingApproval, Pending]);
        assert_eq!(predecessors(Cancelled), [AwaitingApproval, Pending]);
        assert_eq!(predecessors(Failed), [AwaitingApproval, Pending, Unknown]);
    }

    #[test]
    fn nothing_is_attempted_while_it_waits_for_a_person_or_an_answer() {
        assert_eq!(predecessors(Attempting), [Pending, Unknown]);
    }

    #[test]
    fn people_approve_before_an_attempt_and_resolve_after_one() {
        assert_eq!(predecessors(AwaitingApproval), [AwaitingApproval, Pending]);
        assert_eq!(predecessors(NeedsHuman), [Attempting, Unknown]);
        assert_eq!(successors(NeedsHuman), [Pending, Succeeded]);
    }

    #[test]
    fn any_open_effect_can_become_pending_or_succeed() {
        for status in Status::ALL.iter().filter(|status| status.is_open()) {
            assert!(status.may_become(Pending), "{status}");
            assert!(status.may_become(Succeeded), "{status}");
        }
        assert_eq!(
            predecessors(Unknown),
            [AwaitingApproval, Pending, Attempting]
        );
    }

    #[test]
    fn a_rejected_resend_leaves_the_earlier_attempt_in_doubt() {
        let mut effect = pending();
        attempt(&mut effect);
        effect.attempt_not_applied();
        assert_eq!((effect.status(), &effect.doubt), (Pending, &None));

        attempt(&mut effect);
        effect.attempt_unknown("timed out");
        attempt(&mut effect);
        effect.attempt_not_applied();
        assert_eq!(effect.status(), Unknown);
    }

    #[test]
    #[cfg(debug_assertions)]
    #[should_panic(expected = "cannot go from attempting to cancelled")]
    fn a_change_outside_the_table_fails_a_debug_build() {
        let mut effect = pending();
        attempt(&mut effect);
        effect.end(Cancelled, None, None);
    }
}
