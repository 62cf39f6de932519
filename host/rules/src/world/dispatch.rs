//! Takes a due effect through the gate to its provider, and reports back.

use std::collections::BTreeMap;

use serde_json::json;

use super::{Guest, Handling, Occurrence, Provider, Request, World};
use crate::{
    CONTACTS, Effect, EffectId, Evidence, Fact, Finding, Json, Outcome, Proof, Read, Remembrance, Verdict, json::Tree,
};

/// What `attach` named, with the evidence of having read it.
type Attached = Vec<(Read, (Option<Json>, Evidence))>;

impl<G: Guest> World<G> {
    pub(super) fn provider_mut(&mut self, connector: &str) -> &mut Provider {
        let usual = if connector.starts_with("host:") { Provider::built_in } else { Provider::with_key };
        self.providers.entry(connector.to_owned()).or_insert_with(usual)
    }

    pub(super) fn dispatch(&mut self, id: &EffectId) {
        let effect = self.snapshot.effects[id].clone();
        let profile = self.provider_mut(&effect.rules.connector).profile.clone();
        match self.commit(|machine| machine.gate(id, Ok(&profile), None)) {
            Verdict::Prove(evidence) => {
                let prepared = self.prepare(&effect);
                let finding = match (self.facts.first_changed(&evidence), &prepared) {
                    (Ok(Some(changed)), _) => Finding::Changed(changed),
                    (_, Err(finding)) => finding.clone(),
                    (Err(reason), _) => Finding::Unavailable(reason),
                    (Ok(None), _) => Finding::Holds,
                };
                let proof = Proof { at: self.now, finding };
                let verdict = self.commit(|machine| machine.gate(id, Ok(&profile), Some(&proof)));
                if let (Verdict::Send { attempt, .. }, Ok(attached)) = (verdict, prepared) {
                    let outcome = self.attempt(&effect, attempt, attached);
                    self.commit(|machine| machine.answered(id, attempt, &profile, outcome, None));
                }
            }
            Verdict::LookUp { attempt } => {
                let lookup = self.provider_mut(&effect.rules.connector).look_up(id);
                self.note(Occurrence::LookedUp { identity: effect.identity, lookup: lookup.clone() });
                self.commit(|machine| machine.looked_up(id, attempt, lookup, None));
            }
            Verdict::Rest | Verdict::Send { .. } => {}
        }
    }

    fn prepare(&self, effect: &Effect) -> Result<Attached, Finding> {
        let attach = |read: &Read| {
            let fact = self.facts.fetch(&read.source, &read.key).map_err(Finding::Unavailable)?;
            Ok((read.clone(), read.answer(&fact)))
        };
        effect.options.attach.iter().flatten().map(attach).collect()
    }

    fn attempt(&mut self, effect: &Effect, attempt: u32, attached: Attached) -> Outcome {
        let (connector, now, payload) = (&effect.rules.connector, self.now, self.store.payloads[&effect.id].clone());
        let provider = self.provider_mut(connector);
        let (handling, answered, response) = provider.take(&effect.id, &effect.identity.kind, now);
        let mut evidence = Vec::new();
        if provider.is_model || !attached.is_empty() {
            evidence.clone_from(&effect.evidence);
            let fresh = attached.iter().map(|(_, (_, piece))| piece).filter(|piece| !effect.evidence.contains(piece));
            evidence.extend(fresh.cloned());
        }
        if connector == CONTACTS && handling == Handling::Applied {
            self.remember(effect, &payload);
        }
        self.note(Occurrence::Request(Request {
            connector: connector.clone(),
            effect: effect.id.clone(),
            identity: effect.identity.clone(),
            revision: effect.revision,
            attempt,
            payload,
            attached: attached.into_iter().map(|(read, (value, _))| (read, value)).collect(),
            handling,
            answered,
            response: response.clone(),
        }));
        match handling {
            _ if !answered => Outcome::Unknown { detail: "no answer came".into(), after: None },
            Handling::Unreached => Outcome::Retry { detail: "the provider is down".into(), after: None },
            Handling::Rejected => Outcome::Failed { detail: "the provider rejected it".into(), response },
            Handling::Applied | Handling::Deduplicated => {
                Outcome::Applied { detail: "the provider applied it".into(), response, evidence }
            }
        }
    }

    /// Makes a write to `host:contacts` readable. The rules have checked its payload.
    fn remember(&mut self, effect: &Effect, payload: &Json) {
        let Ok(Remembrance { contact, name, kind, value }) = Remembrance::read(payload) else { return };
        let stored = self.facts.stored(CONTACTS, &contact);
        let mut facts = match stored.record.as_ref().and_then(|record| record.at("/facts")) {
            Some(Tree::Object(facts)) => facts.clone(),
            _ => Default::default(),
        };
        if value.is_null() {
            facts.remove(&name);
        } else {
            let origin = json!({"workflow": "workflow", "key": self.key, "step": effect.step, "effect": effect.id});
            let fact = [
                ("kind", Json::of(&kind)),
                ("value", value),
                ("origin", Json::of(&origin)),
                ("at", Json::of(&self.now)),
            ];
            facts.insert(name, Json::of(&BTreeMap::from(fact)).tree());
        }
        let record = Tree::Object([("facts".into(), Tree::Object(facts))].into());
        self.facts.set(CONTACTS, Some(&contact), Fact { record: Some(record), version: None });
    }
}
