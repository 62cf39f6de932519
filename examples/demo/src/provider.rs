//! A mock for a tenant's own systems and for its providers, on loopback and in memory.
//! It serves records to sources, and keeps a ledger of what connectors made it do.

use std::{
    collections::HashMap,
    io,
    net::{Ipv4Addr, SocketAddr},
    sync::Arc,
};

use axum::{
    Json, Router,
    extract::{Path, State},
    http::{HeaderMap, StatusCode},
    response::{IntoResponse, Response},
    routing::{get, post, put},
};
use parking_lot::Mutex;
use serde_json::{Map, Value, json};
use tokio::net::TcpListener;

use crate::screen::say;

/// The port that the examples' `stateward.toml` files name.
pub const PORT: u16 = 7071;

/// The billing example's customers, and how many of them a page holds.
const CUSTOMERS: usize = 2000;
const PAGE: usize = 50;

#[derive(Clone)]
pub struct Provider {
    pub address: SocketAddr,
    world: Arc<Mutex<World>>,
}

#[derive(Default)]
struct World {
    /// By `SOURCE/KEY`.
    records: HashMap<String, Map<String, Value>>,
    modes: HashMap<String, Mode>,
    ledger: Vec<Entry>,
    is_reporting: bool,
}

/// How a connector's endpoint behaves.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Mode {
    #[default]
    Up,
    /// Turns every request away with 429, and does nothing.
    Down,
    /// Rejects every request with 400.
    Refusing,
    /// Does what it is asked, and never answers.
    Silent,
}

/// One thing that the provider did, however often it was asked to.
#[derive(Clone, Debug)]
pub struct Entry {
    pub connector: String,
    pub key: String,
    pub body: String,
    /// The requests that it took under this key.
    pub requests: u32,
}

impl Provider {
    /// Serves on `port`, or on a free one for 0.
    pub async fn start(port: u16) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await?;
        let provider = Self {
            address: listener.local_addr()?,
            world: Arc::default(),
        };
        provider.seed();
        let routes = Router::new()
            .route(
                "/ledger",
                get(async |State(provider): State<Self>| provider.ledger_text()),
            )
            .route("/modes/{connector}", put(set_mode))
            .route("/{name}", post(act))
            .route("/{name}/{key}", get(read).patch(change))
            .with_state(provider.clone());
        tokio::spawn(axum::serve(listener, routes).into_future());
        Ok(provider)
    }

    fn seed(&self) {
        for (key, name, amount) in [
            ("inv-1", "ada", 48000),
            ("inv-2", "ben", 7500),
            ("inv-3", "cleo", 21000),
        ] {
            let invoice =
                json!({ "paid": false, "email": format!("{name}@example.com"), "amount": amount });
            self.change(&format!("invoices/{key}"), invoice);
        }
        self.add_order("4821", 12900);
        self.add_order("4822", 4500);
        self.change(
            "policies/refunds",
            json!({ "version": 17, "max_amount": 1_000_000 }),
        );
        self.change(
            "buyers/b-7",
            json!({ "consent": "granted", "route": "sms", "address": "+15555550107", "zone": "Europe/Berlin", "owner": "dana" }),
        );
        let mut key = "first".to_owned();
        for last in (PAGE..=CUSTOMERS).step_by(PAGE) {
            let customer = |number| json!({ "id": format!("cus_{number}"), "cents": 900 });
            let customers: Value = (last + 1 - PAGE..=last).map(customer).collect();
            let next = (last < CUSTOMERS).then(|| format!("cus_{last}"));
            let page = json!({ "customers": customers, "next": next });
            self.change(&format!("customers/{key}"), page);
            key = next.unwrap_or_default();
        }
    }

    pub fn add_order(&self, key: &str, amount: u32) {
        let order = json!({ "status": "delivered", "charge": format!("ch_{key}"), "refundable": amount, "version": 1 });
        self.change(&format!("orders/{key}"), order);
    }

    /// Sets some members of the record at `SOURCE/KEY`, which is made if need be. Its `version`, if
    /// any, rises.
    pub fn change(&self, place: &str, members: Value) -> Value {
        let mut world = self.world.lock();
        let record = world.records.entry(place.to_owned()).or_default();
        if let Some(version) = record.get("version").and_then(Value::as_u64) {
            record.insert("version".into(), version.saturating_add(1).into());
        }
        record.extend(members.as_object().cloned().unwrap_or_default());
        record.clone().into()
    }

    pub fn set_mode(&self, connector: &str, mode: Mode) {
        self.world.lock().modes.insert(connector.to_owned(), mode);
    }

    /// From now on, prints a line for each request of a connector.
    pub fn report_requests(&self) {
        self.world.lock().is_reporting = true;
    }

    pub fn ledger(&self) -> Vec<Entry> {
        self.world.lock().ledger.clone()
    }

    pub fn ledger_text(&self) -> String {
        let row = |connector: &str, requests: &str, body: &str| {
            printable(&format!("{connector:10} {requests:9} {body}")) + "\n"
        };
        let rows = self
            .ledger()
            .into_iter()
            .map(|entry| row(&entry.connector, &entry.requests.to_string(), &entry.body));
        rows.fold(row("CONNECTOR", "REQUESTS", "DONE ONCE"), |text, row| {
            text + &row
        })
    }
}

