//! Notifications, through a real mail server and real endpoints.

mod asking_again;
mod channels;
mod digests;
mod durability;
mod mails;
mod settings;
mod timing;
mod trouble;

use crate::harness::*;

/// A tenant whose people are dana and lee in `finance`, and sam in `leads`. Its connector `mail`
/// reaches them.
pub struct Office {
    pub host: Host,
    pub acme: Tenant,
    pub flow: Workflow,
    pub mailbox: Mailbox,
}

impl Office {
    pub async fn start() -> Self {
        Self::on(Host::start().await).await
    }

    async fn on(host: Host) -> Self {
        let acme = host.tenant("acme").await;
        let flow = acme.deploy("flow", &puppet()).await;
        let mailbox = acme.mailbox("mail").await;
        acme.connector("pay", json!({})).await;
        let office = Self {
            host,
            acme,
            flow,
            mailbox,
        };
        for (name, group) in [("dana", "finance"), ("lee", "finance"), ("sam", "leads")] {
            office.hire(name, json!({"groups": [group]})).await;
        }
        office
    }

    /// With `settings` as the notification `tell`, on top of every type through `mail`.
    pub async fn telling(settings: Value) -> Self {
        let office = Self::start().await;
        office.tell(settings).await;
        office
    }

    pub async fn tell(&self, settings: Value) -> Value {
        let usual =
            json!({"on": ["approval", "handoff", "exception", "overdue"], "connector": "mail"});
        let put = self.acme.put("notifications/tell", merged(usual, settings));
        put.await.ok()
    }

    pub async fn hire(&self, name: &str, person: Value) {
        let person = merged(json!({"email": format!("{name}@shop.example")}), person);
        self.acme.put(&format!("people/{name}"), person).await.ok();
    }

    /// Has the instance `key` declare an effect, and returns its task.
    pub async fn declare(&self, key: &str, kind: &str, payload: Value) -> Value {
        let script = json!({"effects": [{"kind": kind, "payload": payload}]});
        self.flow.instance(key).apply("go", script).await;
        let path = format!("tasks?workflow=flow&key={key}");
        self.acme.until_items(&path, json!([{}])).await[0].take()
    }

    /// An approval that needs two of `finance`.
    pub async fn refund(&self, key: &str) -> Value {
        self.declare(key, "refund", json!({"cents": 12900})).await
    }

    pub async fn handoff(&self, key: &str, members: Value) -> Value {
        let payload = merged(json!({"question": format!("Call about {key}")}), members);
        self.declare(key, "ask", payload).await
    }

    async fn act_as(&self, name: &str, task: &Value, action: &str, body: Value) {
        let person = self.acme.member(name, &["operate"]).await;
        person.act(task, action, body).await.ok();
    }

    async fn approve(&self, name: &str, task: &Value) {
        let intent = json!({"intent": task["intent"]});
        self.act_as(name, task, "approve", intent).await;
    }

    /// Moves the clock from one due time to the next, and returns once nothing more is due.
    pub async fn pass(&self, time: &str) {
        let step = json!({"advance": time, "step": true, "wait": "50s"});
        let moved = self.host.post("/v1/clock", step).await.ok();
        assert_has(&moved["stepped"], json!({"finished": true}));
    }

    pub async fn settle(&self) {
        self.pass("0s").await;
    }

    /// Once nothing more is due, each mail as `NAME: SUBJECT`, sorted.
    async fn sent(&self) -> Vec<String> {
        self.settle().await;
        let describe = |mail: Mail| format!("{}: {}", recipient(&mail), subject(&mail));
        let mut sent = Vec::from_iter(self.mailbox.mails().into_iter().map(describe));
        sent.sort();
        sent
    }

    fn mails_to(&self, name: &str) -> Vec<Mail> {
        let mails = self.mailbox.mails().into_iter();
        mails.filter(|mail| recipient(mail) == name).collect()
    }

    async fn messages(&self) -> Value {
        self.acme.items("notifications/tell/messages").await
    }

    async fn pause_mail(&self) {
        self.acme
            .post("connectors/mail/pause", json!({}))
            .await
            .ok();
    }

    async fn resume_mail(&self) {
        let resumed = self.acme.post("connectors/mail/resume", json!({})).await;
        assert!(resumed.status < 300, "{resumed:?}");
    }
}

const REFUND: &str = "Refund €129.00 for order";

fn puppet() -> Vec<u8> {
    let effects = json!({
        "refund": {
            "connector": "pay",
            "valid_in": ["a"],
            "summary": "Refund {payload:/cents|money:EUR} for order {key}",
            "approval": {"needs": 2, "approvers": ["group:finance"], "valid_for": "30d"},
        },
        "pay": {"connector": "pay", "valid_in": ["a"], "approval": {"valid_for": "1h"}},
        "ask": {"connector": "host:human", "valid_in": ["a"]},
        "message": {"connector": "host:events", "valid_in": "*"},
    });
    let kinds = ["send", "refund", "pay", "ask", "message"];
    let go = json!({"from": "*", "on": "go", "to": ["a", "b", "c", "done"], "effects": kinds});
    let puppet = Puppet::standard().with(json!({"effects": effects}));
    let denied = json!({"from": "*", "on": "effect:refund:failed"});
    puppet.edge(go).edge(denied).wasm()
}

/// The ids of the tasks that an endpoint was told of, sorted.
fn told_to(endpoint: &Endpoint) -> Vec<String> {
    let ids = |body: Value| match body["ids"].is_array() {
        true => column(&body["ids"], ""),
        false => vec![text(&body["task"]["id"]).to_owned()],
    };
    let mut told = Vec::from_iter(endpoint.applied().iter().map(Request::json).flat_map(ids));
    told.sort();
    told
}

/// The one recipient, without the usual domain.
fn recipient(mail: &Mail) -> String {
    let [only] = mail.to.as_slice() else {
        panic!("it has several recipients: {mail:?}");
    };
    only.trim_end_matches("@shop.example").to_owned()
}

fn subject(mail: &Mail) -> String {
    let parsed = mail_parser::MessageParser::new().parse(&mail.raw).unwrap();
    parsed.subject().unwrap().to_owned()
}

fn urls(mail: &Mail) -> Vec<String> {
    let text = mail.text();
    let urls = text
        .split_whitespace()
        .filter(|word| word.contains("http://"));
    urls.map(str::to_owned).collect()
}

/// The signed links among them.
fn links(mail: &Mail) -> Vec<String> {
    let urls = urls(mail).into_iter();
    urls.filter(|url| url.contains("/link/")).collect()
}
