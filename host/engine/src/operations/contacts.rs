//! A person's corrections to a contact. They outrank the writes that steps decided earlier and that
//! still wait.

use std::collections::BTreeMap;

use serde_json::json;
use stateward_base::{Error, Result};
use stateward_rules::{FactKind, Json, name};
use stateward_store::{AuditEntry, ContactFacts, StoredFact, subjects::named};

use crate::{access::Caller, engine::Engine};

/// Replaces a contact's facts. One that stays the same keeps its origin, and a contact with none is
/// removed. `check` sees the facts as they are under the contact's lock.
pub async fn replace_if(
    engine: &Engine,
    tenant: &str,
    caller: &Caller,
    key: &str,
    facts: BTreeMap<String, (FactKind, Json)>,
    check: impl FnOnce(&ContactFacts) -> Result<()>,
) -> Result<ContactFacts> {
    let origin = Json::of(&json!({"by": caller.subject()}));
    let at = engine.clock().now();
    let mut held = engine.store().hold_contact(tenant, key).await?;
    check(&held.facts)?;
    let mut old = std::mem::take(&mut held.facts);
    for (name, (kind, value)) in facts {
        let is_same = |old: &StoredFact| {
            old.kind == kind && old.value.tree().canonical() == value.tree().canonical()
        };
        let same = old.remove(&name).filter(is_same);
        held.facts.insert(
            name,
            same.unwrap_or(StoredFact {
                kind,
                value,
                origin: origin.clone(),
                at,
            }),
        );
    }
    let decided = held.decision_now(at).await?;
    if held.facts.is_empty() {
        held.erase(decided).await?;
        if !old.is_empty() {
            held.announce_erasure(at).await?;
        }
    } else {
        for name in old.keys() {
            held.remove(name, decided).await?;
        }
    }
    held.commit(Some(audit_entry(engine, tenant, caller, "put", key)))
        .await
}

/// Forgets all about a contact. It leaves its tombstone even if there is no such contact yet, which
/// is `not_found`.
pub async fn erase(engine: &Engine, tenant: &str, caller: &Caller, key: &str) -> Result<()> {
    erase_if(engine, tenant, caller, key, |_| Ok(())).await
}

/// The same, unless `check` fails on the facts as they are under the contact's lock.
pub async fn erase_if(
    engine: &Engine,
    tenant: &str,
    caller: &Caller,
    key: &str,
    check: impl FnOnce(&ContactFacts) -> Result<()>,
) -> Result<()> {
    let missing = || Error::not_found("contact", key);
    name::check_path_key("contact's key", key).map_err(|_| missing())?;
    let existed = forget(engine, tenant, caller, key, check).await?;
    engine.store().truncate_wal().await;
    existed.then_some(()).ok_or_else(missing)
}

/// Returns whether there was such a contact, and leaves the WAL to the caller.
pub(crate) async fn forget(
    engine: &Engine,
    tenant: &str,
    caller: &Caller,
    key: &str,
    check: impl FnOnce(&ContactFacts) -> Result<()>,
) -> Result<bool> {
    let now = engine.clock().now();
    let mut held = engine.store().hold_contact(tenant, key).await?;
    check(&held.facts)?;
    let existed = !held.facts.is_empty();
    let decided = held.decision_now(now).await?;
    held.erase(decided).await?;
    if existed {
        held.announce_erasure(now).await?;
    }
    let audit = audit_entry(engine, tenant, caller, "erase", key);
    held.commit(Some(audit)).await.map(|_| existed)
}

fn audit_entry(
    engine: &Engine,
    tenant: &str,
    caller: &Caller,
    action: &str,
    key: &str,
) -> AuditEntry {
    let detail = named(engine.store().contact_pseudonym(tenant, key));
    engine.audit_entry(caller, action, "contacts".into(), detail)
}
