//! The events that an instance has accepted, and not yet decided.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use stateward_rules::{Json, Snapshot, Time};
use stateward_store::Fetched;

use crate::{Instance, Page, PageRequest, Result, Role};

/// An event that has been accepted, and not yet decided.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct WaitingEvent {
    /// Its id.
    pub id: String,
    /// Its type.
    #[serde(rename = "type")]
    pub event_type: String,
    /// When it was accepted.
    pub received_at: Time,
    /// Whether it is held until a state takes it, rather than in line.
    pub held: bool,
    /// Its data, which only an admin is given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub data: Option<Json>,
}

impl Instance {
    /// The events in its inbox, in their order, and then those that are held.
    pub async fn inbox(&self, page: &PageRequest) -> Result<Page<WaitingEvent>> {
        let Snapshot {
            instance,
            inbox,
            held,
            ..
        } = self.snapshot().await?;
        let store = self.tenant.engine.store();
        let waiting = (1..).zip(inbox.into_iter().chain(held));
        let waiting = waiting.skip(page.after_number()? as usize);
        let mut fetched = Fetched::from(Vec::new());
        let mut bytes = 0;
        for (place, event) in waiting.take(page.to_fetch()? as usize) {
            let data = match instance.group_event_data(&event) {
                _ if !self.tenant.caller.may(Role::Admin) => None,
                None => store.event_data(&self.address, event.number).await?,
                made => made,
            };
            bytes += data.as_ref().map_or(0, |data| data.as_str().len() as u64);
            if bytes > PageRequest::MOST_BYTES && !fetched.items.is_empty() {
                fetched.is_cut = true;
                break;
            }
            let view = WaitingEvent {
                id: event.id,
                event_type: event.event_type,
                received_at: event.received_at,
                held: event.place.is_none(),
                data,
            };
            fetched.items.push((place, view));
        }
        let page = page.by_number(fetched, |(place, _)| *place);
        Ok(page.map(|(_, view)| view))
    }
}
