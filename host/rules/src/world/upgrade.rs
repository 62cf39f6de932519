//! Instances that outlive the version which made them.

use std::sync::Arc;

use super::{Guest, World};
use crate::{Active, Definition, Instance, Json, Snapshot, Succession, name::quote};

impl<G: Guest> World<G> {
    /// Activates another version, unless that would strand the instance.
    pub fn upgrade(&mut self, definition: Arc<Definition>, guest: G) -> Result<(), String> {
        let obstacles = Succession::new(self.definition().clone(), definition.clone())
            .obstacles(&self.snapshot);
        match obstacles
            .first()
            .filter(|obstacle| self.snapshot.exists && obstacle.may_be_forced())
        {
            Some(obstacle) => Err(format!(
                "the new version would strand an instance {obstacle}"
            )),
            None => self.force_upgrade(definition, guest),
        }
    }

    /// Activates another version if the instance can take steps there at all, to see what becomes
    /// of it.
    pub fn force_upgrade(&mut self, definition: Arc<Definition>, guest: G) -> Result<(), String> {
        let instance = &self.snapshot.instance;
        if self.snapshot.exists && instance.finished_at.is_none() {
            check_fit(instance, &definition)?;
        }
        self.guest = guest;
        self.activate(definition);
        Ok(())
    }

    /// Starts from an instance as an earlier version left it, with nothing open, and brings it up
    /// to this one.
    pub fn inherit(&mut self, state: &str, data_version: u32, data: Json) -> Result<(), String> {
        if self.snapshot.exists {
            return Err("the instance exists already; inherit one before sending any event".into());
        }
        let initial = Snapshot::initial(&self.workflow, self.now);
        let instance = Instance {
            state: state.to_owned(),
            data_version,
            data,
            unstarted: false,
            ..initial.instance
        };
        check_fit(&instance, &self.workflow.definition)?;
        self.remark(format!(
            "an instance is in {}, with data of version {data_version}",
            quote(state)
        ));
        self.snapshot = Snapshot::stored(instance, Vec::new(), Vec::new());
        self.activate(self.workflow.definition.clone());
        Ok(())
    }

    fn activate(&mut self, definition: Arc<Definition>) {
        let next = self.workflow.generation + 1;
        let mut renames = self.workflow.renames.clone();
        renames.insert(
            next,
            Succession::new(self.definition().clone(), definition.clone()).record(self.now),
        );
        self.workflow = Arc::new(Active {
            definition,
            version: next,
            generation: next,
            renames,
        });
        self.remark(format!("version {next} is activated"));
        self.commit(|_| ());
        self.run_until_idle();
    }
}

pub(super) fn check_fit(instance: &Instance, definition: &Definition) -> Result<(), String> {
    let state = quote(&instance.state);
    let stored = instance.data_version;
    let known = definition.data_version;
    if definition.successor(&instance.state).is_none() {
        Err(format!(
            "the instance is in {state}, which the new version neither has nor lists in `renamed`"
        ))
    } else if stored > known {
        Err(format!(
            "the instance's data is of version {stored}, and the new version's `data_version` is \
             {known}"
        ))
    } else {
        Ok(())
    }
}
