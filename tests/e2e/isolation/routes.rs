//! Who may use each route. The list below is compared with the router's own, so none can be left
//! out.

use std::collections::BTreeSet;

use hmac::{Hmac, KeyInit, Mac};

use super::*;

const ROLES: [&str; 5] = ["admin", "deploy", "send", "operate", "read"];

/// Method, path, and who is let in besides root: roles, `any` token, or the `public`.
const ROUTES: &str = "
    GET    /healthz                  public
    GET    /readyz                   public
    GET    /metrics                  public
    GET    /openapi.json             public
    GET    /console                  public
    GET    /console/                 public
    GET    /console/{*file}          public
    GET    /link/                    public
    GET    /link/{*token}            public
    POST   /link/{*token}            public
    DELETE /v1/session               public
    POST   /v1/hooks/{tenant}/{name} public
    GET    /v1/whoami                any
    GET    /v1/clock                 any
    POST   /v1/clock
    GET    /v1/sending               any
    POST   /v1/sending/release
    GET    /v1/feed
    GET    /v1/audit
    GET    /v1/limits
    GET    /v1/dependencies
    GET    /v1/sources
    GET    /v1/sources/{name}
    PUT    /v1/sources/{name}
    DELETE /v1/sources/{name}
    GET    /v1/connectors
    GET    /v1/connectors/{name}
    PUT    /v1/connectors/{name}
    DELETE /v1/connectors/{name}
    GET    /v1/secrets
    GET    /v1/secrets/{name}
    PUT    /v1/secrets/{name}
    DELETE /v1/secrets/{name}
    GET    /v1/tenants
    PUT    T
    DELETE T
    GET    T                         admin operate read
    GET    T/usage                   admin operate read
    GET    T/audit                   admin
    GET    T/limits                  admin
    GET    T/dependencies            admin
    POST   T/pseudonyms              admin
    GET    T/health                  admin operate read
    GET    T/health/history          admin operate read
    GET    T/health/metrics          admin operate read
    POST   T/health/{kind}/{name}/try admin operate
    GET    T/search                  admin operate read
    GET    T/effects                 admin operate read
    GET    T/jobs                    admin operate read
    POST   T/jobs                    admin operate send
    GET    T/jobs/{id}               admin operate read
    POST   T/jobs/{id}/stop          admin operate send
    GET    T/pauses                  admin operate read
    POST   T/connectors/{name}/pause  admin operate
    POST   T/connectors/{name}/resume admin operate
    GET    T/sources                 admin
    GET    T/sources/{name}          admin
    PUT    T/sources/{name}          admin
    DELETE T/sources/{name}          admin
    POST   T/sources/{name}/test     admin
    POST   T/connectors/{name}/test  admin
    GET    T/connectors              admin
    GET    T/connectors/{name}       admin
    PUT    T/connectors/{name}       admin
    DELETE T/connectors/{name}       admin
    GET    T/hooks                   admin
    GET    T/hooks/{name}            admin
    PUT    T/hooks/{name}            admin
    DELETE T/hooks/{name}            admin
    GET    T/hooks/{name}/deliveries              admin operate read
    GET    T/hooks/{name}/deliveries/{id}         admin operate read
    POST   T/hooks/{name}/deliveries/{id}/replay  admin operate
    POST   T/hooks/{name}/deliveries/{id}/discard admin operate
    POST   T/hooks/{name}/deliveries/replay       admin operate
    GET    T/schedules               admin operate read
    GET    T/schedules/{name}        admin operate read
    PUT    T/schedules/{name}        admin
    DELETE T/schedules/{name}        admin
    POST   T/schedules/{name}/pause  admin operate
    POST   T/schedules/{name}/resume admin operate
    POST   T/schedules/{name}/run    admin operate
    GET    T/schedules/{name}/runs   admin operate read
    GET    T/secrets                 admin
    GET    T/secrets/{name}          admin
    PUT    T/secrets/{name}          admin
    DELETE T/secrets/{name}          admin
    GET    T/notes                   admin operate read
    GET    T/notes/{name}            admin operate read
    PUT    T/notes/{name}            admin
    DELETE T/notes/{name}            admin
    GET    T/notes/{name}/versions   admin operate read
    GET    T/contacts                admin operate read
    GET    T/contacts/{key}          admin operate read
    PUT    T/contacts/{key}          admin operate
    DELETE T/contacts/{key}          admin operate
    GET    T/tokens                  admin
    POST   T/tokens                  admin
    GET    T/tokens/{id}             admin
    DELETE T/tokens/{id}             admin
    GET    T/people                  admin operate
    GET    T/people/{subject}        admin operate
    PUT    T/people/{subject}        admin
    DELETE T/people/{subject}        admin
    GET    T/notifications           admin operate read
    GET    T/notifications/{name}    admin operate read
    PUT    T/notifications/{name}    admin
    DELETE T/notifications/{name}    admin
    GET    T/notifications/{name}/messages admin operate read
    GET    T/links                   admin
    PUT    T/links                   admin
    DELETE T/links                   admin
    GET    T/sso                     admin
    PUT    T/sso                     admin
    DELETE T/sso                     admin
    POST   T/sso/test                admin
    GET    T/sso/status              public
    GET    T/sso/sign-in             public
    GET    T/sso/callback            public
    GET    T/tasks                   admin operate read
    POST   T/tasks/retry             admin operate
    GET    T/tasks/{id}              admin operate read
    POST   T/tasks/{id}/{action}     admin operate
    GET    T/workflows               admin operate read deploy
    GET    W                         admin operate read deploy
    PUT    W                         admin deploy
    DELETE W                         admin
    GET    W/versions                admin operate read deploy
    POST   W/pause                   admin operate
    POST   W/resume                  admin operate
    GET    W/shadow                  admin operate read deploy
    DELETE W/shadow                  admin deploy
    POST   W/shadow/promote          admin deploy
    GET    W/counts                  admin operate read
    GET    W/instances               admin operate read
    GET    I                         admin operate read
    DELETE I                         admin
    POST   I/events                  admin send
    GET    I/events/{id}             admin operate read send
    GET    I/stream                  admin operate read
    GET    I/inbox                   admin operate read
    GET    I/history                 admin operate read
    GET    I/effects                 admin operate read
    GET    I/effects/{id}            admin operate read
    POST   I/effects/{id}/resend     admin
    GET    I/export                  admin
    POST   I/repair                  admin
    POST   I/terminate               admin
    POST   I/timers/{name}/fire      admin
    GET    I/groups/{name}/members   admin operate read
