//! How long a session lasts, and what ends with it.

use super::*;
use crate::bulk;

#[tokio::test]
async fn a_session_expires_by_workflow_time_and_by_real_time() {
    let Some((company, host, acme)) = start().await else {
        return;
    };
    let dana = company.signed_in(&acme, DANA, &["finance"]).await;
    host.advance("479m").await;
    dana.whoami(&host).await.ok();
    host.advance("1m").await;
    dana.assert_signed_out(&host).await;

    change(&acme, json!({"session_lifetime": "1s"})).await;
    let dana = company.signed_in(&acme, DANA, &["finance"]).await;
    let has_expired = async || dana.whoami(&host).await.status == 401;
    eventually("it expires while the clock stands", has_expired).await;
    let sessions = "resources WHERE kind = 'session'";
    assert_eq!(host.database().count(sessions).await, 2);
    company.sign_in(&acme, DANA, &["finance"]).await;
    assert_eq!(host.database().count(sessions).await, 2);
}

#[tokio::test]
async fn a_sign_out_ends_one_session_for_good_and_no_approval() {
    let Some((company, host, acme)) = start().await else {
        return;
    };
    let laptop = company.signed_in(&acme, DANA, &["finance"]).await;
    let phone = company.signed_in(&acme, DANA, &["finance"]).await;
    let (payments, order, task) = awaiting_approval(&acme, json!({"valid_for": "1d"})).await;
    acme.post("connectors/payments/pause", json!({})).await.ok();
    approve(&laptop, &acme, &task).await.ok();

    let answer = laptop.sign_out(&host).await;
    assert_mentions(answer.header("set-cookie").unwrap(), &["Max-Age=0"]);
    laptop.assert_signed_out(&host).await;
    laptop.sign_out(&host).await.expect(204);
    phone.whoami(&host).await.ok();
    let entries = acme.items("audit?action=sign_out").await;
    assert_has(&entries, json!([{"actor": DANA}]));

    acme.post("connectors/payments/resume", json!({}))
        .await
        .expect(204);
    order
        .until_items("effects", json!([{"status": "succeeded"}]))
        .await;
    assert_eq!(payments.applied().len(), 1);
}

#[tokio::test]
async fn a_removal_ends_a_persons_sessions_even_if_they_come_back() {
    let Some((company, host, acme)) = start().await else {
        return;
    };
    let dana = company.signed_in(&acme, DANA, &["finance"]).await;
    let omar = company
        .signed_in(&acme, "omar@acme.example", &["finance"])
        .await;
    let path = format!("people/{DANA}");
    assert!(acme.delete(&path).await.status < 300);
    dana.assert_signed_out(&host).await;
    acme.put(&path, json!({})).await.ok();
    dana.assert_signed_out(&host).await;
    omar.whoami(&host).await.ok();

    acme.delete("").await.expect(204);
    omar.assert_signed_out(&host).await;
    omar.sign_out(&host).await.expect(204);
    assert_eq!(
        host.database()
            .count("resources WHERE tenant = 'acme'")
            .await,
        0
    );
}

#[tokio::test]
async fn new_settings_end_every_session_and_withdraw_the_roles_that_they_no_longer_give() {
    let Some((company, host, acme)) = start().await else {
        return;
    };
    let dana = company.signed_in(&acme, DANA, &["finance"]).await;
    let person = acme.at(&format!("people/{DANA}"));
    change(&acme, json!({})).await;
    dana.whoami(&host).await.ok();

    let mut late = Visitor::default();
    let begun = late.open(&acme, "sso/sign-in").await;
    change(&acme, json!({"roles": {"finance": ["read"]}})).await;
    assert_has(&person.view().await, json!({"roles": ["read"]}));
    change(&acme, json!({"roles": {"finance": ["operate"]}})).await;
    dana.assert_signed_out(&host).await;
    let back = company.authorize(&begun, DANA).await;
    assert_refused(&late.open(&acme, &back).await, 403, "have changed");

    let dana = company.signed_in(&acme, DANA, &["finance"]).await;
    change(&acme, json!({"session_lifetime": "9h"})).await;
    dana.assert_signed_out(&host).await;
    let dana = company.signed_in(&acme, DANA, &["finance"]).await;
    acme.delete("sso").await.expect(204);
    dana.assert_signed_out(&host).await;
    assert_has(&person.view().await, json!({"roles": []}));
}

#[tokio::test]
async fn a_session_works_across_hosts_restarts_and_a_new_vault_key() {
    let keys = ["A".repeat(43) + "=", "B".repeat(42) + "A="];
    let setup = Setup::fresh().await.env("STATEWARD_VAULT_KEY", &keys[0]);
    let setup = setup.flag("--public-url", "https://flows.example");
    let Some((company, mut host, acme)) = start_on(setup).await else {
        return;
    };
    company.employ(DANA, &["finance"]).await;
    let mut dana = Visitor::default();
    let begun = dana.open(&acme, "sso/sign-in").await;
    let setup = host.setup.clone().env("STATEWARD_VAULT_KEY", &keys[1]);
    host.setup = setup.env("STATEWARD_OLD_VAULT_KEY", &keys[0]);
    host.restart().await;
    let back = company.authorize(&begun, DANA).await;
    dana.open(&acme, &back).await.expect(303);
    host.restart().await;
    dana.whoami(&host).await.ok();

    if host.database().url().is_some() {
        let second = host.setup.clone().start().await;
        dana.whoami(&second).await.ok();
        dana.sign_out(&second).await.expect(204);
        dana.assert_signed_out(&host).await;
    }
}

