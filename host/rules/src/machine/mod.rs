//! Every transition of an instance. Each file here takes one kind of input, or does one part of
//! the work for several.

mod approvals;
mod assignment;
mod audience;
mod child;
mod context;
mod declare;
mod ending;
mod gate;
mod groups;
mod inbox;
mod lookup;
mod outcome;
mod parent;
mod pause;
mod people;
mod rate_limits;
mod receipt;
mod receive;
mod rehearsal;
mod repair;
mod resend;
mod restore;
mod retry;
mod review;
mod runs;
mod stall;
mod step;
mod tasks;
mod terminate;
mod timers;
mod unhandled;
mod upgrade;

use std::sync::Arc;

pub use context::{Context, Hosting, Restore};
pub use gate::{CheckResult, EvidenceCheck, GateAction};
pub use inbox::Undecided;
pub use receive::Reception;
pub use resend::EndedEffect;
pub use step::{Conclusion, Decision};

use crate::{
    Changes, Definition, Effect, EffectId, Entry, JournalRecord, Provenance, Snapshot, Span,
};

/// Applies inputs to a snapshot in place, and adds what must be stored to `changes`.
///
/// Nothing it returns may be acted on or told to anyone until those changes have committed. If they
/// cannot, the snapshot is spoilt: load it again.
pub struct Machine<'a> {
    snapshot: &'a mut Snapshot,
    changes: &'a mut Changes,
    context: Context<'a>,
    hosting: Option<Hosting<'a>>,
    trace: Option<String>,
    /// What the event that it receives, or the timers and effects that it makes, inherit.
    provenance: Provenance,
    /// The workflow of the parent that sends the event that it receives.
    parent: Option<String>,
}

impl<'a> Machine<'a> {
    /// Also brings the instance up to the active version.
    pub fn new(snapshot: &'a mut Snapshot, changes: &'a mut Changes, context: Context<'a>) -> Self {
        Self::caught_up(snapshot, changes, context, None)
    }

    /// Also brings the instance up to the last restore.
    pub fn hosted(
        snapshot: &'a mut Snapshot,
        changes: &'a mut Changes,
        context: Context<'a>,
        hosting: Hosting<'a>,
    ) -> Self {
        Self::caught_up(snapshot, changes, context, Some(hosting))
    }

    fn caught_up(
        snapshot: &'a mut Snapshot,
        changes: &'a mut Changes,
        context: Context<'a>,
        hosting: Option<Hosting<'a>>,
    ) -> Self {
        let mut machine = Self {
            snapshot,
            changes,
            context,
            hosting,
            trace: None,
            provenance: Provenance::default(),
            parent: None,
        };
        if machine.snapshot.exists {
            machine.catch_up_with_restore();
            machine.upgrade();
        } else {
            *machine.snapshot = Snapshot::initial(context.workflow, context.now);
            machine.snapshot.instance.restore =
                machine.restore().map_or(0, |restore| restore.number);
            machine.arm_state_timers(0);
        }
        machine
    }

    /// Has the event that it receives, or the effects that it declares, carry this `traceparent`.
    #[must_use]
    pub fn traced(self, trace: Option<String>) -> Self {
        Self { trace, ..self }
    }

    /// Has the event that it receives carry on from the effect that sent it.
    #[must_use]
    pub fn caused_by(self, provenance: Provenance) -> Self {
        Self { provenance, ..self }
    }

    /// Queues what groups are due, and makes due the effects that nothing holds back any more. Call
    /// it once before each commit.
    pub fn finish(&mut self) {
        self.signal_groups();
        let freed =
            self.effects_where(|effect| effect.parked && self.wait_reason(effect).is_none());
        for id in freed {
            self.update(&id, |machine, effect| machine.make_due(effect));
        }
        self.follow_resume();
        self.report_to_limits();
        if self.changes.any {
            self.snapshot.exists = true;
            self.snapshot.instance.updated_at = self.context.now;
            self.snapshot.instance.held_until = self.held_until();
        }
    }

    pub fn snapshot(&self) -> &Snapshot {
        self.snapshot
    }

    fn definition(&self) -> &'a Definition {
        &self.context.workflow.definition
    }

    fn touch(&mut self) {
        self.changes.any = true;
        self.snapshot.exists = true;
    }

    fn journal(&mut self, record: JournalRecord) {
        self.touch();
        self.snapshot.instance.counts.entries += 1;
        self.changes.journal.push(Entry {
            number: self.snapshot.instance.counts.entries,
            at: self.context.now,
            record,
        });
    }

    /// Ids sort by time, so that the store appends them. The random part keeps them unique even
    /// when a backup is restored or a key is used again.
    fn new_id(&self, prefix: &str, number: u64) -> String {
        format!(
            "{prefix}_{:011x}{:06x}{:016x}",
            self.context.real_now.millis(),
            number & 0xff_ffff,
            self.context.entropy
        )
    }

    /// Between half of `wait` and all of it, so that what failed together does not return together.
    fn jittered(&self, wait: Span) -> Span {
        Span::from_millis(wait.millis() - self.context.entropy % (wait.millis() / 2 + 1))
    }

    fn effects_where(&self, wanted: impl Fn(&Effect) -> bool) -> Vec<EffectId> {
        let mut found = Vec::from_iter(
            self.snapshot
                .effects
                .values()
                .filter(|effect| wanted(effect)),
        );
        found.sort_unstable_by_key(|effect| effect.number);
        found.into_iter().map(|effect| effect.id.clone()).collect()
    }

    /// Changes an open effect. While `change` runs, the effect is not in the snapshot.
    fn update<T>(
        &mut self,
        id: &EffectId,
        change: impl FnOnce(&mut Self, &mut Effect) -> T,
    ) -> Option<T> {
        let mut effect = self.snapshot.effects.remove(id)?;
        let result = change(self, Arc::make_mut(&mut effect));
        self.save(effect);
        Some(result)
    }

    fn save(&mut self, effect: impl Into<Arc<Effect>>) {
        let effect = effect.into();
        self.touch();
        self.changes
            .effects
            .insert(effect.id.clone(), effect.clone());
        if effect.status().is_open() {
            self.snapshot.effects.insert(effect.id.clone(), effect);
        } else {
            self.release_dependants(effect);
        }
    }
}