";

#[derive(Debug)]
struct Entry {
    method: Method,
    path: String,
    admits: Vec<&'static str>,
}

fn listed() -> impl Iterator<Item = Entry> {
    ROUTES.trim().lines().map(|line| {
        let words = Vec::from_iter(line.split_whitespace());
        let path = words[1]
            .replace('I', "W/instances/{key}")
            .replace('W', "T/workflows/{workflow}");
        let path = path.replace('T', "/v1/tenants/{tenant}");
        Entry {
            method: words[0].parse().unwrap(),
            path,
            admits: words[2..].to_vec(),
        }
    })
}

impl Entry {
    fn admits(&self, role: &str) -> bool {
        self.admits
            .iter()
            .any(|admitted| [role, "any", "public"].contains(admitted))
    }

    async fn call(&self, client: &Client, path: &str) -> Answer {
        Answer::to(client.request(self.method.clone(), path).json(&json!({}))).await
    }

    /// Its path within `tenant`, naming nothing that exists.
    fn vacant(&self, tenant: &str) -> String {
        self.path
            .replace("{tenant}", tenant)
            .replace("{action}", "skip")
            .replace("{kind}", "connectors")
            .replace(['{', '}'], "")
    }
}

/// The tenant `acme`, with one of everything.
struct Estate {
    acme: Tenant,
    names: Vec<(&'static str, String)>,
}

impl Estate {
    async fn build(host: &Host) -> Self {
        let acme = host.tenant("acme").await;
        let source = acme.source("pay", json!({})).await;
        let connector = acme.connector("pay", json!({})).await;
        host.put("/v1/sources/pay", source.config()).await.ok();
        host.put("/v1/connectors/pay", connector.config(json!({})))
            .await
            .ok();
        host.put("/v1/secrets/pay", json!({"value": SECRET}))
            .await
            .ok();
        acme.put("hooks/pay", hook()).await.ok();
        acme.put("notes/pay", json!({"limit": 100})).await.ok();
        acme.put(
            "contacts/1",
            json!({"facts": {"language": {"kind": "preference", "value": "de"}}}),
        )
        .await
        .ok();
        set_secret(&acme, SECRET).await;
        acme.put("people/lee", json!({})).await.ok();
        let notification = json!({"on": ["overdue"], "connector": "pay"});
        acme.put("notifications/pay", notification).await.ok();
        let sso = json!({"issuer": connector.config(json!({}))["url"], "client_id": "stateward"});
        acme.put("sso", sso).await.ok();
        let order = orders(&acme).await.instance("1");
        let schedule = crate::schedules::hourly(json!({"workflow": "orders"}));
        acme.put("schedules/pay", schedule).await.ok();
        let grouping = merged(sending(), json!({"options": {"groups": ["pay"]}}));
        order.send_as("first", "go", grouping).await.ok();
        order
            .send("go", json!({"fault": "stuck"}))
            .await
            .queued("blocked");
        let mac = Hmac::<sha2::Sha256>::new_from_slice(SECRET.as_bytes()).unwrap();
        let body = r#"{"id": "paid"}"#;
        let signature = hex::encode(mac.chain_update(body).finalize().into_bytes());
        let delivery = host.request(Method::POST, "/v1/hooks/acme/pay").body(body);
        Answer::to(delivery.header("x-signature", signature))
            .await
            .expect(202);
        let deliveries = acme.items("hooks/pay/deliveries").await;
        let token = acme
            .post("tokens", json!({"subject": "dana", "roles": ["read"]}))
            .await
            .ok();
        let shadow = json!({"digest": acme.workflow("orders").view().await["digest"]});
        acme.put("workflows/orders?shadow=true", shadow).await.ok();
        let job = json!({"id": "pay", "select": {"reason": "loop"}, "retry": true});
        acme.post("jobs", job).await.ok();
        acme.until("jobs/pay", json!({"status": "done"})).await;
        let names = vec![
            ("jobs/{id}", "jobs/pay".into()),
            ("/search", "/search?q=1".into()),
            ("{kind}", "connectors".into()),
            (
                "deliveries/{id}",
                format!("deliveries/{}", text(&deliveries[0]["id"])),
            ),
            ("tokens/{id}", format!("tokens/{}", text(&token["id"]))),
            (
                "tasks/{id}",
                format!("tasks/{}", text(&acme.only_task(json!({})).await["id"])),
            ),
            (
                "effects/{id}",
                format!("effects/{}", text(&order.effects().await[0]["id"])),
            ),
            ("{id}", "first".into()),
            ("{name}", "pay".into()),
            ("{subject}", "lee".into()),
            ("{workflow}", "orders".into()),
            ("{key}", "1".into()),
            ("{action}", "skip".into()),
            ("{*file}", "main.js".into()),
        ];
        Self { acme, names }
    }

