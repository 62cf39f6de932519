//! A person has a failed effect sent again.
//!
//! The copy is a new effect, since a provider may repeat its refusal under the old idempotency key.
//! It is bound to the same evidence, and needs an approval of its own.

use std::sync::Arc;

use super::{Machine, declare::repeats};
use crate::{
    Effect, EffectId, Intervention, JournalRecord, Json, NameKind, Options, PlannedEffect,
    PriorOutcomes, RESENT, Span, Status, Step, TimelineKind, Unfit, name::quote,
};

/// An ended effect, with what the store holds that a second sending depends on.
#[derive(Clone, Debug)]
pub struct EndedEffect {
    pub effect: Effect,
    pub payload: Option<Json>,
    pub prior_outcomes: PriorOutcomes,
}

impl Machine<'_> {
    /// Returns the id of the copy.
    pub fn resend(&mut self, who: &Intervention, ended: EndedEffect) -> Result<EffectId, Unfit> {
        let EndedEffect {
            effect,
            payload,
            prior_outcomes,
        } = ended;
        let changed = self.changes.effects.get(&effect.id).cloned();
        let mut failed = changed.map_or(effect, Arc::unwrap_or_clone);
        self.rename_old_states(&mut failed);
        let refusal = |why| Unfit::Conflict(format!("the effect cannot be sent again: {why}"));
        self.check_resend(&failed, &prior_outcomes)
            .map_err(refusal)?;
        let payload = payload.ok_or_else(|| refusal("its payload is no longer kept".into()))?;

        // A timer that is due may call it off.
        self.fire_timers();
        self.provenance = failed.passed_on("resent");
        self.provenance.chain = None;
        // Somebody may have done the same in history that a restore has lost.
        if (self.restore()).is_some_and(|restore| failed.declared_at <= restore.workflow_since) {
            self.provenance.replayed = Some(Span::ZERO);
        }
        let planned = PlannedEffect {
            identity: failed.identity.clone(),
            rules: failed.rules.clone(),
            payload,
            // Its group has counted it, and may have joined.
            options: Options {
                group: None,
                ..failed.options.clone()
            },
            evidence: failed.evidence.clone(),
            handoff: None,
            summary: failed.summary.take(),
        };
        let mut copies = self.new_effects(vec![planned], 0, None, &prior_outcomes);
        // A kind that survives revisions may be declared again in a later one, as another action.
        copies[0].0.revision = failed.revision;
        let id = copies[0].0.id.clone();
        let what = format!("sent {} again", failed.identity);
        self.journal(JournalRecord::Step(Step {
            effects: vec![(id.clone(), failed.identity.clone())],
            ..self.step_by(who, RESENT, &what)
        }));
        let detail = format!("{} sent it again as {id}", quote(&who.by));
        failed.add_to_timeline(self.context.now, TimelineKind::Resolved, detail);
        failed.resent_as = Some(id.clone());
        // Not by `save`, since it has ended before, and nothing waits for it.
        self.changes
            .effects
            .insert(failed.id.clone(), failed.into());
        self.declare(copies, prior_outcomes);
        Ok(id)
    }

    fn check_resend(&self, failed: &Effect, stored: &PriorOutcomes) -> Result<(), String> {
        let instance = &self.snapshot.instance;
        let identity = &failed.identity;
        let prior_outcome = self.prior_outcome(identity, stored);
        let has_succeeded = |revision| repeats(failed, revision);
        let after = failed.options.after.as_ref();
        let most = self.context.limits.open_effects;
        let why = if failed.status() != Status::Failed {
            format!("it is `{}`, not `failed`", failed.status())
        } else if failed.resent_as.is_some() {
            "that has been done already".into()
        } else if !failed.can_resend() {
            failed.explanation()
        } else if instance.terminated.is_some() || failed.run != instance.run {
            "the run that declared it is over".into()
        } else if !self.definition().has(NameKind::Effect, &identity.kind) {
            format!("the active version has no kind {}", quote(&identity.kind))
        } else if let Some(reason) = self.invalid_reason(failed) {
            reason.detail
        } else if (failed.options.expires_at).is_some_and(|at| at <= self.context.now) {
            "it has expired".into()
        } else if prior_outcome.succeeded_in.is_some_and(has_succeeded) {
            "an effect of its kind and label has succeeded since".into()
        } else if self.originals(identity).next().is_some() {
            "an effect of its kind and label is open".into()
        } else if after.is_some_and(|it| !self.prior_outcome(it, stored).last_succeeded) {
            "the effect that it follows has not succeeded".into()
        } else if self.snapshot.effects.len() as u64 >= most {
            format!("the instance has {most} open effects, its limit")
        } else {
            return Ok(());
        };
        Err(why)
    }
}
