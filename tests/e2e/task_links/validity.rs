//! What ends a link, and what does not.

use base64::{Engine as _, prelude::BASE64_STANDARD};

use super::desk::*;
use crate::harness::*;

#[tokio::test]
async fn a_link_that_is_altered_or_cut_off_anywhere_is_refused() {
    let (_host, desk) = Desk::start().await;
    let [dana, lee] = desk.ask_to_pay().await;
    let token = dana.token();
    let claims = |link: &Link| link.token().split('.').next().unwrap().to_owned();
    let mut wrong = vec![
        format!("{token}%3E"),
        format!("{token}/"),
        token.replace(&claims(&dana), &claims(&lee)),
    ];
    for (place, letter) in token.char_indices() {
        let other = if letter == 'a' { 'b' } else { 'a' };
        wrong.push(format!("{}{other}{}", &token[..place], &token[place + 1..]));
        wrong.push(token[..place].to_owned());
    }
    for token in wrong {
        let page = desk.link_at(&format!("/link/{token}")).open().await;
        assert_eq!(page.0.status, 404, "{token}");
        assert_mentions(page.main(), &["This link is not valid", "cut it off"]);
    }
}

#[tokio::test]
async fn a_link_is_no_token() {
    let (_host, desk) = Desk::start().await;
    let [dana, _] = desk.ask_to_pay().await;
    let answer = desk.acme.with_token(dana.token()).get("tasks").await;
    answer.problem(401, "unauthenticated");
}

#[tokio::test]
async fn a_link_expires_in_workflow_time() {
    let (host, desk) = Desk::start().await;
    desk.acme
        .put("links", json!({"valid_for": "2h"}))
        .await
        .ok();
    let [dana, _] = desk.ask_to_pay().await;
    host.advance("119m").await;
    let page = dana.open().await;
    page.shows(200, &["until 2040-03-01 11:00 UTC (in 1 minute)"]);
    host.advance("1m").await;
    let form = page.form("Approve", &[]);
    for page in [dana.open().await, dana.post(&form).await] {
        page.shows(410, &["This link has expired"]).tells_nothing();
    }
}

#[tokio::test]
async fn a_link_stays_revoked_when_its_person_comes_back() {
    let (_host, desk) = Desk::start().await;
    let [dana, lee] = desk.ask_to_pay().await;
    desk.acme.delete("people/dana").await.expect(204);
    let reader = json!({"email": "lee@acme.example", "roles": ["read"]});
    desk.acme.put("people/lee", reader).await.ok();
    for _ in ["while they are away", "once they are back"] {
        for link in [&dana, &lee] {
            link.open().await.shows(403, &["revoked"]).tells_nothing();
        }
        hire(&desk.acme).await;
    }
}

#[tokio::test]
async fn correcting_an_address_revokes_the_links_that_went_to_the_old_one() {
    let (_host, desk) = Desk::start().await;
    let [dana, lee] = desk.ask_to_pay().await;
    let person = json!({"email": "dana.b@acme.example", "groups": ["finance"]});
    desk.acme.put("people/dana", person).await.ok();
    dana.open().await.shows(403, &["revoked"]).tells_nothing();
    lee.open().await.shows(200, &["Ada"]);
}

#[tokio::test]
async fn a_link_dies_with_its_instance_and_its_tenant() {
    let (host, desk) = Desk::start().await;
    let [dana, _] = desk.ask_to_pay().await;
    desk.order.delete("").await.expect(204);
    dana.open().await.shows(410, &["no longer exists"]);
    desk.acme.delete("?force=true").await.expect(204);
    dana.open().await.shows(410, &["no longer exists"]);
    hire(&host.tenant("acme").await).await;
    dana.open().await.shows(403, &["revoked"]);
}

#[tokio::test]
async fn a_link_outlives_a_restart_but_not_its_vault_key() {
    const KEY: &str = "STATEWARD_VAULT_KEY";
    const OLD_KEY: &str = "STATEWARD_OLD_VAULT_KEY";
    let [old, new] = [1, 2].map(|byte| BASE64_STANDARD.encode([byte; 32]));
    let setup = Setup::fresh().await.env(KEY, &old);
    let (mut host, desk) = Desk::on(setup.start().await).await;
    let [dana, _] = desk.ask_to_pay().await;
    host.setup = host.setup.clone().env(KEY, &new).env(OLD_KEY, &old);
    host.restart().await;
    dana.open().await.shows(200, &["Ada"]);
    host.setup = host.setup.clone().without(OLD_KEY);
    host.restart().await;
    dana.open().await.shows(404, &["not valid"]);
}
