//! Where a request goes by its hook's settings of the moment, and the row that stores it.

use stateward_base::{Hash, short_hash};
use stateward_connect::hook::{Hook, Reading, Request};
use stateward_rules::{
    Cause, Reason, Span, Time,
    name::{KEY_BYTES, clip, quote},
};
use stateward_store::{DeliveryRecord, DeliveryStatus, NewDelivery, Routed, encode};

use crate::{catalog::Config, instances::Environment};

/// How long a delivery is listed, and kept if it is not taken. An instance remembers an id longer.
pub const KEPT_FOR: Span = Span::days(30);

/// A hook, in the configuration that it is part of.
#[derive(Clone, Copy)]
pub struct Route<'a> {
    pub config: &'a Config,
    pub name: &'a str,
    pub hook: &'a Hook,
}

impl Route<'_> {
    pub fn read(&self, request: &Request) -> Reading {
        request.read(self.hook, self.config.limits.depth())
    }

    /// Why it is only counted, if it is a test or no edge of the workflow takes its type.
    pub fn ignores(&self, reading: &Reading) -> Option<Reason> {
        if reading.is_ping {
            return Some(Cause::NoEdge.because("GitHub's `ping` only tests the hook"));
        }
        let workflow = self.config.workflow(&self.hook.workflow).ok()?;
        let event_type = reading.event_type.as_ref().ok()?;
        let detail = || format!("no edge of the workflow takes {}", quote(event_type));
        (!workflow.active.definition.takes(event_type)).then(|| Cause::NoEdge.because(detail()))
    }

    pub fn routed(&self, reading: &Reading, received_at: Time, restore: u32) -> Routed {
        let clipped = |text: &String| clip(text, KEY_BYTES);
        Routed {
            record: DeliveryRecord {
                received_at,
                workflow: self.hook.workflow.clone(),
                key: reading.key.clone().unwrap_or_default(),
                id: reading.id.as_ref().ok().map(clipped),
                event_type: reading.event_type.as_ref().ok().map(clipped),
                reason: None,
                restore,
                is_duplicate: false,
            },
            content: reading.content,
            had_no_run: false,
        }
    }

    /// A row that is queued, and due at once.
    pub fn row(
        &self,
        environment: &Environment,
        digest: Hash,
        variant: &[u8],
        request: &Request,
        reading: &Reading,
    ) -> NewDelivery {
        let services = &environment.services;
        let now = services.clock.now();
        let restore = environment.restores.last_restore().map_or(0, |last| {
            last.number - u32::from(last.released_at.is_none())
        });
        NewDelivery {
            stamp: services.system.random() as i64,
            digest,
            variant: variant.to_vec(),
            status: DeliveryStatus::Queued,
            routed: self.routed(reading, now, restore),
            due_at: Time::default(),
            expires_at: now + KEPT_FOR,
            is_lasting: !self.hook.verify.scheme.expires(),
            request: encode(request),
        }
    }
}

/// Why the repeat of a delivery that found no run is ignored as well.
pub fn repeat_without_run() -> Reason {
    Cause::NotStarted.because("it repeats a delivery that came when its instance had no run")
}

/// The digest of one item of the delivery whose digest is `whole`.
pub fn item_digest(whole: Hash, position: usize) -> Hash {
    short_hash(&[&hex::encode(whole), &position.to_string()])
}
