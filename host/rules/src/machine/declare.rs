//! Turning a plan's effects into open ones, and cancelling those that a step made unwanted.

use std::{collections::BTreeMap, sync::Arc};

use super::{Machine, restore::mark_for_recheck};
use crate::{
    ApprovalRules, Cause, Effect, EffectId, Identity, Json, NameKind, Once, PlannedEffect,
    PriorOutcome, PriorOutcomes, Provenance, Reason, Span, Status, TimelineKind, json,
    name::{list, quote},
};

impl Machine<'_> {
    /// Gives each planned effect its id. Nothing is open until [`Self::declare`].
    ///
    /// A page's new labels get their ids from `group_seed`. After a restore the source may have
    /// them on other pages, and they must have the same keys there.
    pub(super) fn new_effects(
        &mut self,
        planned: Vec<PlannedEffect>,
        depth: u32,
        group_seed: Option<u64>,
        stored: &PriorOutcomes,
    ) -> Vec<(Effect, Json)> {
        let mut declared = BTreeMap::<Identity, u32>::new();
        let new_effect = |planned: PlannedEffect| {
            self.snapshot.instance.counts.effects += 1;
            let kind = self
                .context
                .workflow
                .first_name(NameKind::Effect, &planned.identity.kind)
                .to_owned();
            let identity = Identity {
                kind,
                label: planned.identity.label.clone(),
            };
            let duplicates = *declared
                .entry(identity.clone())
                .and_modify(|duplicates| *duplicates += 1)
                .or_default();
            let seed = group_seed
                .filter(|_| self.is_new(&planned.identity, stored))
                .unwrap_or(self.provenance.seed);
            let id = self.repeatable_id(seed, &identity, duplicates);
            let id = id.unwrap_or_else(|| {
                EffectId(self.new_id("eff", self.snapshot.instance.counts.effects))
            });
            self.new_effect(id, planned, depth)
        };
        planned.into_iter().map(new_effect).collect()
    }

    /// Whether no earlier step of this run has declared `identity`.
    fn is_new(&self, identity: &Identity, stored: &PriorOutcomes) -> bool {
        let run = self.snapshot.instance.run;
        let mut open = self.snapshot.effects.values();
        (self.changes.forgets_prior_outcomes || !stored.contains_key(identity))
            && !self.changes.prior_outcomes.contains_key(identity)
            && !open.any(|open| open.identity == *identity && open.run == run)
    }

    /// An id that depends only on the effect's causes, and so is the same if they come again after
    /// a restore. `duplicates` of the same identity stand before it in the step.
    fn repeatable_id(&self, seed: u64, identity: &Identity, duplicates: u32) -> Option<EffectId> {
        let instance = json::digest(&self.hosting?.scope);
        let seed = seed.to_string();
        let duplicates = duplicates.to_string();
        let digest = json::digest(&[
            &instance,
            &seed,
            &identity.kind,
            &identity.label,
            &duplicates,
        ]);
        // The ids of one instance begin alike, which keeps its rows together.
        let id = EffectId(format!("eff_{}{}", &instance[..9], &digest[..24]));
        // It is taken only if an event's id was forgotten and used again, with an effect of its
        // first use still open.
        (!self.snapshot.effects.contains_key(&id)).then_some(id)
    }

    fn new_effect(&self, id: EffectId, planned: PlannedEffect, depth: u32) -> (Effect, Json) {
        let instance = &self.snapshot.instance;
        let now = self.context.now;
        let delay = planned
            .options
            .not_before
            .map_or(Span::ZERO, |at| at.since(now));
        let provenance = Provenance {
            seed: 0,
            chain: self.after_delay(delay).chain,
            ..self.provenance
        };
        let payload = planned.payload.clone();
        let mut effect = Effect::new(id, planned, instance, now);
        effect.depth = depth;
        effect.trace = self.trace.clone();
        effect.provenance = provenance;
        effect.add_to_timeline(
            now,
            TimelineKind::Declared,
            format!(
                "in {}, bound to {}",
                quote(&instance.state),
                list(&effect.evidence)
            ),
        );
        (effect, payload)
    }

    pub(super) fn declare(&mut self, effects: Vec<(Effect, Json)>, stored: PriorOutcomes) {
        let mut opened = Vec::new();
        let mut repeated = Vec::new();
        for (mut effect, payload) in effects {
            self.changes.payloads.insert(effect.id.clone(), payload);
            let succeeded_in = self.prior_outcome(&effect.identity, &stored).succeeded_in;
            if let Some(revision) = succeeded_in.filter(|revision| repeats(&effect, *revision)) {
                repeated.push((already_succeeded(&effect, revision), effect));
                continue;
            } else if let Some(original) = self.open_original(&effect) {
                // In history that a restore has lost, this one may have been declared first.
                if original.step != effect.step {
                    mark_for_recheck(&mut effect);
                }
                let reason = format!("{} is already open", effect.identity);
                self.cancel(&mut effect, Cause::Duplicate.because(reason));
            } else {
                mark_for_recheck(&mut effect);
                effect.behind = self.latest_twin(&effect);
                opened.push(effect.id.clone());
            }
            self.save(effect);
        }
        // Only now, since `after` may name an effect that stands later in the proposal.
        for id in opened {
            self.update(&id, |machine, effect| machine.start(effect, &stored));
        }
        // Last, since whether these open a task depends on what else the step leaves open.
        for (reason, mut effect) in repeated {
            self.abandon(&mut effect, Status::Cancelled, reason);
            self.save(effect);
        }
    }

    fn start(&mut self, effect: &mut Effect, stored: &PriorOutcomes) {
        if let Some(after) = &effect.options.after {
            let latest = self.originals(after).max_by_key(|open| open.number);
            effect.follows = latest.map(|open| open.id.clone());
            if effect.follows.is_none() && !self.prior_outcome(after, stored).last_succeeded {
                let reason = Cause::PredecessorEnded.because(format!(
                    "it was to follow {after}, which is not open and has not succeeded"
                ));
                return self.cancel(effect, reason);
            }
        }
        self.recall_requesters(effect);
        // The gate adds what the connector demands.
        match effect.demand(&ApprovalRules::default()) {
            demand if demand.is_empty() => self.make_due(effect),
            demand => self.ask_approval(effect, demand),
        }
    }

    pub(super) fn prior_outcome(
        &self,
        identity: &Identity,
        stored: &PriorOutcomes,
    ) -> PriorOutcome {
        let stored = stored.get(identity).copied();
        let stored = stored
            .filter(|_| !self.changes.forgets_prior_outcomes)
            .unwrap_or_default();
        self.changes
            .prior_outcomes
            .get(identity)
            .map_or(stored, |later| stored.followed_by(*later))
    }

    /// The newest open twin of `effect` that was declared before it.
    pub(super) fn latest_twin(&self, effect: &Effect) -> Option<EffectId> {
        let earlier = self
            .snapshot
            .effects
            .values()
            .filter(|open| open.number < effect.number && open.is_twin_of(effect));
        earlier
            .max_by_key(|open| open.number)
            .map(|open| open.id.clone())
    }

    /// This run's open effects of `identity`, but for duplicates that only wait for their doubt to
    /// end, and children that are being cancelled.
    pub(super) fn originals(&self, identity: &Identity) -> impl Iterator<Item = &Effect> {
        let is_duplicate = |reason: &Reason| reason.code == Cause::Duplicate;
        let open = self.snapshot.effects.values().map(Arc::as_ref);
        let open = open.filter(|open| open.run == self.snapshot.instance.run);
        let open = open.filter(|open| open.unwanted.is_none() || open.child.is_none());
        open.filter(move |open| {
            open.identity == *identity && !open.unwanted.as_ref().is_some_and(is_duplicate)
        })
    }

    /// The open effect that `effect` duplicates.
    fn open_original(&self, effect: &Effect) -> Option<&Effect> {
        self.originals(&effect.identity)
            .find(|open| open.revision == effect.revision)
    }

    /// Cancels the effects that were withdrawn, or that the instance's state and revision no longer
    /// allow.
    pub(super) fn cancel_unwanted(&mut self, withdrawn: &[EffectId]) {
        let reason = |machine: &Self, effect: &Effect| {
            machine.invalid_reason(effect).or_else(|| {
                withdrawn
                    .contains(&effect.id)
                    .then(|| Cause::Withdrawn.because("the workflow withdrew it"))
            })
        };
        for id in
            self.effects_where(|effect| effect.unwanted.is_none() && reason(self, effect).is_some())
        {
            self.update(&id, |machine, effect| {
                reason(machine, effect).map(|reason| machine.cancel(effect, reason))
            });
        }
    }

    /// Why the instance, as it stands, does not allow `effect`.
    pub(super) fn invalid_reason(&self, effect: &Effect) -> Option<Reason> {
        let instance = &self.snapshot.instance;
        if effect.run != instance.run {
            // The last step of its own run has judged it, and nothing has changed there since.
            None
        } else if !effect.rules.valid_in.contains(&instance.state) {
            Some(Cause::StateLeft.because(format!(
                "the instance moved to {}, where it is not valid",
                quote(&instance.state)
            )))
        } else if effect.revision != instance.revision && !effect.rules.survives_revision {
            Some(Cause::Revised.because(format!(
                "it belongs to revision {}, and the instance is at {}",
                effect.revision, instance.revision
            )))
        } else {
            None
        }
    }
}

/// Whether a success in `revision` makes `effect`, of the same identity, a duplicate.
pub(super) fn repeats(effect: &Effect, revision: u64) -> bool {
    effect.rules.once == Once::Instance || effect.revision == revision
}

pub(super) fn already_succeeded(effect: &Effect, revision: u64) -> Reason {
    Cause::Duplicate.because(format!(
        "{} already succeeded in revision {revision}",
        effect.identity
    ))
}
