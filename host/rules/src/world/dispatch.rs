//! Takes a due effect through the gate to its provider. The answer is then in flight.

use super::{Guest, Handling, Occurrence, Provider, Request, World, provider::Attempt};
use crate::{
    CONTACTS, CheckResult, ConnectorTerms, Effect, EffectId, Evidence, EvidenceCheck, GateAction,
    GrantUse, Json, Outcome, Read, is_built_in, name::clip,
};

/// What `attach` named, with the evidence of having read it.
type Attached = Vec<(Read, (Option<Json>, Evidence))>;

impl<G: Guest> World<G> {
    pub(super) fn provider_mut(&mut self, connector: &str) -> &mut Provider {
        let usual = if is_built_in(connector) {
            Provider::built_in
        } else {
            Provider::with_key
        };
        self.providers
            .entry(connector.to_owned())
            .or_insert_with(usual)
    }

    pub(super) fn dispatch(&mut self, id: &EffectId) {
        let effect = self.snapshot.effects[id].clone();
        if let Some(owner) = effect.handoff.as_ref().and_then(|it| it.owner.as_ref()) {
            self.make_known(owner);
        }
        let payload = self.store.payloads[id].clone();
        let terms = &self.provider_mut(&effect.rules.connector).terms;
        let terms = terms.for_payload(&payload).into_owned();
        match self.commit(|machine| machine.gate(id, Ok(&terms), None)) {
            GateAction::CheckEvidence(evidence) => {
                let prepared = self.prepare(&effect);
                let result = match (self.facts.first_changed(&evidence), &prepared) {
                    (Ok(Some(changed)), _) => CheckResult::Changed(changed),
                    (_, Err(result)) => result.clone(),
                    (Err(reason), _) => CheckResult::Unavailable(reason),
                    (Ok(None), _) => CheckResult::Holds,
                };
                let action = self.pass_gate(&effect, &terms, result);
                if let (GateAction::Send { attempt, .. }, Ok(attached)) = (action, prepared) {
                    self.send_attempt(&effect, attempt, terms, attached);
                }
            }
            GateAction::LookUp { attempt } => {
                let lookup = self.provider_mut(&effect.rules.connector).look_up(id);
                self.record(Occurrence::LookedUp {
                    identity: effect.identity.clone(),
                    lookup: lookup.clone(),
                });
                self.commit(|machine| machine.looked_up(id, attempt, lookup, None));
            }
            GateAction::Idle | GateAction::Send { .. } => {}
        }
    }

    /// The gate's last pass, for which the connector's limits must have room.
    fn pass_gate(
        &mut self,
        effect: &Effect,
        terms: &ConnectorTerms,
        result: CheckResult,
    ) -> GateAction {
        let claimed = match result {
            CheckResult::Holds => self.claim(effect),
            result => Err(result),
        };
        let check = EvidenceCheck {
            at: self.now,
            result: claimed.clone().err().unwrap_or(CheckResult::Holds),
        };
        let granted = claimed.ok().flatten();
        let (action, changes) = self.run_machine(|machine| {
            let action = machine.gate(&effect.id, Ok(terms), Some(&check));
            if let (GateAction::Send { .. }, Some((ledger, grant))) = (&action, &granted) {
                machine.granted(&effect.id, ledger, grant);
            }
            action
        });
        if let Some((_, grant)) = &granted {
            let used = match action {
                GateAction::Send { .. } => GrantUse::Sent,
                _ => GrantUse::Unused,
            };
            self.settle(effect, grant, used);
        }
        self.persist(changes);
        action
    }

    fn prepare(&self, effect: &Effect) -> Result<Attached, CheckResult> {
        let attach = |read: &Read| {
            let fact = self
                .facts
                .fetch(&read.source, &read.key)
                .map_err(CheckResult::Unavailable)?;
            Ok((read.clone(), read.answer(&fact)))
        };
        effect.options.attach.iter().flatten().map(attach).collect()
    }

    fn send_attempt(
        &mut self,
        effect: &Effect,
        number: u32,
        terms: ConnectorTerms,
        attached: Attached,
    ) {
        let kind = &effect.identity.kind;
        let attempt = Attempt {
            kind: kind.clone(),
            number,
            terms,
            line: self.timeline.len(),
            outcome: self.attempt(effect, attached),
            is_held: self.take_hold(kind),
        };
        if attempt.is_held {
            self.remark(format!("the answer to {} is held", effect.identity));
        }
        self.in_flight.insert(effect.id.clone(), attempt);
    }

    fn attempt(&mut self, effect: &Effect, attached: Attached) -> Outcome {
        let connector = &effect.rules.connector;
        let now = self.now;
        let payload = self.store.payloads[&effect.id].clone();
        let provider = self.provider_mut(connector);
        let (mut handling, answered, response) =
            provider.handle(&effect.id, &effect.identity.kind, now);
        let mut evidence = Vec::new();
        if provider.is_model || !attached.is_empty() {
            evidence.clone_from(&effect.evidence);
            let fresh = attached
                .iter()
                .map(|(_, (_, piece))| piece)
                .filter(|piece| !effect.evidence.contains(piece));
            evidence.extend(fresh.cloned());
        }
        let is_write = connector == CONTACTS && handling == Handling::Applied;
        let refusal = is_write
            .then(|| self.write_contact(effect, &payload))
            .and_then(Result::err);
        if refusal.is_some() {
            self.provider_mut(connector).applied.remove(&effect.id);
            handling = Handling::Rejected;
        }
        self.record(Occurrence::Request(Request {
            at: now,
            connector: connector.clone(),
            effect: effect.id.clone(),
            identity: effect.identity.clone(),
            payload,
            attached: attached
                .into_iter()
                .map(|(read, (value, _))| (read, value))
                .collect(),
            handling,
            response: response.clone(),
            answered,
        }));
        match handling {
            _ if !answered => Outcome::Unknown {
                detail: "no answer came".into(),
                after: None,
            },
            Handling::Unreached => Outcome::Retry {
                detail: "the provider is down".into(),
                after: None,
            },
            Handling::Rejected => Outcome::Failed {
                detail: refusal.unwrap_or_else(|| rejection(response.as_ref())),
                response,
            },
            Handling::Applied | Handling::Deduplicated => Outcome::Applied {
                detail: "the provider applied it".into(),
                response,
                evidence,
            },
        }
    }
}

/// With the start of the body, as on a host.
fn rejection(body: Option<&Json>) -> String {
    match body.filter(|body| !body.is_null()) {
        Some(body) => format!("the provider rejected it: {}", clip(body.as_str(), 200)),
        None => "the provider rejected it".into(),
    }
}
