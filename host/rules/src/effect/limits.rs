//! Where an effect stands with the limits of its connector and its sources.

use super::lifecycle::Effect;
use crate::{Claim, LimitWait, Time};

impl Effect {
    /// What it waits for, if that is its turn under a limit.
    pub fn limit_wait(&self) -> Option<&LimitWait> {
        self.limits.as_ref()?.wait.as_ref()
    }

    /// Its claim, still without demands.
    pub fn claim(&self, real_now: Time) -> Claim {
        let record = self.limits.as_deref();
        let mut excess = self
            .approvals
            .first()
            .map_or_else(Vec::new, |it| it.excess.clone());
        excess.retain(|limit| self.approvals.iter().all(|it| it.excess.contains(limit)));
        Claim {
            place: match record.and_then(|record| record.place) {
                _ if self.attempts > 0 => Claim::RETRY,
                Some(place) => place,
                None => Claim::place_at(real_now, self.number),
            },
            approved: excess,
            is_in_doubt: self.doubt.is_some(),
            replaces: record.and_then(|record| Some(record.spend.as_ref()?.ticket)),
            ..Claim::default()
        }
    }

    /// The keys of the limits that its task asks to exceed.
    pub(crate) fn excess_asked(&self) -> Vec<String> {
        let asked = self.limits.as_ref().and_then(|it| it.asked.as_ref());
        match asked.zip(self.task.as_ref()) {
            Some(((id, limits), task)) if *id == task.id.0 => limits.clone(),
            _ => Vec::new(),
        }
    }
}
