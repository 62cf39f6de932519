//! The code flow, and what it refuses.

use std::collections::BTreeMap;

use url::Url;

use super::*;

fn parameters(url: &str) -> BTreeMap<String, String> {
    let url = Url::parse("http://host.example")
        .unwrap()
        .join(url)
        .unwrap();
    url.query_pairs().into_owned().collect()
}

#[tokio::test]
async fn a_sign_in_returns_to_its_page_with_the_roles_of_the_groups() {
    let Some((company, host, acme)) = start().await else {
        return;
    };
    company.employ(DANA, &["finance", "staff"]).await;
    let mut dana = Visitor::default();
    let page = "console#/acme/tasks/only-for-dana";
    let path = format!("sso/sign-in?return_to={}", encode(page));
    let begun = dana.open(&acme, &path).await;
    let location = begun.header("location").unwrap();
    assert_has(
        &json!(parameters(location)),
        json!({"response_type": "code", "code_challenge_method": "S256", "scope": "openid email profile"}),
    );
    assert!(!format!("{location} {}", dana.cookie()).contains("only-for-dana"));

    let back = company.authorize(&begun, DANA).await;
    let finished = dana.open(&acme, &back).await;
    let expected = format!("http://{}/{page}", host.address());
    assert_eq!(finished.header("location"), Some(&*expected));
    assert_eq!(Vec::from_iter(dana.cookies.keys()), ["stateward-session"]);
    assert_eq!(
        dana.whoami(&host).await.ok(),
        json!({
            "subject": DANA, "tenant": "acme", "roles": ["operate", "read"],
            "session_expires_at": host.now().await + span("8h"),
        })
    );
    dana.get(&acme, "tasks").await.ok();
    dana.get(&acme, "tokens").await.problem(403, "forbidden");
    let other = host.tenant("other").await;
    dana.get(&other, "tasks").await.problem(404, "not_found");

    let entry = json!([{"actor": DANA, "resource": format!("people/{DANA}")}]);
    assert_has(&acme.items("audit?action=sign_in").await, entry);
    let session = &dana.cookies["stateward-session"];
    assert!(!host.database().holds(session).await && !host.log().contains(session));
}

#[tokio::test]
async fn an_answer_counts_once_and_only_in_the_browser_that_asked() {
    let Some((company, host, acme)) = start().await else {
        return;
    };
    company.employ(DANA, &["finance"]).await;
    let (mut dana, mut other) = (Visitor::default(), Visitor::default());
    let begun = dana.open(&acme, "sso/sign-in").await;
    let back = company.authorize(&begun, DANA).await;
    let not_begun = "not begun in this browser";
    assert_refused(&other.open(&acme, &back).await, 403, not_begun);
    let others = other.open(&acme, "sso/sign-in").await;
    assert_refused(&other.open(&acme, &back).await, 403, not_begun);

    // Under its own state, the code fails on PKCE.
    let state = &parameters(others.header("location").unwrap())["state"];
    let stolen = back.replace(&parameters(&back)["state"], state);
    assert_refused(&other.open(&acme, &stolen).await, 403, "`invalid_grant`");

    let globex = host.tenant("globex").await;
    company.connect(&globex, json!({})).await;
    let elsewhere = back.replace("/acme/", "/globex/");
    assert_refused(&dana.open(&acme, &elsewhere).await, 403, not_begun);
    let mixed_up = format!("{back}&iss=https://other.example");
    let answer = dana.clone().open(&acme, &mixed_up).await;
    assert_refused(&answer, 403, "another provider");

    let mut replaying = dana.clone();
    dana.open(&acme, &back).await.expect(303);
    assert_refused(&dana.open(&acme, &back).await, 403, not_begun);
    assert_refused(&replaying.open(&acme, &back).await, 403, "`invalid_grant`");
}

