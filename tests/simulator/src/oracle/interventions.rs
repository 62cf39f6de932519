//! Nothing runs that is paused, and a person's step does only what they asked.

use stateward_base::Hash;
use stateward_rules::{Effect, REPAIRED, Status, Step, Time};

use super::model::{Declared, Judge, Poke};
use crate::workflow::WORKFLOW;

impl Judge<'_> {
    /// A step is being committed, or with a connector an attempt.
    pub(super) fn check_unpaused(&self, what: &str, connector: Option<&str>) {
        let connector = connector.map(|name| format!("connectors/{name}"));
        for path in connector
            .into_iter()
            .chain([format!("workflows/{WORKFLOW}")])
        {
            let is_paused = self.model.resources.contains_key(&format!("pause/{path}"));
            assert!(!is_paused, "ran during a pause: {what}, of {path}");
        }
    }

    pub(super) fn count_pause(&self, resource: &str) {
        if resource.starts_with("pause/workflows/") {
            self.chaos.count("paused_workflow");
        } else if resource.starts_with("pause/connectors/") {
            self.chaos.count("paused_connector");
        }
    }

    /// `effects` are those of the same commit.
    pub(super) fn persons_step(&mut self, hash: Hash, at: Time, step: &Step, effects: &[Effect]) {
        if step.event_type == REPAIRED {
            self.chaos.count("timer_fired_early");
            let poke = &mut self.model.instances.get_mut(&hash).unwrap().poke;
            let due = poke
                .expect("wrong timer: one that was not set was fired")
                .due;
            *poke = Some(Poke {
                due: due.min(at),
                commit: self.model.commits,
            });
            return;
        }
        self.chaos.count("sent_again");
        let id = &step.effects[0].0;
        let is_original = |effect: &&Effect| effect.resent_as.as_ref() == Some(id);
        let failed = &effects.iter().find(is_original).unwrap().id;
        let original = &self.model.effects[failed];
        let instance = &self.model.instances[&hash];
        let is_valid = original.ending == Some(Status::Failed)
            && original.run == instance.run
            && original.valid_in.contains(&instance.phase)
            && (original.revision == instance.revision || original.intent.kind.survives);
        assert!(is_valid, "sent again although it is not valid: {failed}");
        let copy = Declared {
            copy: original.copy + 1,
            is_called_off: false,
            stored: None,
            unsent_attempt: None,
            is_reported: false,
            ending: None,
            ..original.clone()
        };
        let earlier = self.model.effects.insert(id.clone(), copy);
        assert!(earlier.is_none(), "id used twice: {id}");
    }
}
