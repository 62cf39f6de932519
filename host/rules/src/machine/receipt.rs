//! A provider's receipt: its word, apart from any answer, that it has taken a request.

use super::Machine;
use crate::{
    CHILD, Cause, Effect, EffectId, HUMAN, Origin, Outcome, Recheck, Status, TimelineKind,
};

impl Machine<'_> {
    /// Takes a receipt. False if no attempt can have been made, so that the receipt cannot be about
    /// it.
    pub fn receipted(&mut self, id: &EffectId, how: &str, ended: Option<Effect>) -> bool {
        let Some(mut effect) = self.remove_or_load(id, ended) else {
            return false;
        };
        let attempted = (effect.attempts > 0 || effect.recheck == Recheck::Due)
            && !matches!(effect.rules.connector.as_str(), HUMAN | CHILD);
        match effect.status() {
            _ if !attempted || effect.receipt.is_some() => {}
            // The answer has the response, and may contradict the receipt.
            Status::Attempting => {
                effect.add_to_timeline(
                    self.context.now,
                    TimelineKind::Waited,
                    format!("{how}, ahead of the provider's answer"),
                );
                effect.receipt = Some(how.to_owned());
            }
            _ => self.succeed(&mut effect, how, None, Vec::new()),
        }
        self.save(effect);
        attempted
    }

    /// Takes the answer to an attempt whose receipt, which came as `how` tells, has overtaken it.
    pub(super) fn take_overtaken_answer(
        &mut self,
        effect: &mut Effect,
        how: String,
        outcome: Outcome,
    ) {
        let had_lost_attempt =
            effect.was_in_doubt || effect.doubt.as_ref().is_some_and(|doubt| doubt.sticky);
        match outcome {
            Outcome::Applied {
                detail,
                response,
                evidence,
            } => self.take_success(effect, &detail, response, evidence),
            Outcome::Failed { detail, .. }
            | Outcome::Forbidden { detail, .. }
            | Outcome::Unauthorized { detail }
            | Outcome::Retry { detail, .. }
                if !had_lost_attempt =>
            {
                effect.add_to_timeline(
                    self.context.now,
                    TimelineKind::Answered,
                    format!("this attempt was rejected: {detail}"),
                );
                if let Some(doubt) = &mut effect.doubt {
                    doubt.make_sticky(&detail);
                }
                let contradiction = format!(
                    "the provider contradicts itself: {how}, but its answer says not applied"
                );
                effect.receipt = Some(how);
                return self.ask_human(effect, Cause::Contradiction.because(contradiction));
            }
            _ => self.succeed(effect, &how, None, Vec::new()),
        }
        self.bring_ending_forward(&effect.id);
    }

    /// The events that have queued up since the receipt come after it.
    fn bring_ending_forward(&mut self, id: &EffectId) {
        let inbox = &mut self.snapshot.inbox;
        let is_ending =
            |origin: &Origin| matches!(origin, Origin::Ending { effect, .. } if effect == id);
        if self.snapshot.instance.stall.is_none()
            && let Some(ending) = inbox.pop_back_if(|last| is_ending(&last.origin))
        {
            let place = inbox.front().and_then(|first| first.place).unwrap_or(0) - 1;
            self.place(ending, Some(place));
        }
    }
}
