//! Playing an instance's children, and its parent.

use serde::Serialize;
use stateward_rules::{Cause, Report};

use super::{Simulation, convert::to_json};
use crate::{Data, Effect, State};

/// What other instances do. A child is named by its effect's kind and label, and each method that
/// ends one panics unless that child is running.
impl<S: State, D: Data> Simulation<S, D> {
    /// The labels of the effects of the kind `E` whose children are running, oldest first.
    pub fn children<E: Effect>(&self) -> Vec<String> {
        let running = self.harness.world.running_children();
        running
            .filter(|effect| effect.identity.kind == E::KIND)
            .map(|effect| effect.identity.label.clone())
            .collect()
    }

    /// Makes a child final in this state and with this data, so that its effect succeeds.
    #[track_caller]
    pub fn finish_child<E: Effect>(&mut self, label: &str, state: &str, data: impl Serialize) {
        self.end_child::<E>(label, Report::finished(state, &to_json(data)));
    }

    /// Has a child refuse its event after it queued it, so that its effect fails.
    #[track_caller]
    pub fn fail_child<E: Effect>(&mut self, label: &str, reason: &str) {
        self.end_child::<E>(label, Report::Refused(Cause::Rejected.because(reason)));
    }

    /// Erases a child, so that its effect fails.
    #[track_caller]
    pub fn erase_child<E: Effect>(&mut self, label: &str) {
        self.end_child::<E>(label, Report::Erased);
    }

    /// Sends `host:cancelled`, as a parent does. Nothing happens unless an edge takes it.
    #[track_caller]
    pub fn cancel_by_parent(&mut self, reason: &str) {
        let reason = reason.to_owned();
        self.harness
            .run(move |world| world.cancel_by_parent(&reason));
    }

    #[track_caller]
    fn end_child<E: Effect>(&mut self, label: &str, report: Report) {
        let kind = E::KIND;
        let label = label.to_owned();
        self.harness
            .must(move |world| world.end_child(kind, Some(&label), report.clone()));
    }
}
