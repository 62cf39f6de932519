//! Asking for approvals, taking them, and checking them at the gate.

use super::{Machine, assignment::done_by};
use crate::{
    Actor, Approval, ApprovalRequest, Cause, Demand, Denial, Effect, Evidence, Reason, Status,
    Task, TaskStatus, TaskType, Time, TimelineKind,
    name::{list, quote},
};

const MOST_REASON_CHARACTERS: usize = 1000;
const MOST_REQUESTERS: usize = 16;

impl Machine<'_> {
    /// Opens the effect's approval task, or brings the open one up to `demand`. Approvals that the
    /// effect has still count, as far as `demand` admits them.
    pub(super) fn ask_approval(&mut self, effect: &mut Effect, demand: Demand) {
        if let Some(reason) = self.expiry_reason(effect) {
            return self.abandon(effect, Status::Stale, reason);
        }
        if let Some(reason) = unapprovable(&demand) {
            return self.abandon(effect, Status::Failed, reason);
        }
        if effect.status() != Status::AwaitingApproval {
            self.finish_task(
                effect.task.take(),
                TaskStatus::Withdrawn,
                "the effect needs an approval first",
            );
            let generic = || {
                let connector = quote(&effect.rules.connector);
                format!("Approve the effect {} on {connector}?", effect.identity)
            };
            let question = effect.summary.clone().unwrap_or_else(generic);
            let request = ApprovalRequest {
                given: std::mem::take(&mut effect.approvals),
                ..effect.approval_request(demand.clone())
            };
            let mut task = Task {
                intent: Some(effect.intent.clone()),
                request: Some(request.into()),
                ..self.new_task_for(effect, TaskType::Approval, question)
            };
            task.refresh_request(&self.context);
            self.save_task(effect.task.insert(task));
        }
        effect.await_approval();
        self.update_request(effect, demand);
        self.wait_for_approvers(effect);
    }

    /// Brings the effect's approval task up to `demand`, and drops the approvals that have lapsed.
    pub(super) fn update_request(&mut self, effect: &mut Effect, demand: Demand) {
        let Some(mut task) = effect.task.clone() else {
            return;
        };
        task.demand(effect, demand);
        for lapse in task.refresh_request(&self.context) {
            effect.add_to_timeline(self.context.now, TimelineKind::Waited, lapse);
        }
        if effect.task.as_ref() != Some(&task) {
            self.save_task(effect.task.insert(task));
        }
    }

    pub(super) fn wait_for_approvers(&mut self, effect: &mut Effect) {
        let Some(request) = effect.task.as_ref().and_then(|it| it.request.as_ref()) else {
            return;
        };
        let who = match (request.demand).describe(&request.given, self.context.directory) {
            nobody if nobody.is_empty() => "an operator".to_owned(),
            who => who,
        };
        let reason = Cause::Approval.because(format!("{who} must approve it"));
        self.wait(effect, reason, None);
    }

    /// The effect's task has been brought up to date.
    pub(super) fn approve(
        &mut self,
        effect: &mut Effect,
        mut task: Task,
        actor: &Actor,
        intent: &str,
        changed: Option<&Evidence>,
    ) -> Result<(), Reason> {
        let directory = self.context.directory;
        let now = self.context.now;
        let request = task.request.as_mut().ok_or_else(no_approval)?;
        request.check_approver(&actor.subject, directory)?;
        if intent != effect.intent {
            return Err(Cause::IntentMismatch.because(
                "that is not this task's `intent`; read the task again, and approve what it shows",
            ));
        }
        if let Some(evidence) = changed {
            let reason = effect.evidence_changed(evidence);
            self.abandon(effect, Status::Stale, reason.clone());
            return Err(reason);
        }
        let mut approval = Approval {
            by: actor.subject.clone(),
            token: actor.token.clone(),
            at: now,
            expires_at: Time::MAX,
            excess: effect.excess_asked(),
            membership: request.demand.membership(&actor.subject, directory),
        };
        approval.shorten(request.demand.valid_for(&approval, directory));
        let approved = done_by("approved", actor);
        let detail = format!("{approved}, until {}", approval.expires_at);
        effect.add_to_timeline(now, TimelineKind::Approved, detail);
        request.given.push(approval);
        let given = request.given.clone();
        let missing = request.demand.missing(&given, directory);
        task.note = None;
        if missing > 0 {
            self.save_task(effect.task.insert(task));
            self.wait_for_approvers(effect);
            return Ok(());
        }
        let resolution = format!("approved by {}", list(given.iter().map(|it| &it.by)));
        effect.task = None;
        self.finish_task(Some(task), TaskStatus::Completed, &resolution);
        effect.approve(given, now);
        self.make_due(effect);
        Ok(())
    }

    pub(super) fn recheck(
        &mut self,
        effect: &mut Effect,
        changed: Option<&Evidence>,
    ) -> Result<(), Reason> {
        let unchanged = "its facts are as the workflow saw them, so approve it or deny it";
        let changed = changed.ok_or_else(|| Cause::TaskConflict.because(unchanged))?;
        self.abandon(effect, Status::Stale, effect.evidence_changed(changed));
        Ok(())
    }

    pub(super) fn deny(
        &mut self,
        effect: &mut Effect,
        mut task: Task,
        actor: &Actor,
        reason: Option<String>,
    ) -> Result<(), Reason> {
        let request = task.request.as_mut().ok_or_else(no_approval)?;
        request.check_denier(&actor.subject, self.context.directory)?;
        let reason = reason.as_deref().map(str::trim).filter(|it| !it.is_empty());
        let length = reason.map_or(0, |it| it.chars().count());
        if length > MOST_REASON_CHARACTERS {
            return Err(Cause::InvalidRequest.because(format!(
                "the `reason` has {length} characters; shorten it to {MOST_REASON_CHARACTERS}"
            )));
        }
        let denial = Denial {
            by: actor.subject.clone(),
            reason: reason.map(str::to_owned),
        };
        let denied = match reason {
            Some(reason) => format!("{}: {reason}", done_by("denied", actor)),
            None => done_by("denied", actor),
        };
        request.denial = Some(denial.clone());
        effect.denial = Some(denial);
        effect.task = None;
        self.finish_task(Some(task), TaskStatus::Completed, &denied);
        let reason = Cause::ApprovalDenied.because(denied);
        self.abandon(effect, Status::Failed, reason);
        Ok(())
    }

    /// Someone else's event may have the action of an effect that is ending declared again. Whoever
    /// asked for it first must not be able to approve it then.
    pub(super) fn remember_requesters(&mut self, effect: &Effect, succeeded: bool) {
        let instance = &mut self.snapshot.instance;
        let was_asked = effect.status() == Status::AwaitingApproval || !effect.approvals.is_empty();
        if !was_asked || effect.run != instance.run {
            return;
        }
        let requesters = &mut instance.requesters;
        requesters.retain(|(identity, _)| *identity != effect.identity);
        let senders = effect.senders().filter(|_| !succeeded);
        requesters.extend(senders.map(|sender| (effect.identity.clone(), sender)));
        requesters.drain(..requesters.len().saturating_sub(MOST_REQUESTERS));
    }

    pub(super) fn recall_requesters(&self, effect: &mut Effect) {
        let requesters = self.snapshot.instance.requesters.iter();
        let earlier = requesters.filter(|(identity, sender)| {
            *identity == effect.identity && Some(*sender) != effect.provenance.sender
        });
        effect.earlier_senders = earlier.map(|(_, sender)| *sender).collect();
    }

    /// Why the effect, or one of its approvals, has run out.
    pub(super) fn expiry_reason(&self, effect: &Effect) -> Option<Reason> {
        let now = self.context.now;
        if Self::is_accepted(effect) {
            return None;
        }
        if let Some(at) = effect.options.expires_at.filter(|at| *at <= now) {
            return Some(Cause::Expired.because(format!("it expired at {at}")));
        }
        let mut approvals = effect.approvals.iter();
        approvals.find_map(|it| it.lapse(now, self.context.directory, self.context.is_revoked))
    }
}

fn no_approval() -> Reason {
    Cause::TaskConflict.because("the task is no approval")
}

pub(super) fn unapprovable(demand: &Demand) -> Option<Reason> {
    let reason = "nobody can approve it: its kind and its connector name different approvers";
    (demand.is_impossible()).then(|| Cause::ApprovalDenied.because(reason))
}
