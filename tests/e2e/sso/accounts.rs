//! Which person an account is, and what a sign-in does to their entry.

use super::*;

async fn subject_of(company: &Company, acme: &Tenant, account: &str) -> Value {
    let (visitor, answer) = company.visit(acme, account).await;
    answer.expect(303);
    visitor.whoami(acme).await.ok()["subject"].take()
}

fn verified(email: &str) -> Value {
    json!({"email": email, "email_verified": true, "groups": ["finance"]})
}

#[tokio::test]
async fn without_a_mapped_group_only_the_tenants_people_get_in() {
    let Some((company, host, acme)) = start().await else {
        return;
    };
    company.employ(DANA, &["sales"]).await;
    assert_refused(&company.visit(&acme, DANA).await.1, 403, "has no role");
    assert_eq!(acme.items("people").await, json!([]));

    let path = format!("people/{DANA}");
    acme.put(&path, json!({"roles": ["read"]})).await.ok();
    let dana = company.signed_in(&acme, DANA, &["sales"]).await;
    assert_has(&dana.whoami(&host).await.ok(), json!({"roles": ["read"]}));
    acme.put(&path, json!({"roles": ["deploy"]})).await.ok();
    assert_has(&dana.whoami(&host).await.ok(), json!({"roles": ["deploy"]}));
}

#[tokio::test]
async fn an_unverified_address_is_nobodys_identity() {
    let Some((company, _host, acme)) = start().await else {
        return;
    };
    acme.put("people/dana", json!({"email": DANA})).await.ok();
    for is_verified in [json!(false), json!("false"), json!(null)] {
        let claims = json!({"email": DANA, "email_verified": is_verified, "groups": ["finance"]});
        company.put_account("mallory", claims).await;
        let (_, answer) = company.visit(&acme, "mallory").await;
        assert_refused(&answer, 403, "has not verified");
    }
    change(&acme, json!({"subject_claim": "sub"})).await;
    assert_eq!(subject_of(&company, &acme, "mallory").await, "mallory");
    assert_eq!(acme.get("people/mallory").await.ok()["email"], json!(null));
}

#[tokio::test]
async fn nobody_signs_in_as_root_or_as_a_group() {
    let Some((company, _host, acme)) = start().await else {
        return;
    };
    let settings = json!({"subject_claim": "preferred_username", "groups_claim": "/access/roles"});
    change(&acme, settings).await;
    for (name, reason) in [
        ("root", "operator"),
        ("ROOT", "operator"),
        ("group:finance", "group"),
        ("dana\u{202e}", "control character"),
        ("", "no claim `preferred_username`"),
    ] {
        let claims = json!({"preferred_username": name, "access": {"roles": "finance"}});
        company.put_account("1", claims).await;
        assert_refused(&company.visit(&acme, "1").await.1, 403, reason);
    }
    let claims = json!({"preferred_username": "dana", "access": {"roles": "finance"}});
    company.put_account("1", claims).await;
    assert_eq!(subject_of(&company, &acme, "1").await, "dana");
}

#[tokio::test]
async fn one_account_is_one_subject_and_one_subject_one_account() {
    let Some((company, _host, acme)) = start().await else {
        return;
    };
    acme.put("people/dana", json!({"email": DANA})).await.ok();
    for email in ["Dana@ACME.example", "dana.married@acme.example"] {
        company.put_account("1", verified(email)).await;
        assert_eq!(subject_of(&company, &acme, "1").await, "dana");
    }
    assert_eq!(column(&acme.items("people").await, "/email"), [DANA]);

    company.put_account("2", verified(DANA)).await;
    assert_refused(&company.visit(&acme, "2").await.1, 403, "another account");
    // A claim that an admin has chosen needs no verification.
    change(&acme, json!({"subject_claim": "upn"})).await;
    let eve = json!({"email": "eve@acme.example"});
    acme.put("people/eve", eve).await.ok();
    company
        .put_account("5", json!({"upn": "eve@acme.example"}))
        .await;
    assert_eq!(subject_of(&company, &acme, "5").await, "eve");
    change(&acme, json!({"subject_claim": "email"})).await;

    acme.member("Omar@acme.example", &["operate"]).await;
    company
        .put_account("3", verified("omar@acme.example"))
        .await;
    assert_eq!(subject_of(&company, &acme, "3").await, "Omar@acme.example");

    acme.put("people/kim@acme.example", json!({})).await.ok();
    let kelvin = verified("\u{212a}im@acme.example");
    company.put_account("6", kelvin).await;
    assert_refused(&company.visit(&acme, "6").await.1, 409, "letter case");

    for subject in ["people/ann", "people/bob"] {
        let shared = json!({"email": "desk@acme.example"});
        acme.put(subject, shared).await.ok();
    }
    company
        .put_account("4", verified("desk@acme.example"))
        .await;
    assert_refused(&company.visit(&acme, "4").await.1, 403, "several");
}

