//! The two things that the host remembers for workflows: contacts, which they read and write, and notes, which
//! they only read. Both are read live, like any source, and so count as evidence.

use std::sync::{Arc, LazyLock};

use async_trait::async_trait;
use serde_json::json;
use stateward_rules::{
    CONTACTS, Cause, Effect, Fact, Finding, Json, Lookup, MOST_FACTS, NOTES, Outcome, Profile, Reason, Remembrance,
    json::Tree, name::quote,
};

use crate::{
    Error, Result,
    connector::{Courier, Errand, Prepared, RECEIPTED},
    source::{Inquiry, Reader},
    store::StoredFact,
};

pub fn source(name: &str) -> Option<&'static Arc<dyn Reader>> {
    static READERS: LazyLock<[(&str, Arc<dyn Reader>); 2]> =
        LazyLock::new(|| [(CONTACTS, Arc::new(Contacts)), (NOTES, Arc::new(Notes))]);
    READERS.iter().find(|(known, _)| *known == name).map(|(_, reader)| reader)
}

fn unreadable(error: Error) -> Reason {
    Cause::SourceUnavailable.because(error.detail())
}

struct Notes;

#[async_trait]
impl Reader for Notes {
    async fn read(&self, inquiry: Inquiry<'_>) -> Result<Fact, Reason> {
        let note = inquiry.engine.store.note(&inquiry.config.tenant, inquiry.key).await.map_err(unreadable)?;
        let (record, version) = note.map(|note| (note.record.value.tree(), note.version.to_string())).unzip();
        Ok(Fact { record, version })
    }
}

pub struct Contacts;

#[async_trait]
impl Reader for Contacts {
    async fn read(&self, inquiry: Inquiry<'_>) -> Result<Fact, Reason> {
        let facts = inquiry.engine.store.contact(&inquiry.config.tenant, inquiry.key).await.map_err(unreadable)?;
        let record = facts.map(|facts| Tree::Object([("facts".to_owned(), Json::of(&facts).tree())].into()));
        Ok(Fact { record, version: None })
    }
}

/// A write leaves a receipt under the effect's id, which serves as the lookup.
#[async_trait]
impl Courier for Contacts {
    fn profile(&self) -> &Profile {
        &RECEIPTED
    }

    async fn prepare<'a>(&'a self, errand: Errand<'a>) -> Result<Prepared<'a>, Finding> {
        let remembrance = Remembrance::read(errand.payload).map_err(Finding::Unsendable)?;
        let effect = match errand.engine.store.effect(&errand.address.tenant, errand.id).await {
            Ok(Some((_, effect, _))) => effect,
            Ok(None) => return Err(Finding::Unsendable("its instance has been erased".into())),
            Err(error) => return Err(Finding::Unavailable(unreadable(error))),
        };
        let send = move |timeout| async move {
            let unknown = |detail: &str| Outcome::Unknown { detail: detail.to_owned(), after: None };
            match tokio::time::timeout(timeout, remember(errand, &effect, remembrance)).await {
                Ok(written) => written.unwrap_or_else(|error| unknown(error.detail())),
                Err(_) => unknown("the database has not confirmed the write yet"),
            }
        };
        Ok(Prepared::new(send))
    }

    async fn look_up(&self, errand: Errand<'_>) -> Lookup {
        let Ok(Remembrance { contact, .. }) = Remembrance::read(errand.payload) else { return Lookup::Absent };
        match errand.engine.store.has_written(&errand.address.tenant, &contact, errand.id).await {
            Ok(true) => Lookup::Found(None),
            Ok(false) => Lookup::Absent,
            Err(error) => Lookup::Unavailable(Cause::LookupUnavailable.because(error.detail())),
        }
    }
}

async fn remember(errand: Errand<'_>, effect: &Effect, remembrance: Remembrance) -> Result<Outcome> {
    let (Remembrance { contact, name, kind, value }, address) = (remembrance, errand.address);
    let applied = |detail: &str| Outcome::Applied { detail: detail.to_owned(), response: None, evidence: Vec::new() };
    let refused = |detail: String| Ok(Outcome::Failed { detail, response: None });

    let mut held = errand.engine.store.hold_contact(&address.tenant, &contact).await?;
    if !held.admit(errand.id, errand.engine.clock.now()).await? {
        return Ok(applied("an earlier attempt wrote it"));
    }
    if let Some(newer) = held.facts.get(&name).filter(|fact| fact.at > effect.declared_at) {
        return refused(format!("the fact {} was written at {}, after this step decided it", quote(&name), newer.at));
    }
    let decided = held.decision_of(address, effect).await?;
    if let Some(at) = held.removed_after(&name, decided).await? {
        if value.is_null() && !held.facts.contains_key(&name) {
            return Ok(applied("the fact is forgotten already"));
        }
        return refused(format!("the fact was removed or its contact erased at {at}, after this step decided it"));
    }
    let done = if value.is_null() {
        held.remove(&name, decided).await?;
        "the fact is forgotten"
    } else {
        let origin =
            json!({"workflow": address.workflow, "key": address.key, "step": effect.step, "effect": effect.id});
        held.facts.insert(name, StoredFact { kind, value, origin: Json::of(&origin), at: effect.declared_at });
        "the fact is remembered"
    };
    if held.facts.len() > MOST_FACTS {
        return refused(format!("the contact has {MOST_FACTS} facts, the limit; forget one first"));
    }
    held.commit(None).await.map(|_| applied(done))
}