impl World {
    fn take(&mut self, connector: &str, key: &str, body: &str) -> (StatusCode, &'static str) {
        match self.modes.get(connector) {
            Some(Mode::Down) => return (StatusCode::TOO_MANY_REQUESTS, "turned away"),
            Some(Mode::Refusing) => return (StatusCode::BAD_REQUEST, "refused"),
            _ => {}
        }
        match self
            .ledger
            .iter_mut()
            .find(|entry| entry.connector == connector && entry.key == key)
        {
            Some(entry) if entry.body != body => (
                StatusCode::UNPROCESSABLE_ENTITY,
                "key reused with another body",
            ),
            Some(entry) => {
                entry.requests += 1;
                (StatusCode::OK, "already done")
            }
            None => {
                self.ledger.push(Entry {
                    connector: connector.into(),
                    key: key.into(),
                    body: body.into(),
                    requests: 1,
                });
                (StatusCode::OK, "done")
            }
        }
    }
}

async fn act(
    State(provider): State<Provider>,
    Path(connector): Path<String>,
    headers: HeaderMap,
    body: String,
) -> Response {
    let Some(key) = headers
        .get("idempotency-key")
        .and_then(|key| key.to_str().ok())
    else {
        return (
            StatusCode::BAD_REQUEST,
            "the header Idempotency-Key is missing\n",
        )
            .into_response();
    };
    let (status, result, is_silent) = {
        let mut world = provider.world.lock();
        let (status, result) = world.take(&connector, key, &body);
        if world.is_reporting {
            say(&printable(&format!("{connector}: {result}: {body}")));
        }
        (
            status,
            result,
            world.modes.get(&connector) == Some(&Mode::Silent),
        )
    };
    if is_silent {
        std::future::pending::<()>().await;
    }
    (status, Json(json!({ "result": result }))).into_response()
}

async fn read(
    State(provider): State<Provider>,
    Path((source, key)): Path<(String, String)>,
) -> Response {
    let record = provider
        .world
        .lock()
        .records
        .get(&format!("{source}/{key}"))
        .cloned();
    record
        .map(Json)
        .ok_or(StatusCode::NOT_FOUND)
        .into_response()
}

async fn change(
    State(provider): State<Provider>,
    Path((source, key)): Path<(String, String)>,
    body: String,
) -> Response {
    match serde_json::from_str(&body) {
        Ok(members @ Value::Object(_)) => {
            format!("{}\n", provider.change(&format!("{source}/{key}"), members)).into_response()
        }
        _ => (
            StatusCode::BAD_REQUEST,
            "send a JSON object of the members to set\n",
        )
            .into_response(),
    }
}

async fn set_mode(
    State(provider): State<Provider>,
    Path(connector): Path<String>,
    body: String,
) -> Response {
    let mode = match body.trim() {
        "up" => Mode::Up,
        "down" => Mode::Down,
        "refusing" => Mode::Refusing,
        "silent" => Mode::Silent,
        _ => {
            return (
                StatusCode::BAD_REQUEST,
                "send up, down, refusing or silent\n",
            )
                .into_response();
        }
    };
    provider.set_mode(&connector, mode);
    StatusCode::NO_CONTENT.into_response()
}

/// Bodies come from workflows, and end up on a terminal.
fn printable(text: &str) -> String {
    text.replace(char::is_control, "")
}
