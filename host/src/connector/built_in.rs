//! The connectors that stay within the host.

use std::sync::{Arc, LazyLock};

use async_trait::async_trait;
use stateward_rules::{
    CONTACTS, Cause, Chain, EVENTS, Fate, Finding, HUMAN, Json, Lookup, Message, Outcome, Profile, Span, json, name,
};

use super::{Courier, Errand, Prepared};
use crate::{address::Address, memory, store::Handled};

/// Of a write to the host's own database, which leaves a receipt under the effect's id.
pub static RECEIPTED: LazyLock<Profile> = LazyLock::new(|| Profile {
    timeout: Span::seconds(10),
    honoured_for: Some(Span::MAX),
    settle: Some(Span::seconds(1)),
    ..Profile::default()
});

pub fn built_in(name: &str) -> Option<Arc<dyn Courier>> {
    match name {
        HUMAN => Some(Arc::new(Human)),
        EVENTS => Some(Arc::new(Events)),
        CONTACTS => Some(Arc::new(memory::Contacts)),
        _ => None,
    }
}

/// Passing the gate is all there is to it: the rules open the task in that commit.
struct Human;

#[async_trait]
impl Courier for Human {
    fn profile(&self) -> &Profile {
        static PROFILE: LazyLock<Profile> = LazyLock::new(Profile::default);
        &PROFILE
    }

    async fn prepare<'a>(&'a self, _: Errand<'a>) -> Result<Prepared<'a>, Finding> {
        let detail = "a handoff is a task, and is not sent".into();
        Ok(Prepared::new(|_| async { Outcome::Failed { detail, response: None } }))
    }
}

/// Sends an event under the effect's id. The target takes an id once, and its receipt serves as the lookup.
struct Events;

fn target(errand: Errand<'_>) -> Result<(Address, Message), String> {
    let message: Message = json::read(errand.payload)?;
    name::check("workflow", &message.workflow)?;
    name::check_instance_key(&message.key)?;
    Ok((Address::new(errand.address.tenant.clone(), &*message.workflow, &*message.key), message))
}

#[async_trait]
impl Courier for Events {
    fn profile(&self) -> &Profile {
        &RECEIPTED
    }

    async fn prepare<'a>(&'a self, errand: Errand<'a>) -> Result<Prepared<'a>, Finding> {
        let (address, message) = target(errand).map_err(Finding::Unsendable)?;
        errand
            .config
            .workflow(&message.workflow)
            .map_err(|missing| Finding::Unavailable(Cause::NotConfigured.because(missing.detail())))?;
        let mut provenance = errand.brief.provenance;
        let chain = provenance.chain.unwrap_or_else(|| Chain::new(provenance.seed));
        let chain = errand.engine.extend_chain(errand.address, chain, errand.brief.waited.as_ref()).await?;
        provenance.chain = Some(chain);
        let send = move |timeout| async move {
            errand.engine.chains.count(chain);
            let delivery = errand.engine.deliver(&address, message.event(errand.id), provenance, None);
            let unknown = |detail: &str| Outcome::Unknown { detail: detail.to_owned(), after: None };
            match tokio::time::timeout(timeout, delivery).await {
                Ok(Ok(sent)) => Outcome::Applied {
                    detail: format!("the event was {}", sent.outcome),
                    response: Some(Json::of(&sent)),
                    evidence: Vec::new(),
                },
                Ok(Err(error)) if error.status() == 429 => Outcome::Retry { detail: error.to_string(), after: None },
                Ok(Err(error)) if error.status() < 500 => Outcome::Failed { detail: error.to_string(), response: None },
                Ok(Err(error)) => unknown(error.detail()),
                Err(_) => unknown("the target has not taken the event yet"),
            }
        };
        Ok(Prepared::new(send))
    }

    async fn look_up(&self, errand: Errand<'_>) -> Lookup {
        let Ok((address, _)) = target(errand) else { return Lookup::Absent };
        // Through the target's mailbox, so that a delivery still queued there comes first.
        match errand.engine.handled(&address, &errand.id.0).await {
            Ok(None) => Lookup::Absent,
            Ok(Some(Handled::Receipt(receipt))) if receipt.answer.outcome == Fate::Refused => Lookup::Absent,
            Ok(Some(_)) => Lookup::Found(None),
            Err(error) => Lookup::Unavailable(Cause::LookupUnavailable.because(error.detail())),
        }
    }
}
