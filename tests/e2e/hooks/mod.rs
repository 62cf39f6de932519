//! Proving who is speaking: signed webhooks that come in, and signatures and OAuth tokens that go
//! out.

mod bodies;
mod deliveries;
mod kept;
mod mended;
mod oauth;
mod queueing;
mod schemes;
mod signatures;

use hmac::{Hmac, KeyInit, Mac};

use crate::harness::*;

const SECRET: &str = "whsec_c3RhdGV3YXJkLXRlc3Qtc2lnbmluZy1rZXk=";
const DELIVERIES: &str = "hooks/shop/deliveries";
const FORM: &str = "application/x-www-form-urlencoded";
const PATH: &str = "/v1/hooks/acme/shop";

/// A tenant with the hook `shop`, and the instance that its deliveries are about.
struct Shop {
    host: Host,
    acme: Tenant,
    order: Instance,
}

impl Shop {
    async fn open(settings: Value) -> Self {
        Self::open_with(settings, puppet()).await
    }

    async fn open_with(settings: Value, puppet: Puppet) -> Self {
        Self::open_on(Host::start().await, settings, puppet).await
    }

    async fn open_on(host: Host, settings: Value, puppet: Puppet) -> Self {
        let acme = host.tenant("acme").await;
        let shop = Self {
            order: acme.deploy("orders", &puppet.wasm()).await.instance("4821"),
            host,
            acme,
        };
        shop.configure(settings).await.ok();
        shop.acme
            .put("secrets/signing", json!({"value": SECRET}))
            .await
            .ok();
        shop
    }

    async fn configure(&self, settings: Value) -> Answer {
        let verify = json!({"scheme": "hmac-sha256", "secret": "signing"});
        let hook = json!({
            "verify": verify,
            "workflow": "orders",
            "key": "{body:/order}",
            "id": "{body:/id}",
            "type": "go",
        });
        self.acme.put("hooks/shop", merged(hook, settings)).await
    }

    async fn deliver(&self, query: &str, headers: &Value, body: impl AsRef<[u8]>) -> Answer {
        let request = self
            .host
            .without_token()
            .request(Method::POST, &format!("{PATH}{query}"))
            .body(body.as_ref().to_vec());
        let headers = headers.as_object().unwrap().iter();
        Answer::to(headers.fold(request, |request, (name, value)| {
            request.header(name, text(value))
        }))
        .await
    }

    /// Delivers with a good `hmac-sha256` signature.
    async fn signed(&self, body: impl ToString) -> Answer {
        let body = body.to_string();
        self.deliver("", &json!({"x-signature": hex::encode(mac(&body))}), &body)
            .await
    }

    /// The same, with more headers.
    async fn signed_with(&self, headers: Value, body: impl AsRef<[u8]>) -> Answer {
        let signature = json!({"x-signature": hex::encode(mac(&body))});
        self.deliver("", &merged(signature, headers), body).await
    }

    /// Waits until none is queued, and returns the list.
    async fn deliveries(&self) -> Value {
        self.acme.until(DELIVERIES, json!({"queued": 0})).await;
        // Its items may have been read before its counts.
        self.acme.get(DELIVERIES).await.ok()
    }

    async fn event_ids(&self) -> Vec<String> {
        column(&self.order.history().await, "/event/id")
    }

    async fn last_event(&self) -> Value {
        self.order.view().await["data"]["event"].take()
    }

    async fn assert_nothing_was_stored(&self) {
        assert_eq!(self.host.database().count("receipts").await, 0);
        assert_eq!(self.host.database().count("deliveries").await, 0);
        assert_eq!(
            column(
                &self.acme.items("audit?resource=hooks/shop").await,
                "/action"
            ),
            ["put"]
        );
    }
}

/// `go` stores the event in the instance's data; `script` is its own script.
fn puppet() -> Puppet {
    let scripted = json!({"from": "*", "on": "script", "to": ["b"], "effects": ["send"]});
    Puppet::standard()
        .on("go", json!({"echo": true}))
        .edge(scripted)
}

/// The puppet, which also takes events of these types as it takes `go`.
fn taking(event_types: &[&str]) -> Puppet {
    event_types.iter().fold(puppet(), |puppet, event_type| {
        puppet
            .edge(json!({"from": "*", "on": event_type, "to": ["a"]}))
            .on(event_type, json!({"echo": true}))
    })
}

fn event(id: &str) -> Value {
    json!({"id": id, "order": "4821"})
}

/// The headers that the scheme's package gives each delivery.
async fn sign<const N: usize>(python: &Python, scheme: &str, deliveries: [Value; N]) -> [Value; N] {
    let deliveries = deliveries.map(|own| merged(json!({"secret": SECRET, "age": 0}), own));
    let deliveries = Value::from_iter(deliveries).to_string();
    let headers = python.run("webhooks.py", &[scheme, &deliveries]).await;
    let headers: Vec<Value> = serde_json::from_str(&headers).unwrap();
    headers.try_into().unwrap()
}

#[track_caller]
fn assert_refused(answer: Answer, cause: &str) {
    assert_mentions(&answer.problem(401, "unauthenticated")["detail"], &[cause]);
}

fn mac(body: impl AsRef<[u8]>) -> Vec<u8> {
    Hmac::<sha2::Sha256>::new_from_slice(SECRET.as_bytes())
        .unwrap()
        .chain_update(body)
        .finalize()
        .into_bytes()
        .to_vec()
}
