//! The network, and the shop and the providers behind it. A request that has left goes on if its
//! host crashes.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use reqwest::{
    Method, Request, StatusCode,
    header::{HeaderMap, HeaderValue},
};
use serde_json::{Value, json};
use stateward_connect::egress::{NoAnswer, SimulatedNetwork};
use stateward_rules::{EffectId, Span};
use tokio::time::{Instant, sleep, timeout_at};

use crate::{
    chat,
    journey::Journey,
    ledgers::{Application, Read, Sighting},
    machine::Machine,
    notified,
    workflow::{KEY_LASTS, SOURCES},
    world::World,
};

/// A request arrives at most this long after its timeout, and a lookup shows it at most this long
/// after that. Together they stay within the connectors' `settle`, as the guarantees assume.
const LATEST_ARRIVAL_MILLIS: u64 = 1_000;
const LATEST_LISTING_MILLIS: u64 = 1_800;

pub struct Network {
    pub world: Arc<World>,
    pub machine: Arc<Machine>,
}

/// A request as its server reads it.
enum Call {
    Read {
        source: usize,
    },
    Write {
        connector: String,
        account: String,
        effect: EffectId,
    },
    LookUp {
        account: String,
        effect: EffectId,
    },
}

struct Response {
    status: StatusCode,
    header: Option<(&'static str, HeaderValue)>,
    body: Value,
    /// What a read showed.
    sighting: Option<Sighting>,
}

#[async_trait]
impl SimulatedNetwork for Network {
    async fn send(&self, request: Request) -> Result<(StatusCode, HeaderMap, Vec<u8>), NoAnswer> {
        let chaos = &self.world.chaos;
        chaos.trace(format_args!(
            "machine {} sends {} {}",
            self.machine.id,
            request.method(),
            request.url()
        ));
        if request.url().host_str() == Some(notified::HOST) {
            return chat::receive(&self.world, &request).await;
        }
        let call = Call::of(&request);
        if let Call::Write { effect, .. } = &call {
            let body = request.body().and_then(|body| body.as_bytes()).unwrap();
            self.world
                .judge(|judge| judge.request(self.machine.id, effect, body));
            self.machine.expose();
        }
        if chaos.fault("fault:no_connection", 10) {
            return Err(NoAnswer::NeverSent("could not connect".into()));
        }
        if let Call::Write { effect, .. } = &call {
            self.world
                .ledgers
                .lock()
                .provider
                .in_flight
                .push(effect.clone());
        }
        let allowed = *request.timeout().unwrap();
        let deadline = Instant::now() + allowed;
        let write = match &call {
            Call::Write { effect, .. } => Some(effect.clone()),
            _ => None,
        };
        let journey = Journey::begin(&self.world, &request, write);
        let answered = timeout_at(
            deadline,
            tokio::spawn(exchange(self.world.clone(), call, allowed, journey)),
        )
        .await;
        // Like the real client, it looks at the time first when its host comes back from a pause.
        let Some(answered) = answered.ok().filter(|_| Instant::now() <= deadline) else {
            return Err(NoAnswer::MaybeSent("no answer: timed out".into()));
        };
        let Ok(Some(response)) = answered else {
            return Err(NoAnswer::MaybeSent(
                "no answer: the connection was reset".into(),
            ));
        };
        if let Some(sighting) = response.sighting {
            let read = Read {
                machine: self.machine.id,
                sighting,
                finished_at: chaos.now(),
            };
            self.world.ledgers.lock().shop.record_read(read);
        }
        let mut headers = HeaderMap::new();
        headers.insert("content-type", HeaderValue::from_static("application/json"));
        if let Some((name, value)) = response.header {
            headers.insert(name, value);
        }
        Ok((response.status, headers, response.body.to_string().into()))
    }
}

impl Call {
    fn of(request: &Request) -> Self {
        let path = Vec::from_iter(request.url().path_segments().unwrap());
        if request.url().host_str() == Some("shop.test") {
            Self::Read {
                source: SOURCES
                    .iter()
                    .position(|source| *source == path[0])
                    .unwrap(),
            }
        } else if request.method() == Method::GET {
            Self::LookUp {
                account: path[1].into(),
                effect: EffectId(path[2].into()),
            }
        } else {
            let effect = EffectId(
                request.headers()["idempotency-key"]
                    .to_str()
                    .unwrap()
                    .into(),
            );
            Self::Write {
                connector: path[0].into(),
                account: path[1].into(),
                effect,
            }
        }
    }
}

/// Carries a request there and its answer back. `None` if the answer is lost.
async fn exchange(
    world: Arc<World>,
    call: Call,
    allowed: Duration,
    journey: Journey,
) -> Option<Response> {
    let chaos = &world.chaos;
    let is_late = chaos.fault("fault:late_request", 6);
    sleep(chaos.millis_below(if is_late {
        allowed.as_millis() as u64 + LATEST_ARRIVAL_MILLIS
    } else {
        30
    }))
    .await;
    let rarity = if matches!(call, Call::Write { .. }) {
        1
    } else {
        4
    };
    let applied_before = world.ledgers.lock().provider.applied.len();
    let response = match call {
        Call::Read { source } => read(&world, source),
        Call::LookUp { account, effect } => look_up(&world, &account, &effect),
        Call::Write {
            connector,
            account,
            effect,
        } => write(&world, &connector, account, effect),
    };
    let is_applied = world.ledgers.lock().provider.applied.len() > applied_before;
    journey.arrive(&world, is_applied);
    let is_late = chaos.fault("fault:late_answer", 6);
    sleep(chaos.millis_below(if is_late { 5_000 } else { 30 })).await;
    journey.end(&world);
    (!chaos.fault("fault:lost_answer", rarity)).then_some(response)
}

fn response(status: u16, body: Value) -> Response {
    Response {
        status: StatusCode::from_u16(status).unwrap(),
        header: None,
        body,
        sighting: None,
    }
}

fn read(world: &World, source: usize) -> Response {
    let shop = &world.ledgers.lock().shop;
    let answer = match shop.statuses[source] {
        _ if shop.is_down => return response(503, json!({})),
        0 => response(404, json!({})),
        level => response(
            200,
            json!({"id": "record", "level": level, "writes": shop.writes[source]}),
        ),
    };
    Response {
        sighting: Some(shop.sighting(source)),
        ..answer
    }
}

fn look_up(world: &World, account: &str, effect: &EffectId) -> Response {
    let chaos = &world.chaos;
    let provider = &world.ledgers.lock().provider;
    let shows = |line: &Application| {
        line.effect == *effect && line.account == account && line.listed_at <= chaos.now()
    };
    if provider.is_down || chaos.fault("fault:failed_lookup", 2) {
        response(503, json!({}))
    } else if provider.applied.iter().any(shows) {
        chaos.count("lookup_found");
        response(200, json!({"id": effect}))
    } else {
        chaos.count("lookup_absent");
        response(404, json!({}))
    }
}

fn write(world: &World, connector: &str, account: String, effect: EffectId) -> Response {
    let chaos = &world.chaos;
    let mut ledgers = world.ledgers.lock();
    let provider = &mut ledgers.provider;
    let position = provider
        .in_flight
        .iter()
        .position(|sent| *sent == effect)
        .unwrap();
    provider.in_flight.remove(position);

    // These come before the provider looks at the key, so they say nothing of earlier requests.
    if provider.is_down || chaos.fault("fault:status_502", 2) {
        return response(502, json!({}));
    } else if chaos.fault("fault:status_429", 1) {
        return Response {
            header: Some(("retry-after", chaos.below(30).into())),
            ..response(429, json!({}))
        };
    } else if chaos.fault("fault:status_400", 4) {
        return response(400, json!({}));
    } else if chaos.fault("fault:status_401", 8) {
        return response(401, json!({}));
    }

    let now = chaos.now();
    let remembered_until =
        |line: &Application| line.at + KEY_LASTS + Span::from_millis(LATEST_ARRIVAL_MILLIS);
    let is_same = |line: &Application| {
        line.effect == effect && line.account == account && now <= remembered_until(line)
    };
    if !(matches!(connector, "key" | "both") && provider.applied.iter().any(is_same)) {
        let listed_at = now + Span::from_millis(chaos.below(LATEST_LISTING_MILLIS));
        provider.applied.push(Application {
            effect: effect.clone(),
            account,
            at: now,
            listed_at,
        });
        chaos.trace(format_args!("the provider applies {effect}"));
    }
    drop(ledgers);
    world.judge(|judge| judge.application(&effect));
    if chaos.fault("fault:replayed_error", 6) {
        let replayed = ("idempotent-replayed", HeaderValue::from_static("true"));
        return Response {
            header: Some(replayed),
            ..response(500, json!({}))
        };
    }
    response(200, json!({"id": effect}))
}
