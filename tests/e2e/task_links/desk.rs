//! A tenant whose people get their tasks by mail, and the pages that their links open.

use regex::Regex;
use reqwest::{RequestBuilder, Url};

use crate::harness::*;

pub struct Desk {
    pub acme: Tenant,
    pub orders: Source,
    pub bank: Endpoint,
    pub mailbox: Mailbox,
    pub order: Instance,
}

/// Two of the group `finance` must approve `pay`. `ask` is a handoff whose answer has a schema.
fn puppet() -> Vec<u8> {
    let answer = json!({
        "type": "object",
        "required": ["has_parking", "spaces"],
        "properties": {
            "has_parking": {"type": "boolean"},
            "note": {"type": "string"},
            "spaces": {"type": "integer", "minimum": 0},
        },
    });
    let effects = json!({
        "pay": {
            "connector": "bank",
            "valid_in": "*",
            "approval": {"needs": 2, "approvers": ["group:finance"]},
            "summary": "Pay {payload:/cents|money:EUR} to {payload:/to}",
        },
        "wire": {"connector": "bank", "valid_in": "*"},
        "ask": {"connector": "host:human", "valid_in": "*", "output": answer},
    });
    let go = json!({"from": "*", "on": "go", "to": ["a"], "effects": ["pay", "wire", "ask"]});
    let puppet = Puppet::standard().with(json!({"effects": effects}));
    puppet.edge(go).wasm()
}

/// Makes Dana and Lee people of the group `finance`, who get a mail for each task of theirs.
pub async fn hire(acme: &Tenant) -> Mailbox {
    let mailbox = acme.mailbox("office").await;
    for name in ["dana", "lee"] {
        let person = json!({"email": format!("{name}@acme.example"), "groups": ["finance"]});
        acme.put(&format!("people/{name}"), person).await.ok();
    }
    let all = json!({"on": ["approval", "handoff", "exception"], "connector": "office"});
    acme.put("notifications/all", all).await.ok();
    mailbox
}

/// The path of the link in the `number`th mail to `name`, counted from 1.
pub async fn link_in(mailbox: &Mailbox, name: &str, number: usize) -> String {
    let theirs = || {
        let mut mails = mailbox.mails().into_iter();
        (mails.by_ref().filter(|mail| mail.to[0].starts_with(name))).nth(number - 1)
    };
    eventually("the mail arrives", async || theirs().is_some()).await;
    let text = theirs().unwrap().text();
    let link = text.split_whitespace().find(|word| word.contains("/link/"));
    let link = link.unwrap_or_else(|| panic!("there is no link in {text}"));
    Url::parse(link).unwrap().path().to_owned()
}

impl Desk {
    /// At 09:00 UTC on 1 March 2040.
    pub async fn start() -> (Host, Self) {
        Self::on(Host::start().await).await
    }

    pub async fn on(host: Host) -> (Host, Self) {
        host.set_clock("2040-03-01T09:00:00Z").await;
        let desk = Self::at(host.tenant("acme").await).await;
        (host, desk)
    }

    pub async fn at(acme: Tenant) -> Self {
        let orders = acme.source("orders", json!({})).await;
        orders.set("4821", json!({"status": "delivered"}));
        Self {
            bank: acme.connector("bank", json!({})).await,
            mailbox: hire(&acme).await,
            order: acme.deploy("orders", &puppet()).await.instance("4821"),
            orders,
            acme,
        }
    }

    /// Reads the order, declares an effect, and returns the task that follows.
    pub async fn declare(&self, kind: &str, payload: Value) -> Value {
        let effect = json!({"kind": kind, "payload": payload});
        let script = json!({"reads": [{"source": "orders"}], "effects": [effect]});
        self.order.apply("go", script).await;
        self.acme.only_task(json!({})).await
    }

    /// Asks for the approval of a payment, and returns Dana's link and Lee's.
    pub async fn ask_to_pay(&self) -> [Link; 2] {
        let payload = json!({"cents": 750_000, "to": "Ada Ltd"});
        self.declare("pay", payload).await;
        [self.link("dana").await, self.link("lee").await]
    }

    /// The link in their first mail.
    pub async fn link(&self, name: &str) -> Link {
        self.link_at(&link_in(&self.mailbox, name, 1).await)
    }

    pub fn link_at(&self, path: &str) -> Link {
        Link {
            client: self.acme.without_token(),
            path: path.to_owned(),
            headers: Vec::new(),
        }
    }

    pub async fn task(&self) -> Value {
        self.acme.items("tasks?status=all").await[0].take()
    }
}

#[derive(Clone)]
pub struct Link {
    pub client: Client,
    pub path: String,
    headers: Vec<(&'static str, String)>,
}

impl Link {
    /// The same link in a browser that also sends this header.
    pub fn with(&self, name: &'static str, value: &str) -> Self {
        let mut link = self.clone();
        link.headers.push((name, value.to_owned()));
        link
    }

    pub fn token(&self) -> &str {
        self.path.rsplit('/').next().unwrap()
    }

    pub fn request(&self, method: Method) -> RequestBuilder {
        let request = self.client.request(method, &self.path);
        (self.headers.iter()).fold(request, |request, (name, value)| {
            request.header(*name, value)
        })
    }

    pub async fn open(&self) -> Page {
        Page(Answer::to(self.request(Method::GET)).await)
    }

    pub async fn post(&self, form: &str) -> Page {
        let request = self.request(Method::POST).body(form.to_owned());
        let request = request.header("content-type", "application/x-www-form-urlencoded");
        Page(Answer::to(request).await)
    }

    /// Opens the page, and submits the form of this button with what is `entered`.
    pub async fn press(&self, button: &str, entered: &[(&str, &str)]) -> Page {
        self.post(&self.open().await.form(button, entered)).await
    }
}

pub struct Page(pub Answer);

impl Page {
    /// The markup of its content.
    pub fn main(&self) -> &str {
        let parts = self.0.text.split_once("<main");
        parts.unwrap_or_else(|| panic!("no page: {:?}", self.0)).1
    }

    #[track_caller]
    pub fn shows(&self, status: u16, parts: &[&str]) -> &Self {
        let text = Regex::new("<[^>]*>").unwrap().replace_all(self.main(), "");
        assert_eq!(self.0.status, status, "{text}");
        assert_mentions(text.replace("&quot;", "\""), parts);
        self
    }

    #[track_caller]
    pub fn lacks(&self, parts: &[&str]) -> &Self {
        for part in parts {
            assert!(!self.main().contains(part), "{part} is in {}", self.main());
        }
        self
    }

    /// Asserts that it has nothing of [`Desk::ask_to_pay`]'s payload and facts, and no form.
    #[track_caller]
    pub fn tells_nothing(&self) {
        self.lacks(&["Ada", "7,500", "750000", "delivered", "fraud", "<form"]);
    }

    /// What a browser would post for this button.
    #[track_caller]
    pub fn form(&self, button: &str, entered: &[(&str, &str)]) -> String {
        let label = format!(">{button}</button>");
        let before = self.main().split_once(&label);
        let (before, _) = before.unwrap_or_else(|| panic!("no {button} in {}", self.main()));
        let (_, form) = before.rsplit_once("<form").unwrap();
        let sent = Regex::new(r#"(?:type="hidden"|<button[^>]*) name="(\w+)" value="([^"]*)""#);
        let mut body = form_urlencoded::Serializer::new(String::new());
        for field in sent.unwrap().captures_iter(form) {
            body.append_pair(&field[1], &field[2].replace("&quot;", "\""));
        }
        body.extend_pairs(entered).finish()
    }
}
