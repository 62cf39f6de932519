//! Storing, finding and removing people.

use stateward::{GivenPerson, PageRequest, PersonQuery, Role, Tagged};

use super::*;

#[tokio::test]
async fn a_person_is_stored_replaced_and_removed() {
    let mut host = Host::start().await;
    let acme = host.tenant("acme").await;
    let given =
        json!({"email": "dana@acme.example", "groups": ["eu", "finance"], "roles": ["admin"]});
    let dana = merged(given.clone(), json!({"subject": "dana"}));
    assert_has(&acme.put("people/dana", given).await.ok(), dana.clone());
    host.restart().await;
    assert_eq!(acme.get("people/dana").await.ok(), dana);
    acme.put("people/dana", dana.clone()).await.ok();
    acme.put("people/lee", dana).await.problem(422, "invalid");

    let bare = json!({"email": null, "groups": [], "roles": ["operate"]});
    assert_has(&acme.put("people/dana", json!({})).await.ok(), bare);
    acme.put("people/lee?dry_run=true", json!({})).await.ok();
    acme.delete("people/dana").await.expect(204);
    acme.get("people/dana").await.problem(404, "not_found");
    acme.delete("people/dana").await.problem(404, "not_found");
    assert_eq!(acme.items("people").await, json!([]));
}

#[tokio::test]
async fn addresses_and_groups_are_taken_as_people_type_them() {
    let host = Host::start().await;
    let acme = host.tenant("acme").await;
    for (typed, stored) in [
        (" Dana+pay@Acme.Example ", "Dana+pay@acme.example"),
        ("Lee, Dana <dana@acme.example>", "dana@acme.example"),
        ("mailto:o'neil@acme.example", "o'neil@acme.example"),
        ("dana@bücher.example", "dana@xn--bcher-kva.example"),
    ] {
        let person = acme.put("people/dana", json!({"email": typed})).await.ok();
        assert_eq!(person["email"], stored);
    }
    let typed = [" group:eu", "eu", "Büro Köln", "/eng/pay", "urn:acme:a,b"];
    let stored = ["/eng/pay", "Büro Köln", "eu", "urn:acme:a,b"];
    let subject = "lee+pay@acme.example";
    let lee = acme.put(&path(subject), json!({"groups": typed})).await;
    assert_has(&lee.ok(), json!({"email": subject, "groups": stored}));
    for group in typed {
        let query = format!("?group={}", encode(group));
        assert_eq!(subjects(&acme, &query).await, [subject]);
    }
    assert_eq!(subjects(&acme, "?q=LEE+pay@").await, [subject]);
}

#[tokio::test]
async fn bad_input_is_refused_with_its_cause() {
    let host = Host::start().await;
    let acme = host.tenant("acme").await;
    let many = Vec::from_iter((0..201).map(|number| number.to_string()));
    let two = "dana@acme.example, eve@other.example";
    let header = "dana@acme.example\r\nBcc: eve@other.example";
    for (subject, body, cause) in [
        ("root", json!({}), "operator"),
        ("group:finance", json!({}), "would name a group"),
        ("dana ", json!({}), "space"),
        ("da\u{202e}na", json!({}), "control character"),
        (&"d".repeat(513), json!({}), "512"),
        ("dana", json!({"email": "dana"}), "not one address"),
        ("dana", json!({"email": two}), "not one address"),
        ("dana", json!({"email": header}), "line break"),
        ("dana", json!({"group": []}), "did you mean `groups`"),
        ("dana", json!({"groups": "finance"}), "groups"),
        ("dana", json!({"groups": ["group:"]}), "is empty"),
        ("dana", json!({"groups": ["a\0"]}), "control character"),
        ("dana", json!({"groups": ["g".repeat(129)]}), "128"),
        ("dana", json!({"groups": many}), "at most 200"),
        ("dana", json!({"roles": ["operator"]}), "`operate`"),
        ("dana", json!([]), "JSON object"),
    ] {
        let refusal = acme.put(&path(subject), body).await;
        assert_mentions(&refusal.problem(422, "invalid")["detail"], &[cause]);
    }
    assert_eq!(acme.items("people").await, json!([]));
}

#[tokio::test]
async fn one_person_under_two_names_is_refused_or_warned_of() {
    let Company {
        host: _host, acme, ..
    } = Company::start().await;
    let twin = acme.put("people/Dana", json!({})).await;
    assert_mentions(twin.problem(409, "conflict"), &["`dana`", "letter case"]);
    let given = json!({"email": "Dana@acme.example", "groups": ["Finance", "support"]});
    let warnings = acme.put("people/d", given).await.ok()["warnings"].take();
    assert_eq!(column(&warnings, "").len(), 2);
    assert_mentions(warnings, &["`finance`", "`dana` has the same mail address"]);
}

