//! One step: finds the event's edge, loads the instance's data, and turns what the handler did into
//! a proposal.

use std::rc::Rc;

use crate::{
    error::{Result, Subject, fault},
    group::Joined,
    json,
    signature::Trigger,
    state::{Data, State, name_of},
    step::Step,
    wire::{self, Facts},
    workflow::{Edge, Workflow},
};

const NO_DATA: &str = "null";

impl<S: State, D: Data> Workflow<S, D> {
    /// Proposes one step, as the component's `decide` export does. The host's checks are not
    /// applied.
    #[doc(hidden)]
    pub fn decide(
        &self,
        now: u64,
        mut instance: wire::Instance,
        mut event: wire::Event,
        facts: Rc<dyn Facts>,
    ) -> Result<wire::Proposal> {
        let state: S = json::variant(&instance.state).ok_or_else(|| {
            fault(format_args!(
                "this version has no state `{}`; map it with `renamed`",
                instance.state
            ))
        })?;
        let edge = self.edge_for(state, &event.type_).ok_or_else(|| {
            fault(format_args!(
                "no edge takes `{}` in `{}`",
                event.type_, instance.state
            ))
        })?;
        let data = self.load(instance.data_version, &instance.data)?;
        let mut step = Step::new(now, (state, data), &mut instance, &mut event, facts)?;

        let next = (edge.run)(&mut step, &event.data)?;

        // That edge is how the definition comes to require groups.
        let has_groups = !step.context.options.borrow().groups.is_empty();
        if has_groups && !self.edges.iter().any(|edge| edge.on == Joined::ON) {
            return Err(fault(
                "the step opens a group; add an edge on `group::Joined`",
            ));
        }
        let next = (next != state).then(|| name_of(next)).transpose()?;
        let data = json::encode(&step.data, "the instance's data")?;
        // Migrated data is written even if it reads the same, since writing it records the new
        // version.
        let migrated = instance.data_version != self.data_version && instance.data != NO_DATA;
        let changed = migrated || data != instance.data;
        step.propose(next, changed.then_some(data))
    }

    fn edge_for(&self, state: S, event_type: &str) -> Option<&Edge<S, D>> {
        self.edges.iter().find(|edge| {
            let leaves_state = match &edge.from.0 {
                Some(states) => states.contains(&state),
                None => !self.finals.contains(&state),
            };
            leaves_state && event_type.split(':').eq(edge.on.iter().copied())
        })
    }

    /// Stored data as a step finds it.
    pub(crate) fn load(&self, version: u32, stored: &str) -> Result<D> {
        if stored == NO_DATA {
            Ok(D::default())
        } else if version == self.data_version {
            Ok(json::decode(stored, Subject::Data)?)
        } else if let Some((_, migrate)) = self.migrations.iter().find(|(from, _)| *from == version)
        {
            migrate(stored)
        } else {
            Err(fault(format_args!(
                "the instance's data has version {version}; add `migrate({version}, ...)`"
            )))
        }
    }
}
