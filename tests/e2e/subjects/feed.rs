//! How an embedder hears of erasures.

use super::*;

async fn erasures(host: &Host) -> Value {
    let feed = host.get("/v1/feed").await.ok();
    let items = feed["items"].as_array().unwrap().iter();
    items
        .filter(|item| item["type"] == "erasure")
        .cloned()
        .collect()
}

#[tokio::test]
async fn feed_tells_of_each_erasure_by_a_pseudonym_that_was_known_before() {
    let (host, acme, flow) = deployed(&personal()).await;
    acme.limit(json!({"history_entries": 1})).await;
    flow.instance("single").apply("go", json!({})).await;
    let mut seen = Value::Null;
    eventually("the feed has the step", async || {
        seen = host.get("/v1/feed").await.ok()["items"][0]["pseudonym"].take();
        seen.is_string()
    })
    .await;
    let single = json!({"workflow": "flow", "key": "single"});
    assert_eq!(pseudonym(&acme, single).await, seen);
    for key in ["1", "2"] {
        flow.instance(key).apply("go", about(ANN)).await;
    }
    let bob = format!("contacts/{BOB}");
    let facts = json!({"facts": {"size": {"kind": "preference", "value": 44}}});
    acme.put(&bob, facts).await.ok();
    let anns = pseudonym(&acme, json!({"subject": ANN.to_uppercase()})).await;
    let bobs = pseudonym(&acme, json!({"contact": BOB})).await;

    flow.instance("single").delete("").await.expect(204);
    acme.delete(&bob).await.expect(204);
    erase(&acme, ANN).await;
    let told = json!([
        {"tenant": "acme", "of": "instance", "workflow": "flow", "key": "", "pseudonym": seen},
        {"of": "contact", "pseudonym": bobs},
        {"of": "instance"},
        {"of": "instance"},
        {"of": "subject", "pseudonym": anns},
    ]);
    eventually("the feed tells of all", async || {
        has(&erasures(&host).await, &told)
    })
    .await;
    assert_gone(&host, ANN).await;
    assert_gone(&host, BOB).await;
    let audit = acme.items("audit?resource=workflows/flow/instances").await;
    assert_mentions(&audit[0]["detail"], &[text(&seen)]);

    host.advance("46d").await;
    eventually("retention has run", async || {
        host.database().count("receipts WHERE expires_at > 0").await == 0
    })
    .await;
    assert_has(&erasures(&host).await, told);
}

#[tokio::test]
async fn embedder_erases_a_person_and_matches_the_feed_to_its_own_records() {
    let database = Database::fresh().await;
    let host = database.builder().start().await.unwrap();
    let root = Client::serving(host.http().router()).await;
    let flow = root.tenant_at("/v1/tenants/acme").await;
    let flow = flow.deploy("flow", &personal()).await;
    flow.instance("1").apply("go", about(ANN)).await;

    let acme = host.tenant("acme");
    let request = stateward::JobRequest::erase_subject(ANN, false);
    let held = acme.jobs().dry_run(&request).await.unwrap().subject;
    assert_eq!(held.unwrap().instances[0].key, "1");
    acme.jobs().start(&request).await.unwrap();
    let own = [
        (
            "instance",
            Some(acme.workflow("flow").instance("1").pseudonym()),
        ),
        ("subject", Some(acme.subject_pseudonym(ANN))),
    ];
    eventually("the feed tells of both", async || {
        let feed = host.feed(&Default::default()).await.unwrap();
        let erasures = feed.items.into_iter().filter_map(|item| match item.change {
            stateward::Change::Erasure { of, .. } => Some((of, item.pseudonym)),
            _ => None,
        });
        Vec::from_iter(erasures) == own
    })
    .await;
    host.shutdown().await;
}

#[tokio::test]
async fn pseudonym_is_a_tenants_own_and_is_asked_for_one_thing() {
    let host = Host::start().await;
    let [acme, globex] = [host.tenant("acme").await, host.tenant("globex").await];
    let ann = json!({"subject": ANN});
    assert_ne!(
        pseudonym(&acme, ann.clone()).await,
        pseudonym(&globex, ann.clone()).await
    );
    for bad in [
        json!({}),
        json!({"key": "1"}),
        json!({"subject": ANN, "contact": ANN}),
    ] {
        acme.post("pseudonyms", bad).await.problem(422, "invalid");
    }
    let operator = acme.member("olga", &["operate"]).await;
    operator
        .post("pseudonyms", ann)
        .await
        .problem(403, "forbidden");
}