#[tokio::test]
async fn several_tabs_sign_in_at_once_and_leave_few_cookies() {
    let Some((company, host, acme)) = start().await else {
        return;
    };
    company.employ(DANA, &["finance"]).await;
    let mut dana = Visitor::default();
    let first = dana.open(&acme, "sso/sign-in").await;
    let second = dana.open(&acme, "sso/sign-in").await;
    let back = company.authorize(&first, DANA).await;
    dana.open(&acme, &back).await.expect(303);
    let earlier = dana.clone();
    let back = company.authorize(&second, DANA).await;
    dana.open(&acme, &back).await.expect(303);
    dana.whoami(&host).await.ok();
    earlier.assert_signed_out(&host).await;

    for _ in 0..7 {
        dana.open(&acme, "sso/sign-in").await.expect(303);
    }
    assert_eq!(dana.cookies.len(), 1 + 4);
}

#[tokio::test]
async fn an_id_token_that_is_not_right_in_every_way_is_refused() {
    let Some((company, _host, acme)) = start().await else {
        return;
    };
    company.employ(DANA, &["finance"]).await;
    let client = acme.get("sso").await.ok()["client_id"].take();
    let any_algorithm =
        json!({"id_token_signing_alg_values_supported": ["RS256", "HS256", "none"]});
    for (faults, reason) in [
        (
            json!({"claims": {"iss": "https://other.example"}}),
            "issuer",
        ),
        (json!({"claims": {"aud": "other"}}), "audiences"),
        (
            json!({"claims": {"aud": [client, "other"]}}),
            "another client",
        ),
        (json!({"claims": {"azp": "other"}}), "another client"),
        (json!({"claims": {"exp": 1_000_000_000}}), "expired"),
        (json!({"claims": {"nonce": "other"}}), "nonce"),
        (json!({"claims": {"nonce": null}}), "nonce"),
        (json!({"signing": "stranger"}), "Signature"),
        (
            json!({"signing": "none", "metadata": any_algorithm}),
            "Signature",
        ),
        (
            json!({"signing": "secret", "metadata": any_algorithm}),
            "Signature",
        ),
    ] {
        company.misbehave(faults).await;
        assert_refused(&company.visit(&acme, DANA).await.1, 403, reason);
    }
    assert_eq!(acme.items("people").await, json!([]));

    let shared = json!({"claims": {"aud": [client, "other"], "azp": client}});
    company.misbehave(shared).await;
    company.visit(&acme, DANA).await.1.expect(303);
}

#[tokio::test]
async fn a_new_key_works_at_once_and_sessions_outlast_the_old_one() {
    let Some((company, host, acme)) = start().await else {
        return;
    };
    let before = company.signed_in(&acme, DANA, &["finance"]).await;
    let mut dana = Visitor::default();
    let begun = dana.open(&acme, "sso/sign-in").await;
    company.misbehave(json!({"rotate": true})).await;
    let back = company.authorize(&begun, DANA).await;
    dana.open(&acme, &back).await.expect(303);
    before.whoami(&host).await.ok();
}

#[tokio::test]
async fn claims_that_the_id_token_lacks_come_from_userinfo_of_the_same_account() {
    let Some((company, host, acme)) = start().await else {
        return;
    };
    let thin = json!({"claims": {"email": null, "email_verified": null, "groups": null}});
    company.misbehave(thin.clone()).await;
    let dana = company.signed_in(&acme, DANA, &["finance"]).await;
    let caller = json!({"subject": DANA, "roles": ["operate", "read"]});
    assert_has(&dana.whoami(&host).await.ok(), caller);

    let mut mixed = thin;
    mixed["userinfo"] = json!({"sub": "somebody-else"});
    company.misbehave(mixed).await;
    assert_refused(&company.visit(&acme, DANA).await.1, 503, "UserInfo");
    let too_many = json!({"groups": null, "_claim_names": {"groups": "elsewhere"}});
    let faults = json!({"claims": too_many, "userinfo": {"groups": null}});
    company.misbehave(faults).await;
    assert_refused(
        &company.visit(&acme, DANA).await.1,
        403,
        "left out your groups",
    );
    dana.whoami(&host).await.ok();
}

