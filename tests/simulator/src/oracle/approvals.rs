//! No attempt is made without enough different, admitted, unexpired and unrevoked approvals.
//!
//! It takes from the host only which approvals an effect rests on, and their workflow time. Who was
//! in the group and since when, it follows from the commits, and not by the rules' membership ids.

use std::collections::BTreeSet;

use serde_json::Value;
use stateward_rules::{Approval, Effect, EffectId, Origin, Time, Waiting};

use super::model::{Declared, Judge};
use crate::{
    ledgers::Approving,
    rows::Written,
    workflow::{DEMAND, FINANCE, TIERS, Tier, cents},
};

impl Judge<'_> {
    /// A resource has been written, which may be a person.
    pub(super) fn follow_person(&mut self, row: &Written) {
        let Some(subject) = row.name.strip_prefix("person/") else {
            return;
        };
        let is_removed = row.record.is_empty();
        let now = self.chaos.now();
        let members = &mut self.model.member_since;
        if !is_removed && !row.read::<Value>()["membership"]["groups"][FINANCE].is_null() {
            members.entry(subject.to_owned()).or_insert(now);
        } else if members.remove(subject).is_some() {
            self.model.left_at.insert(subject.to_owned(), now);
            self.chaos.count(if is_removed {
                "person_removed"
            } else {
                "group_left"
            });
        }
    }

    /// Who sent `event`, or the event that declared the effect whose ending it is.
    pub(super) fn sender_of(&self, event: &Waiting) -> Option<&'static str> {
        match &event.origin {
            Origin::Sender { .. } => self.ledgers.people.senders.get(&event.id).copied(),
            Origin::Ending { effect, .. } => self.model.effects[effect].sender,
            _ => None,
        }
    }

    /// The gate has passed at `at`, in workflow time.
    pub(super) fn check_approvals(&self, id: &EffectId, effect: &Declared, at: Time) {
        for tier in self.tiers(effect) {
            if cents(effect.intent.serial) <= tier.above {
                self.chaos.count("below_threshold");
                continue;
            }
            let mut counted = BTreeSet::new();
            let mut flaws = Vec::new();
            for approval in &effect.stored.as_ref().unwrap().approvals {
                match self.flaw(id, tier, approval, at) {
                    Some(flaw) => flaws.push(format!("that of {} {flaw}", approval.by)),
                    None => drop(counted.insert(&approval.by)),
                }
            }
            assert!(
                counted.len() >= tier.needs,
                "attempted without approval: {id} needs {}, and has {counted:?}; {flaws:?}",
                tier.needs
            );
            if tier.needs > 1 {
                self.chaos.count("approved_by_several");
            }
        }
    }

    /// Whether `subject` sent the event of an effect whose rules exclude its sender.
    pub fn excludes(&self, id: &EffectId, subject: &str) -> bool {
        self.model.effects.get(id).is_some_and(|effect| {
            let applies = |tier: &Tier| cents(effect.intent.serial) > tier.above;
            let mut tiers = self.tiers(effect);
            effect.sender == Some(subject) && tiers.any(|it| it.excludes_sender && applies(it))
        })
    }

    fn tiers(&self, effect: &Declared) -> impl Iterator<Item = &'static Tier> {
        let kind = effect.intent.kind;
        let connector = format!("connector/{}", kind.connector);
        let connector = self.model.resources.get(&connector);
        let is_demanded = connector.is_some_and(|record| record.contains("valid_for"));
        let own = TIERS.iter().filter(|_| kind.needs_approval);
        own.chain(is_demanded.then_some(&DEMAND))
    }

    /// Why an approval does not count toward `tier`.
    fn flaw(&self, id: &EffectId, tier: &Tier, approval: &Approval, at: Time) -> Option<&str> {
        let by = approval.by.as_str();
        let requests = Vec::from_iter(self.requests_for(id, approval));
        let was_member_throughout = self.model.member_since.get(by).is_some_and(|since| {
            let is_later = |it: &&Approving| it.answered_at.is_none_or(|at| at >= *since);
            requests.iter().any(is_later)
        });
        let is_admitted = tier.approvers.is_none_or(|names| {
            let names_the_group = names.iter().any(|it| it.starts_with("group:"));
            names.contains(&by) || (names_the_group && was_member_throughout)
        });
        if requests.is_empty() {
            Some("was never given")
        } else if !is_admitted {
            Some("is not by one of the approvers")
        } else if tier.excludes_sender && self.model.effects[id].sender == Some(by) {
            Some("is the sender's")
        } else if at >= approval.at + tier.lasts {
            Some("has expired")
        } else if !self.has_live_token(approval) {
            Some("was revoked with its token")
        } else {
            None
        }
    }

    /// Whether anybody has revoked one of the effect's approvals.
    pub(super) fn has_revoked_approval(&self, effect: &Effect) -> bool {
        effect.approvals.iter().any(|approval| {
            let has_left = |request: &Approving| {
                let left_at = self.model.left_at.get(&approval.by);
                left_at.is_some_and(|at| *at >= request.began_at)
            };
            !self.has_live_token(approval) || self.requests_for(&effect.id, approval).any(has_left)
        })
    }

    /// The requests that may have given `approval`.
    fn requests_for(&self, id: &EffectId, approval: &Approval) -> impl Iterator<Item = &Approving> {
        self.ledgers.people.approvings.iter().filter(|request| {
            request.effect == *id
                && request.subject == approval.by
                && approval.token.as_ref() == Some(&request.token)
        })
    }

    fn has_live_token(&self, approval: &Approval) -> bool {
        let token = approval.token.as_ref().unwrap();
        self.model.resources.contains_key(&format!("token/{token}"))
    }
}
