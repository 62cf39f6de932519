//! The instance's children and its parent. The world runs neither: a test says what they do.

use super::{Guest, World};
use crate::{Cancellation, Effect, EffectId, LinkMessage, Provenance, Report, name::quote};

impl<G> World<G> {
    /// The effects whose children were started and have not ended, oldest first.
    pub fn running_children(&self) -> impl Iterator<Item = &Effect> {
        let open = self.effects().filter(|effect| effect.status().is_open());
        open.filter(|effect| effect.has_started_child())
    }
}

impl<G: Guest> World<G> {
    /// Ends the oldest running child of this kind and, if one is given, label.
    pub fn end_child(
        &mut self,
        kind: &str,
        label: Option<&str>,
        report: Report,
    ) -> Result<(), String> {
        let is_meant = |open: &&Effect| {
            open.identity.kind == kind && label.is_none_or(|label| open.identity.label == label)
        };
        let Some(running) = self.running_children().find(is_meant) else {
            let label = label.map(|label| format!(" ({})", quote(label)));
            let running = self
                .running_children()
                .map(|open| open.identity.to_string());
            let running = Vec::from_iter(running.take(20)).join(", ");
            return Err(format!(
                "no child of {}{} is running; running: {}",
                quote(kind),
                label.unwrap_or_default(),
                if running.is_empty() { "none" } else { &running }
            ));
        };
        let effect = running.id.clone();
        let what = match &report {
            Report::Finished(result) => format!("is final: {result}"),
            Report::Refused(_) => "refuses its event".to_owned(),
            Report::Erased => "is erased".to_owned(),
        };
        self.remark(format!("the child of {} {what}", running.identity));
        self.commit(|machine| machine.take_report(&effect, report, None));
        self.run_until_idle();
        Ok(())
    }

    /// Sends `host:cancelled`, as a parent does. Nothing happens unless an edge takes it.
    pub fn cancel_by_parent(&mut self, reason: &str) {
        self.remark(format!("its parent cancels it: {}", quote(reason)));
        if !self.snapshot.exists {
            return;
        }
        let cancellation = Cancellation {
            workflow: "parent".into(),
            key: self.key.clone(),
            effect: EffectId("eff_parent".into()),
            reason: reason.to_owned(),
            provenance: Provenance::default(),
            trace: None,
        };
        self.commit(|machine| machine.enqueue_cancelled(&cancellation));
        self.run_until_idle();
    }

    /// The instance has no link to a parent, so each message is a cancellation for a child.
    pub(super) fn cancel_children(&mut self, messages: impl Iterator<Item = LinkMessage>) {
        for message in messages {
            self.commit(|machine| machine.child_cancelled(&message.effect, None));
        }
    }
}
