//! A workflow's active version, and the names that things had under the versions before it.

use std::{collections::BTreeMap, sync::Arc};

use super::activation::Activation;
use crate::{
    Definition, EventType, Identity, Instance, NameKind, Plan, PriorOutcome, PriorOutcomes,
    Renamed, Snapshot, Time,
};

/// A workflow's active version, and what an instance needs to catch up with it.
#[derive(Clone, Debug)]
pub struct Active {
    pub definition: Arc<Definition>,
    pub version: u32,
    /// Counts activations. Unlike the version, it rises on a rollback too.
    pub generation: u32,
    /// By generation, what each activation renamed or took away; see [`crate::Succession::record`].
    pub renames: BTreeMap<u32, Renamed>,
}

impl Active {
    /// The state that `instance` is in, whether or not it has caught up.
    pub fn state_of<'a>(&'a self, instance: &'a Instance) -> &'a str {
        state_since(&self.renames, instance.generation, &instance.state)
    }

    /// Each state that was renamed by the activation `generation` or a later one, oldest first, and
    /// its name now.
    pub fn former_states(&self, generation: u32) -> impl Iterator<Item = (&str, &str)> {
        self.renames
            .range(generation..)
            .flat_map(|(generation, renamed)| {
                NameKind::State
                    .pairs(renamed)
                    .map(|(old, new)| (old, state_since(&self.renames, *generation, new)))
            })
    }

    /// Whether an activation in the current run of `instance` took an edge away from this host event type.
    pub(crate) fn has_lost_edge(&self, event_type: &str, instance: &Instance) -> bool {
        let since = instance.run_started_at();
        self.renames
            .values()
            .map(Activation)
            .any(|activation| activation.lost_edge(event_type) && activation.may_have_met(since))
    }

    /// `name`, and then the other names under which `instance` may have stored something of it.
    pub(crate) fn aliases<'a>(
        &'a self,
        kind: NameKind,
        name: &'a str,
        instance: &Instance,
    ) -> Vec<&'a str> {
        // Of all that an instance stores under a name, only its events outlast a run.
        let since = match kind {
            NameKind::Event => instance.created_at,
            _ => instance.run_started_at(),
        };
        let mut names = vec![name];
        for record in self.renames.values().rev() {
            for (old, new) in kind.pairs(record) {
                // To a later instance, a name that is in use again means only the new thing.
                let is_former =
                    !self.definition.has(kind, old) || Activation(record).may_have_met(since);
                if is_former && names.contains(&new) && !names.contains(&old) {
                    names.push(old);
                }
            }
        }
        // A rollback goes back to the old name without a `renamed` of its own.
        for (old, new) in self.renames.values().flat_map(|record| kind.pairs(record)) {
            if names.contains(&old) && !names.contains(&new) && !self.definition.has(kind, new) {
                names.push(new);
            }
        }
        names
    }

    /// The name that `name` had before it was first renamed, unless that has been given to
    /// something else.
    pub(crate) fn first_name<'a>(&'a self, kind: NameKind, name: &'a str) -> &'a str {
        self.renames.values().rev().fold(name, |name, record| {
            let former = kind
                .pairs(record)
                .find(|(old, new)| *new == name && !self.definition.has(kind, old));
            former.map_or(name, |(old, _)| old)
        })
    }

    /// The same for the type of one of the host's events.
    pub(crate) fn first_event_type(&self, event_type: &str) -> String {
        let event_type = EventType::parse(event_type);
        let (kind, name) = event_type.subject();
        event_type
            .with_subject(self.first_name(kind, name))
            .to_string()
    }

    /// Where the prior outcomes that `plan` depends on are stored.
    pub fn prior_outcome_keys(&self, plan: &Plan, instance: &Instance) -> PriorOutcomeKeys {
        self.keys_of(plan.identities(), instance)
    }

    /// Where the prior outcomes of these identities are stored.
    pub fn keys_of<'a>(
        &self,
        identities: impl IntoIterator<Item = &'a Identity>,
        instance: &Instance,
    ) -> PriorOutcomeKeys {
        let keys = |identity: &Identity| {
            let kinds = self.aliases(NameKind::Effect, &identity.kind, instance);
            let keys = kinds.into_iter().map(|kind| Identity {
                kind: kind.to_owned(),
                label: identity.label.clone(),
            });
            (identity.clone(), keys.collect())
        };
        PriorOutcomeKeys(identities.into_iter().map(keys).collect())
    }
}

impl Snapshot {
    /// An instance as its first event finds it.
    pub(crate) fn initial(workflow: &Active, now: Time) -> Self {
        let instance = Instance {
            state: workflow.definition.initial.clone(),
            data_version: workflow.definition.data_version,
            version: workflow.version,
            generation: workflow.generation,
            unstarted: workflow.definition.has_starts(),
            created_at: now,
            entered_at: now,
            updated_at: now,
            ..Instance::default()
        };
        Self {
            instance,
            ..Self::default()
        }
    }
}

/// What the activations after `generation` have renamed `state` to.
pub fn state_since<'a>(
    renames: &'a BTreeMap<u32, Renamed>,
    generation: u32,
    state: &'a str,
) -> &'a str {
    renames
        .range(generation + 1..)
        .fold(state, |state, (_, renamed)| {
            NameKind::State.rename(state, renamed)
        })
}

/// For each identity, itself and those that it had before its kind was renamed, newest first.
pub struct PriorOutcomeKeys(Vec<(Identity, Vec<Identity>)>);

impl PriorOutcomeKeys {
    pub fn all(&self) -> impl Iterator<Item = &Identity> {
        self.0.iter().flat_map(|(_, keys)| keys)
    }

    /// Joins what is stored under each identity's keys.
    pub fn join(self, stored: &PriorOutcomes) -> PriorOutcomes {
        let joined = |(identity, keys): (Identity, Vec<Identity>)| {
            let prior_outcomes = keys.iter().rev().filter_map(|key| stored.get(key).copied());
            Some((identity, prior_outcomes.reduce(PriorOutcome::followed_by)?))
        };
        self.0.into_iter().filter_map(joined).collect()
    }
}
