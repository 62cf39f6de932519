//! Between the rules' types and those of the guest contract.

use stateward_base::guest::Input;
use stateward_rules::{Proposal, ProposedEffect, ProposedTimer};

use crate::bindings::stateward::workflow::types;

pub fn arguments(input: &Input<'_>) -> (types::Instance, types::Event) {
    let instance = &input.snapshot.instance;
    let event = input.event;
    let open_effects = input
        .snapshot
        .open_effects()
        .into_iter()
        .map(|effect| types::OpenEffect {
            id: effect.id.to_string(),
            kind: effect.identity.kind.clone(),
            label: effect.identity.label.clone(),
            status: effect.status().to_string(),
            extra: effect.extra(),
        });
    let instance = types::Instance {
        key: input.key.to_owned(),
        state: instance.state.clone(),
        data: instance.data.to_string(),
        data_version: instance.data_version,
        revision: instance.revision,
        entered_at: instance.entered_at.millis(),
        open_effects: open_effects.collect(),
        extra: instance.extra(),
    };
    let id = event.id.clone();
    let type_ = event.event_type.clone();
    (
        instance,
        types::Event {
            id,
            type_,
            data: input.data.to_string(),
            received_at: event.received_at.millis(),
            extra: None,
        },
    )
}

impl From<types::Proposal> for Proposal {
    fn from(
        types::Proposal {
            state,
            data,
            effects,
            withdraw,
            timers,
            options,
        }: types::Proposal,
    ) -> Self {
        let effects = effects.into_iter().map(
            |types::Effect {
                 kind,
                 label,
                 payload,
                 options,
             }| ProposedEffect {
                kind,
                label,
                payload,
                options,
            },
        );
        let timers = timers
            .into_iter()
            .map(|types::Timer { name, at, options }| ProposedTimer { name, at, options });
        Self {
            state,
            data,
            effects: effects.collect(),
            withdraw,
            timers: timers.collect(),
            options,
        }
    }
}
