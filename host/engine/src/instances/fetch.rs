//! Loads what a transition needs besides the snapshot. Its commit proves that none has changed.

use stateward_base::Result;
use stateward_rules::{Effect, EffectId, EndedEffect, Json, Task};
use stateward_store::Loaded;

use super::{command::Needs, environment::Scope};

#[derive(Default)]
pub struct Fetched {
    pub ended: Option<Effect>,
    pub task: Option<Task>,
    pub resendable: Option<Box<EndedEffect>>,
}

pub async fn fetch(scope: Scope<'_>, loaded: &Loaded, needs: &Needs) -> Result<Fetched> {
    let mut fetched = Fetched::default();
    match needs {
        Needs::Effect(id) if !loaded.snapshot.effects.contains_key(id) => {
            fetched.ended = effect(scope, id).await?.map(|(effect, _)| effect);
        }
        Needs::Task(id) => {
            let task = scope.services().store.task(&scope.address.tenant, id);
            fetched.task = task.await?.map(|(_, task)| task);
        }
        Needs::Resendable(id) => {
            fetched.resendable = Box::pin(resendable(scope, loaded, id)).await?
        }
        _ => {}
    }
    Ok(fetched)
}

async fn effect(scope: Scope<'_>, id: &EffectId) -> Result<Option<(Effect, Option<Json>)>> {
    let store = &scope.services().store;
    let found = store.effect(&scope.address.tenant, id).await?;
    let own = found.filter(|(owner, ..)| owner == scope.address);
    Ok(own.map(|(_, effect, payload)| (effect, payload)))
}

async fn resendable(
    scope: Scope<'_>,
    loaded: &Loaded,
    id: &EffectId,
) -> Result<Option<Box<EndedEffect>>> {
    let Some((effect, payload)) = effect(scope, id).await? else {
        return Ok(None);
    };
    let identities = effect.options.after.iter().chain([&effect.identity]);
    let active = &scope.workflow.active;
    let keys = active.keys_of(identities, &loaded.snapshot.instance);
    let store = &scope.services().store;
    let stored = store.prior_outcomes(scope.address, loaded.seen, Vec::from_iter(keys.all()));
    let prior_outcomes = stored.await?;
    Ok(Some(Box::new(EndedEffect {
        effect,
        payload,
        prior_outcomes: keys.join(&prior_outcomes),
    })))
}
