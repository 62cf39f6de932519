//! An instance together with everything about it that is still open.

use std::{
    collections::{BTreeMap, VecDeque},
    sync::Arc,
};

use crate::{Effect, EffectId, Instance, Status, Time, Waiting};

/// All that the rules need to know of one instance. Its size does not depend on the instance's
/// history.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Snapshot {
    /// False until an event is applied or kept. A refusal creates nothing.
    pub exists: bool,
    pub instance: Instance,
    pub inbox: VecDeque<Waiting>,
    pub held: Vec<Waiting>,
    /// The effects that have not ended.
    pub effects: BTreeMap<EffectId, Arc<Effect>>,
}

impl Snapshot {
    /// Puts together a stored instance; `waiting` and `effects` may come in any order.
    pub fn stored(instance: Instance, mut waiting: Vec<Waiting>, effects: Vec<Effect>) -> Self {
        waiting.sort_by_key(|event| (event.place, event.number));
        let inbox = waiting
            .split_off(waiting.partition_point(|event| event.place.is_none()))
            .into();
        let effects = effects
            .into_iter()
            .map(|effect| (effect.id.clone(), effect.into()))
            .collect();
        Self {
            exists: true,
            instance,
            inbox,
            held: waiting,
            effects,
        }
    }

    /// When the instance next needs the host although nobody asks: for its inbox, or for a timer.
    pub fn wake_at(&self) -> Option<Time> {
        match (&self.instance.stall, self.inbox.front()) {
            (_, Some(_)) if self.awaits_answer() => None,
            (Some(stall), _) => stall.retry_at,
            (None, Some(first)) => Some(first.received_at),
            (None, None) => {
                let timers = self.instance.timers.values().map(|timer| timer.at);
                timers.chain(self.instance.held_until).min()
            }
        }
    }

    /// Whether a receipt has overtaken the answer to an attempt. Events wait for that answer, so
    /// that the workflow hears of the success, with its response, before what follows from it.
    pub(crate) fn awaits_answer(&self) -> bool {
        self.effects
            .values()
            .any(|effect| effect.status() == Status::Attempting && effect.receipt.is_some())
    }

    /// What its next step waits for, if that is its turn at a source.
    pub fn limit_wait(&self) -> Option<&crate::LimitWait> {
        self.instance.stall.as_ref()?.limit_wait.as_ref()
    }

    /// The open effects of the current run, oldest first.
    pub fn open_effects(&self) -> Vec<&Effect> {
        let mut effects = Vec::from_iter(self.effects.values().map(Arc::as_ref));
        effects.retain(|effect| effect.run == self.instance.run);
        effects.sort_unstable_by_key(|effect| effect.number);
        effects
    }

    /// Whether a change to the tenant's configuration could let it go on before [`Self::wake_at`].
    pub fn awaits_configuration(&self) -> bool {
        let stall = self.instance.stall.as_ref();
        stall.is_some_and(|stall| stall.retry_at.is_some() && stall.reason.may_end_early())
    }
}
