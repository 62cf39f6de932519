//! A tenant that requires sign-in as well as the link.

use axum::Router;
use stateward::{Caller, Error, Role};

use super::desk::*;
use crate::{harness::*, sso::Company};

async fn require_sign_in(desk: &Desk) {
    let settings = json!({"require_sign_in": true});
    desk.acme.put("links", settings).await.ok();
}

#[tokio::test]
async fn a_link_then_works_only_in_its_own_persons_session() {
    let Some(company) = Company::start().await else {
        return;
    };
    let (_host, desk) = Desk::start().await;
    let [dana, _] = desk.ask_to_pay().await;
    let earlier_form = dana.open().await.form("Approve", &[]);
    require_sign_in(&desk).await;
    let page = dana.open().await;
    page.shows(401, &["set up single sign-on"]).tells_nothing();

    company.connect(&desk.acme, json!({})).await;
    let mut visitor = (company.signed_in(&desk.acme, "lee@acme.example", &["finance"])).await;
    let as_lee = dana.with("cookie", &visitor.cookie());
    let page = as_lee.open().await;
    let (_, button) = page.main().split_once("href=\"http://").unwrap();
    let sign_in = &button[button.find('/').unwrap()..button.find('"').unwrap()];
    let begun = visitor.open(&desk.acme, sign_in).await;
    assert!(!begun.header("location").unwrap().contains(dana.token()));
    company.employ("dana@acme.example", &["finance"]).await;
    let back = company.authorize(&begun, "dana@acme.example").await;
    let returned = visitor.open(&desk.acme, &back).await;
    assert!(returned.header("location").unwrap().ends_with(&dana.path));

    let as_dana = dana.with("cookie", &visitor.cookie());
    // Dana's sign-in has ended the session that it replaced.
    let lees = company.sign_in(&desk.acme, "lee@acme.example", &["finance"]);
    let as_lee = dana.with("cookie", &lees.await);
    let form = as_dana.open().await.form("Approve", &[]);
    for (link, status, why) in [(&dana, 401, "Sign in"), (&as_lee, 403, "somebody else")] {
        for page in [link.open().await, link.post(&form).await] {
            page.shows(status, &[why]).tells_nothing();
            assert_mentions(page.main(), &[">Sign in</a>"]);
        }
    }
    // All that another site could know, from a browser that names no origin.
    let forged = as_dana.with("origin", "null").post(&earlier_form).await;
    forged.shows(403, &["Nothing was done"]);
    assert_has(&desk.task().await, json!({"approvals": []}));

    let page = as_dana.with("origin", "null").post(&form).await;
    page.shows(200, &["You have approved this"]);
}

#[tokio::test]
async fn links_work_under_an_embedders_prefix_and_take_its_word_for_a_sign_in() {
    let database = Database::fresh().await;
    let builder = database.builder().allow_egress("127.0.0.0/8");
    let builder = builder.public_url("https://app.example/in/flows");
    let api = builder.start().await.unwrap().http();
    let api = api.authenticate_with(|request| async move {
        let user = request.headers.get("x-user");
        match user.map(|name| name.to_str().unwrap()) {
            Some(name) => Ok(Caller::member("acme", name, [Role::Read])),
            None if request.headers.contains_key("authorization") => Ok(Caller::operator("staff")),
            None => Err(Error::unauthenticated("sign in first")),
        }
    });
    let client = Client::serving(Router::new().nest("/in/flows", api.router())).await;
    let desk = Desk::at(client.tenant_at("/in/flows/v1/tenants/acme").await).await;
    let [dana, lee] = desk.ask_to_pay().await;
    assert!(dana.path.starts_with("/in/flows/link/"));
    (dana.press("Approve", &[]).await).shows(200, &["You have approved this"]);

    require_sign_in(&desk).await;
    lee.open().await.shows(401, &["Sign in"]);
    lee.with("x-user", "dana").open().await.shows(403, &[]);
    let page = lee.with("x-user", "lee").press("Approve", &[]).await;
    page.shows(200, &["Approved by dana and lee"]);
}