#[tokio::test]
async fn a_restore_brings_no_session_back() {
    let setup = Setup::on(Database::sqlite());
    let Some((company, host, acme)) = start_on(setup).await else {
        return;
    };
    let dana = company.signed_in(&acme, DANA, &["finance"]).await;
    let backup = Database::sqlite();
    let (from, to) = (host.database().dir(), backup.dir());
    stateward::backup(from, to.join("stateward.db"))
        .await
        .unwrap();
    std::fs::copy(from.join("vault-key"), to.join("vault-key")).unwrap();
    dana.sign_out(&host).await.expect(204);

    let public_url = format!("http://{}", host.address());
    let restored = Setup::on(backup).flag("--public-url", &public_url);
    let restored = restored.start().await;
    let sessions = "resources WHERE kind = 'session'";
    assert_eq!(restored.database().count(sessions).await, 1);
    dana.assert_signed_out(&restored).await;
    let acme = restored.tenant("acme").await;
    let again = company.signed_in(&acme, DANA, &["finance"]).await;
    again.whoami(&restored).await.ok();
}

#[tokio::test]
async fn a_persons_oldest_session_gives_way_to_the_twenty_first() {
    let Some((company, host, acme)) = start().await else {
        return;
    };
    let omar = company
        .signed_in(&acme, "omar@acme.example", &["finance"])
        .await;
    let first = company.signed_in(&acme, DANA, &["finance"]).await;
    let (second, _) = company.visit(&acme, DANA).await;
    join_all((0..19).map(|_| company.visit(&acme, DANA))).await;
    first.assert_signed_out(&host).await;
    second.whoami(&host).await.ok();
    omar.whoami(&host).await.ok();
}

#[tokio::test]
async fn waits_and_streams_end_with_their_session() {
    let Some((company, host, acme)) = start().await else {
        return;
    };
    change(&acme, json!({"roles": {"finance": ["send", "read"]}})).await;
    let flow = acme.deploy("flow", &Puppet::standard().wasm()).await;
    // With news at once, and with none.
    for has_news in [true, false] {
        let order = flow.instance(&has_news.to_string());
        let dana = company.signed_in(&acme, DANA, &["finance"]).await;
        let event = json!({"id": "first", "type": "go", "data": {}});
        let post = dana.request(&order, Method::POST, "events?wait=5m&until=b");
        let post = tokio::spawn(Answer::to(post.json(&event)));
        order
            .until("events/first", json!({"duplicate": false}))
            .await;
        let get = dana.request(&order, Method::GET, "?wait=5m&until=b");
        let get = tokio::spawn(Answer::to(get));
        let stream = tokio::spawn(Answer::to(dana.request(&order, Method::GET, "stream")));
        host.until_waiters(3).await;

        dana.sign_out(&host).await.expect(204);
        if has_news {
            order
                .apply("go", json!({"state": "b", "data": "private"}))
                .await;
        }
        let stopped = json!({"outcome": "applied", "reached": false, "stopped": "unauthenticated"});
        assert_has(&post.await.unwrap().ok(), stopped);
        get.await.unwrap().problem(401, "unauthenticated");
        let events = stream.await.unwrap().text;
        assert_mentions(&events, &["event: end", "unauthenticated"]);
        assert!(
            !events.contains("private") && !events.contains("event: step"),
            "{events}"
        );
        host.until_waiters(0).await;
    }
}

#[tokio::test]
async fn a_job_stops_with_its_session_or_its_persons_role() {
    let Some(company) = Company::start().await else {
        return;
    };
    let (host, acme, _flow) = bulk::with_instances(3).await;
    company.connect(&acme, json!({})).await;
    // A turn then has one item.
    acme.limit(json!({"events_per_second": 1})).await;
    let person = acme.at(&format!("people/{DANA}"));
    for id in ["signed-out", "demoted"] {
        person.put("", json!({"roles": ["send"]})).await.ok();
        let dana = company.signed_in(&acme, DANA, &["finance"]).await;
        let (_orders, gate) = bulk::holding_after(&acme, 0).await;
        let job = merged(bulk::reading(), json!({"id": id}));
        let request = dana.request(&acme, Method::POST, "jobs").json(&job);
        Answer::to(request).await.ok();
        gate.reached().await;

        match id {
            "signed-out" => dana.sign_out(&host).await.expect(204),
            _ => person.put("", json!({"roles": ["operate"]})).await.ok(),
        };
        gate.open();
        let stopped = json!({"status": "stopped", "stopped": {"reason": "revoked"}});
        acme.until(&format!("jobs/{id}"), stopped).await;
    }
}