#[tokio::test]
async fn a_client_authenticates_as_its_provider_asks() {
    let Some((company, host, acme)) = start().await else {
        return;
    };
    company.employ(DANA, &["finance"]).await;
    let wrong = json!({"value": "not-the-client-secret"});
    acme.put("secrets/oidc", wrong).await.ok();
    assert_refused(&company.visit(&acme, DANA).await.1, 403, "`invalid_client`");

    for method in ["client_secret_post", "none"] {
        let metadata = json!({"token_endpoint_auth_methods_supported": [method]});
        company.misbehave(json!({"metadata": metadata})).await;
        let tenant = host.tenant(method).await;
        company.connect_by(&tenant, method, json!({})).await;
        company.visit(&tenant, DANA).await.1.expect(303);
    }
}

#[tokio::test]
async fn the_return_address_cannot_leave_the_host() {
    let setup = Setup::fresh().await;
    let setup = setup.flag("--public-url", "https://flows.example/under");
    let Some((_company, _host, acme)) = start_on(setup).await else {
        return;
    };
    let begin = async |address: &str| {
        let path = format!("sso/sign-in?return_to={}", encode(address));
        Visitor::default().open(&acme, &path).await
    };
    for address in [
        "https://other.example/under/",
        "//other.example/under/",
        "/\\other.example/under/",
        "\t//other.example",
        "https://flows.example.other.example/under/",
        "https://flows.example@other.example/under/",
        "https://flows.example:8443/under/",
        "http://flows.example/under/",
        "javascript:alert(1)",
        "../beside",
        "%2e%2e/beside",
        "/underneath",
        "v1/tenants/other/sso/sign-in",
        &"x".repeat(2001),
    ] {
        assert_refused(&begin(address).await, 400, "`return_to`");
    }
    begin("https://flows.example/under/console")
        .await
        .expect(303);
    let longest = begin(&"x".repeat(1960)).await;
    assert!(longest.header("set-cookie").unwrap().len() < 4096);
}

#[tokio::test]
async fn a_browser_is_told_on_a_page_what_the_provider_said() {
    let Some((company, _host, acme)) = start().await else {
        return;
    };
    let mut dana = Visitor::default();
    let begun = dana.open(&acme, "sso/sign-in").await;
    let state = &parameters(begun.header("location").unwrap())["state"];
    let denied = company.submit(&begun, "action=deny").await;
    let path = format!("{denied}&state={state}&error_description=%3Cb%3Eno");
    let request = dana.request(&acme, Method::GET, &path);
    let page = Answer::to(request.header("accept", "text/html")).await;
    page.expect(403);
    let parts = ["<code>access_denied</code>", "&lt;b&gt;no", "Try again"];
    assert_mentions(&page.text, &parts);
}

#[tokio::test]
async fn the_provider_is_reached_only_under_the_egress_rules() {
    let setup = Setup::fresh().await.without("--allow-egress");
    let setup = setup.flag("--allow-egress", "127.0.0.1/32");
    let Some((company, mut host, acme)) = start_on(setup).await else {
        return;
    };
    company.employ(DANA, &["finance"]).await;
    let listener = std::net::TcpListener::bind("127.0.0.2:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let barred = format!("http://{}", listener.local_addr().unwrap());
    let settings = json!({"issuer": barred, "client_id": "stateward"});
    let refusal = acme.put("sso", settings).await.problem(422, "invalid");
    assert_mentions(&refusal["detail"], &["127.0.0.2"]);

    let faults = json!({"metadata": {"token_endpoint": barred}});
    company.misbehave(faults).await;
    assert_refused(&company.visit(&acme, DANA).await.1, 503, "127.0.0.2");
    for (metadata, reason) in [
        (json!({"jwks_uri": barred}), "127.0.0.2"),
        (
            json!({"authorization_endpoint": "javascript:alert(1)"}),
            "https://",
        ),
        (
            json!({"issuer": format!("{}/", company.origin)}),
            "unexpected issuer",
        ),
    ] {
        company.misbehave(json!({"metadata": metadata})).await;
        assert_refused(&acme.post("sso/test", json!({})).await, 503, reason);
    }
    assert!(listener.accept().is_err());

    company.misbehave(json!({})).await;
    host.setup = host.setup.clone().without("--allow-egress");
    host.restart().await;
    let begun = Visitor::default().open(&acme, "sso/sign-in").await;
    assert_refused(&begun, 503, "127.0.0.1");
}