#[tokio::test]
async fn the_list_is_paged_and_filtered() {
    let Company {
        host: _host, acme, ..
    } = Company::start().await;
    assert_eq!(subjects(&acme, "?limit=2").await, ["dana", "lee", "sam"]);
    let first = acme.get("people?group=finance&limit=1").await.ok();
    assert_has(&first["items"], json!([{"subject": "dana"}]));
    let finance = subjects(&acme, "?group=finance&limit=1").await;
    assert_eq!(finance, ["dana", "lee"]);
    assert_eq!(subjects(&acme, "?group=finance&q=EE@acme").await, ["lee"]);
    assert!(subjects(&acme, "?group=legal").await.is_empty());
}

#[tokio::test]
async fn admins_write_operators_read_and_tenants_stay_apart() {
    let Company {
        host, acme, dana, ..
    } = Company::start().await;
    assert_eq!(subjects(&dana, "").await.len(), 3);
    dana.get("people/lee").await.ok();
    let promotion = dana.put("people/dana", json!({"roles": ["admin"]})).await;
    promotion.problem(403, "forbidden");
    dana.delete("people/lee").await.problem(403, "forbidden");
    let reader = acme.member("rita", &["read"]).await;
    reader.get("people").await.problem(403, "forbidden");

    let globex = host.tenant("globex").await;
    let namesake = globex.member("dana", &["admin"]).await;
    assert!(subjects(&namesake, "").await.is_empty());
    acme.delete("people/dana").await.expect(204);
    namesake.put("people/lee", json!({})).await.ok();
}

#[tokio::test]
async fn the_limit_refuses_only_a_new_person() {
    let company = Company::start().await;
    assert_eq!(company.acme.view().await["limits"]["people"], 5000);
    let limits = json!({"people": 4, "resources": 1});
    company.acme.limit(limits).await;
    company.put("ana", &[]).await;
    let refusal = company.acme.put("people/bo", json!({})).await;
    assert_mentions(refusal.problem(409, "conflict"), &["limit `people` of 4"]);
    company.put("dana", &[]).await;
}

#[tokio::test]
async fn a_write_with_an_old_tag_changes_nothing() {
    let company = Company::start().await;
    let acme = &company.acme;
    let write = async |method, header: &str, tag: &str| {
        let request = acme.request(method, "people/dana").header(header, tag);
        Answer::to(request).await
    };
    let read = acme.get("people/dana").await;
    let old = read.header("etag").unwrap();
    assert_eq!(acme.items("people").await[0]["etag"], old);
    let changed = write(Method::PUT, "if-match", old).await;
    changed.ok();
    for (method, header, tag) in [
        (Method::PUT, "if-match", old),
        (Method::DELETE, "if-match", old),
        (Method::PUT, "if-none-match", "*"),
    ] {
        let refusal = write(method, header, tag).await;
        refusal.problem(412, "precondition_failed");
    }
    company.dana.get("tasks").await.ok();
    let new = changed.header("etag").unwrap();
    write(Method::DELETE, "if-match", new).await.expect(204);
}

#[tokio::test]
async fn a_removal_revokes_their_tokens_and_the_audit_trail_has_each_change() {
    let company = Company::start().await;
    let Company { acme, dana, .. } = &company;
    let second = acme.member("dana", &["send"]).await;
    company.put("dana", &["finance"]).await;
    company.put("dana", &["legal"]).await;
    let report = json!({"groups": ["legal"], "revoked_tokens": 2, "reviewing": false});
    assert_has(&company.remove("dana").await, report);
    for holder in [dana, &second] {
        holder.get("/v1/whoami").await.expect(401);
    }
    company.lee.get("tasks").await.ok();

    let trail = acme.items("audit?resource=people/dana").await;
    assert_eq!(column(&trail, "/action"), ["put", "put", "delete"]);
    assert_mentions(&trail[0]["detail"], &["a new mail address", "`finance`"]);
    assert_mentions(&trail[1]["detail"], &["same mail address", "`legal`"]);
    let revocations = acme.items("audit?prefix=tokens/&action=delete").await;
    let revocation = json!({"actor": "root", "detail": "with the removal of `dana`"});
    assert_has(&revocations, json!([revocation, revocation]));
}

#[tokio::test]
async fn an_embedder_manages_people() {
    let database = Database::fresh().await;
    let host = database.builder().start().await.unwrap();
    let acme = host.tenant("acme");
    acme.put(None).await.unwrap();
    let mut given = GivenPerson::default();
    given.groups = vec!["finance".into()];
    let dana = acme.put_person("dana", &given).await.unwrap().person;
    assert_eq!(dana.roles, [Role::Operate]);
    let refusal = acme.if_absent().put_person("dana", &given).await;
    assert_eq!(refusal.unwrap_err().code(), "precondition_failed");

    let mut query = PersonQuery::default();
    query.group = Some("finance".into());
    let page = acme.people(&query, &PageRequest::default()).await.unwrap();
    assert_eq!(page.items[0].subject, "dana");
    let as_read = acme.if_match(&dana.etag());
    as_read.remove_person("dana").await.unwrap();
    assert_eq!(acme.person("dana").await.unwrap_err().code(), "not_found");
    host.shutdown().await;
}
