//! Notes when each request leaves, arrives and is over, for the oracle to check limits by.

use reqwest::Request;
use serde_json::Value;
use stateward_rules::{EffectId, Span};

use crate::{
    ledgers::{Payment, Traffic},
    world::World,
};

pub struct Journey {
    /// Its place in the traffic, which a restore empties.
    position: usize,
    restores: u32,
    /// The serial number in a write's payload.
    serial: Option<u64>,
}

impl Journey {
    pub fn begin(world: &World, request: &Request, write: Option<EffectId>) -> Self {
        let to = request.url().path_segments().unwrap().next().unwrap();
        let body = request.body().and_then(|body| body.as_bytes());
        let body = body.map(|body| serde_json::from_slice::<Value>(body).unwrap());
        let mut ledgers = world.ledgers.lock();
        let journey = Self {
            position: ledgers.traffic.len(),
            restores: ledgers.restores,
            serial: body.and_then(|body| body["question"].as_str()?.parse().ok()),
        };
        ledgers.traffic.push(Traffic {
            to: to.to_owned(),
            write,
            arrived_at: None,
            over_at: world.chaos.now() + Span::from(*request.timeout().unwrap()),
        });
        drop(ledgers);
        world.judge(|judge| judge.departure(to));
        journey
    }

    pub fn arrive(&self, world: &World, is_applied: bool) {
        let now = world.chaos.now();
        let arrived = self.change(world, |request| {
            request.arrived_at = Some(now).filter(|_| now <= request.over_at);
        });
        let Some(request) = arrived.filter(|request| request.arrived_at.is_some()) else {
            return;
        };
        world.judge(|judge| judge.arrival(&request));
        if let Some((effect, serial)) = request.write.zip(self.serial).filter(|_| is_applied) {
            world.ledgers.lock().provider.payments.push(Payment {
                connector: request.to.clone(),
                effect,
                serial,
                at: now,
            });
            world.judge(|judge| judge.payment(&request.to));
        }
    }

    pub fn end(&self, world: &World) {
        let now = world.chaos.now();
        self.change(world, |request| request.over_at = request.over_at.min(now));
    }

    fn change(&self, world: &World, change: impl FnOnce(&mut Traffic)) -> Option<Traffic> {
        let mut ledgers = world.ledgers.lock();
        (ledgers.restores == self.restores).then(|| {
            let request = &mut ledgers.traffic[self.position];
            change(request);
            request.clone()
        })
    }
}