#[tokio::test]
async fn a_token_and_a_session_of_one_person_give_one_approval() {
    let Some((company, _host, acme)) = start().await else {
        return;
    };
    acme.put("people/dana", json!({"email": DANA})).await.ok();
    let dana = company.signed_in(&acme, DANA, &["finance"]).await;
    let omar = company
        .signed_in(&acme, "omar@acme.example", &["finance"])
        .await;
    let rule = json!({"needs": 2, "approvers": ["group:finance"]});
    let (payments, order, task) = awaiting_approval(&acme, rule).await;

    let by_token = acme.member("dana", &["operate"]).await;
    let intent = json!({"intent": task["intent"]});
    by_token.act(&task, "approve", intent).await.ok();
    approve(&dana, &acme, &task)
        .await
        .problem(409, "already_approved");
    approve(&omar, &acme, &task).await.ok();
    order
        .until_items("effects", json!([{"status": "succeeded"}]))
        .await;
    assert_eq!(payments.applied().len(), 1);
}

#[tokio::test]
async fn a_sign_in_replaces_only_what_the_provider_gave() {
    let Some((company, host, acme)) = start().await else {
        return;
    };
    let by_hand =
        json!({"email": "desk@acme.example", "groups": ["audit", "staff"], "roles": ["send"]});
    let dana = acme.at(&format!("people/{DANA}"));
    dana.put("", by_hand.clone()).await.ok();
    company
        .sign_in(&acme, DANA, &["finance", "staff", "group:admins"])
        .await;
    let both = json!({"groups": ["audit", "finance", "staff"], "roles": ["send", "operate"]});
    assert_has(&dana.view().await, merged(by_hand.clone(), both.clone()));

    // An admin's edit that keeps the provider's part does not adopt it.
    let more = json!({"groups": ["audit", "finance", "legal", "staff"]});
    dana.put("", merged(merged(by_hand.clone(), both), more))
        .await
        .ok();
    let visitor = company.signed_in(&acme, DANA, &[]).await;
    let own = merged(by_hand, json!({"groups": ["audit", "legal", "staff"]}));
    assert_has(&dana.view().await, own);
    assert_has(
        &visitor.whoami(&host).await.ok(),
        json!({"roles": ["send"]}),
    );

    let puts = acme.items("audit?action=put").await;
    company.sign_in(&acme, DANA, &[]).await;
    assert_eq!(acme.items("audit?action=put").await, puts);
}

#[tokio::test]
async fn leaving_a_group_at_the_provider_takes_effect_at_the_next_sign_in() {
    let Some((company, host, acme)) = start().await else {
        return;
    };
    let dana = company.signed_in(&acme, DANA, &["finance"]).await;
    let (_payments, _order, task) = awaiting_approval(&acme, json!({"needs": 2})).await;
    assert_has(
        &approve(&dana, &acme, &task).await.ok(),
        json!({"needs": 1}),
    );

    company.employ(DANA, &["sales"]).await;
    assert_refused(&company.visit(&acme, DANA).await.1, 403, "has no role");
    dana.assert_signed_out(&host).await;
    acme.only_task(json!({"needs": 2, "approvals": []})).await;
}

#[tokio::test]
async fn a_mapped_group_counts_among_hundreds() {
    let Some((company, _host, acme)) = start().await else {
        return;
    };
    let groups = Vec::from_iter((0..500).map(|number| format!("a-{number}")));
    let groups = Vec::from_iter(groups.iter().map(String::as_str).chain(["finance"]));
    company.sign_in(&acme, DANA, &groups).await;
    let kept = column(&acme.items("people").await[0]["groups"], "");
    assert!(kept.len() == 200 && kept.contains(&"finance".to_owned()));
}
