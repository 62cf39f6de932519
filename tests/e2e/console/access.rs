//! Signing in, and what each person is offered.

use axum::Router;
use stateward::{Caller, Error, Role};

use super::*;

#[tokio::test]
async fn a_reader_is_offered_no_action_no_other_tenant_and_nothing_once_revoked() {
    let Some(mut browser) = Browser::start().await else {
        return;
    };
    let (host, acme, flow) = deployed(&puppet()).await;
    host.tenant("globex").await;
    flow.instance("1")
        .send("go", json!({"fault": "stuck"}))
        .await
        .queued("blocked");
    let task = acme.only_task(json!({})).await;
    let reader = acme
        .post("tokens", json!({"subject": "rae", "roles": ["read"]}))
        .await
        .ok();

    browser
        .open(&host, &format!("/console/#/{}", page_of(&task)))
        .await;
    browser.enter("guess").await;
    let refusal = host
        .with_token("guess")
        .get("/v1/whoami")
        .await
        .problem(401, "unauthenticated");
    browser.sees(&[text(&refusal["detail"])]).await;
    browser
        .enter(&format!(" Bearer {} ", text(&reader["token"])))
        .await;
    browser
        .sees(&["stuck", "Acting on a task takes the role operate"])
        .await;
    assert!(browser.texts("main button").await.is_empty());
    let sections = browser.texts("[data-section]").await;
    assert_eq!(
        sections,
        [
            "Overview",
            "Tasks1",
            "Instances",
            "Effects",
            "Workflows",
            "Schedules",
            "Jobs",
            "Notes",
            "Contacts",
            "Notifications",
            "Usage"
        ]
    );

    browser.open(&host, "/console#/acme/secrets").await;
    browser.sees(&["This page takes the role admin"]).await;
    browser.open(&host, "/console#/globex/tasks").await;
    browser
        .sees(&["This link leads to the tenant globex"])
        .await;

    acme.delete(&format!("tokens/{}", text(&reader["id"])))
        .await
        .expect(204);
    browser.sees(&["expired or was revoked"]).await;
    assert_eq!(
        browser
            .evaluate("sessionStorage.length + localStorage.length")
            .await,
        0
    );
}

#[tokio::test]
async fn the_operator_chooses_a_tenant_and_stays_signed_in_until_signing_out() {
    let Some(mut browser) = Browser::start().await else {
        return;
    };
    let host = Host::start().await;
    host.tenant("a/b #c").await;
    browser.sign_in(&host, "").await;
    browser.click("a/b #c").await;
    browser.click("Tasks").await;
    browser.sees(&["Nothing waits for a person"]).await;
    browser.reload().await;
    browser.sees(&["Nothing waits for a person"]).await;
    assert_eq!(
        browser
            .evaluate("localStorage.length + document.cookie.length")
            .await,
        0
    );
    browser.click("Sign out").await;
    browser.reload().await;
    browser.sees(&["Sign in to the console"]).await;
}

#[tokio::test]
async fn under_an_embedders_prefix_and_cookie_it_needs_no_token_and_takes_no_other_sites_form() {
    let Some(mut browser) = Browser::start().await else {
        return;
    };
    let database = Database::fresh().await;
    let wasm = puppet();
    let host = database.builder().start().await.unwrap();
    let api = host.http().authenticate_with(|request| async move {
        match request.headers.get("cookie") {
            Some(cookie) if cookie == "user=ann" => {
                Ok(Caller::member("acme", "ann", [Role::Operate]))
            }
            _ if request.headers.contains_key("authorization") => Ok(Caller::operator("staff")),
            _ => Err(Error::unauthenticated("sign in first")),
        }
    });
    let server = Client::serving(Router::new().nest("/in/{file}/flows", api.router())).await;
    let acme = server.tenant_at("/in/eu/flows/v1/tenants/acme").await;
    let order = acme.deploy("flow", &wasm).await.instance("1");
    order
        .send("go", json!({"fault": "stuck"}))
        .await
        .queued("blocked");
    let task = acme.only_task(json!({})).await;

    let skip = format!("tasks/{}/skip", text(&task["id"]));
    for (name, value) in [
        ("sec-fetch-site", "cross-site"),
        ("sec-fetch-site", "same-site"),
        ("origin", "null"),
    ] {
        let form = acme
            .without_token()
            .request(Method::POST, &skip)
            .header("content-type", "text/plain");
        Answer::to(form.header("cookie", "user=ann").header(name, value))
            .await
            .problem(403, "forbidden");
    }

    browser
        .open(
            &server,
            &format!("/in/eu/flows/console/#/{}", page_of(&task)),
        )
        .await;
    browser
        .evaluate("document.cookie = 'user=ann; path=/'")
        .await;
    browser.reload().await;
    browser.click("Skip…").await;
    browser.click("Skip the event").await;
    browser.sees(&["Skipped by ann"]).await;
}
