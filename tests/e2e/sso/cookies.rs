//! The session's cookie, and who may use it.

use super::*;

#[tokio::test]
async fn the_cookie_is_kept_from_scripts_other_sites_and_plain_http() {
    let Some(company) = Company::start().await else {
        return;
    };
    company.employ(DANA, &["finance"]).await;
    for (public_url, name, attributes) in [
        ("http://flows.example", "stateward-session", "Path=/"),
        (
            "https://flows.example",
            "__Host-stateward-session",
            "Secure; Path=/",
        ),
    ] {
        let host = Setup::fresh().await.flag("--public-url", public_url);
        let host = host.start().await;
        let acme = host.tenant("acme").await;
        company.connect(&acme, json!({})).await;
        let (dana, answer) = company.visit(&acme, DANA).await;
        let value = &dana.cookies[name];
        let expected =
            format!("{name}={value}; HttpOnly; SameSite=Lax; {attributes}; Max-Age=28800");
        let set = answer.headers.get_all("set-cookie");
        assert_eq!(set.iter().next_back().unwrap(), &expected);
        assert_eq!(answer.header("cache-control"), Some("no-store"));

        let mut forged = dana.clone();
        let swapped = if value.starts_with('A') { "B" } else { "A" };
        forged
            .cookies
            .insert(name.into(), format!("{swapped}{}", &value[1..]));
        forged.assert_signed_out(&host).await;
        host.with_token(value).get("/v1/whoami").await.expect(401);
    }
}

#[tokio::test]
async fn a_cookie_changes_nothing_from_another_origin() {
    let Some((company, host, acme)) = start().await else {
        return;
    };
    change(&acme, json!({"roles": {"finance": ["admin"]}})).await;
    let dana = company.signed_in(&acme, DANA, &["finance"]).await;
    let own = format!("http://{}", host.address());
    let send = async |method: &Method, path: &str, headers: &[(&str, &str)]| {
        let mut request = dana.bare(&host, method.clone(), path).json(&json!({}));
        for (name, value) in headers {
            request = request.header(*name, *value);
        }
        Answer::to(request).await
    };

    let paths = host.get("/openapi.json").await.ok()["paths"].take();
    let mut changes = vec![(Method::DELETE, "/v1/session".to_owned())];
    for (path, operations) in paths.as_object().unwrap() {
        for (method, operation) in operations.as_object().unwrap() {
            if method != "get" && operation["security"] != json!([]) {
                let path = path.replace("{tenant}", "acme").replace(['{', '}'], "");
                changes.push((method.to_uppercase().parse().unwrap(), path));
            }
        }
    }
    assert!(changes.len() > 40);
    for (method, path) in &changes {
        let answer = send(method, path, &[("sec-fetch-site", "cross-site")]).await;
        assert_mentions(&answer.expect(403)["detail"], &["own pages"]);
    }

    let contact = "/v1/tenants/acme/people/omar";
    for headers in [
        &[][..],
        &[("sec-fetch-site", "same-site"), ("origin", &*own)],
        &[("sec-fetch-site", "none")],
        &[("origin", "null")],
        &[("origin", "http://127.0.0.1:1")],
    ] {
        send(&Method::PUT, contact, headers)
            .await
            .problem(403, "forbidden");
    }
    acme.get("people/omar").await.expect(404);
    send(&Method::PUT, contact, &[("origin", &own)]).await.ok();
    send(&Method::GET, contact, &[("sec-fetch-site", "cross-site")])
        .await
        .ok();
}

#[tokio::test]
async fn a_token_goes_before_the_cookie() {
    let Some((company, host, acme)) = start().await else {
        return;
    };
    let cookie = company.sign_in(&acme, DANA, &["finance"]).await;
    let whoami = async |client: &Client| {
        let request = client.request(Method::GET, "/v1/whoami");
        Answer::to(request.header("cookie", &cookie)).await
    };
    let shop = acme.member("shop", &["send"]).await;
    let caller = json!({"subject": "shop", "tenant": "acme", "roles": ["send"]});
    assert_eq!(whoami(&shop).await.ok(), caller);
    whoami(&host.with_token("wrong")).await.expect(401);
    assert_eq!(whoami(&host.without_token()).await.ok()["subject"], DANA);
}

#[tokio::test]
async fn an_embedder_gets_sign_in_under_its_prefix_unless_it_has_its_own() {
    let Some(company) = Company::start().await else {
        return;
    };
    let database = Database::fresh().await;
    let builder = database.builder().allow_egress("127.0.0.0/8");
    let host = builder.public_url("https://app.example/flows").start();
    let host = host.await.unwrap();
    let nobody = async |_| {
        Err(stateward::Error::unauthenticated(
            "sign in to the application",
        ))
    };
    let app = axum::Router::new()
        .nest("/flows", host.http().router())
        .nest("/own", host.http().authenticate_with(nobody).router());
    let server = Client::serving(app).await;
    let acme = server.tenant_at("/flows/v1/tenants/acme").await;
    company.connect(&acme, json!({})).await;
    company.employ(DANA, &["finance"]).await;

    let (dana, answer) = company.visit(&acme, DANA).await;
    let console = "https://app.example/flows/console#/acme";
    assert_eq!(answer.header("location"), Some(console));
    assert_mentions(
        answer.header("set-cookie").unwrap(),
        &["__Secure-", "Path=/flows/"],
    );
    dana.get(&server, "/flows/v1/whoami").await.ok();

    dana.get(&server, "/own/v1/whoami").await.expect(401);
    let status = dana.get(&server, "/own/v1/tenants/acme/sso/status").await;
    assert_eq!(status.ok(), json!({"sign_in_url": null}));
    let begun = dana.get(&server, "/own/v1/tenants/acme/sso/sign-in").await;
    assert_refused(&begun, 409, "signs people in itself");
    host.shutdown().await;
}
