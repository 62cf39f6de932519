//! What `If-Match` and `If-None-Match` let through.

use super::*;

#[tokio::test]
async fn every_resource_is_written_only_under_its_current_tag() {
    let (_host, acme, _) = deployed(&Puppet::standard().wasm()).await;
    for (path, body) in RESOURCES {
        for any in ["*", "\"0\""] {
            assert_refused(&put_if(&acme, path, any, body(1)).await, "does not exist");
            delete_if(&acme, path, any).await.problem(404, "not_found");
        }
        acme.get(path).await.problem(404, "not_found");

        let first = tag(&create(&acme, path, body(1)).await);
        assert_eq!(tag_at(&acme, path).await, first, "{path}");
        assert_refused(&create(&acme, path, body(2)).await, "exists already");
        let second = tag(&put_if(&acme, path, &first, body(2)).await);
        assert_ne!(second, first, "{path}");
        let stored = acme.get(path).await.ok();

        // Also a write that would change nothing.
        for stale in [body(3), body(2)] {
            assert_refused(&put_if(&acme, path, &first, stale).await, "has changed");
        }
        assert_refused(&delete_if(&acme, path, &first).await, "has changed");
        assert_eq!(acme.get(path).await.ok(), stored);
        let list = acme.items(path.rsplit_once('/').unwrap().0).await;
        assert_eq!(column(&list, "/etag").last(), Some(&second), "{path}");

        delete_if(&acme, path, &second).await.expect(204);
        acme.get(path).await.problem(404, "not_found");
    }
}

#[tokio::test]
async fn if_match_takes_a_list_a_star_and_a_tag_that_a_proxy_has_weakened() {
    let host = Host::start().await;
    let note = host.tenant("acme").await.at("notes/policy");
    let mut current = tag(&note.put("", json!(0)).await);
    let forms = ["*", "W/TAG", "\"a,b\", TAG", "TAG,W/\"other\""];
    for (version, form) in forms.into_iter().enumerate() {
        let header = form.replace("TAG", &current);
        current = tag(&put_if(&note, "", &header, json!(version + 1)).await);
    }
    let lines = note.request(Method::PUT, "").header("if-match", "\"a\"");
    current = tag(&Answer::to(lines.header("if-match", &current).json(&json!("last"))).await);

    let lost = || json!("lost");
    assert_refused(
        &put_if(&note, "", "\"a\", W/\"b\"", lost()).await,
        "has changed",
    );
    for malformed in ["", current.trim_matches('"'), "\"open"] {
        assert_refused(&put_if(&note, "", malformed, lost()).await, "double quotes");
    }
    let unless = async |tags: &str| {
        let request = note.request(Method::PUT, "").header("if-none-match", tags);
        Answer::to(request.json(&lost())).await
    };
    assert_refused(&unless(&current).await, "exists already");
    unless("any").await.problem(400, "malformed");
    assert_eq!(note.view().await["value"], "last");
    unless("\"other\"").await.ok();
}

#[tokio::test]
async fn a_dry_run_checks_the_tag_and_gives_none() {
    let (_host, acme, _) = deployed(&Puppet::standard().wasm()).await;
    let has_dry_run = |(path, _): &Resource| {
        !["secrets", "contacts", "tenants"]
            .iter()
            .any(|kind| path.contains(kind))
    };
    for (path, body) in RESOURCES.into_iter().filter(has_dry_run) {
        let current = tag(&acme.put(path, body(1)).await);
        let dry_run = format!("{path}?dry_run=true");
        assert_refused(
            &put_if(&acme, &dry_run, "\"0\"", body(2)).await,
            "has changed",
        );
        let checked = put_if(&acme, &dry_run, &current, body(2)).await;
        assert_eq!((checked.status, checked.header("etag")), (200, None));
        assert_eq!(tag_at(&acme, path).await, current);
    }
}

#[tokio::test]
async fn an_item_of_a_list_can_be_put_back_with_its_tag() {
    let (_host, acme, _) = deployed(&Puppet::standard().wasm()).await;
    let takes_views = |(path, _): &Resource| {
        !["secrets", "notes", "tenants"]
            .iter()
            .any(|kind| path.contains(kind))
    };
    for (path, body) in RESOURCES.into_iter().filter(takes_views) {
        acme.put(path, body(1)).await.ok();
        let item = acme.items(path.rsplit_once('/').unwrap().0).await[0].take();
        let listed = text(&item["etag"]);
        assert_eq!(
            tag(&put_if(&acme, path, listed, item.clone()).await),
            listed
        );
    }
}

