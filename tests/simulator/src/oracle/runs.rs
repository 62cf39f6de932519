//! Only a starting event begins a run, and no run hears of another's effects.

use stateward_base::Hash;
use stateward_rules::{Effect, Origin, RunNumber, Step};
use stateward_store::DeliveryStatus::Ignored;

use super::model::{Declared, Delivery, Judge};
use crate::{
    ledgers::Meaning,
    workflow::{HELD, Phase},
};

impl Judge<'_> {
    /// Call it before anything else is made of an applied step.
    pub(super) fn follow_run(&mut self, hash: Hash, step: &Step, meaning: &Meaning) {
        let instance = self.model.instances.get_mut(&hash).unwrap();
        let id = &step.event_id;
        if instance.phase == Phase::Done {
            let starts = self.chaos.parameters.has_runs && step.version != 2;
            assert!(
                starts && step.event_type == "start",
                "wrong run: {id} was applied to a final instance"
            );
            self.chaos.count("later_run");
            if instance.queued.contains_key(id) {
                self.chaos.count("queued_start");
            }
            instance.run = RunNumber(instance.run.0 + 1);
            instance.phase = Phase::New;
            instance.slot = None;
            instance.revision = 0;
        }
        assert_eq!(step.run, instance.run, "wrong run: the step on {id}");
        if let Origin::Ending { effect, .. } | Origin::Task { effect, .. } = &meaning.event.origin {
            assert_eq!(
                self.model.effects[effect].run, instance.run,
                "wrong run: it was told of {effect}"
            );
        }
    }

    /// `declared` was open, and is now stored as `stored`.
    pub(super) fn run_of(&self, declared: &Declared, stored: &Effect) {
        assert_eq!(stored.run, declared.run, "wrong run: {}", stored.id);
        let is_earlier = declared.run < self.model.instances[&declared.instance].run;
        if is_earlier && !stored.status().is_open() {
            self.chaos.count("effect_outlived_its_run");
        }
    }

    /// Whether an event can still call `effect` off.
    pub(super) fn has_live_run(&self, effect: &Declared) -> bool {
        let instance = &self.model.instances[&effect.instance];
        effect.run == instance.run && instance.phase != Phase::Done
    }

    /// A delivery may be dropped only for want of a run, so never one that begins or awaits one.
    pub(super) fn ignored_delivery(&mut self, position: u64, before: Option<Delivery>) {
        self.chaos.count("delivery_ignored");
        let before = before.unwrap_or_else(|| panic!("delivery lost: {position} was not stored"));
        let needs_no_run = matches!(before.record.event_type.as_deref(), Some("start" | HELD));
        assert!(
            self.chaos.parameters.has_runs && !needs_no_run,
            "delivery lost: {position} was ignored"
        );
        let ignored = Delivery {
            status: Ignored as u64,
            is_new: false,
            ..before
        };
        self.model.deliveries.insert(position, ignored);
    }
}
