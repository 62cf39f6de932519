//! Several people in one browser, and links into another tenant.

use axum::Router;
use stateward::{Caller, Error, Role};

use super::*;

async fn add_note(browser: &mut Browser, name: &str) {
    browser.click("Add a note…").await;
    browser.fill("Name", name).await;
    browser.click("Save").await;
}

async fn stay_signed_in(browser: &mut Browser, person: &Client) {
    browser.click("Stay signed in on this device").await;
    browser.enter(person.token()).await;
    browser.sees(&["Add a note…"]).await;
}

#[tokio::test]
async fn a_tab_acts_as_whom_it_shows_after_someone_else_signs_in_beside_it() {
    let Some(mut browser) = Browser::start().await else {
        return;
    };
    let host = Host::start().await;
    let acme = host.tenant("acme").await;
    for tab in [0, 1] {
        browser.switch_to_tab(tab).await;
        browser.visit(&host, "acme/notes").await;
        browser.sees(&["Sign in to the console"]).await;
    }
    for (tab, subject) in [(0, "ann"), (1, "bob")] {
        browser.switch_to_tab(tab).await;
        let person = acme.member(subject, &["admin"]).await;
        stay_signed_in(&mut browser, &person).await;
    }

    for (tab, subject) in [(0, "ann"), (1, "bob")] {
        browser.switch_to_tab(tab).await;
        assert_eq!(browser.texts(".who strong").await, [subject]);
        add_note(&mut browser, subject).await;
        browser.sees(&["Version 1"]).await;
        assert_eq!(
            acme.get(&format!("notes/{subject}")).await.ok()["by"],
            subject
        );
    }

    // Signing out ends the tabs that share the token, and no other.
    browser.switch_to_tab(2).await;
    browser.visit(&host, "acme/notes").await;
    browser.click("Sign out").await;
    browser.switch_to_tab(1).await;
    browser.sees(&["signed out in another tab"]).await;
    browser.switch_to_tab(0).await;
    browser.reload().await;
    browser.sees(&["Version 1"]).await;
    assert_eq!(browser.texts(".who strong").await, ["ann"]);
}

#[tokio::test]
async fn nothing_is_done_under_a_cookie_that_has_become_someone_elses() {
    let Some(mut browser) = Browser::start().await else {
        return;
    };
    let database = Database::fresh().await;
    let host = database.builder().start().await.unwrap();
    let api = host.http().authenticate_with(|request| async move {
        let cookie = request.headers.get("cookie");
        match cookie.and_then(|cookie| cookie.to_str().ok()?.strip_prefix("user=")) {
            Some(user) => Ok(Caller::member("acme", user, [Role::Admin])),
            None if request.headers.contains_key("authorization") => Ok(Caller::operator("staff")),
            None => Err(Error::unauthenticated("sign in first")),
        }
    });
    let server = Client::serving(Router::new().merge(api.router())).await;
    let acme = server.tenant_at("/v1/tenants/acme").await;
    browser.visit(&server, "acme/notes").await;
    browser.evaluate("document.cookie = 'user=ann'").await;
    browser.reload().await;
    browser.click("Add a note…").await;
    browser.fill("Name", "tone").await;

    browser.evaluate("document.cookie = 'user=bob'").await;
    browser.click("Save").await;
    browser
        .sees(&["you are now signed in as bob", "No notes yet"])
        .await;
    assert_eq!(browser.texts(".who strong").await, ["bob"]);
    acme.get("notes/tone").await.problem(404, "not_found");
    add_note(&mut browser, "tone").await;
    acme.until("notes/tone", json!({"by": "bob"})).await;
}

#[tokio::test]
async fn a_link_into_another_tenant_says_so_and_offers_to_switch() {
    let Some(mut browser) = Browser::start().await else {
        return;
    };
    let host = Host::start().await;
    let ann = host.tenant("acme").await.member("ann", &["read"]).await;
    let globex = host.tenant("globex").await;
    globex.put("notes/tone", json!("cheerful")).await.ok();
    let gus = globex.member("gus", &["read"]).await;

    browser.sign_in(&ann, "globex/notes/tone").await;
    browser
        .sees(&[
            "This link leads to the tenant globex",
            "signed in to acme as ann",
        ])
        .await;
    browser.screenshot("other-tenant").await;
    browser.click("Notes").await;
    browser.sees(&["No notes yet"]).await;

    browser.visit(&host, "globex/notes/tone").await;
    browser.click("Switch to globex…").await;
    browser.fill("Token", "guess").await;
    browser.click("Switch").await;
    let refusal = host
        .with_token("guess")
        .get("/v1/whoami")
        .await
        .problem(401, "unauthenticated");
    browser.sees(&[text(&refusal["detail"])]).await;
    browser.fill("Token", ann.token()).await;
    browser.click("Switch").await;
    browser.sees(&["That token is for the tenant acme"]).await;
    browser.fill("Token", gus.token()).await;
    browser.click("Switch").await;
    browser.sees(&["cheerful"]).await;
    assert_eq!(
        browser.texts(".who strong, .tenant span").await,
        ["globex", "gus"]
    );
}
