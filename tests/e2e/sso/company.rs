//! A company's identity provider, and a visitor who keeps cookies as a browser does.

use std::collections::BTreeMap;

use reqwest::{RequestBuilder, redirect::Policy};
use url::{Position, Url};

use crate::harness::*;

/// `tests/python/serve_oidc.py`.
pub struct Company {
    pub origin: String,
    _script: RunningScript,
}

/// It follows no redirect.
fn http() -> reqwest::Client {
    let builder = reqwest::Client::builder().no_proxy().tls_certs_only([]);
    let builder = builder.redirect(Policy::none()).timeout(PATIENCE);
    builder.build().unwrap()
}

impl Company {
    pub async fn start() -> Option<Self> {
        let mut script = Python::find()?.start("serve_oidc.py", &[]);
        Some(Self {
            origin: script.line().await,
            _script: script,
        })
    }

    async fn call(&self, method: Method, path: &str, body: Value) -> Answer {
        let url = format!("{}{path}", self.origin);
        Answer::to(http().request(method, url).json(&body)).await
    }

    /// A new client's `client_id` and `client_secret`.
    pub async fn register(&self, redirect_url: &str, method: &str) -> Value {
        let client = json!({"redirect_uris": [redirect_url], "token_endpoint_auth_method": method});
        let answer = self.call(Method::POST, "/oauth2/clients", client).await;
        answer.expect(201)
    }

    /// Has the tenant sign in here, with `settings` merged in. The group `finance` may operate.
    pub async fn connect(&self, tenant: &Client, settings: Value) {
        self.connect_by(tenant, "client_secret_basic", settings)
            .await;
    }

    pub async fn connect_by(&self, tenant: &Client, method: &str, settings: Value) {
        let least = json!({"issuer": self.origin, "client_id": "not-yet-known"});
        let view = tenant.put("sso", least.clone()).await.ok();
        let client = self.register(text(&view["redirect_url"]), method).await;
        let secret = json!({"value": client["client_secret"]});
        tenant.put("secrets/oidc", secret).await.ok();
        let usual = json!({
            "client_id": client["client_id"],
            "client_secret": (method != "none").then_some("oidc"),
            "roles": {"finance": ["operate"]},
        });
        let settings = merged(merged(least, usual), settings);
        tenant.put("sso", settings).await.ok();
    }

    /// Replaces an account's claims.
    pub async fn put_account(&self, account: &str, claims: Value) {
        let path = format!("/users/{}", encode(account));
        self.call(Method::PUT, &path, claims).await.expect(204);
    }

    /// An account that is named like its verified address.
    pub async fn employ(&self, email: &str, groups: &[&str]) {
        let claims = json!({"email": email, "email_verified": true, "groups": groups});
        self.put_account(email, claims).await;
    }

    pub async fn misbehave(&self, faults: Value) {
        self.call(Method::PUT, "/faults", faults).await.ok();
    }

    /// Submits the form that `begun` leads to, and returns the path and query that it leads back to.
    pub async fn submit(&self, begun: &Answer, form: &str) -> String {
        begun.expect(303);
        let request = http().post(begun.header("location").unwrap());
        let request = request.header("content-type", "application/x-www-form-urlencoded");
        let answer = Answer::to(request.body(form.to_owned())).await;
        answer.expect(302);
        let back = Url::parse(answer.header("location").unwrap()).unwrap();
        back[Position::BeforePath..].to_owned()
    }

    pub async fn authorize(&self, begun: &Answer, account: &str) -> String {
        let form = format!("sub={}", encode(account));
        self.submit(begun, &form).await
    }

    /// A new visitor's whole way as `account`, and the host's last answer.
    pub async fn visit(&self, tenant: &Client, account: &str) -> (Visitor, Answer) {
        let mut visitor = Visitor::default();
        let begun = visitor.open(tenant, "sso/sign-in").await;
        let back = self.authorize(&begun, account).await;
        let answer = visitor.open(tenant, &back).await;
        (visitor, answer)
    }

    /// Somebody who has signed in with this verified address and these groups.
    pub async fn signed_in(&self, tenant: &Client, email: &str, groups: &[&str]) -> Visitor {
        self.employ(email, groups).await;
        let (visitor, answer) = self.visit(tenant, email).await;
        answer.expect(303);
        visitor
    }

    /// The same, as the value of a `Cookie` header.
    pub async fn sign_in(&self, tenant: &Client, email: &str, groups: &[&str]) -> String {
        self.signed_in(tenant, email, groups).await.cookie()
    }
}

/// It goes to the address that a client has, whatever the host's public URL is.
#[derive(Clone, Default)]
pub struct Visitor {
    pub cookies: BTreeMap<String, String>,
}

impl Visitor {
    pub fn cookie(&self) -> String {
        let pairs = self.cookies.iter().map(|(name, it)| format!("{name}={it}"));
        Vec::from_iter(pairs).join("; ")
    }

    /// With its cookies, and nothing that says where the request is from.
    pub fn bare(&self, client: &Client, method: Method, path: &str) -> RequestBuilder {
        let url = format!("http://{}{}", client.address(), client.resolve(path));
        http().request(method, url).header("cookie", self.cookie())
    }

    /// As the console makes it.
    pub fn request(&self, client: &Client, method: Method, path: &str) -> RequestBuilder {
        let request = self.bare(client, method, path);
        request.header("sec-fetch-site", "same-origin")
    }

    pub async fn get(&self, client: &Client, path: &str) -> Answer {
        Answer::to(self.request(client, Method::GET, path)).await
    }

    /// Also keeps the cookies that the answer sets.
    pub async fn open(&mut self, client: &Client, path: &str) -> Answer {
        let answer = self.get(client, path).await;
        for line in answer.headers.get_all("set-cookie") {
            let pair = line.to_str().unwrap().split(';').next().unwrap();
            match pair.split_once('=').unwrap() {
                (name, "") => self.cookies.remove(name),
                (name, value) => self.cookies.insert(name.into(), value.into()),
            };
        }
        answer
    }

    pub async fn whoami(&self, host: &Client) -> Answer {
        self.get(host, "/v1/whoami").await
    }

    /// It keeps its cookie, as someone who had copied it would.
    pub async fn sign_out(&self, host: &Client) -> Answer {
        Answer::to(self.request(host, Method::DELETE, "/v1/session")).await
    }

    pub async fn assert_signed_out(&self, host: &Client) {
        self.whoami(host).await.problem(401, "unauthenticated");
    }
}
