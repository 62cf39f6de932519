//! What the workflow reads about a buyer. Two views of one source keep each effect's evidence narrow:
//! a new account owner does not make a reminder stale.

use stateward_sdk::prelude::*;

use crate::Step;

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Consent {
    Granted,
    Revoked,
    #[default]
    #[serde(other)]
    Unknown,
}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Route {
    Sms,
    Email,
}

/// Whether and how the buyer may be messaged.
#[derive(Deserialize)]
pub struct Buyer {
    consent: Option<Consent>,
    route: Route,
    address: String,
    zone: String,
}

impl Record for Buyer {
    const SOURCE: &str = "buyers";
}

/// What a person needs to call the buyer. The task shows it as it is at that moment.
#[derive(Deserialize)]
pub struct Account {
    pub owner: Option<String>,
    #[expect(dead_code, reason = "read so that it is part of the task's evidence")]
    address: String,
}

impl Record for Account {
    const SOURCE: &str = "buyers";
}

/// A message about the time `at`, which the provider words and shows in the buyer's zone.
#[derive(Serialize, JsonSchema)]
pub struct Message {
    route: Route,
    to: String,
    template: &'static str,
    at: Timestamp,
    zone: String,
}

impl Message {
    /// The only way to make a message, and it gives none without consent.
    pub fn if_allowed(
        step: &mut Step,
        buyers: &MayRead<Buyer>,
        template: &'static str,
        at: Timestamp,
    ) -> Result<Option<Self>> {
        let buyer = buyers.get(&step.data.buyer)?;
        step.data.consent = buyer.as_ref().and_then(|buyer| buyer.consent).unwrap_or_default();
        step.data.route = buyer.as_ref().map(|buyer| buyer.route);
        let willing = buyer.filter(|_| step.data.consent == Consent::Granted);
        Ok(willing.map(|Buyer { route, address, zone, .. }| Self { route, to: address, template, at, zone }))
    }

    /// Outside quiet hours, on the buyer's clock.
    pub fn waking_hours(&self) -> Window {
        Window::new(&self.zone, "09:00", "20:00")
    }
}