    /// The route's path within `tenant`, with the names and ids of what `acme` has.
    fn path(&self, route: &Entry, tenant: &str) -> String {
        self.names.iter().fold(
            route.path.replace("{tenant}", tenant),
            |path, (hole, name)| path.replace(hole, name),
        )
    }

    async fn traces(&self) -> [Value; 2] {
        [
            self.acme.items("audit").await,
            self.acme.items("tasks").await,
        ]
    }
}

#[tokio::test]
async fn every_route_is_listed() {
    let folder = tempfile::tempdir().unwrap();
    let embedded = stateward::Host::builder(folder.path())
        .start()
        .await
        .unwrap();
    // A router tells its paths only to `Debug`, and a path's methods only in `Allow`.
    let described = format!("{:?}", embedded.http().router());
    embedded.shutdown().await;
    let paths = described
        .split('"')
        .filter(|text| text.starts_with('/') && *text != "/" && !text.contains("fallback"));
    let host = Host::start().await;
    let mut served = BTreeSet::new();
    for path in paths {
        let answer = Answer::to(host.request(Method::TRACE, &path.replace(['{', '}'], ""))).await;
        let methods = answer
            .header("allow")
            .unwrap_or("ANY")
            .split(',')
            .filter(|method| *method != "HEAD");
        served.extend(methods.map(|method| format!("{method} {path}")));
    }
    let listed =
        BTreeSet::from_iter(listed().map(|route| format!("{} {}", route.method, route.path)));
    let different = Vec::from_iter(served.symmetric_difference(&listed));
    assert!(
        different.is_empty(),
        "say in ROUTES who may use each route that is served, and no other: {different:#?}"
    );
}

#[tokio::test]
async fn every_route_refuses_a_missing_token_and_each_role_that_is_not_enough() {
    let host = Host::start().await;
    let estate = Estate::build(&host).await;
    let members =
        join_all(ROLES.map(async |role| (role, estate.acme.member("dana", &[role]).await))).await;
    let before = estate.traces().await;
    let forged = format!("{}x", members[0].1.token());
    for route in listed().filter(|route| route.admits != ["public"]) {
        let path = estate.path(&route, "acme");
        for stranger in [
            host.without_token(),
            host.with_token("guess"),
            host.with_token(&forged),
        ] {
            let answer = route.call(&stranger, &path).await;
            answer.problem(401, "unauthenticated");
            assert_eq!(answer.header("www-authenticate"), Some("Bearer"));
        }
        for (_, member) in members.iter().filter(|(role, _)| !route.admits(role)) {
            route.call(member, &path).await.problem(403, "forbidden");
        }
    }
    assert_eq!(estate.traces().await, before);
}

#[tokio::test]
async fn every_route_lets_in_each_role_that_is_enough() {
    let host = Host::start().await;
    let estate = Estate::build(&host).await;
    for role in ROLES {
        let member = estate.acme.member("dana", &[role]).await;
        // A sign-in is for a browser, and has tests of its own.
        let is_for_tokens = |route: &Entry| {
            !["/link/", "/sso/", "/session"]
                .iter()
                .any(|it| route.path.contains(it))
        };
        for route in listed().filter(|route| route.admits(role) && is_for_tokens(route)) {
            if route.path.ends_with("/stream") {
                let order = member.workflow("orders").instance("1");
                EventSource::open(&order, None)
                    .await
                    .expect("instance")
                    .await;
            } else if route.method == Method::GET
                || route.path.ends_with("/retry")
                || route.path.ends_with("deliveries/replay")
            {
                route.call(&member, &estate.path(&route, "acme")).await.ok();
            } else if ["/notes/", "/people/", "/links"]
                .iter()
                .any(|it| route.path.contains(it))
            {
                // These can be empty, so the one that is put is there to delete.
                assert!(route.call(&member, &route.vacant("acme")).await.status < 300);
            } else if route.method == Method::DELETE && route.path.ends_with("/sso") {
                route.call(&member, &route.vacant("acme")).await.expect(204);
            } else {
                let answer = route.call(&member, &route.vacant("acme")).await;
                assert!([404, 422].contains(&answer.status), "{role}: {answer:?}");
            }
        }
    }
}

#[tokio::test]
async fn another_tenants_resources_look_like_ones_that_do_not_exist() {
    let host = Host::start().await;
    let estate = Estate::build(&host).await;
    let before = estate.traces().await;
    let other = host.tenant("other").await;
    let rival = other.member("eve", &ROLES).await;
    let is_private =
        |route: &Entry| route.path.starts_with("/v1/tenants/") && !route.admits("nobody");
    for route in listed().filter(is_private) {
        let real = route.call(&rival, &estate.path(&route, "acme")).await;
        real.problem(404, "not_found");
        assert_eq!(
            real.text.replace("acme", "nobody"),
            route.call(&rival, &route.vacant("nobody")).await.text
        );
    }

    // Nor do its ids and digests work from within a tenant that has the same names.
    let digest = estate.acme.workflow("orders").view().await["digest"].take();
    rival
        .put("workflows/orders", json!({"digest": digest}))
        .await
        .problem(404, "not_found");
    orders(&other)
        .await
        .instance("1")
        .apply("go", json!({}))
        .await;
    for route in listed().filter(|route| route.path.contains("{id}")) {
        route
            .call(&rival, &estate.path(&route, "other"))
            .await
            .problem(404, "not_found");
    }
    assert_eq!(estate.traces().await, before);
}

#[tokio::test]
async fn whatever_can_be_put_can_be_got_listed_and_deleted() {
    let host = Host::start().await;
    let estate = Estate::build(&host).await;
    let all = Vec::from_iter(listed());
    let serves = |method: &Method, path: &str| {
        all.iter()
            .any(|route| route.method == *method && route.path == path)
    };
    for route in all.iter().filter(|route| route.method == Method::PUT) {
        assert!(serves(&Method::DELETE, &route.path), "{route:?}");
    }
    // Backwards, so that what holds something goes after it.
    for route in all
        .iter()
        .rev()
        .filter(|route| route.method == Method::DELETE)
        // A tenant has one of each, and a browser one session, so there is no list.
        .filter(|route| {
            !["/links", "/sso", "/session"]
                .iter()
                .any(|it| route.path.ends_with(it))
        })
    {
        let path = estate.path(route, "acme");
        let (list, name) = path.rsplit_once('/').unwrap();
        let is_listed = async || {
            // A workflow has one, and shows it.
            if name == "shadow" {
                return !host.get(list).await.ok()["shadow"].is_null();
            }
            let items = host.items(list).await;
            items.as_array().unwrap().iter().any(|item| {
                ["name", "id", "key", "subject"]
                    .iter()
                    .any(|member| item[member] == name)
            })
        };
        host.get(&path).await.ok();
        assert!(is_listed().await, "{path}");
        host.delete(&path).await.expect(204);
        host.get(&path).await.problem(404, "not_found");
        host.delete(&path).await.problem(404, "not_found");
        assert!(!is_listed().await, "{path}");
    }
}