#[tokio::test]
async fn a_token_is_revoked_only_under_its_own_tag() {
    let host = Host::start().await;
    let acme = host.tenant("acme").await;
    acme.member("dana", &["read"]).await;
    acme.member("dana", &["read"]).await;
    let tokens = acme.items("tokens").await;
    let path = format!("tokens/{}", text(&tokens[0]["id"]));
    let own = tag_at(&acme, &path).await;
    assert_eq!(own, tokens[0]["etag"]);

    assert_refused(
        &delete_if(&acme, &path, text(&tokens[1]["etag"])).await,
        "token",
    );
    delete_if(&acme, &path, &own).await.expect(204);
}

#[tokio::test]
async fn a_task_is_acted_on_only_as_it_was_seen() {
    let (host, acme, flow) = deployed(&Puppet::standard().wasm()).await;
    let approval = json!({"approval": {"valid_for": "1h"}});
    acme.connector("mail", approval).await;
    flow.instance("1").apply("go", sending()).await;
    acme.only_task(json!({"type": "approval"})).await;
    // The task of a schedule belongs to no instance, and is stored another way.
    let refused = merged(hourly("2"), json!({"data": {"refuse": "no"}}));
    acme.put("schedules/tick", refused).await.ok();
    host.advance("1h").await;
    let tasks = acme.until_items("tasks", json!([{}, {"key": ""}])).await;

    for (task, ending) in [(&tasks[0], "deny"), (&tasks[1], "skip")] {
        let path = format!("tasks/{}", text(&task["id"]));
        let seen = tag_at(&acme, &path).await;
        assert_eq!(seen, task["etag"]);
        let assign = format!("{path}/assign");
        let end = format!("{path}/{ending}");
        let assigned = tag(&post_if(&acme, &assign, &seen, json!({"owner": "dana"})).await);

        let late = post_if(&acme, &assign, &seen, json!({"owner": "lee"})).await;
        assert_refused(&late, "has changed");
        assert_refused(&post_if(&acme, &end, &seen, json!({})).await, "has changed");
        assert_has(
            &acme.get(&path).await.ok(),
            json!({"owner": "dana", "status": "assigned"}),
        );
        post_if(&acme, &end, &assigned, json!({})).await.ok();
    }
}

#[tokio::test]
async fn a_write_that_cannot_check_a_tag_refuses_it() {
    let host = Host::start().await;
    let acme = host.tenant("acme").await;
    let token = json!({"subject": "dana", "roles": ["read"]});
    let refused = post_if(&acme, "tokens", "*", token).await;
    assert_mentions(&refused.problem(400, "malformed")["detail"], &["If-Match"]);
    assert_eq!(acme.items("tokens").await, json!([]));
}

#[tokio::test]
async fn a_tag_tells_an_outsider_nothing() {
    let host = Host::start().await;
    let acme = host.tenant("acme").await;
    acme.put("secrets/pay", json!({"value": "key"})).await.ok();
    let reader = acme.member("dana", &["read"]).await;
    let stranger = host.tenant("globex").await.member("lee", &["admin"]).await;
    let path = acme.resolve("secrets/pay");
    delete_if(&reader, &path, "\"0\"")
        .await
        .problem(403, "forbidden");
    delete_if(&stranger, &path, "\"0\"")
        .await
        .problem(404, "not_found");
}

#[tokio::test]
async fn openapi_describes_the_headers_and_the_refusal() {
    let document = Host::start().await.get("/openapi.json").await.ok();
    let tenant = "/v1/tenants/{tenant}";
    let kinds = [
        "sources",
        "connectors",
        "hooks",
        "secrets",
        "schedules",
        "notes",
    ];
    let named = kinds.map(|kind| format!("{tenant}/{kind}/{{name}}"));
    let common = ["sources", "connectors", "secrets"].map(|kind| format!("/v1/{kind}/{{name}}"));
    let others = [tenant.to_owned(), format!("{tenant}/contacts/{{key}}")];
    for path in named.iter().chain(&common).chain(&others) {
        let operations = &document["paths"][path];
        let tagged = json!({"responses": {"200": {"headers": {"ETag": {}}}}});
        assert_has(operations, json!({"get": tagged, "put": tagged}));
        assert!(operations["get"]["responses"]["412"].is_null());
        for write in [&operations["put"], &operations["delete"]] {
            let names = column(&write["parameters"], "/name");
            assert_eq!(names[names.len() - 2..], ["If-Match", "If-None-Match"]);
            assert_has(write, json!({"responses": {"412": {}}}));
        }
    }
    let listed = &document["components"]["schemas"]["ListedSecretView"];
    assert_eq!(listed["required"], json!(["etag"]));
}
